"""A run's folder: its lifecycle, its checkpoint, and the migrations of older formats."""
