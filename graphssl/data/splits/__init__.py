"""Dividing labels and links into training, validation and test parts. `rules.py` is the entry."""
