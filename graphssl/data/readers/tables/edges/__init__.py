"""Which columns are an edge's ends, and which ids are one node."""
