"""Describing data without training."""
