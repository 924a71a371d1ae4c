"""The pretext methods, a folder each. `graphssl.config.methods` finds them by scanning.

A folder `my_method/` is the method `my-method`. It holds two files:

- `options.py` defines `METHOD`, a `Method` with the flags, the defaults and what a batch must hold. It imports no
  JAX, so that `--help` stays quick.
- `loss.py` defines the `Objective` that `METHOD` names. `dgi/loss.py` is the one to start from.
"""
