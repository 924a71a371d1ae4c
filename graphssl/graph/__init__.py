"""The `GraphsTuple` conventions and the kernels on them. Start at `batch.py`."""
