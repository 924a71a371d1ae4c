"""Graphs that are Python objects of other libraries."""
