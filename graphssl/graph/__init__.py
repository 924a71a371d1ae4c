"""The `GraphsTuple` conventions and the kernels on them. The only part that knows about CSR."""
