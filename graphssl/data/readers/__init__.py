"""Files and Python objects to a `Dataset`. `load.py` is the entry, and `registry.py` lists the formats."""
