"""The candidates and the links from which the link task draws its negatives, held on the device."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array
from jaxtyping import Bool, Int, PRNGKeyArray
from scipy import sparse

from graphssl.data.splits.link_candidates import LinkCandidates
from graphssl.sampling.negatives import sample_negatives
from graphssl.training.objective import Fixed


def on_device(values: np.ndarray) -> Fixed:
    return Fixed(jax.device_put(values.astype(np.int32)))


class LinkNegatives(nnx.Module):
    """Keeps a link's first end, and draws a second one that no training link leads to.

    It knows nothing of held-out links: avoiding them would tell training which they are.
    """

    def __init__(self, candidates: LinkCandidates, links: Int[np.ndarray, "links 2"], by_degree: bool) -> None:
        nodes = candidates.data.num_nodes
        ends = links if candidates.data.directed else np.vstack([links, links[:, ::-1]])
        linked = sparse.csr_array((np.ones(len(ends), bool), tuple(ends.T)), (nodes, nodes))
        linked.sort_indices()
        self.row_starts, self.columns = on_device(linked.indptr), on_device(linked.indices)
        # The weights are whole numbers, since float32 cannot count a large graph's.
        odds = np.bincount(links.ravel(), minlength=nodes) ** 0.75 if by_degree else np.ones(nodes)
        odds = np.ceil(odds * min(64, 2**30 / odds.sum()))
        pool = candidates.candidates
        total = np.append(0, np.cumsum(odds[pool.order]))
        self.order, self.total = on_device(pool.order), on_device(total)
        self.first, self.last = (on_device(total[bound]) for bound in pool.bounds(np.arange(nodes)))

    def __call__(
        self, key: PRNGKeyArray, anchors: Int[Array, " pairs"]
    ) -> tuple[Int[Array, " pairs"], Bool[Array, " pairs"]]:
        """Return a node for each anchor, and whether one of a few tries found a non-edge."""

        def propose(anchors: Array) -> Array:
            draws = jax.random.randint(key, anchors.shape, self.first[...][anchors], self.last[...][anchors])
            return self.order[...][jnp.searchsorted(self.total[...], draws, side="right") - 1]

        return sample_negatives(anchors, propose, avoid=(self.row_starts[...], self.columns[...]))
