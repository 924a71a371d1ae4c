"""Readers that turn files and Python objects into a `Dataset`.

Start at `load.py`; `registry.py` lists the formats.
"""
