"""Context prediction: tell near nodes from far ones."""
