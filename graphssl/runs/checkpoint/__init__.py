"""A checkpoint's files: the tensors, the manifests, and the record of the data that shaped the weights."""
