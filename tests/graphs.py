"""Graphs and batches for the tests."""

import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pytest
from flax import nnx

import graphssl
from graphssl.features.schema import Inputs, fit_schema
from graphssl.sampling.packing import Packer, PaddedSize, assemble

# Tests that use these settings on `tu_folder` share one compiled program.
SMALL_RUN = {"method": "graphcl", "depth": 2, "width": 8, "epochs": 4, "batch_size": 8, "dropout": 0.1}
SMALL_FLAGS = [f"--{name.replace('_', '-')}={value}" for name, value in SMALL_RUN.items()]

cpu_only = pytest.mark.skipif(jax.default_backend() != "cpu", reason="holds on a CPU only")


def assert_same(one, other):
    """Bit for bit on a CPU. A GPU adds in an order of its own each time."""
    if jax.default_backend() == "cpu":
        np.testing.assert_array_equal(one, other)
    else:
        np.testing.assert_allclose(one, other, rtol=2e-2, atol=2e-2)


def random_graph(nodes, seed, width=5, sparse=False, weighted=True):
    """The last node is isolated, and the first has no features."""
    rng = np.random.default_rng(seed)
    graph = nx.gnp_random_graph(nodes - 1, min(1, 3 / nodes), seed=seed)
    graph.add_node(nodes - 1)
    x = rng.normal(size=(nodes, 200 if sparse else width))
    if sparse:
        x *= rng.random(x.shape) < 0.03
    x[0] = 0
    nx.set_node_attributes(graph, dict(enumerate(x)), "x")
    if weighted:
        nx.set_edge_attributes(graph, {edge: rng.uniform(0.5, 2) for edge in graph.edges}, "weight")
    return graph


def typed_graph(nodes, seed, directed=False, sparse=False):
    """`random_graph` with a type on each edge, and some pairs joined twice: by another type, or the other way."""
    plain, rng = random_graph(nodes, seed, sparse=sparse), np.random.default_rng(seed)
    graph = nx.MultiDiGraph() if directed else nx.MultiGraph()
    graph.add_nodes_from(plain.nodes(data=True))
    for index, (*ends, weight) in enumerate(plain.edges(data="weight")):
        a, b = rng.permutation(ends).tolist()
        graph.add_edge(a, b, weight=weight, type="abc"[index % 3])
        if index % 4 == 0:
            graph.add_edge(b, a, weight=weight / 2, type="bca"[index % 3])
    return graph


def scramble(module):
    """No bias stays zero and no scale one, so that a misplaced one shows."""
    rng = np.random.default_rng(1)
    state = nnx.state(module, nnx.Any(nnx.Param, nnx.BatchStat))
    nnx.update(module, jax.tree.map(lambda v: jnp.asarray(v + 0.2 * rng.random(v.shape, np.float32)), state))
    return module


def two_kinds(count):
    """Rings (label 0) and stars (label 1) of varied size, with a random kind on each node."""
    rng = np.random.default_rng(0)
    result = []
    for index in range(count):
        graph = (nx.star_graph if index % 2 else nx.cycle_graph)(int(rng.integers(4, 9)))
        nx.set_node_attributes(graph, {node: str(rng.integers(3)) for node in graph}, "kind")
        graph.graph["label"] = index % 2
        result.append(graph)
    return result


def write_tu(folder, graphs):
    folder.mkdir()
    whole = nx.disjoint_union_all(graphs)
    parts = {
        "A": [f"{a + 1}, {b + 1}" for a, b in whole.to_directed().edges],
        "graph_indicator": [index + 1 for index, graph in enumerate(graphs) for _ in graph],
        "graph_labels": [graph.graph["label"] for graph in graphs],
        "node_labels": [kind for _, kind in whole.nodes(data="kind")],
    }
    for part, lines in parts.items():
        (folder / f"{folder.name}_{part}.txt").write_text("".join(f"{line}\n" for line in lines))
    return folder


def inputs_of(source, **options):
    data = graphssl.load_data(source)
    return fit_schema(data, **options).encode(data)


def batch_of(source, padding=0):
    """All graphs of `source` as one batch, with `padding` more nodes, edges and graphs than it needs."""
    inputs = source if isinstance(source, Inputs) else inputs_of(source)
    packer = Packer(inputs)
    members = np.pad(np.arange(inputs.data.num_graphs), (0, padding), constant_values=-1)
    padded_size = PaddedSize(*(size + padding for size in packer.needs(members[None])))
    return assemble(packer.table(), jax.tree.map(jnp.asarray, packer.pack_one(members, padded_size)))


def dense_features(batch):
    features = batch.nodes.features
    if not hasattr(features, "layout"):
        return np.asarray(features)
    dense = np.zeros(features.shape, np.float32)
    pattern = features.layout.pattern
    np.add.at(dense, (np.asarray(pattern.rows), np.asarray(pattern.columns)), np.asarray(features.values))
    return dense


def live_edges(batch):
    mask = np.asarray(batch.edges.mask)
    return list(
        zip(np.asarray(batch.senders)[mask].tolist(), np.asarray(batch.receivers)[mask].tolist(), strict=True)
    )


def adjacency(batch, weight=None):
    """Dense, with a row for each receiver."""
    weight = np.asarray(batch.edges.weight if weight is None else weight) * np.asarray(batch.edges.mask)
    matrix = np.zeros((len(batch.nodes.mask),) * 2)
    np.add.at(matrix, (np.asarray(batch.receivers), np.asarray(batch.senders)), weight)
    return matrix
