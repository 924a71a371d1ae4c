"""Deep Graph Infomax: tell a graph's own nodes from others by its summary."""
