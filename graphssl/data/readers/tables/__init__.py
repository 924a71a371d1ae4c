"""Users' own tables: edge lists, node tables and SMILES. `read.py` is the entry."""
