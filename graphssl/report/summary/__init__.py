"""What `graphssl inspect` says about a data set. No JAX."""
