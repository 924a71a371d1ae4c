"""Reading files and Python objects into a validated `Dataset`, and splitting it. Nothing here imports JAX."""
