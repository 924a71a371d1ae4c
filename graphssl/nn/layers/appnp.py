"""APPNP (Gasteiger et al. 2019). The layers are those of an MLP, and the last spreads its output h:

z <- (1 - teleport) D^-1/2 (A + I) D^-1/2 z + teleport h,    from z = h
"""

import jax
import numpy as np
from jax import Array
from jaxtyping import Float, PRNGKeyArray

from graphssl.graph.batch import Graph
from graphssl.graph.hops import own_rows
from graphssl.graph.propagate import gcn_propagate
from graphssl.nn.layers.base import Layer, LayerShape


class APPNP(Layer):
    def __init__(self, shape: LayerShape, rng: np.random.Generator) -> None:
        super().__init__(shape, rng)
        self.hops = shape.architecture.propagation_steps if shape.last else 0
        self.teleport = shape.architecture.teleport

    def __call__(
        self, graph: Graph, projected: Float[Array, "nodes projected"], key: PRNGKeyArray | None
    ) -> Float[Array, "nodes outputs"]:
        if not self.hops:
            return projected
        return jax.lax.fori_loop(0, self.hops, lambda _, z: self.hop(graph, z, projected, key, False), projected)

    def hop(self, graph: Graph, x: Array, projected: Array, key: PRNGKeyArray | None, last: bool) -> Array:
        return (1 - self.teleport) * gcn_propagate(graph, x) + self.teleport * own_rows(graph, projected)
