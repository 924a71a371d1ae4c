"""Pretext methods, one file each. `graphssl.settings.methods` registers them with their flags and defaults.

Each is an `Objective`, built as `Method(width, options, collection, rng)`: the width of an embedding, the
method's options, whether the data is a collection of graphs, and a NumPy generator for its weights.
"""
