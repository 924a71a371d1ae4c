"""CCA-SSG: correlate two views and decorrelate their columns."""
