"""Each shortcut that is taken for speed gives what the plain way gives."""

from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pytest
from flax import nnx
from scipy import sparse, stats

import graphssl
from graphssl.augment.dropping import most_kept
from graphssl.augment.views import two_views
from graphssl.config.architecture import Architecture
from graphssl.config.options import ViewOptions
from graphssl.graph.compact import compact
from graphssl.graph.dense import column_dots
from graphssl.graph.features import SparseFeatures, matmul, pad_sparse
from graphssl.graph.kernels.sddmm import sddmm
from graphssl.graph.propagate import propagate, sender_rows, sum_messages
from graphssl.nn.activation import _prelu
from graphssl.nn.dropout import dropout
from graphssl.nn.encoder import Encoder
from graphssl.objectives.graphmae.cosine import _squared_outputs
from graphssl.runtime import memmap, workspace
from graphssl.runtime.compiler import compiler_options
from graphssl.sampling import locality, packing
from graphssl.sampling.packing import Packer
from graphssl.sampling.samplers import WholeGraph
from graphssl.training import epochs
from tests.graph.test_kernels import normal, pulled_back
from tests.graphs import batch_of, cpu_only, dense_features, inputs_of, random_graph, scramble, typed_graph
from tests.models import KEY, model_and_settings


def assert_close(found, expected, tolerance=1e-4):
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=tolerance, atol=tolerance), found, expected)


@pytest.mark.parametrize(("rows", "width"), [(3, 5), (21, 32), (16, 70), (9, 1100)])
def test_dots_of_columns_and_of_rows_equal_numpy(rows, width):
    a, b = normal(0, rows, width), normal(1, rows, width)
    left, right = jnp.asarray(np.random.default_rng(0).integers(rows, size=(2, 40)))
    assert_close(jax.jit(column_dots)(a, b), np.einsum("ij,ij->j", a, b))
    assert_close(jax.jit(sddmm)(a, b, left, right), (np.asarray(a) @ np.asarray(b).T)[left, right])


def test_written_gradients_equal_the_automatic_ones():
    x, matrix = normal(0, 19, 4).at[0].set(0), normal(1, 4, 6)
    for slope in jnp.array([0.25, -0.5]):
        plain = pulled_back(lambda x, slope: jnp.where(x > 0, x, slope * x), normal(2, 19, 4), x, slope)
        assert_close(pulled_back(_prelu, normal(2, 19, 4), x, slope), plain)
    plain = pulled_back(lambda x, matrix: jnp.sum((x @ matrix) ** 2, axis=1), normal(3, 19), x, matrix)
    assert_close(pulled_back(_squared_outputs, normal(3, 19), x, matrix), plain)


def test_messages_on_one_direction_and_their_gradient_equal_gather_and_scatter():
    batch = batch_of([typed_graph(9, seed, directed=True) for seed in range(2)], padding=3)
    mask = batch.edges.mask & batch.edges.forward
    batch, nodes = batch._replace(edges=replace(batch.edges, mask=mask)), len(batch.nodes.mask)

    def plain(x):
        messages = (mask * batch.edges.weight)[:, None] * jnp.sin(x[batch.senders])
        return jax.ops.segment_sum(messages, batch.receivers, nodes)

    arguments = normal(0, nodes, 3), normal(1, nodes, 3)
    found = pulled_back(lambda x: sum_messages(batch, jnp.sin(sender_rows(batch, x))), *arguments)
    assert_close(found, pulled_back(plain, *arguments))


@cpu_only
def test_the_gradient_of_attention_stores_no_array_of_edges_by_width():
    batch = batch_of(nx.complete_graph(100))
    edges, x = len(batch.senders), normal(0, 101, 512)
    plain = jax.grad(lambda weight, batch, x: jnp.sum(propagate(batch, x, weight) ** 2))
    gradient = jax.jit(plain, compiler_options=compiler_options())
    assert gradient.lower(jnp.ones(edges), batch, x).compile().memory_analysis().temp_size_in_bytes < edges * 512


def test_sparse_features_in_blocks_have_the_dense_product_and_gradient():
    matrix = sparse.random_array((3100, 7), density=0.2, format="csr", dtype=np.float32, random_state=0)
    features = jax.device_put(pad_sparse(matrix, 3203, matrix.nnz + 5))
    assert len(features.layout.blocks) == 3 and features.shape == (3203, 7)
    dense, weight, cotangent = np.pad(matrix.toarray(), ((0, 103), (0, 0))), normal(0, 7, 3), normal(1, 3203, 3)
    found = pulled_back(lambda weight: matmul(features, weight), cotangent, weight)
    assert_close(found, (dense @ np.asarray(weight), dense.T @ np.asarray(cotangent)))


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_dropout_is_independent_between_places_and_keys(rate):
    keys = jax.random.split(KEY, 8)
    kept = np.asarray(jax.jit(jax.vmap(lambda key: dropout(key, jnp.ones((256, 256)), rate)))(keys))
    assert set(np.unique(kept).round(3)) == {0, np.float32(round(1 / (1 - rate), 3))}
    z = ((kept > 0) - (1 - rate)) / (rate * (1 - rate)) ** 0.5
    shifted = [z * np.roll(z, shift, axis) for axis in range(3) for shift in (1, 2, 3)]
    assert max(abs(values.mean()) for values in [z, *shifted]) < 4.5 / z.size**0.5
    for axis in (1, 2):
        assert 1e-4 < stats.chi2.cdf((z.sum(axis=axis) ** 2).sum() / 256, 8 * 256) < 1 - 1e-4


@pytest.mark.parametrize(
    ("layer", "augment", "directed"),
    [("gin", ("node-drop",), True), ("gcn", ("edge-perturb", "node-drop"), False), ("gat", ("node-drop",), False)],
)
@pytest.mark.slow
def test_leaving_dropped_nodes_out_changes_no_embedding_or_gradient(layer, augment, directed):
    graphs = [typed_graph(nodes, nodes, directed) for nodes in (40, 2, 90, 60)]
    inputs = inputs_of(graphs, edges="features" if layer == "gin" else None)
    shape = Architecture(encoder=layer, width=8, norm="batch", virtual_node=True, readout="mean")
    encoder, options = scramble(Encoder(inputs.schema.shape, shape, 0)), ViewOptions(augment, (0.5,))

    @nnx.jit
    def both_ways(encoder, batch):
        def pooled(encoder, skipping):
            view = two_views(KEY, batch, options, pooled=skipping)[0]
            assert (0 < view.edges.most_nodes < 150) == skipping
            z = encoder(view, training=True, pooled=True)[:4]
            return jnp.sum(z * normal(0, 4, 8)), z

        return [nnx.grad(pooled, has_aux=True)(encoder, skipping) for skipping in (True, False)]

    assert_close(*both_ways(encoder, batch_of(inputs, padding=3)), 1e-3)


def test_a_view_with_too_many_nodes_loses_its_last_ones_and_their_edges():
    batch = batch_of([nx.path_graph(3), nx.path_graph(4)])
    batch = batch._replace(edges=replace(batch.edges, most_nodes=5))
    small, x = jax.jit(compact)(batch, jnp.arange(1.0, 9)[:, None])
    assert small.n_node.tolist() == [3, 2, 1]
    assert propagate(small, x).ravel().tolist() == [2, 4, 2, 5, 4, 0]


@pytest.mark.parametrize("rate", [0.01, 0.2, 0.9, 0.99])
@pytest.mark.parametrize(("graphs", "nodes"), [(2, 10), (128, 30), (300, 1)])
def test_a_view_has_too_many_nodes_less_than_once_in_a_million(rate, graphs, nodes):
    most = most_kept(batch_of([nx.path_graph(nodes)] * (graphs - 1) + [nx.path_graph(2)]), rate)
    kept = np.ones(1)
    for size in [nodes] * (graphs - 1) + [2]:
        own = stats.binom.pmf(np.arange(size + 1), size, 1 - rate)
        own[:2] = 0, own[:2].sum()
        kept = np.convolve(kept, own)
    assert kept[most + 1 :].sum() < 1e-6


def test_balanced_batches_hold_each_graph_once_and_stay_mostly_as_drawn():
    rng = np.random.default_rng(0)
    sizes = rng.geometric(1 / 12, 500) + 1
    inputs = inputs_of([nx.path_graph(size) for size in sizes])
    drawn = np.append(rng.permutation(500), [-1] * 4).reshape(-1, 8).T
    evened = Packer(inputs).balanced(drawn)
    assert sorted(evened.ravel()) == sorted(drawn.ravel())
    assert ((evened < 0) == (drawn < 0)).all() and 0 < (evened != drawn).mean() <= 1 / 16
    before, after = (np.append(sizes, 0)[members].sum(axis=1).std() for members in (drawn, evened))
    assert after < before / 2


@pytest.mark.parametrize("slots", [1, 700, 10**6])
def test_an_epoch_packed_in_parts_equals_one_packed_at_once(monkeypatch, slots):
    monkeypatch.setattr(packing, "_SLOTS_PER_PART", slots)
    packer = Packer(inputs_of([typed_graph(9 + seed, seed) for seed in range(14)], edges="features"))
    members = np.append(np.arange(14), -1).reshape(5, 3)
    padded_size = packer.needs(members)
    jax.tree.map(
        np.testing.assert_array_equal, packer.pack_in_parts(members, padded_size), packer.pack(members, padded_size)
    )


@cpu_only
def test_large_epochs_train_as_small_ones(monkeypatch):
    graphs, settings = [nx.path_graph(size) for size in range(3, 19)], {"epochs": 3, "batch_size": 4, "width": 8}
    small = graphssl.pretrain(graphs, **settings).embed(graphs)
    monkeypatch.setattr(epochs, "_MOST_BYTES_AHEAD", 0)
    prepared = []
    monkeypatch.setattr(workspace.Workspace, "prepare", lambda block: prepared.append(block._size))
    np.testing.assert_array_equal(graphssl.pretrain(graphs, **settings).embed(graphs), small)
    assert len(prepared) == 3 and min(prepared) > 0


@cpu_only
def test_a_renumbered_graph_gives_each_node_the_same_embedding(monkeypatch):
    monkeypatch.setattr(locality, "FROM_NODES", 0)
    monkeypatch.setattr(locality, "_LEAF_NODES", 4)
    inputs = inputs_of(typed_graph(60, 0, directed=True), edges="features")
    encoder = scramble(Encoder(inputs.schema.shape, Architecture(encoder="gin", width=8), 0))
    plain, moved = (jax.tree.map(lambda a: a[0], WholeGraph(inputs, free).epoch(0)) for free in (False, True))
    rows, ends = np.asarray(moved.nodes.rows[:60]), np.stack([moved.senders, moved.receivers])
    assert sorted(rows) == list(range(60)) != rows.tolist()
    assert (np.diff(ends[1] * 61 + ends[0]) >= 0).all() and (ends[::-1, moved.edges.reverse] == ends).all()
    embed = nnx.jit(lambda encoder, batch: encoder(batch)[:60])
    assert_close(embed(encoder, moved), embed(encoder, plain)[rows])


def test_the_order_gathers_communities_and_leaves_a_good_order_alone():
    planted = nx.to_scipy_sparse_array(nx.planted_partition_graph(8, 500, 0.02, 0.0002, seed=0))
    shuffle = np.random.default_rng(0).permutation(4000)
    community = shuffle[locality.locality_order(planted[shuffle][:, shuffle])] // 500
    assert (community[1:] == community[:-1]).mean() > 0.7
    assert locality.locality_order(nx.to_scipy_sparse_array(nx.path_graph(4000))).tolist() == list(range(4000))
    assert sorted(locality.locality_order(nx.to_scipy_sparse_array(nx.star_graph(3999)))) == list(range(4000))


@cpu_only
def test_a_whole_graph_takes_its_thin_features_as_sparse_only_if_it_may():
    graph, rng = nx.path_graph(50), np.random.default_rng(0)
    nx.set_node_attributes(graph, dict(enumerate(rng.random((50, 100)) * (rng.random((50, 100)) < 0.1))), "x")
    plain, free = (
        jax.tree.map(lambda a: a[0], WholeGraph(inputs_of(graph), may).epoch(0)) for may in (False, True)
    )
    assert isinstance(free.nodes.features, SparseFeatures) and not isinstance(plain.nodes.features, SparseFeatures)
    np.testing.assert_array_equal(dense_features(free), dense_features(plain))


@cpu_only
@pytest.mark.parametrize("method", ["dgi", "graphmae"])
def test_bfloat16_gives_nearly_the_gradients_of_float32(monkeypatch, method):
    """A CPU ignores a product's request to round, so the test rounds as an accelerator would."""
    plain_matmul = jnp.matmul

    def rounding_matmul(a, b, precision=None):
        if precision == "BF16_BF16_F32":
            a, b = (jax.lax.reduce_precision(x, exponent_bits=8, mantissa_bits=7) for x in (a, b))
        return plain_matmul(a, b, precision=precision)

    def gradients(precision):
        pair, inputs, settings = model_and_settings(random_graph(40, 0, width=16), method, precision=precision)
        step, state, constants = epochs.init_training(*pair, settings.run, 1)
        found = jax.jit(partial(epochs.gradients, step))(constants, *state[:2], batch_of(inputs), KEY)[0]
        return np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(found)])

    monkeypatch.setattr(jnp, "matmul", rounding_matmul)
    exact, rounded = gradients("float32"), gradients("bfloat16")
    assert rounded.dtype == np.float32
    assert 1e-4 < np.median(np.abs(exact - rounded)) / np.median(np.abs(exact)) < 0.02


@pytest.mark.parametrize(
    ("size", "addresses", "returns"),
    [
        pytest.param(2**27, [1, 1, 1], [1, 0, 0], id="a block that stays"),
        pytest.param(2**27, [1, 2, 2, 1], [1, 1, 0, 1], id="a block that moves"),
        pytest.param(2**27, [1, 1.001], [1, 0], id="a block that shifts a little"),
        pytest.param(2**20, [1, 2, 3], [1, 0, 0], id="a small block"),
    ],
)
def test_a_workspace_gives_memory_back_when_its_large_block_has_moved(monkeypatch, size, addresses, returns):
    """`addresses` are where the allocator would put the block before each call, in GiB."""
    calls, block, found = [], workspace.Workspace(size, 0), []
    monkeypatch.setattr(memmap, "return_freed_memory", lambda: calls.append(1))
    for address in addresses:
        monkeypatch.setattr(block, "_next_start", lambda address=address: int(address * 2**30))
        calls.clear()
        block.prepare()
        found.append(len(calls))
    assert found == returns
