"""Cluster-GCN (Chiang et al. 2019).

METIS cuts the graph once. A batch is a few random clusters with all edges among them, as a graph of its own.
"""

import logging

import numpy as np
from jaxtyping import Int
from scipy import sparse

from graphssl.data.dataset import Dataset
from graphssl.data.storage.cache import cached
from graphssl.errors import InputError
from graphssl.features.schema import Inputs
from graphssl.sampling.node_sampler import NodeSampler
from graphssl.sampling.samples import Sample, induced, ranges
from graphssl.sampling.targets import NodeTargets

logger = logging.getLogger(__name__)


class ClusterSampler(NodeSampler):
    """Samples clusters. A step takes as many clusters as hold about `batch_size` nodes."""

    def __init__(
        self, inputs: Inputs, targets: NodeTargets, seed: int, shards: int, batch_size: int, clusters: int
    ) -> None:
        super().__init__(inputs, targets, seed, shards)
        cluster = partition(self.data, clusters)
        sizes = np.bincount(cluster)
        self._members, self._sizes = np.argsort(cluster, kind="stable"), sizes[sizes > 0]  # METIS may leave gaps.
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._per_step = max(round(batch_size * len(self._sizes) / self.data.num_nodes), shards)

    @property
    def steps_per_pass(self) -> int:
        return -(-len(self._sizes) // self._per_step)

    def sample(self, seed: int, step: int, shard: int, rng: np.random.Generator) -> Sample:
        chosen = self.shard_items(seed, step, shard, len(self._sizes), self._per_step)
        nodes = np.sort(self._members[ranges(self._starts[chosen], self._sizes[chosen])])
        return self.targets.attach_to_subgraph(induced(self.data, nodes), rng)


def partition(data: Dataset, clusters: int) -> Int[np.ndarray, " nodes"]:
    """Return each node's cluster, without regard to weights, types and directions. It is cached."""
    if clusters > data.num_nodes:
        raise InputError(
            f"{data.name} has {data.num_nodes:,} nodes, too few for `clusters={clusters}`. Give fewer."
        )

    def compute() -> dict[str, np.ndarray]:
        try:
            import pymetis
        except ImportError:
            raise InputError(
                "`sampler='cluster'` needs METIS: pip install 'graphssl-jax[cluster]'. Or use `sampler='saint'`."
            ) from None
        logger.info("Cutting %s into %s clusters", data.name, f"{clusters:,}")
        ones, shape = np.ones(len(data.edges.senders), bool), (data.num_nodes,) * 2
        linked = sparse.csr_array((ones, data.edges.senders, data.row_starts), shape, copy=True)
        linked.sum_duplicates()
        whole = pymetis.zero_copy_dtype()
        adjacency = pymetis.CSRAdjacency(linked.indptr.astype(whole), linked.indices.astype(whole))
        parts = pymetis.part_graph(clusters, adjacency, options=pymetis.Options(seed=0)).vertex_part
        return {"cluster": np.asarray(parts, np.int32)}

    return cached("clusters", [data.fingerprint(), str(clusters)], compute)["cluster"]
