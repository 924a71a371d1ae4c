"""Write a power-law graph with planted communities, as an .npz that graphssl reads.

    python benchmarks/synthetic.py products.npz --nodes 2400000 --edges 61000000 --features 100

As in the model of Chung and Lu, an edge's ends are drawn in proportion to the nodes' weights. The weight of rank
r falls as 1 / sqrt(r), so the degrees follow a power law of exponent 3. A node's label is its community, and
its features are that community's centre plus noise. The defaults are the size of ogbn-products.
"""

import argparse
from pathlib import Path

import numpy as np

from graphssl.runtime.files import replacing

COMMUNITIES = 47
# The share of edges that are drawn inside a community, and the spread of the centres where that of the noise is 1.
INSIDE, SIGNAL = 0.8, 0.2
_BLOCK = 2**20


def power_law_graph(path: str | Path, nodes: int, edges: int, features: int, seed: int = 0) -> Path:
    """Exactly `edges` distinct undirected edges, with nodes and rows in random order. An existing file is kept."""
    if (path := Path(path)).exists():
        return path
    if edges > nodes * (nodes - 1) // 4:
        raise ValueError(f"{edges:,} edges are over half of the pairs of {nodes:,} nodes. Ask for fewer.")
    rng = np.random.default_rng(seed)
    node_of_rank = rng.permutation(nodes)
    ends = np.empty((edges, 2), np.int64)
    for side, ranks in enumerate(np.divmod(_distinct_pairs(rng, nodes, edges), nodes)):
        ends[:, side] = node_of_rank[ranks]
    labels = np.argsort(node_of_rank) % COMMUNITIES
    centres = SIGNAL * rng.standard_normal((COMMUNITIES, features), np.float32)
    values = rng.standard_normal((nodes, features), np.float32)
    for start in range(0, nodes, _BLOCK):
        values[start : start + _BLOCK] += centres[labels[start : start + _BLOCK]]
    with replacing(path) as stream:
        np.savez(stream, edges=ends, node_features=values, node_labels=labels)
    return path


def _distinct_pairs(rng: np.random.Generator, nodes: int, count: int) -> np.ndarray:
    """Each as `lower rank * nodes + higher rank`."""
    keys = np.empty(0, np.int64)
    while len(keys) < count:
        wanted = count - len(keys) + count // 50 + 100  # Some will be repeats.
        keys = np.concatenate(
            [keys, *(_pairs(rng, nodes, min(wanted - done, _BLOCK)) for done in range(0, wanted, _BLOCK))]
        )
        keys.sort()
        keys = keys[np.diff(keys, prepend=-1) != 0]
    rng.shuffle(keys)
    return keys[:count]


def _pairs(rng: np.random.Generator, nodes: int, count: int) -> np.ndarray:
    """A rank's community is its remainder, so the communities have nearly the same weights."""
    first, second = (nodes * rng.random((2, count)) ** 2).astype(np.int64)
    second += (first % COMMUNITIES - second % COMMUNITIES) * (rng.random(count) < INSIDE)
    keys = np.minimum(first, second) * nodes + np.maximum(first, second)
    return keys[(first != second) & (second < nodes)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("path", type=Path)
    for name, default in {"nodes": 2_400_000, "edges": 61_000_000, "features": 100, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    print(power_law_graph(**vars(parser.parse_args())))


if __name__ == "__main__":
    main()
