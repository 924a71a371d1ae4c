"""The layouts in which benchmark data sets are published."""
