"""Users' own tables: edge lists, node tables, features, graph labels and SMILES. Start at `read.py`."""
