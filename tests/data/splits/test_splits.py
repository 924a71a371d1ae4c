import networkx as nx
import numpy as np
import pytest

from graphssl import InputError, load_data
from graphssl.data.splits.constraints import SplitConstraints
from graphssl.data.splits.rules import SplitRule


def draw(rule, labels, seed=0):
    graph = nx.empty_graph(len(labels))
    nx.set_node_attributes(graph, dict(enumerate(labels)), "label")
    return SplitRule.parse(rule).draw(load_data(graph), "node", seed)


@pytest.mark.parametrize("seed", range(10))
def test_random_splits_are_exact_disjoint_and_stratified(seed):
    labels = np.repeat([0, 1, 2, 3], [50, 30, 19, 1])
    (split,) = draw("random:0.1,0.1", labels, seed)
    assert (len(split.train), len(split.validation), len(split.test)) == (10, 10, 80)
    assert sorted([*split.train, *split.validation, *split.test]) == list(range(100))
    assert np.bincount(labels[split.train])[:2].tolist() == [5, 3]


def test_the_seed_decides_the_split():
    first, again, other = (draw("random:0.2,0.2", [0, 1] * 25, seed)[0].train.tolist() for seed in (1, 1, 2))
    assert first == again != other


def test_folds_test_each_labelled_row_once():
    labels = [0] * 20 + [None] * 5 + [1] * 10
    folds = draw("folds:5", labels)
    assert sorted(row for fold in folds for row in fold.test) == [*range(20), *range(25, 35)]
    for fold in folds:
        assert [labels[row] for row in fold.test] == [0, 0, 0, 0, 1, 1]
        assert len({*fold.train, *fold.test}) == len(fold.train) + len(fold.test) == 30


@pytest.mark.parametrize("seed", range(6))
def test_a_validation_part_that_is_set_aside_has_the_rare_class(seed):
    labels = np.repeat([0, 1], [90, 10])
    for fold in draw("folds:3", labels, seed):
        parts = SplitConstraints().with_validation(fold, labels, seed)
        assert set(labels[parts.validation]) == set(labels[parts.train]) == {0, 1}
        assert sorted([*parts.train, *parts.validation]) == fold.train.tolist()


def test_per_class():
    labels = np.repeat([0, 1], [40, 26])
    (split,) = draw("per-class:3", labels)
    assert np.bincount(labels[split.train]).tolist() == [3, 3]
    assert (len(split.validation), len(split.test)) == (20, 40)
    assert len({*split.train, *split.validation, *split.test}) == 66


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("random:0.5,0.5", "leaves a part empty"),
        ("random:0.01,0.01", "leaves a part empty"),
        ("random", "Unknown `split='random'`"),
        ("folds:1", "too small"),
        ("folds:11", "fewer folds"),
        ("per-class:6", "only 5 members"),
        ("given", "no split of its own"),
    ],
)
def test_impossible_splits(rule, message):
    with pytest.raises(InputError, match=message):
        draw(rule, [0, 1] * 5)


def test_a_time_split_keeps_rows_of_one_time_together():
    graph = nx.empty_graph(20)
    for node, values in graph.nodes(data=True):
        values.update(label=node % 2, time=[5, 5, 1, 1, 1, 1, 1, 2, 9, 9][node % 10])
    (split,) = SplitRule.parse("time:0.55,0.3").draw(load_data(graph), "node", 0)
    times = [{graph.nodes[node]["time"] for node in part} for part in vars(split).values()]
    assert times in ([{1}, {2, 5}, {9}], [{1, 2}, {5}, {9}])


@pytest.mark.parametrize(
    ("labels", "kind", "positive"),
    [
        (["fraud", "ok", "ok"], "classes", "fraud"),
        ([True, True, False], "classes", "True"),
        ([1, 1, -1], "classes", "1"),
        ([1, 2, 3.0, None], "classes", None),
        ([0.5, 2, 3], "regression", None),
        (list(range(30)), "regression", None),
        ([[0, 1], [1, 1], None], "multi-label", None),
        ([{"a", "b"}, set(), {"c"}], "multi-label", None),
        ([[0, 1], [2, 1]], "regression", None),
    ],
)
def test_the_kind_of_a_label_and_its_positive_class(labels, kind, positive):
    graph = nx.empty_graph(len(labels))
    nx.set_node_attributes(graph, dict(enumerate(labels)), "label")
    target = load_data(graph).target("node")
    assert (target.kind, target.labelled.tolist()) == (kind, [label is not None for label in labels])
    assert target.positive() == (positive and target.names.index(positive))
