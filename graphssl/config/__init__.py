"""Typed settings, and their flags and YAML. Nothing here imports JAX."""
