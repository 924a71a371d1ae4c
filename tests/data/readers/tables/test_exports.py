"""Edge lists as database clients, spreadsheets, warehouses and scripts export them."""

import uuid

import networkx as nx
import pandas as pd
import pytest

from graphssl import load_data
from graphssl.config.reading import PreviousRun, ReadOptions
from graphssl.data.readers.load import read_data
from tests.messages import refused
from tests.tables import load, values, weighted

GRAPH = nx.gnm_random_graph(12, 30, seed=0)
EDGES = [(first + 1, second + 1) for first, second in GRAPH.edges]


def lines(template, rows=EDGES):
    return "".join(template.format(*row) + "\n" for row in rows)


def pairs(data):
    return {frozenset(int(end.removeprefix("u")) for end in pair) for pair in weighted(data)}


def neighbours(write):
    return [(node, write([second for first, second in EDGES if first == node])) for node in range(1, 13)]


FORMS = {
    "psql": "source|target\n" + lines("{}|{}") + "(30 rows)\n",
    "sqlcmd": "source,target\n------,------\n" + lines("{},{}") + "\n(30 rows affected)\n",
    "markdown": "| source | target |\n|---|---|\n" + lines("| {} | {} |"),
    "dos": lines("{},{}") + "\x1a",
    "counts first": "12 30\n" + lines("{} {}"),
    "arrows": lines("{} -> {}"),
    "hive": lines("{}\x01{}"),
    "pandas without names": "0,1\n" + lines("u{},u{}"),
    "ldbc": "Person.id|Person.id\n" + lines("{}|{}"),
    "german": "Quelle;Ziel;Menge\n" + lines("{};{};3"),
    "errors in cells": "source,target\n" + lines("{},{}") + "3,#REF!\n4,undefined\n5,nil\n",
    "joined lists": "user,friends\n" + lines("{},{}", neighbours(lambda found: ";".join(map(str, found)))),
    "printed lists": "node,neighbors\n" + lines('{},"{}"', neighbours(str)),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_graph(tmp_path, form):
    data = load(tmp_path, FORMS[form])
    assert data.num_nodes == 12
    assert pairs(data) == set(map(frozenset, EDGES))


def test_a_frame_may_hold_lists_of_destinations():
    data = load_data(pd.DataFrame(neighbours(list), columns=["source", "target"]))
    assert pairs(data) == set(map(frozenset, EDGES))


def test_a_name_with_a_comma_is_one_node(tmp_path):
    data = load(tmp_path, 'source,target\nAnn,"Doe, Jane"\nBob,"Roe, Rick"\nAnn,Bob\n')
    assert data.ids().tolist() == ["Ann", "Doe, Jane", "Bob", "Roe, Rick"]


@pytest.mark.parametrize(("form", "nodes"), [("markdown", 13), ("counts first", 13), ("pandas without names", 14)])
def test_a_run_of_format_1_gets_the_nodes_that_it_saw(tmp_path, form, nodes):
    (path := tmp_path / "edges.csv").write_text(FORMS[form])
    assert read_data(path, ReadOptions(), PreviousRun(format_1=True)).num_nodes == nodes


@pytest.mark.parametrize(
    "name",
    ["edges-00000000000{}.csv", "out-0000{}-of-00002.csv", "part-r-0000{}", "{}.part", "data_0_{}_0.csv"],
    ids=["bigquery", "beam", "hadoop", "dask", "snowflake"],
)
def test_the_parts_of_an_export_are_one_table(tmp_path, name):
    for part, rows in enumerate((EDGES[:10], EDGES[10:])):
        (tmp_path / name.format(part)).write_text("source,target\n" + lines("{},{}", rows))
    assert pairs(load_data(tmp_path)) == set(map(frozenset, EDGES))


def test_quotes_may_be_escaped_by_backslashes(tmp_path):
    data = load(tmp_path, "source,target\na,b\n", nodes='id,motto\na,"say \\"hi\\", twice"\nb,none at all\n')
    assert values(data.columns["motto"]) == ['say "hi", twice', "none at all"]


def test_ids_in_bytes_come_back_as_hexadecimal_text(tmp_path):
    ids = [uuid.UUID(int=2**127 + number) for number in range(3)]
    frame = pd.DataFrame({"source": [ids[0].bytes, ids[1].bytes], "target": [ids[1].bytes, ids[2].bytes]})
    frame.to_parquet(tmp_path / "edges.parquet")
    assert load_data(tmp_path / "edges.parquet").ids().tolist() == [each.hex for each in ids]


def test_doubles_as_java_prints_them_are_whole_numbers(tmp_path):
    data = load(tmp_path, "source,target\n12345678,1.2345679E7\n12345679,1.2345678E7\n5,1.2345678E7\n")
    assert data.ids().tolist() == ["12345678", "12345679", "5"]


def test_the_parent_of_a_root_is_no_node(tmp_path):
    assert load(tmp_path, "id,parent_id\n1,-1\n2,1\n3,1\n").ids().tolist() == ["1", "2", "3"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("source,target\n1.23457E+11,1.23458E+11\n1.23458E+11,1.23457E+11\n", "rounded away"),
        ("source,target\n" + lines("{:03},{}"), r"'0\d+' in one column .* leading zeros"),
        (lines("InChI=1S/C{},{}", [(row, row % 2) for row in range(12)]), "as in a table of labels"),
    ],
    ids=["rounded ids", "lost zeros", "labels"],
)
def test_what_would_give_a_wrong_graph_is_refused(tmp_path, text, message):
    with refused(message):
        load(tmp_path, text)


def test_data_that_only_resembles_a_preamble_or_a_list_is_kept(tmp_path):
    assert load(tmp_path, lines("{} {}", [(node, node - 1) for node in range(29, 0, -1)])).num_edges == 29
    assert load(tmp_path, "source,target\na,1|2|3\nb,4|5|6\n").num_edges == 2
    nodes = "0,1,2,3,4\n1,2,3,4,5\n2,3,4,5,6\n"
    assert load(tmp_path, "source,target\n0,1\n1,2\n", nodes=nodes).ids().tolist() == ["0", "1", "2"]
