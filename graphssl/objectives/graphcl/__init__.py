"""GraphCL: contrast two augmented views."""
