"""The objective protocol and the one training loop, which knows no method or task."""
