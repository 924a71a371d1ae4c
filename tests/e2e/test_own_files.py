"""Files as analysts and chemists bring them, which were once misread or refused."""

import numpy as np
import pandas as pd
import pytest

from graphssl import InputError, load_data
from graphssl.config.pretraining import PretrainRequest
from graphssl.config.reading import ReadOptions
from graphssl.data.readers.tables.pairs import read_pair_table
from tests.messages import refused
from tests.tables import load, notes, values, weighted

RING = "source,target\nann,bob\nbob,cy\ncy,ann\n"


def test_notes_count_in_the_singular(tmp_path):
    data = load(tmp_path, "source,target,Label\na,b,x\na,b,x\nb,b,x\n")
    assert repr(data) == "edges: 2 nodes, 1 edge"
    assert data.notes[1:] == (
        "edges.csv: 'Label' not used: a column named like an id or a label is no feature",
        "1 repeated edge merged",
        "1 self loop dropped (every layer adds its own)",
    )


@pytest.mark.parametrize(
    ("rows", "directed", "said"),
    [
        ("a,b,1\nb,a,1\nb,c,1\nc,d,1", None, ["with 1 pair listed both ways and 2 one way; `directed=True`"]),
        ("a,b,1\nb,a,2", None, ["1 edge listed with different weights: their sum", "and 0 one way"]),
        ("a,b,1\nb,a,2\nb,c,1", True, []),
        ("a,b,1\nb,a,1\nb,c,1\nc,b,1", None, []),
        ("a,b,1\nb,c,1", None, []),
    ],
    ids=["some both ways", "unequal weights", "directed", "all both ways", "all one way"],
)
def test_lost_directions_and_weights_are_noted(tmp_path, rows, directed, said):
    found = load(tmp_path, f"source,target,weight\n{rows}", directed=directed).notes[2:]
    assert all(part in note for part, note in zip(said, found, strict=True))


def test_lost_directions_are_noted_beside_edge_columns(tmp_path):
    assert "1 pair listed both ways and 1 one way" in notes(load(tmp_path, "from,to,sum\na,b,5\nb,a,7\nb,c,1"))
    assert "directions dropped" in notes(load(tmp_path, "Source,Target,Type\na,b,Directed\nb,c,Undirected"))


def test_a_table_of_few_nodes_is_keyed_by_its_ids(tmp_path):
    path, rows = "source,target\n" + "".join(f"{n},{n + 1}\n" for n in range(40_000)), "1,20,a\n3,40,b\nx,30,a"
    data = load(tmp_path, path, nodes=f"id,age,label\n{rows}", add_missing_nodes=True)
    assert data.ids()[:3].tolist() == ["1", "3", "x"] and values(data.columns["age"])[:4] == [20, 40, 30, None]
    with pytest.raises(InputError, match="'age', 'account' could each be the id"):
        load(tmp_path, path, nodes=f"account,age,label\n{rows}", add_missing_nodes=True)


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [("user_id,anime_id", "user", "anime"), (":START_ID(Person),:END_ID(Film)", "person", "film")],
)
def test_two_kinds_of_node_stay_apart(tmp_path, header, first, second):
    data = load(tmp_path, f"{header}\n1,1\n1,2\n2,1\n")
    assert data.ids().tolist() == [f"{first}:1", f"{second}:1", f"{second}:2", f"{first}:2"]
    assert read_pair_table(tmp_path / "edges.csv", data, ReadOptions()).tolist() == [[0, 1], [0, 2], [3, 1]]


def test_a_table_of_items_says_nothing_of_users(tmp_path):
    ratings, movies = "userId,movieId\n1,1\n1,2\n2,1\n", "movieId,year\n1,1995\n2,2001\n"
    data = load(tmp_path, ratings, nodes=movies, add_missing_nodes=True)
    years = dict(zip(data.ids(), values(data.columns["year"]), strict=True))
    assert years == {"movie:1": 1995, "movie:2": 2001, "user:1": None, "user:2": None} and data.num_edges == 3
    assert load(tmp_path, ratings, nodes="id,movieId\n1,2\n2,1\n").ids().tolist() == [
        "movie:2",
        "movie:1",
        "user:1",
        "user:2",
    ]


@pytest.mark.parametrize("ends", ["sender_account,receiver_account", "nameOrig,nameDest"])
def test_the_accounts_of_a_payment_are_found(tmp_path, ends):
    data = load(tmp_path, f"txn_id,{ends},shop_id,amount\nT1,a,b,7,5\nT2,b,c,7,6\n", directed=True)
    assert list(weighted(data)) == [("a", "b"), ("b", "c")]


def test_a_header_below_a_title_is_no_node(tmp_path):
    assert load(tmp_path, RING, nodes="My list\n\nKunde\nann\nbob\ncy\n").ids().tolist() == ["ann", "bob", "cy"]
    assert load(tmp_path, "from,to\n1,2\n2,3\n", nodes="List 2024\nKunde\n1\n2\n3\n").num_nodes == 3
    with refused(r"line 2 \('zed'\) could be .* --header nodes"):
        load(tmp_path, RING, nodes="Kunde\nzed\nann\nbob\ncy\n")
    assert load(tmp_path, RING, nodes="Kunde\nzed\nann\nbob\ncy\n", header="nodes").ids()[0] == "zed"


def test_write_table_of_r(tmp_path):
    data = load(tmp_path, '"from" "to" "weight"\n"1" "a" "b" 1.5\n"2" "b" "c" 2\n')
    assert weighted(data) == {("a", "b"): 1.5, ("b", "c"): 2} and not data.edges.columns


def test_a_doubtful_decimal_mark_is_noted(tmp_path):
    assert "`decimal='comma'` makes it 1234" in notes(load(tmp_path, "source;target;weight\na;b;1.234\nb;c;12"))


def test_what_would_be_misread_is_refused(tmp_path):
    with pytest.raises(InputError, match="line 2: 'label' is '>10000', which is not a number"):
        load(tmp_path, RING, nodes="id,label\nann,>10000\nbob,5.2\ncy,<0.1\n")


@pytest.mark.parametrize("repeats", [1, 9])
def test_sheets_are_told_apart_by_their_columns(tmp_path, repeats):
    with pd.ExcelWriter(path := tmp_path / "bank.xlsx") as book:
        pd.DataFrame({"Account": [*"abcd"], "Age": [3, 4, 5, 6]}).to_excel(book, sheet_name="Accounts", index=False)
        pd.DataFrame([[*"ab"], [*"bc"]] * repeats, columns=["From", "To"]).to_excel(
            book, sheet_name="Q1", index=False
        )
    data = load_data(path, nodes=path)
    assert list(weighted(data)) == [("a", "b"), ("b", "c")] and values(data.columns["Age"]) == [3, 4, 5, 6]


def test_bipartite_keeps_equal_ids_apart_in_edges_and_pairs(tmp_path):
    (ratings := tmp_path / "u.data").write_text("1\t1\t5\n1\t2\t3\n2\t1\t4\n3\t2\t1\n")
    data = load_data(ratings, bipartite=True)
    assert (data.num_nodes, data.num_edges, data.ids()[:2].tolist()) == (5, 4, ["source:1", "destination:1"])
    (pairs := tmp_path / "pairs.csv").write_text("source,target\n3,1\n")
    found = read_pair_table(pairs, data, ReadOptions(bipartite=True))
    assert data.ids()[found].tolist() == [["source:3", "destination:1"]]
    (nodes := tmp_path / "nodes.csv").write_text("id,age\n1,30\n2,40\n3,50\n4,60\n")
    with pytest.raises(InputError, match="which side its ids are of"):
        load_data(ratings, nodes=nodes, bipartite=True)


def test_a_commands_keywords_pass_frames_and_arrays_on_as_they_are():
    nodes, features = pd.Series([1, 2]), np.eye(2)
    given = PretrainRequest.parse({"nodes": nodes, "features": features}).explicit_values()
    assert given["nodes"] is nodes and given["features"] is features
