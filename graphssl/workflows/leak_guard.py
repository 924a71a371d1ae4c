"""The leak checks for a checkpoint."""

from graphssl.evaluation.leaks import held_out_split

__all__ = ["held_out_split"]
