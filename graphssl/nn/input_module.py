"""The first part of an encoder, which turns each node's features into what the backbone takes."""

from flax import nnx

from graphssl.graph.features import Features


class InputModule(nnx.Module):
    """The identity, which has no weights. A subclass works on each row alone, and gives `width` columns."""

    def __init__(self, width: int) -> None:
        self.width = width

    def __call__(self, features: Features) -> Features:
        return features
