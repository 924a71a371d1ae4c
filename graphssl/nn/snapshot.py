"""A module as a plain pytree. Taking a module apart costs more than a small step, so loops do it only once."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import jax
from flax import nnx


@dataclass(frozen=True, eq=False)
class GraphDefKey:
    """Stands for a `GraphDef`, which is slow to hash and to compare."""

    graphdef: nnx.GraphDef


structure_of = lru_cache(128)(GraphDefKey)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Snapshot:
    """A module's variables as a pytree, from which a compiled function can rebuild the module."""

    params: Any
    stats: Any  # It holds every variable that is not a parameter.
    structure: GraphDefKey = field(metadata={"static": True})

    @classmethod
    def of(cls, module: nnx.Module) -> "Snapshot":
        graphdef, *states = nnx.split(module, nnx.Param, ...)
        params, stats = map(nnx.to_pure_dict, states)
        return cls(params, stats, structure_of(graphdef))

    def module(self) -> Any:
        return nnx.merge(self.structure.graphdef, self.params, self.stats)
