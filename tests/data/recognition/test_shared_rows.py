"""The rows of an ordinary node table are recognised under new edges, and unrelated rows are not."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from graphssl import load_data
from graphssl.data.recognition import matching
from graphssl.data.recognition.alignment import match_nodes

COUNT = 300
IDS = np.arange(COUNT)


def customers(seed):
    rng = np.random.default_rng(seed)
    columns = {"income": rng.integers(20_000, 90_000, COUNT), "age": rng.integers(18, 80, COUNT)}
    return pd.DataFrame({"id": IDS, "region": rng.choice(["north", "south", "east", "west"], COUNT), **columns})


def matched(earlier, later):
    """Return the match of the later nodes, given the keywords of each side, under unrelated edges."""
    first, second = (
        load_data(nx.gnm_random_graph(COUNT, 900, seed), **tables) for seed, tables in enumerate((earlier, later))
    )
    return match_nodes(second, matching.NodeHashes.of(first))


@pytest.mark.parametrize("shared", [0, 6, 30, 100, COUNT])
def test_exactly_the_shared_rows_are_found(shared):
    later = pd.concat([customers(0)[:shared], customers(1)[shared:]])
    found = matched({"nodes": customers(0)}, {"nodes": later})
    np.testing.assert_array_equal(found, np.where(shared > IDS, IDS, -1))


NUMBERINGS = {
    "sparse one-hot": sparse.eye_array(COUNT, format="csr"),
    "dense one-hot": np.eye(COUNT),
    "position": 10.0 + IDS[:, None],
    "grid": np.column_stack([1.0 + IDS // 50, 1.0 + IDS % 50]),
}


@pytest.mark.parametrize("case", NUMBERINGS)
def test_features_that_follow_the_numbering_are_no_evidence(case):
    tables = {"features": NUMBERINGS[case]}
    assert (matched(tables, tables) < 0).all()


def test_unrelated_tables_with_few_distinct_rows_share_nothing():
    for seed in range(0, 20, 2):
        first, second = ({"nodes": customers(each).drop(columns="income")} for each in (seed, seed + 1))
        assert (matched(first, second) < 0).all()
