"""Embeddings and predictions of a whole `Dataset`, at once or a layer at a time."""
