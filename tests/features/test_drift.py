"""New data that is unlike the training data is refused by name, and an honest sample never is."""

import msgspec
import networkx as nx
import numpy as np
import pandas as pd
import pytest

from graphssl import InputError, load_data
from graphssl.features.drift import check_drift, check_transfer
from graphssl.features.schema import Schema, fit_schema
from tests.messages import refused

WORDS = "graph neural network learning node edge model training data label".split()  # noqa: SIM905


def people(count, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "id": range(count),
            "income": rng.lognormal(10.8, 0.5, count).round(),
            "wealth": rng.pareto(1, count) + 0.01,
            "claims": rng.poisson(0.3, count) * rng.lognormal(6, 1, count),
            "balance": rng.standard_t(2, count),
            "flag": rng.random(count) < 0.1,
            "joined": pd.to_datetime(1.6e9 + 5e7 * seed + rng.uniform(0, 1e7, count), unit="s"),
            "region": rng.choice(["north", "south", "east"], count),
            "town": [f"town{at}" for at in rng.zipf(1.6, count)],
            "about": [" ".join(rng.choice(WORDS, 8)) for _ in range(count)],
            "vector": list(rng.normal(size=(count, 5))),
        }
    )


def graph(nodes, **reading):
    return load_data(nx.path_graph(len(nodes)), nodes=nodes, **reading)


@pytest.fixture(scope="module")
def schema():
    return msgspec.json.decode(msgspec.json.encode(fit_schema(graph(people(600)))), type=Schema)


def without_profile(schema):
    return msgspec.structs.replace(schema, profile=())


def test_the_training_data_gets_no_mark(schema):
    assert set(check_drift(schema, graph(people(600)), "node")) == {""}


@pytest.mark.parametrize("count", [1, 2, 3, 5, 20, 600])
def test_an_honest_sample_passes_with_later_dates_and_heavy_tails(schema, count):
    marks = np.concatenate([check_drift(schema, graph(people(count, seed)), "node") for seed in range(1, 9)])
    assert np.mean([mark not in ("", "town unseen") for mark in marks]) < 0.02
    for seed in range(1, 4):
        check_drift(without_profile(schema), graph(people(count, seed)), "node")


CHANGES = {
    "renamed": ("region", lambda column: column.str[0], "unseen categories"),
    "thousands": ("income", lambda column: column / 1000, "out of range"),
    "cents": ("income", lambda column: column * 100, "out of range"),
    "negated": ("income", lambda column: -4 * column, "out of range"),
    "blank numbers": ("income", lambda column: column * np.nan, "blank"),
    "blank categories": ("region", lambda column: "", "blank"),
    "another language": ("about", lambda column: column.str[::-1], "no word"),
    "one dimension": ("vector", lambda column: [row * [1, 1, 1000, 1, 1] for row in column], "column 2"),
}
NEEDING_A_PROFILE = {
    "mostly zeros": ("claims", lambda column: column / 1000, "out of range"),
    "heavy tail": ("wealth", lambda column: column / 1000, "out of range"),
    "centred": ("balance", lambda column: column / 1000, "out of range"),
    "centred, filled with zeros": ("balance", lambda column: 0, "out of range"),
    "filled with zeros": ("income", lambda column: 0, "out of range"),
}


@pytest.mark.parametrize("case", [*CHANGES, *NEEDING_A_PROFILE])
def test_a_changed_column_is_named_unless_it_is_allowed(schema, case):
    name, change, finding = (CHANGES | NEEDING_A_PROFILE)[case]
    nodes = people(200, 1)
    nodes[name] = change(nodes[name])
    for each in (schema, without_profile(schema)) if case in CHANGES else (schema,):
        with refused(f"'{name}'.*{finding}.*--allow-drift {name}"):
            check_drift(each, graph(nodes), "node")
    assert len(check_drift(schema, graph(nodes, allow_drift=name), "node")) == 200


def test_a_few_odd_rows_are_marked(schema):
    nodes = people(600)
    nodes.loc[[1, 2], "region"] = "west"
    nodes.loc[[2, 3, 4], "income"] = 5e7, 52, np.nan
    marks = check_drift(schema, graph(nodes), "node")
    assert {row: mark for row, mark in enumerate(marks) if mark} == {
        1: "region unseen",
        2: "income out of range; region unseen",
        3: "income out of range",
        4: "income blank",
    }


def test_a_sentinel_below_a_column_that_was_never_negative_is_marked(schema):
    nodes = people(600)
    nodes.loc[[1, 2], "income"], nodes.loc[3, "claims"] = (-1, 0), -1
    assert np.flatnonzero(check_drift(schema, graph(nodes), "node")).tolist() == [1, 2, 3]


def test_a_fine_tuned_schema_compares_with_its_own_data(schema):
    nodes = people(600, 1).assign(income=lambda frame: frame["income"] / 1000)
    nodes.loc[:100, "region"] = "west"
    tuned = schema.profiled(graph(nodes))
    assert set(check_drift(tuned, graph(nodes), "node")) == {""}
    with pytest.raises(InputError, match="'income'"):
        check_drift(tuned, graph(people(600)), "node")


def test_transfer_is_refused_only_where_a_column_cannot_be_read_at_all(schema, caplog):
    nodes = people(600)
    nodes.loc[:400, "region"] = "west"
    check_transfer(schema, graph(nodes))
    assert "'region'" in caplog.text
    with pytest.raises(InputError, match="'region'"):
        check_transfer(schema, graph(nodes.assign(region="west")))


def chain(bonds):
    made = nx.path_graph(len(bonds) + 1)
    nx.set_edge_attributes(made, dict(zip(made.edges, bonds, strict=True)), "bond")
    return made


def test_an_odd_edge_marks_its_ends_and_its_graph():
    schema = fit_schema(load_data([chain("-=-=")] * 30), edges="features")
    new = load_data([chain("-="), chain("-#-")])
    assert check_drift(schema, new, "graph").tolist() == ["", "bond unseen"]
    assert np.flatnonzero(check_drift(schema, new, "node")).tolist() == [4, 5]
    assert check_drift(schema, load_data(chain("########")), "graph").tolist() == ["bond unseen"]
    with pytest.raises(InputError, match="edge feature 'bond'"):
        check_drift(schema, load_data([chain("1212")] * 30), "graph")


def test_weights_in_another_unit_are_named():
    edges = pd.DataFrame({"source": range(100), "target": range(1, 101), "weight": np.linspace(1, 5, 100)})
    schema = fit_schema(load_data(edges))
    with pytest.raises(InputError, match="'weight'"):
        check_drift(schema, load_data(edges.assign(weight=edges["weight"] * 1000)), "node")
    edges.loc[7, "weight"] = 5000
    assert np.flatnonzero(check_drift(schema, load_data(edges), "node")).tolist() == [7, 8]


def test_other_molecules_are_marked_and_never_refused():
    pytest.importorskip("rdkit")
    schema = fit_schema(load_data(pd.DataFrame({"smiles": ["CCO", "c1ccccc1N", "CC(=O)O"] * 30})))
    marks = check_drift(schema, load_data(pd.DataFrame({"smiles": ["[Na+].[Cl-]"] * 30 + ["CCO"]})), "graph")
    assert (marks != "").tolist() == [True] * 30 + [False]
