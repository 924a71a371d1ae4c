"""Formats that hold a graph in one file, such as GraphML."""
