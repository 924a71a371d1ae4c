"""Every setting with its type, range, help and default. Free of JAX, so that `--help` is quick."""
