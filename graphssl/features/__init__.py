"""The feature schema, which turns columns, text and structure into numbers. Nothing here imports JAX."""
