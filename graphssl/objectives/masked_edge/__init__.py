"""Masked edge prediction: tell hidden edges from non-edges."""
