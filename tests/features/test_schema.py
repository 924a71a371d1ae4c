import networkx as nx
import numpy as np
import pytest
from sklearn.preprocessing import StandardScaler, normalize

from graphssl import load_data
from graphssl.data.subsets import without_rows
from graphssl.features.generated import MAX_DEGREE
from graphssl.features.schema import fit_schema
from tests.messages import refused


def dataset(label=None, **columns):
    graph = nx.path_graph(len(next(iter(columns.values()))))
    for name, values in columns.items():
        nx.set_node_attributes(graph, dict(enumerate(values)), name)
    return load_data(graph, label=label)


def test_numbers_are_standardised_and_binary_columns_left_alone():
    rng = np.random.default_rng(0)
    numbers, flags = rng.normal(1e9, 30, (20, 2)), rng.integers(2, size=(20, 1))
    data = dataset(x=np.hstack([numbers, flags, np.full((20, 1), 0.1)]))
    expected = np.hstack([StandardScaler().fit_transform(numbers), flags, np.zeros((20, 1))])
    np.testing.assert_allclose(fit_schema(data).encode(data).nodes, expected, atol=1e-5)


def test_a_bag_of_words_stays_sparse_with_rows_that_sum_to_one():
    words = np.random.default_rng(0).random((30, 300)) < 0.02
    words[0] = False
    data = dataset(x=words)
    np.testing.assert_allclose(fit_schema(data).encode(data).nodes.toarray(), normalize(words, "l1"), rtol=1e-6)


def test_a_measurement_among_many_flags_does_not_swamp_them():
    rng = np.random.default_rng(0)
    income, flags = rng.normal(5e4, 1e4, (30, 1)), rng.random((30, 40)) < 0.1
    data = dataset(x=np.hstack([income, flags]))
    expected = np.hstack([StandardScaler().fit_transform(income), flags])
    np.testing.assert_allclose(fit_schema(data).encode(data).nodes, expected, atol=1e-5)


def test_categories_are_matched_by_name():
    schema = fit_schema(dataset(kind=["b", "a", "b", "c"]))
    encoded = schema.encode(dataset(kind=["c", "new", "b", "c"])).nodes
    assert encoded.tolist() == [[0, 0, 1], [0, 0, 0], [0, 1, 0], [0, 0, 1]]


def test_degrees_stand_in_for_features_and_a_larger_one_still_encodes():
    schema = fit_schema(load_data(nx.path_graph(4)))
    assert schema.encode(load_data(nx.star_graph(5))).nodes.argmax(axis=1).tolist() == [2, 1, 1, 1, 1, 1]
    assert fit_schema(load_data(nx.star_graph(500))).width == MAX_DEGREE + 1


def test_rows_that_a_split_hides_shape_no_scaler():
    one, other = (dataset(x=[1.0, 2, 6, last], kind=["a", "b", "a", str(last)]) for last in (0, 99))
    seen, other_seen = (without_rows(data, "node", np.array([3])) for data in (one, other))
    assert fit_schema(seen) == fit_schema(other_seen)
    assert fit_schema(one) != fit_schema(other)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (dataset(x=np.ones((3, 4))), r"needs 2 numbers per node in feature 'x', and graph has 4"),
        (dataset(z=np.ones((3, 2))), "needs the feature 'x', and graph has 'z'"),
        (dataset(x=["a", "b", "a"]), "has categories"),
        (dataset(label="x", x=[0, 1, 0]), "--ignore x"),
        (dataset(x=np.full((3, 2), 1e300)), "too large"),
    ],
)
def test_data_that_does_not_fit_is_named(other, message):
    with refused(message):
        fit_schema(dataset(x=np.arange(6.0).reshape(3, 2))).encode(other)
