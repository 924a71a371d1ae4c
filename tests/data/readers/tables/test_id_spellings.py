"""Which spellings are one id, and which are no id."""

import pandas as pd
import pytest

from graphssl import load_data
from graphssl.config.reading import PreviousRun, ReadOptions
from graphssl.data.readers.load import read_data
from graphssl.workflows.pairs import node_numbers, read_pairs
from tests.messages import refused
from tests.tables import load, notes, values, weighted

PLAIN = ["1", "2", "100000"]
SPELLINGS = {
    "plain": PLAIN,
    "pandas": ["1.0", "2.0", "100000.0"],
    "R": ["1", "2", "1e+05"],
    "savetxt": ["1.000000000000000000e+00", "2.000000000000000000e+00", "1.000000000000000000e+05"],
}


@pytest.mark.parametrize("edges", SPELLINGS)
@pytest.mark.parametrize("nodes", SPELLINGS)
def test_a_whole_number_is_one_id_however_it_is_written(tmp_path, edges, nodes):
    a, b, c = SPELLINGS[edges]
    listed = SPELLINGS[nodes]
    table = "id,age\n" + "".join(f"{node},{age}\n" for node, age in zip(listed, (30, 40, 50), strict=True))
    features = {node: [place, 0.5] for place, node in enumerate(listed)}
    data = load(tmp_path, f"from,to\n1,{b}\n2,{c}\n100000,{a}\n", nodes=table, features=features)
    assert (data.ids().tolist(), data.num_edges, values(data.columns["age"])) == (PLAIN, 3, [30, 40, 50])
    assert data.columns["features"][:, 0].tolist() == [0, 1, 2]
    assert read_pairs([listed[1:]], data, {}).tolist() == [[1, 2]]
    assert node_numbers([listed[2], 1.0, "100000"], data).tolist() == [2, 0]


def test_graphs_are_matched_as_numbers_too(tmp_path):
    data = load(
        tmp_path,
        "graph,from,to\n1.0,0,1.0\n2.0,0,1.0\n",
        nodes="graph,id\n1,0\n1,1\n2,0\n2,1\n",
        graph_labels="graph,label\n2.00,b\n1.00,a\n",
    )
    assert (data.ids().tolist(), data.labels().tolist(), data.num_edges) == (["1", "2"], ["a", "b"], 2)


@pytest.mark.parametrize(
    "ids",
    [
        ["007", "7", "NA", "9007199254740993"],
        ["1.1", "1.10", "1.0", "1"],
        ["US", "NA", "DE", "FR"],
        ["Co", "CO", "a", "A"],
    ],
    ids=" ".join,
)
@pytest.mark.parametrize("shift", range(4))
def test_codes_stay_as_typed(tmp_path, ids, shift):
    a, b, c, d = ids = ids[shift:] + ids[:shift]
    assert load(tmp_path, f"from,to\n{a},{b}\n{b},{c}\n{c},{d}\n").ids().tolist() == ids


@pytest.mark.parametrize("blank", ["", r"\N", "NULL", "nan", "NaN", "NA", "None", "#N/A"])
@pytest.mark.parametrize("ids", ["1 2 3 4", "E1 E2 E3 E4", "ann bob cy di"])
def test_a_missing_end_is_no_node_and_its_row_is_counted(tmp_path, blank, ids):
    a, b, c, d = ids.split()
    rows = f"{a},{blank},5\n{b},{a},6\n{c},{a},7\n{d},{blank},8\n"
    data = load(tmp_path, f"employee,manager,weight\n{rows}", directed=True)
    assert (data.ids().tolist(), weighted(data)) == (ids.split(), {(b, a): 6, (c, a): 7})
    assert "2 rows lack an end and are no edge, such as line 2" in notes(data)


def test_a_missing_end_among_two_kinds_and_a_row_of_none(tmp_path):
    data = load(tmp_path, "user,item,weight\n\\N,\\N,9\n\\N,3,9\n1,1,2\n2,\\N,9\n1,2,3\n", directed=True)
    assert data.ids().tolist() == ["item:3", "user:1", "item:1", "user:2", "item:2"]
    assert weighted(data) == {("user:1", "item:1"): 2, ("user:1", "item:2"): 3}


def test_a_null_in_a_frame_is_a_missing_end():
    data = load_data(pd.DataFrame({"id": [1, 2, 3], "parent_id": [None, 1, 1]}))
    assert set(weighted(data)) == {("1", "2"), ("1", "3")}


def test_a_node_table_can_make_a_marker_a_node(tmp_path):
    assert load(tmp_path, "from,to\n1,NA\n2,NA\n", nodes="id\n1\n2\nNA\n").num_edges == 2
    assert load(tmp_path, "city,country\nOslo,NO\nOutjo,NA\n", nodes="city\nOslo\nOutjo\n").num_edges == 2


def test_letter_case_is_settled_by_a_node_table_or_a_flag(tmp_path):
    edges = "from,to\nann,Bob\nbob,cy\n"
    with refused(r"'Bob' and 'bob'.*--id-case ignore.*--id-case keep"):
        load(tmp_path, edges)
    assert load(tmp_path, edges, id_case="keep").ids().tolist() == ["ann", "Bob", "bob", "cy"]
    assert set(weighted(load(tmp_path, edges, id_case="ignore"))) == {("Bob", "ann"), ("Bob", "cy")}
    assert set(weighted(load(tmp_path, edges, nodes="id\nann\nbob\ncy\n"))) == {("ann", "bob"), ("bob", "cy")}
    assert load(tmp_path, edges, nodes="id\nann\nbob\nBob\ncy\n").num_nodes == 4


def test_letter_case_joins_no_two_sides(tmp_path):
    data = load(tmp_path, "user,film\nann,Ann\nBob,Ann\nbob,Heat\n", nodes="user\nann\nbob\n")
    assert set(weighted(data)) == {("Ann", "ann"), ("Ann", "bob"), ("Heat", "bob")}


def test_addresses_have_no_case_and_random_codes_have(tmp_path):
    assert load(tmp_path, "from,to\na@x.org,Bo@X.org\nbo@x.org,c@x.org\n").num_nodes == 3
    assert load(tmp_path, "from,to\naB3xQ,Ab3Xq\nzZ9kL,aB3xQ\n").num_nodes == 3


def test_a_run_of_format_1_gets_its_ids_as_typed(tmp_path):
    (path := tmp_path / "edges.csv").write_text("from,to\n1,2.0\n2,\\N\n")
    assert read_data(path, ReadOptions(), PreviousRun(format_1=True)).ids().tolist() == ["1", "2.0", "2", r"\N"]
