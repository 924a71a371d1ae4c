"""What a batch is.

A batch is a `jraph.GraphsTuple`, padded as jraph pads: the real graphs come first, then one graph with all
padding nodes and edges, then empty graphs. Its `nodes`, `edges` and `globals` are the types below. Only the
masks say what is real, since an augmentation changes masks and never shapes.

An edge has two slots, one for each way that a message can cross it, in a directed graph too. Slots are sorted
by receiver and then sender. After them and their padding may come a short unsorted tail of `edges.spare` slots,
for edges that an augmentation adds.

A batch of sampled neighbours has `edges.blocks` (see `hops.py`), and only the slots that were drawn. One whose
opposite was not drawn is its own `reverse`.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import jax
import jraph
import numpy as np
from jaxtyping import Bool, Int

from graphssl.graph.kernels.backends import Pattern

Graph: TypeAlias = jraph.GraphsTuple


class Nodes(NamedTuple):
    """The arrays of a batch with a row for each node."""

    features: Any  # Features [nodes, features]
    mask: Any  # bool [nodes]
    graph: Any  # int32 [nodes], the position of each node's graph
    rows: Any = None  # int32 [nodes], each node's number in the data set
    # float32 [nodes, 1], if the slots are a sample: each node's total weight in the whole graph. Directed, it has
    # two columns, for the slots that are `forward` and the others.
    degrees: Any = None
    weight: Any = None  # float32 [nodes], if nodes are drawn unevenly: 1 over the chance of being in a batch


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Block:
    """The slots that lead to the nodes within some hops of a target. Both are a prefix of the batch's."""

    transposed: Pattern  # It lists those slots by sender.
    order: Any  # int32 [slots], the slot of each entry of `transposed`
    receivers: Any  # int32, the number of those nodes
    rows: int = field(metadata={"static": True})  # This is that number with padding.


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Edges:
    """The arrays of a batch with a row for each edge slot, and how the slots are laid out."""

    weight: Any  # float32 [edges]
    mask: Any  # bool [edges], true only if both ends are real
    reverse: Any  # int32 [edges], the slot of the opposite direction
    row_starts: Any  # int32 [nodes + 1], where each node's incoming sorted edges start
    features: Any = None  # float32 [edges, features], if the encoder takes them
    types: Any = None  # int32 [edges], if the encoder takes them; -1 is no known type
    forward: Any = None  # bool [edges] in a directed graph: whether the slot points as its edge does
    spare: int = field(default=0, metadata={"static": True})
    blocks: tuple[Block, ...] = ()  # The first leads to the targets.
    # If only the slots of one direction are in use, their column of `nodes.degrees`.
    way: int | None = field(default=None, metadata={"static": True})
    # If not 0, no more of the batch's nodes are unmasked, and the encoder may leave the others out.
    most_nodes: int = field(default=0, metadata={"static": True})


class Globals(NamedTuple):
    """The arrays of a batch with a row for each graph, and the targets that its sampler drew."""

    mask: Any  # bool [graphs]
    rows: Any = None  # int32 [graphs], each graph's number in the data set
    # If the objective asked the sampler for walks or links: int32 [items, nodes of each], with -1 for no node, and
    # int32 [items], their numbers among all that could be drawn.
    tuples: Any = None
    items: Any = None


def row_starts(
    degrees: Int[np.ndarray, "*steps nodes"], node_mask: Bool[np.ndarray, "*steps nodes"]
) -> Int[np.ndarray, "*steps nodes+1"]:
    """Return `Edges.row_starts` for nodes with these numbers of incoming edges."""
    starts = np.zeros((*degrees.shape[:-1], degrees.shape[-1] + 1), np.int32)
    np.cumsum(degrees * node_mask, axis=-1, out=starts[..., 1:])
    return starts


def with_features(graph: Graph, features: Any) -> Graph:
    return graph._replace(nodes=graph.nodes._replace(features=features))
