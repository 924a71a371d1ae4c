"""A `Dataset` to padded batches."""
