"""Comparing several methods and seeds."""
