"""Edge lists, node tables and their columns' roles."""

import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from graphssl import load_data
from graphssl.config.reading import ReadRequest
from graphssl.workflows.datasets import read_training_data
from tests.messages import refused
from tests.tables import load, notes, save, values, weighted

FORMS = ["csv", "tsv", "txt", "csv.gz", "semicolons", "quoted", "parquet", "xlsx", "frame", "indexed"]
AWKWARD = ["007", "7", "NA", "9007199254740993", "-5", "1e3", "a b", 'say "x"', "x,y;z", "Zoë", "true", "1.0"]
PATH = "source,target\na,b\nb,c\n"


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("form", FORMS)
def test_a_graph_that_is_written_reads_back(tmp_path, form, seed):
    rng, directed = np.random.default_rng(seed), bool(seed % 2)
    ids = rng.permutation(AWKWARD).tolist()
    graph = nx.relabel_nodes(nx.gnm_random_graph(len(ids), 14, seed, directed), dict(enumerate(ids)))
    weights = {edge: rng.integers(1, 99) / 4 for edge in graph.edges}
    sizes, kinds, labels = rng.normal(size=len(ids)).tolist(), *rng.choice(["red", "blue"], (2, len(ids))).tolist()
    edges = save(tmp_path / "e", ["from", "to", "weight"], [(*edge, weights[edge]) for edge in weights], form)
    nodes = save(
        tmp_path / "n", ["size", "who", "kind", "label"], [*zip(sizes, ids, kinds, labels, strict=True)], form
    )

    data = load_data(edges, nodes=nodes, directed=directed)
    assert data.ids().tolist() == ids
    assert weighted(data) == {edge if directed else tuple(sorted(edge)): weights[edge] for edge in weights}
    assert list(data.columns) == ["kind", "size"]
    assert values(data.columns["size"]) == pytest.approx(sizes)
    assert (values(data.columns["kind"]), data.labels().tolist()) == (kinds, labels)


@pytest.mark.parametrize("form", FORMS)
def test_a_collection_that_is_written_reads_back(tmp_path, form):
    rng = np.random.default_rng(0)
    graphs = {f"g{at}": nx.gnm_random_graph(4 + at, 5, at) for at in range(4)}
    edge_rows = [(name, *map(str, edge)) for name, graph in graphs.items() for edge in graph.edges]
    node_rows = [(name, str(node), str(degree)) for name, graph in graphs.items() for node, degree in graph.degree]
    data = load_data(
        save(tmp_path / "e", ["graph_id", "src", "dst"], rng.permutation(edge_rows).tolist(), form),
        nodes=save(tmp_path / "n", ["graph_id", "node", "degree"], rng.permutation(node_rows).tolist(), form),
        graph_labels=save(tmp_path / "g", ["graph", "kind"], [("g3", "x"), ("g0", "z"), ("g1", "x")], form),
    )
    assert dict(zip(data.ids(), data.n_node, strict=True)) == {name: len(graph) for name, graph in graphs.items()}
    assert dict(zip(data.ids(), data.labels(), strict=True)) == {"g0": "z", "g1": "x", "g2": "", "g3": "x"}
    assert set(weighted(data)) == {(f"{name}:{one}", f"{name}:{other}") for name, one, other in edge_rows}
    assert values(data.columns["degree"]) == data.degrees.tolist()


def test_either_table_may_say_which_graph(tmp_path):
    by_nodes = load(tmp_path, "from,to\na,b\nc,d\n", nodes="id,graph\na,1\nc,2\nb,1\nd,2\n")
    by_edges = load(tmp_path, "from,to,graph\na,b,1\nc,d,2\n", nodes="id\na\nc\nb\nd\n")
    for data in (by_nodes, by_edges):
        assert (data.ids().tolist(), data.ids("node").tolist()) == (["1", "2"], list("abcd"))
        assert set(weighted(data)) == {("a", "b"), ("c", "d")}


def test_ids_are_text_and_come_in_the_order_of_the_edges(tmp_path):
    data = load(tmp_path, "NA,007\n7,9007199254740993\n007,7\n")
    assert data.ids().tolist() == ["NA", "007", "7", "9007199254740993"]
    assert data.num_edges == 3


@pytest.mark.parametrize(
    ("edges", "given", "message"),
    [
        ("source,target\n\na,b\nb\nc,d\n", {}, r"edges.csv, line 4 has 1 cell,"),
        ("1,2\n2,3,4\n3,1\n", {}, r"edges.csv, line 2 has 3 cells"),
        ("source,target\n1,2,3\n2,3,4\n", {}, r"edges.csv, line 2 has 3 cells"),
        (PATH, {"nodes": "id,age,label\na,1,x\nb,2\nc,3,x\n"}, r"nodes.csv, line 3 has 2 cells"),
        (PATH, {"nodes": "id,age\na,1\nb,2\n"}, r"edges.csv, line 3: the node 'c' is not in .*nodes.csv"),
        (PATH, {"nodes": "id\na\nb\nc\n\nb\n"}, r"nodes.csv, line 6: the id 'b' is a duplicate .* line 3"),
        ("# A note\nfrom,to,weight\na,b,1\nb,c,-2\n", {}, r"edges.csv, line 4: the weight 'weight' is -2"),
        (PATH, {"nodes": 'id,t,v\na,"1\n2",1\nb,x,inf\nc,y,2\n'}, r"nodes.csv, line 4: 'v' is infinite"),
        (PATH, {"nodes": "id,v\na,1\nb,2\nc,about 3\n"}, r"line 4: 'v' is 'about 3'.*--categorical v"),
        ("source,target\na,b\n,c\n", {}, r"line 3: 'source' is blank"),
        ('source,target\na,"b\nc,d\ne,f\n', {}, r"line 2: a quote is not closed"),
        ("p,q,r\n1,2,3\n", {}, r"'p', 'q', 'r'. Choose with --source-column"),
        ("src,dst,from,to\n1,2,3,4\n", {}, r"Choose with --source-column"),
        ("0,1,0,0,1\n1,0,1,0,0\n", {}, r"Choose with --source-column"),
        ("ann,bob\ncy,di\n", {}, r"could be column names or values.*--no-header data"),
        ("a,b\nc,d\n", {}, r"could be column names or values"),
        (PATH, {"nodes": "p,q\na,c\nb,a\nc,b\n", "header": "nodes"}, r"'p', 'q' could each be the id.*--id-column"),
        (PATH, {"nodes": "id,label,class\na,x,x\nb,x,z\nc,z,x\n"}, r"could each be the label. Choose with --label"),
        (PATH, {"nodes": "id,age\nx,1\nz,2\n"}, r"No column of .* holds the ids"),
        (PATH, {"nodes": "id,age\na,1\nb,2\nc,3\n", "label": "aeg"}, r"Did you mean 'age'"),
        (PATH, {"weight_column": "cost"}, r"Unknown --weight-column 'cost'"),
        (PATH, {"ignore": "cost"}, r"Unknown column to ignore"),
        ("from,to,fraud\na,b,1\n", {"label": "fraud"}, r"is a column of the edges"),
        (PATH, {"nodes": "id,graph\na,1\nb,1\nc,2\n"}, r"line 3: the edge joins nodes of different graphs"),
        (PATH, {"graph_labels": "id,label\n0,x\n"}, r"the data is one graph"),
        ("source,target,v,v\na,b,1,2\n", {}, r"two columns named 'v'"),
        ("source,target\n", {}, r"a header and no rows"),
        ("", {}, r"holds no rows"),
        ("from,to,part\na,b,train\nb,c,tset\n", {"split": "column:part"}, r"line 3: the split 'part' is 'tset'"),
    ],
)
def test_a_fault_is_named_with_its_place(tmp_path, edges, given, message):
    with refused(message):
        load(tmp_path, edges, **given)


def test_flags_name_columns_in_any_case_or_by_position(tmp_path):
    text = "When,Payee Name,Payer Name,Kind,Sum\n2024-01-02,b,a,card,5\n2024-01-01,c,b,cash,7\n"
    roles = ["time_column", "destination_column", "source_column", "type_column", "weight_column"]
    named = load(
        tmp_path,
        text,
        directed=True,
        **dict(zip(roles, ["when", "payee_name", "PAYER NAME", "kind", "sum"], strict=True)),
    )
    placed = load(tmp_path, text.partition("\n")[2], directed=True, **dict(zip(roles, "12345", strict=True)))
    for data in (named, placed):
        assert weighted(data) == {("a", "b"): 5, ("b", "c"): 7}
        assert {name: values(column) for name, column in data.edges.columns.items()} == {"type": ["card", "cash"]}
        assert data.edges.times[data.edges.listed()].tolist() == [1704153600, 1704067200]


def test_a_flag_for_the_node_table_leaves_the_edges_alone(tmp_path):
    edges = "source,target,weight\na,b,2\nb,c,3\n"
    nodes = "id,source,target,weight\na,p,x,70\nb,q,z,80\nc,p,x,70\n"
    for label in ("target", "weight"):
        data = load(tmp_path, edges, nodes=nodes, label=label, ignore="source")
        assert weighted(data) == {("a", "b"): 2, ("b", "c"): 3}
        assert data.targets["node"].name == label


def test_the_id_is_the_column_that_the_edges_refer_to(tmp_path):
    data = load(tmp_path, "0,1\n1,2\n", nodes="id,rank,new_id\n901,0,2\n902,1,0\n903,2,1\n")
    assert data.ids().tolist() == ["2", "0", "1"]
    assert list(data.columns) == ["rank"]
    assert "'new_id' is the id" in notes(data)


@pytest.mark.parametrize(
    ("text", "weights", "times", "types"),
    [
        ("1 2 0.5\n2 3 2\n", [0.5, 2], None, None),
        ("1 2 1082040961\n2 3 1082155839\n", [1, 1], [1082040961, 1082155839], None),
        ("% sym\n1 2 3 1082040961\n2 3 4 1082155839\n", [3, 4], [1082040961, 1082155839], None),
        ("# src dst time\n1 2 5\n2 3 6\n", [1, 1], [5, 6], None),
        ("1\tlikes\t2\n2\towns\t3\n", [1, 1], None, ["likes", "owns"]),
        ("1 2 {'weight': 3, 'type': 'a b'}\n2 3 {'type': 'c'}\n", [3, 1], None, ["a b", "c"]),
    ],
)
def test_columns_without_names_are_told_by_what_they_hold(tmp_path, text, weights, times, types):
    data = load(tmp_path, text)
    assert weighted(data) == dict(zip([("1", "2"), ("2", "3")], weights, strict=True))
    assert (data.edges.times if times is None else data.edges.times[data.edges.listed()].tolist()) == times
    assert [values(column) for column in data.edges.columns.values()] == ([types] if types else [])


def test_gephi_says_whether_edges_are_directed_and_its_label_is_a_name(tmp_path):
    nodes = "Id,Label\n" + "".join(f"{at},Person {at}\n" for at in range(6))
    data = load(tmp_path, "Source,Target,Type,Id\n1,0,Directed,0\n1,2,Directed,1\n", nodes=nodes)
    assert set(weighted(data)) == {("1", "0"), ("1", "2")}
    assert not (data.targets or data.columns or data.edges.columns)


def test_label_lists_and_cells_of_several_labels_are_multi_label(tmp_path):
    frame = pd.DataFrame({"id": list("abc"), "labels": [["2", "10"], ["2"], ["10", "3", "2"]]})
    for nodes in ("a 2 10 \nb 2\nc 10 3 2\n", "id,labels\na,2|10\nb,2\nc,10|3|2\n", frame):
        target = load(tmp_path, PATH, nodes=nodes).targets["node"]
        assert (target.kind, target.names) == ("multi-label", ("2", "3", "10"))
        assert target.values.tolist() == [[1, 0, 1], [1, 0, 0], [1, 1, 1]]


def test_several_label_columns_keep_their_blanks(tmp_path):
    data = load(tmp_path, PATH, nodes="id,p,q\na,yes,0\nb,,1\nc,No,NA\n", label=["p", "q"])
    np.testing.assert_array_equal(data.labels(), [[1, 0], [np.nan, 1], [0, np.nan]])


def test_missing_nodes_can_be_added_with_blanks(tmp_path):
    data = load(tmp_path, PATH, nodes="id,age,label\nc,3,x\nb,2,z\n", add_missing_nodes=True)
    assert (data.ids().tolist(), data.labels().tolist()) == (list("cba"), ["x", "z", ""])
    assert values(data.columns["age"]) == [3, 2, None]
    assert "1 node has no row" in notes(data)


@pytest.mark.parametrize("split", [None, "column:Part"])
def test_a_split_column_is_the_split_and_no_feature(tmp_path, split):
    nodes = "id,part,label\na,TEST,x\nb,Train,x\nc,val,z\nd,,z\ne,train,z\n"
    path = load(tmp_path, PATH, nodes=nodes).source
    data = read_training_data(path, ReadRequest.parse({"nodes": tmp_path / "nodes.csv"}), split)
    found = data.targets["node"].split
    assert [part.tolist() for part in (found.train, found.validation, found.test)] == [[1, 4], [2], [0]]
    assert not data.columns
    assert data.reading.get("split_column") == (split and "Part")


def test_masks_are_a_split_and_a_missing_validation_part_is_drawn(tmp_path):
    nodes = "id,train_mask,test_mask,y\na,1,0,0\nb,1,0,1\nc,0,1,0\nd,1,0,1\n"
    data = load(tmp_path, PATH, nodes=nodes)
    found = data.targets["node"].split
    assert (sorted([*found.train, *found.validation]), len(found.validation), found.test.tolist()) == (
        [0, 1, 3],
        1,
        [2],
    )
    assert not data.columns


def test_a_node_attribute_is_a_split_too():
    graph = nx.path_graph(3)
    nx.set_node_attributes(
        graph, {at: {"part": part, "y": at % 2} for at, part in enumerate(["test", "val", "train"])}
    )
    data = load_data(graph, split="column:part")
    assert (data.targets["node"].split.train.tolist(), list(data.columns)) == ([2], [])


def test_held_out_links_leave_the_edges_in_both_directions(tmp_path):
    rows = "a,b,train b,c,train c,b,test c,d,valid d,a,train b,c,valid a,c,test c,a,test"
    data = load(tmp_path, "from,to,s\n" + rows.replace(" ", "\n"), split="column:s")
    assert set(weighted(data)) == {("a", "b"), ("a", "d")}
    assert data.ids()[data.links.test.pairs].tolist() == [["c", "b"], ["a", "c"]]
    assert data.ids()[data.links.validation.pairs].tolist() == [["c", "d"]]
    assert "3 rows dropped" in notes(data)
    assert not data.edges.columns


def test_two_kinds_of_node_are_two_sides(tmp_path):
    assert load(tmp_path, "from,to\nu,i\nv,i\nv,j\n").sides.tolist() == [False, True, False, True]
    assert load(tmp_path, PATH).sides is None
    ratings = load(tmp_path, "userId,movieId,rating\n1,1,4\n1,2,3\n2,1,5\n")
    assert ratings.ids().tolist() == ["user:1", "movie:1", "movie:2", "user:2"]
    assert (ratings.num_edges, ratings.sides.tolist()) == (3, [False, True, True, False])


def test_frames_keep_their_types_and_their_index():
    edges = pd.DataFrame(
        {"u": [0.0, 1.0], "v": [1, 2], "date": pd.to_datetime(["1970-01-02", "1970-01-03"], utc=True)}
    )
    nodes = pd.DataFrame(
        {
            "size": [1.5, None, 2],
            "code": pd.Categorical([3, 1, 3]),
            "x": [[1, 2], [3, 4], [5, 6]],
            "y": [True, False, True],
        },
        index=[2, 0, 1],
    )
    data = load_data(edges, nodes=nodes)
    assert (data.ids().tolist(), data.labels().tolist()) == (["2", "0", "1"], ["True", "False", "True"])
    assert {name: values(column) for name, column in data.columns.items()} == {
        "code": ["3", "1", "3"],
        "size": [1.5, None, 2],
        "x": [[1, 2], [3, 4], [5, 6]],
    }
    assert set(data.edges.times) == {86400, 2 * 86400}
    assert data.source is None


def test_a_node_table_adds_to_a_graph_in_another_format():
    nodes = pd.DataFrame({"id": [2, 0, 1, 9], "kind": list("xzzx")})
    data = load_data(nx.path_graph(3), nodes=nodes, label="kind")
    assert data.labels().tolist() == list("zzx")
    assert "1 row not used" in notes(data)


def test_a_workbook_may_hold_both_tables(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"About": ["Our network"]}).to_excel(book, sheet_name="Read me", index=False)
        pd.DataFrame({"id": [2, 1], "age": [30, 40]}).to_excel(book, sheet_name="Nodes", index=False, startrow=2)
        pd.DataFrame({"from": [1], "to": [2]}).to_excel(book, sheet_name="Edges", index=False)
    data = load_data(tmp_path / "book.xlsx")
    assert (data.ids().tolist(), values(data.columns["age"]), data.num_edges) == (["2", "1"], [30, 40], 1)


def test_the_files_of_a_folder_are_found_by_name_or_content(tmp_path):
    files = {
        "calls.csv": PATH,
        "people.csv": "id,age\nc,1\nb,2\na,3\n",
        "labels.csv": "id,label\na,x\n",
        "README.txt": "?",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    data = load_data(tmp_path)
    assert (values(data.columns["age"]), data.labels().tolist()) == ([1, 2, 3], ["", "", "x"])
    assert data.notes[0] == "took calls.csv as the data, labels.csv as the features, people.csv as the nodes"
    (tmp_path / "mails.csv").write_text(PATH)
    with refused(re.escape("'calls.csv', 'mails.csv' in")):
        load_data(tmp_path)


def test_a_folder_tells_graph_labels_from_node_labels(tmp_path):
    (tmp_path / "edges.csv").write_text("graph,from,to\ng,0,1\nh,0,1\n")
    (tmp_path / "labels.csv").write_text("graph,label\nh,x\ng,z\n")
    assert load_data(tmp_path).labels("graph").tolist() == ["z", "x"]


@pytest.mark.parametrize(
    ("name", "label", "counts", "widths", "classes"),
    [
        ("tables/FacebookPagePage", "page_type", (22_470, 170_823), [4_714], 4),
        ("tables/TwitchEN", "mature", (7_126, 35_324), [1, 1, 1, 3_170], 2),
        ("tables/LastFMAsia", None, (7_624, 27_806), [], 18),
        ("tables/USAirports", None, (1_190, 13_599), [], 4),
        ("tables/CoraLINQS", None, (2_708, 5_278), [1_433], 7),
        ("tables/Quakers", "gender", (96, 162), [1, 1], 2),
        ("tables/PoliticalBooks", "political_ideology", (105, 441), [], 3),
        ("ppi/node2vec_PPI", None, (3_890, 37_845), [], 50),
    ],
)
def test_public_tables_have_their_published_counts(shared, name, label, counts, widths, classes):
    data = load_data(shared(name), label=label)
    assert (data.num_nodes, data.num_edges) == counts
    assert [column.shape[1] for column in data.columns.values() if hasattr(column, "shape")] == widths
    assert len(data.targets["node"].names) == classes
    assert data.targets["node"].labelled.all()
