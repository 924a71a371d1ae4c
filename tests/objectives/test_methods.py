"""The contract that every registered method keeps, with every kind of layer."""

import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pytest
from flax import nnx

import graphssl
from graphssl.config.methods import METHODS
from graphssl.config.registry import AUGMENTATIONS, LAYERS
from graphssl.errors import as_flags
from graphssl.graph.batch import with_features
from tests.graphs import batch_of, random_graph, typed_graph
from tests.messages import refused
from tests.models import KEY, loss_and_gradients, model

ENCODERS = [
    {"encoder": "gcn", "norm": "batch", "drop_edge": 0.2},
    {"encoder": "gat", "heads": 2, "attention_dropout": 0.2, "norm": "layer"},
    {"encoder": "sage", "aggregation": "max", "norm": "pair", "residual": True},
    {"encoder": "gin", "norm": "batch", "virtual_node": True},
    {"encoder": "appnp", "propagation_steps": 2, "jumping_knowledge": "max"},
    {"encoder": "rgcn", "bases": 2, "norm": "batch"},
    {"encoder": "sage", "norm": "batch"},
]
FORMS = [
    *((name, {}) for name in METHODS),
    ("graphcl", {"augment": list(AUGMENTATIONS), "augment_rate": 0.1, "contrast_nodes": 6}),
    ("masked-feature", {"mask_unit": "dimension"}),
]
CASES = [(*form, collection) for form in FORMS for collection in (False, True)]
CASES.append(("context", {"context_form": "ring"}, True))


@pytest.mark.parametrize(
    "case", range(len(CASES)), ids=[f"{method}-{collection}" for method, _, collection in CASES]
)
@pytest.mark.slow
def test_padding_reaches_no_loss_gradient_or_statistic(case):
    """With a zero feature row, max pooling over empty graphs, dropout, garbage padding, and layers in turn."""
    method, flags, collection = CASES[case]
    sparse = case % 3 == 0
    graphs = [typed_graph(size, size, sparse=sparse) for size in ((9, 6, 12) if collection else (25,))]
    results = []
    for padding in (0, 7):
        pair, inputs = model(graphs, method, depth=2, readout="max", dropout=0.2, **flags, **ENCODERS[case % 7])
        batch = batch_of(inputs, padding)
        if padding and not sparse:
            batch = with_features(batch, jnp.where(batch.nodes.mask[:, None], batch.nodes.features, 1e3))
        values = loss_and_gradients(pair, batch), nnx.state(pair, nnx.BatchStat)
        results.append(np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(values)]))
    assert np.isfinite(results[0]).all()
    assert np.count_nonzero(results[0]) > 100
    np.testing.assert_allclose(*results, rtol=2e-3, atol=2e-4)


@pytest.mark.parametrize("layer", LAYERS)
@pytest.mark.parametrize("method", METHODS)
def test_every_method_traces_with_every_layer(method, layer):
    """Without compiling. The kinds of data take turns."""
    turn = list(METHODS).index(method) + list(LAYERS).index(layer)
    graphs = [typed_graph(size, size, turn % 3 == 0, turn % 4 < 2) for size in ((9, 6) if turn % 2 else (25,))]
    pair, inputs = model(graphs, method, encoder=layer, depth=1)
    graphdef, state = nnx.split(pair)

    def loss(state, batch):
        encoder, objective = nnx.merge(graphdef, state, copy=True)
        return objective(encoder, batch, KEY)

    value, metrics = jax.eval_shape(loss, state, batch_of(inputs))
    assert {(figure.shape, figure.dtype) for figure in (value, *metrics.values())} == {((), np.dtype("float32"))}


@pytest.mark.parametrize(
    ("source", "method", "flags", "message"),
    [
        (nx.path_graph(9), "graphmae", {"node_features": "identity"}, "Add degree or structural"),
        (random_graph(9, 0, width=1), "graphmae", {}, "a single number"),
        (nx.path_graph(9), "masked-feature", {"node_features": "random"}, "Add degree or structural"),
        (nx.path_graph(9), "dgi", {"node_features": "random"}, "cannot tell random features"),
        (nx.empty_graph(9), "masked-edge", {}, "has none"),
        (nx.empty_graph(9), "context", {}, "has none"),
        (nx.complete_graph(5), "masked-edge", {}, "Every two nodes"),
        (nx.star_graph(5), "context", {}, "leaves no negatives"),
        (nx.path_graph(9), "masked-edge", {"two_hop_edges": True}, "Leave out --two-hop-edges"),
        (nx.path_graph(9), "context", {"context_form": "ring"}, "On one graph, use pairs"),
        ([nx.path_graph(3)] * 2, "context", {"context_form": "ring", "ring": [4, 7]}, "too small for a ring"),
        (nx.path_graph(9), "dgi", {"encoder": "appnp", "share_weights": True}, "Leave out --share-weights"),
    ],
)
def test_a_combination_that_cannot_work_is_refused_before_anything_is_written(
    tmp_path, source, method, flags, message
):
    with refused(message):
        graphssl.pretrain(source, method, out=tmp_path / "run", **flags)
    assert not list(tmp_path.iterdir())


def test_context_finds_far_nodes_when_the_node_with_the_fewest_edges_is_central():
    barbell = nx.barbell_graph(5, 1)
    assert nx.eccentricity(barbell, min(barbell, key=barbell.degree)) == 2 < nx.diameter(barbell)
    assert np.isfinite(graphssl.pretrain(barbell, "context", width=4, epochs=1).embed(barbell)).all()


@pytest.mark.parametrize(
    ("source", "flags", "message"),
    [
        (typed_graph(9, 0), {"encoder": "gin"}, None),
        (typed_graph(9, 0), {"encoder": "rgcn"}, None),
        (typed_graph(9, 0), {"encoder": "gat"}, "gat does not use the edges' 'type'"),
        (random_graph(9, 0), {"encoder": "sage", "aggregation": "max"}, "does not use the edges' 'weight'"),
        (random_graph(9, 0), {"encoder": "rgcn"}, "has no edge types"),
    ],
)
def test_an_input_or_a_flag_without_effect_gets_a_warning(caplog, source, flags, message):
    model(source, "dgi", **flags)
    assert message in as_flags(caplog.text) if message else not caplog.text
