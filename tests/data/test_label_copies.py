"""A feature that gives the label away reaches no encoder, and an honest one does."""

from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from graphssl import load_data
from graphssl.config.architecture import Architecture
from graphssl.config.reading import ReadRequest
from graphssl.data.columns import dense
from graphssl.data.label_copies import label_copies
from graphssl.features.schema import fit_schema
from graphssl.workflows.datasets import read_training_data
from graphssl.workflows.inputs import checkpoint_featurizer
from tests.messages import refused

COUNT = 200
RNG = np.random.default_rng(0)
FLAG, CLASS, VALUE = RNG.random(COUNT) < 0.2, RNG.integers(4, size=COUNT), RNG.normal(size=COUNT)
NOISE, IS_BLANK = RNG.normal(size=(COUNT, 40)), RNG.random(COUNT) < 0.1


def graph(label, features=None, **columns):
    nodes = pd.DataFrame({"id": range(len(label)), "label": label, **columns})
    return load_data(nx.path_graph(len(label)), nodes=nodes, features=features)


COPIES = {
    "equal": (CLASS, CLASS),
    "renamed": (CLASS, np.array(list("wxyz"))[CLASS]),
    "renumbered": (CLASS, np.array([7, 0.5, 3, -2])[CLASS]),
    "yes and no": (FLAG * 1, np.where(FLAG, "no", "yes")),
    "finer": (FLAG * 1, np.where(FLAG, np.where(CLASS > 1, "CA", "CM"), "CI")),
    "finer codes": (CLASS, CLASS * 10 + FLAG),
    "with blanks": (CLASS, np.where(IS_BLANK, np.nan, CLASS)),
    "filled for one class": (FLAG * 1, np.where(FLAG, np.where(CLASS > 1, "price", "service"), "")),
    "mostly blank": (CLASS, np.where(np.arange(COUNT) % 4, np.nan, CLASS)),
    "zero for one class": (FLAG * 1, FLAG * np.exp(VALUE)),
    "affine": (VALUE, 32 - 1.8 * VALUE),
    "monotone": (VALUE, 10**-VALUE),
    "rounded": (VALUE, VALUE.round(1)),
    "values with blanks": (VALUE, np.where(IS_BLANK, np.nan, VALUE)),
    "few rows": (np.arange(12) % 2, np.arange(12) % 2),
}


@pytest.mark.parametrize("case", COPIES)
def test_a_copy_is_left_out_with_a_note_unless_it_is_kept(case):
    label, copy = COPIES[case]
    given = graph(label, copy=copy, noise=NOISE[: len(label), 0])
    data = read_training_data(given, ReadRequest.parse({}))
    assert (list(data.columns), data.ignored) == (["noise"], ("copy",))
    assert "'copy' not used" in data.notes[-1] and data.warnings[-1].kind == "label-copy"
    assert list(read_training_data(given, ReadRequest.parse({"keep": ("copy",)})).columns) == ["copy", "noise"]


HONEST = {
    "separating measurement": (FLAG * 1, FLAG * 10 + NOISE[:, 0]),
    "separating count": (FLAG * 1, (FLAG * 40 + 3 * NOISE[:, 0]).round()),
    "mostly zero for one class": (FLAG * 1, (FLAG ^ IS_BLANK) * np.exp(VALUE)),
    "strong category": (CLASS, np.where(IS_BLANK, "other", np.array(list("wxyz"))[CLASS])),
    "strong flag": (FLAG * 1, FLAG ^ IS_BLANK),
    "correlated": (VALUE, VALUE + 0.05 * NOISE[:, 0]),
    "name": (CLASS, [f"n{row}" for row in range(COUNT)]),
    "constant beside a rare label": (np.arange(COUNT) == 0, np.ones(COUNT)),
}


@pytest.mark.parametrize("case", HONEST)
def test_a_strong_feature_is_no_copy(case):
    label, feature = HONEST[case]
    assert label_copies(graph(label, feature=feature), "node") == []


@pytest.mark.parametrize("count", [4, 6, 8, 12, 20])
def test_chance_makes_no_copy_in_tiny_data(count):
    rng = np.random.default_rng(count)
    for _ in range(10):
        columns = {f"c{letter}": rng.choice(list("pqr"), count) for letter in "abcde"}
        data = graph(np.arange(count) % 2, rng.integers(2, size=(count, 50)), **columns)
        assert label_copies(data, "node") == []


@pytest.mark.parametrize("form", [np.array, sparse.csr_array], ids=["dense", "sparse"])
@pytest.mark.parametrize("label", [CLASS, VALUE, np.arange(COUNT) < 6], ids=["classes", "values", "rare"])
def test_one_column_of_a_matrix_is_cleared_and_stays_so_in_new_data(form, label):
    matrix = NOISE.copy()
    matrix[:, 17] = 2 * label
    data = read_training_data(graph(label, form(matrix)), ReadRequest.parse({}))
    again = load_data(nx.path_graph(COUNT), features=form(matrix), ignore=data.ignored)
    matrix[:, 17] = 0
    assert data.ignored == ("features[17]",)
    for each in (data, again):
        np.testing.assert_array_equal(dense(each.columns["features"]), matrix)


def test_a_one_hot_label_among_the_features_is_found():
    data = graph(CLASS, np.hstack([NOISE, np.eye(4)[CLASS]]))
    assert label_copies(data, "node") == [f"features[{place}]" for place in range(40, 44)]


def collection(features_of):
    graphs = [nx.path_graph(6) for _ in CLASS]
    for each, label in zip(graphs, CLASS.tolist(), strict=True):
        each.graph["label"] = label
        nx.set_node_attributes(each, dict(enumerate(features_of(label))), "x")
    return load_data(graphs)


def test_a_graph_s_label_on_each_of_its_nodes_is_found():
    assert label_copies(collection(lambda label: [[node, label + 1] for node in range(6)]), "graph") == ["x[1]"]


def test_the_first_column_that_sums_to_the_label_goes_and_the_input_to_count_stays():
    data = read_training_data(
        collection(lambda label: [[node < label, 1, node < label] for node in range(6)]), ReadRequest.parse({})
    )
    assert (data.ignored, label_copies(data, "graph")) == (("x[0]",), [])


def test_a_label_that_fine_tuning_brings_is_refused_if_the_encoder_took_its_copy():
    data = graph(FLAG * 1, status=np.where(FLAG, "closed", "open"))
    record = SimpleNamespace(reading={})
    manifest = SimpleNamespace(schema=fit_schema(data), data=record, architecture=Architecture())
    with refused("Pretrain again with --ignore status"):
        checkpoint_featurizer(manifest, data, "node")
    for task, kept in (("link", data), ("node", load_data(data, keep="status"))):
        assert checkpoint_featurizer(manifest, kept, task).schema(data) is manifest.schema
