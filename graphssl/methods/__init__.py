"""Pretext methods, one file each. `graphssl.settings.methods` registers them with their flags and defaults.

Each is an `Objective`, built from a `Setup`.
"""
