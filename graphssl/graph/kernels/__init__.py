"""Every sparse product: `spmm`, `sddmm`, `pool` and `edge_softmax`. `backends.py` chooses how each one runs."""
