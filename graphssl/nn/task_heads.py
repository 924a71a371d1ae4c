"""The heads that make a model of an encoder."""

from typing import Literal

import jax
import jax.numpy as jnp
import msgspec
import numpy as np
from flax import nnx
from jax import Array
from jaxtyping import Float

from graphssl.graph.dense import unit_rows
from graphssl.nn.activation import relu
from graphssl.nn.linear import Linear, constant


class HeadShape(msgspec.Struct, frozen=True):
    """What a head is built from. `pairs` is how it takes two nodes, if it does."""

    kind: Literal["linear", "mlp", "dot", "bilinear", "concat"]
    inputs: int
    outputs: int
    hidden: int = 0
    pairs: Literal["undirected", "directed"] | None = None
    unit_rows: bool = False


class Affine(nnx.Module):
    """A fixed centre and scale for each column."""

    def __init__(self, width: int) -> None:
        self.centre, self.scale = nnx.Variable(constant(width, 0.0)), nnx.Variable(constant(width, 1.0))

    def set(self, centre: Float[np.ndarray, " width"], scale: Float[np.ndarray, " width"]) -> None:
        self.centre.set_value(jax.device_put(centre.astype(np.float32)))
        self.scale.set_value(jax.device_put(scale.astype(np.float32)))

    def __call__(self, x: Float[Array, "rows width"]) -> Float[Array, "rows width"]:
        return (x - self.centre[...][None]) / self.scale[...][None]


class Head(nnx.Module):
    """Maps the embedding z of a node or graph, or the embeddings u and v of two nodes, to logits or values.

        linear    z W + b                  dot       a (u . v) + b
        mlp       MLP(z), or MLP(u * v)    bilinear  u W v + b
                                           concat    MLP([u, v])

    An undirected pair scores the same in both orders. In a directed one, mlp takes u * (v W). Values come
    out standardised, and `targets` holds their centre and scale.
    """

    def __init__(self, shape: HeadShape, rng: np.random.Generator) -> None:
        self.shape, width = shape, shape.inputs
        self.inputs, self.targets = Affine(width), Affine(shape.outputs)
        if shape.kind in ("mlp", "concat"):
            self.hidden = Linear(width * (2 if shape.kind == "concat" else 1), shape.hidden, rng)
        if shape.kind in ("dot", "bilinear"):
            self.bias = nnx.Param(constant(shape.outputs, 0.0))
        else:
            self.output = Linear(width if shape.kind == "linear" else shape.hidden, shape.outputs, rng)
        if shape.kind == "dot":
            self.gain = nnx.Param(constant((), 1.0))
        if shape.kind == "bilinear" or (shape.kind, shape.pairs) == ("mlp", "directed"):
            self.form = nnx.Param(jax.device_put(np.tile(np.eye(width, dtype=np.float32), (self._forms, 1, 1))))

    @property
    def _forms(self) -> int:
        return self.shape.outputs if self.shape.kind == "bilinear" else 1

    def prepare(self, z: Float[Array, "rows width"]) -> Float[Array, "rows width"]:
        return self.inputs(unit_rows(z) if self.shape.unit_rows else z)

    def __call__(self, x: Float[Array, "rows width"]) -> Float[Array, "rows outputs"]:
        """Return the outputs for rows that have been through `prepare`."""
        return self.output(x if self.shape.kind == "linear" else relu(self.hidden(x)))

    def ends(self, x: Float[Array, "nodes width"]) -> tuple[Array, Array]:
        """Do the work per node: return what each prepared node brings to a pair as its first and second end."""
        shape = self.shape
        if shape.kind == "concat":
            first, second = (x @ half for half in jnp.split(self.hidden.weight[...], 2))
            first = self.hidden.add_bias(first)
            both = shape.pairs == "undirected"
            return jnp.stack([first, second][: 1 + both], 1), jnp.stack([second, first][: 1 + both], 1)
        if shape.kind == "bilinear":
            form = self.form[...] if shape.pairs == "directed" else (self.form[...] + self.form[...].mT) / 2
            return x, jnp.einsum("kij,nj->nki", form, x) * shape.inputs**-0.5
        if shape.kind == "dot":
            return x, x[:, None] * (self.gain[...] * shape.inputs**-0.5)
        return x, x @ self.form[...][0] if shape.pairs == "directed" else x

    def join(self, first: Array, second: Array) -> Float[Array, "pairs outputs"]:
        """Return the outputs for rows of `ends`, pair by pair."""
        if self.shape.kind == "concat":
            return self.output(relu(first + second).mean(axis=1))
        if self.shape.kind == "mlp":
            return self(first * second)
        return jnp.sum(first[:, None] * second, axis=2) + self.bias[...][None]

    def join_all(self, first: Array, second: Array) -> Float[Array, "firsts seconds"]:
        """Return the first output for every pair of a row of `first` and a row of `second`."""
        if self.shape.kind in ("dot", "bilinear"):
            return first @ second[:, 0].T + self.bias[...][0]
        return jax.lax.map(lambda row: self.join(row[None], second)[:, 0], first)
