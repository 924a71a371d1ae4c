"""Reading an edge list: finding the columns of its endpoints, and deciding which ids are the same node."""
