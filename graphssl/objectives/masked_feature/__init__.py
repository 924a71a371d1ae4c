"""Masked feature prediction: predict the features that were hidden."""
