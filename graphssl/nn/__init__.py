"""Layers, norms, heads and the one configurable encoder.

Weights are drawn with NumPy: that needs no compilation, and gives the same weights on every device.
"""
