"""Which columns of an edge list are its ends and its time, and what repeated rows add up to."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from graphssl import load_data
from graphssl.config.reading import PreviousRun, ReadOptions
from graphssl.data.readers.load import read_data
from tests.messages import refused
from tests.tables import load, notes, weighted


def rows(header, row):
    return "".join([f"{header}\n" if header else "", *(row.format(n=n, m=n % 2 + 1) + "\n" for n in range(1, 8))])


@pytest.mark.parametrize(
    ("header", "row", "found"),
    [
        ("lap,q1,q2", "{n},1:2{n}.572,1:2{m}.187", "'q1' holds dates or times"),
        ("respondent,q1,q2,q3", "r{n},{n},{m},{m}", "only begin a series"),
        ("start,end", "2024-01-0{n},2024-02-0{m}", "'start' holds dates"),
        ("foo,bar", "{n}.25,1{m}.5", "'foo' holds measurements"),
        ("", "{n}.25,1{m}.5", "'column_1' holds measurements"),
        ("x,y", "1{n},2{n}", "'x' holds measurements"),
        ("Id,gender,other_id", "n{n},g{m},10{n}", "each row has its own 'Id'"),
        ("user_id,age", "{n},2{m}", "'age' holds measurements"),
        ("id,target", "{n},{m}", "each row has its own 'id'"),
        ("name,city", "n{n},c{m}", "each row has its own 'name'"),
        ("statusId,status", "{n},s{n}", "each row has its own 'statusId'"),
        ("raceId,name,circuitId", "{n},GP {n},{m}", "each row has its own 'raceId'"),
    ],
)
def test_a_guess_without_support_is_refused_with_what_was_found(tmp_path, header, row, found):
    with refused(f"{found}.*--source-column"):
        load(tmp_path, rows(header, row))


@pytest.mark.parametrize(
    ("header", "row", "first"),
    [
        ("author,paper,score", "a{m},p{n},0.{n}", ("a2", "p1")),
        ("paper_id,subject_id", "{n},{m}", ("paper:1", "subject:2")),
        ("start,end,from,to", "2024-01-0{n},2024-02-0{n},a{n},a{m}", ("a1", "a2")),
        ("id,parent_id,name", "{n},{m},x{n}", ("1", "2")),
        ("name,boss", "n{n},n{m}", ("n1", "n2")),
    ],
)
def test_a_supported_guess_is_taken(tmp_path, header, row, first):
    assert first in weighted(load(tmp_path, rows(header, row), directed=True))


def test_flags_name_ends_that_no_guess_would_take(tmp_path):
    assert load(tmp_path, rows("name,city", "n{n},c{m}"), source_column="name").num_edges == 7


@pytest.mark.parametrize("name", ["qualifying", "status", "drivers", "circuits"])
def test_no_table_of_formula_1_is_guessed_to_be_edges(shared, name):
    with refused("Cannot tell which columns"):
        load_data(shared(f"relational/Formula1/{name}.csv"))


def test_another_name_for_an_end_is_no_feature(tmp_path):
    text = rows("node1,node2,node1_string_id,node2_string_id,node1_kind,score", "g{n},g{m},P{n},P{m},k{m},0.{n}")
    assert list(load(tmp_path, text).edges.columns) == ["node1_kind", "score"]


@pytest.mark.parametrize(
    ("name", "cell", "first"),
    [
        ("created_at", "1970-01-0{n}", 0),
        ("rating_date", "1970-01-0{n} 00:01", 60),
        ("Datum", "1970-01-0{n}", 0),
        ("unixReviewTime", "100000000{n}", 1_000_000_001),
        ("timestamp_ms", "{n}", 1),
        ("year", "200{n}", 2001),
        ("travel_time", "1{n}", None),
        ("birth_date", "1970-01-0{n}", None),
        ("years", "{n}", None),
        ("time", "1:3{n}.5", None),
    ],
)
def test_an_edges_time_has_many_names(tmp_path, name, cell, first):
    edges = load(tmp_path, rows(f"from,to,{name}", "a{n},b{m}," + cell)).edges
    assert (None if edges.times is None else edges.times.min()) == first
    assert first is None or not edges.columns


def test_year_month_and_day_are_one_date(tmp_path):
    edges = load(tmp_path, "from,to,Year,Month,Day\na,b,1970,1,2\nb,c,1970,2,1\n").edges
    assert set(edges.times) == {86400, 31 * 86400}


def test_several_dates_are_told_apart_or_refused(tmp_path):
    row = "a{n},b{m},1970-01-0{n},1971-01-0{n}"
    assert load(tmp_path, rows("from,to,created,paid_at", row)).edges.times.min() == 0
    with refused(r"could each be the time. Choose with --time-column"):
        load(tmp_path, rows("from,to,shipped_at,paid_at", row))


@pytest.mark.parametrize("directed", [False, True])
def test_rows_between_two_nodes_add_their_weights(directed):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(1, 7, (60, 3)), columns=["source", "target", "weight"]).astype(str)
    graph = nx.MultiDiGraph() if directed else nx.MultiGraph()
    graph.add_weighted_edges_from((a, b, int(weight)) for a, b, weight in frame.to_numpy() if a != b)
    found = weighted(load_data(frame, directed=directed))
    assert found == {(a, b): sum(edge["weight"] for edge in graph[a][b].values()) for a, b in found}
    assert sum(found.values()) == graph.size("weight")


def test_rows_that_repeat_a_weight_are_copies_and_later_rows_add_nothing(tmp_path):
    assert weighted(load(tmp_path, "from,to,weight\na,b,2\nb,a,2\nb,c,3\nc,b,3\n")) == {
        ("a", "b"): 2,
        ("b", "c"): 3,
    }
    data = load(tmp_path, "from,to,weight,time\na,b,2,1\na,b,3,1\na,b,9,2\n")
    assert weighted(data) == {("a", "b"): 5} and "their sum at its earliest time" in notes(data)
    assert weighted(read_data(data.source, ReadOptions(), PreviousRun(format_1=True))) == {("a", "b"): 3}


def test_a_pandas_index_is_the_id_and_a_rank_is_not():
    edges = pd.DataFrame({"from": [1, 2], "to": [2, 3]})
    nodes = pd.DataFrame({"rank": [3, 1, 2], "label": list("aab")}, index=[1, 2, 3])
    data = load_data(edges, nodes=nodes)
    assert dict(zip(data.ids(), data.labels(), strict=True)) == {"1": "a", "2": "a", "3": "b"}
