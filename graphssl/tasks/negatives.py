"""Drawing the non-edges of a training step, on the device."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array
from jaxtyping import Bool, Int, PRNGKeyArray
from scipy import sparse

from graphssl.data.non_edges import Partners
from graphssl.graph.edit import search_rows
from graphssl.training.objective import Fixed

TRIES = 4


def on_device(values: np.ndarray) -> Fixed:
    return Fixed(jax.device_put(values.astype(np.int32)))


class Negatives(nnx.Module):
    """Keeps a link's first end, and draws a partner of it that no training link leads to.

    It knows nothing of held-out links: avoiding them would tell training which they are.
    """

    def __init__(self, partners: Partners, links: Int[np.ndarray, "links 2"], by_degree: bool) -> None:
        nodes = partners.data.num_nodes
        ends = links if partners.data.directed else np.vstack([links, links[:, ::-1]])
        linked = sparse.csr_array((np.ones(len(ends), bool), tuple(ends.T)), (nodes, nodes))
        linked.sort_indices()
        self.row_starts, self.columns = on_device(linked.indptr), on_device(linked.indices)
        # Whole tickets, since float32 cannot count a large graph's.
        tickets = np.bincount(links.ravel(), minlength=nodes) ** 0.75 if by_degree else np.ones(nodes)
        tickets = np.ceil(tickets * min(64, 2**30 / tickets.sum()))
        total = np.append(0, np.cumsum(tickets[partners.order]))
        self.order, self.total = on_device(partners.order), on_device(total)
        self.first, self.last = on_device(total[partners.first]), on_device(total[partners.last])

    def __call__(
        self, key: PRNGKeyArray, anchors: Int[Array, " pairs"]
    ) -> tuple[Int[Array, " pairs"], Bool[Array, " pairs"]]:
        """A node for each anchor, and whether one of a few tries found a non-edge."""
        anchors = jnp.repeat(anchors[:, None], TRIES, axis=1)
        tickets = jax.random.randint(key, anchors.shape, self.first[...][anchors], self.last[...][anchors])
        drawn = self.order[...][jnp.searchsorted(self.total[...], tickets, side="right") - 1]
        starts, columns = self.row_starts[...], self.columns[...]
        place = search_rows(starts, columns, anchors, drawn)
        free = (drawn != anchors) & ~((place < starts[anchors + 1]) & (columns[place] == drawn))
        return drawn[jnp.arange(len(drawn)), jnp.argmax(free, axis=1)], free.any(axis=1)
