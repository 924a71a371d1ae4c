"""Readers for users' own tables: edge lists, node tables and SMILES. Start at `read_tables` in `read.py`."""
