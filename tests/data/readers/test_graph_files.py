"""GEXF, JSON, Matrix Market, Pajek, SIF, adjacency lists and igraph's GML, as their tools write them."""

import gzip
import json

import networkx as nx
import numpy as np
import pytest
from scipy import io, sparse

from graphssl import InputError, load_data
from graphssl.config.reading import PreviousRun, ReadOptions
from graphssl.data.readers.detection import read_path
from graphssl.data.readers.graph_files import opening
from tests.messages import refused
from tests.writers import names_of, sample, weights_of, zip_of


def saved(tmp_path, name, content, encoding="utf-8"):
    (path := tmp_path / name).write_bytes(
        (content if isinstance(content, str) else json.dumps(content)).encode(encoding)
    )
    return path


def pairs(data):
    ids, slots = data.ids(), data.edges.listed()
    ends = zip(ids[data.edges.senders[slots]], ids[data.edges.receivers[slots]], strict=True)
    return sorted(" ".join(pair if data.directed else sorted(pair)) for pair in ends)


def write_json(convert):
    return lambda graph, path: path.write_text(json.dumps(convert(graph), ensure_ascii=False), "utf-8")


def with_links(graph):
    nodes = [{"id": node, **values} for node, values in graph.nodes.items()]
    links = [{"source": a, "target": b, **values} for a, b, values in graph.edges(data=True)]
    return {"directed": graph.is_directed(), "nodes": nodes, "links": links}


WRITERS = {
    "1.1.gexf": lambda graph, path: nx.write_gexf(graph, path, version="1.1draft"),
    "1.2.gexf": nx.write_gexf,
    "gexf.xml": nx.write_gexf,
    "graphml.xml": nx.write_graphml,
    "links.json": write_json(with_links),
    "adjacency.json": write_json(nx.adjacency_data),
    "g.net": lambda graph, path: nx.write_pajek(graph, path),
    "multiline.adjlist": nx.write_multiline_adjlist,
}


@pytest.mark.filterwarnings("ignore:Node attribute")
@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("name", WRITERS)
def test_what_networkx_writes_comes_back_from_any_container(tmp_path, name, directed):
    graph, x, y = sample(3, directed=directed)
    for node, values in graph.nodes.items():
        values |= {"age": float(x[node, 0]), "club": "abc"[y[node]]}
    graph = nx.relabel_nodes(graph, dict(enumerate(["0099", "99", "NA", "Zoë"])))
    graph = nx.relabel_nodes(graph, str)
    (folder := tmp_path / "one").mkdir()
    WRITERS[name](graph, path := folder / name)
    (packed := tmp_path / f"{name.upper()}.gz").write_bytes(gzip.compress(path.read_bytes()))
    (folder / "README.md").write_text("A graph.")
    has_attributes = not name.endswith((".net", ".adjlist"))
    for source in (path, packed, folder, zip_of(folder, tmp_path / "g.zip")):
        data = load_data(source, directed=directed) if name.endswith(".adjlist") else load_data(source)
        assert sorted(data.ids()) == sorted(graph) and data.directed == directed and not data.edges.columns
        np.testing.assert_array_equal(weights_of(data), nx.to_numpy_array(graph, data.ids()))
        assert set(data.columns) == ({"age", "club"} if has_attributes else set()) and not data.targets
    if has_attributes:
        data = load_data(path, label="club")
        assert data.labels().tolist() == ["abc"[code] for code in y]
        np.testing.assert_array_equal(data.columns["age"], x[:, :1])


GEPHI = """<?xml version='1.0' encoding='UTF-8'?>
<gexf xmlns="http://gexf.net/1.3" version="1.3" xmlns:viz="http://gexf.net/1.3/viz">
  <graph defaultedgetype="directed" mode="dynamic" timeformat="date" timerepresentation="timestamp">
    <attributes class="node" mode="static">
      <attribute id="team" title="team" type="string"><default>red</default></attribute>
      <attribute id="vip" title="vip" type="boolean"><default>false</default></attribute>
    </attributes>
    <attributes class="node" mode="dynamic"><attribute id="s" title="score" type="bigdecimal"/></attributes>
    <nodes>
      <node id="1" label="Zoë"><viz:size value="10"/><viz:position x="1" y="2"/><viz:color hex="#ff0000"/>
        <attvalues><attvalue for="team" value="blue"/><attvalue for="vip" value="true"/>
          <attvalue for="s" value="9" timestamp="1970-01-05"/><attvalue for="s" value="3" timestamp="1970-01-02"/>
          <attvalue for="s" value="8" timestamp="1970-01-04"/></attvalues></node>
      <node id="2" label="Bob"><nodes><node id="3" label="Cy"/></nodes></node>
    </nodes>
    <edges>
      <edge id="0" source="1" target="2" weight="2.5" kind="likes">
        <spells><spell timestamp="1970-01-03"/><spell timestamp="1970-01-02"/></spells></edge>
      <edge id="0" source="2" target="3" type="undirected" kind="knows" start="1970-01-04"/>
    </edges>
  </graph>
</gexf>"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_gexf_as_gephi_writes_it(tmp_path, encoding):
    data = load_data(saved(tmp_path, "g.gexf", GEPHI, encoding))
    assert weights_of(data).tolist() == [[0, 2.5, 0], [0, 0, 1], [0, 1, 0]] and not data.targets
    assert list(data.columns) == ["score", "team", "vip"] and names_of(data.columns["team"]) == [
        "blue",
        "red",
        "red",
    ]
    assert data.columns["score"][0, 0] == 3 and data.columns["vip"][:, 0].tolist() == [1, 0, 0]
    assert sorted(set(data.edges.times)) == [86400, 3 * 86400]
    assert data.edges.columns["edge_type"].names == ("knows", "likes")


def test_a_declared_label_wins_over_the_caption(tmp_path):
    data = load_data(
        saved(tmp_path, "g.gexf", GEPHI.replace('title="team"', 'title="label"').replace("blue", "red"))
    )
    assert data.labels().tolist() == ["red"] * 3


ABC = [{"id": name} for name in "abc"]
AB_BC = [{"source": "a", "target": "b"}, {"source": "b", "target": "c"}]
BY_POSITION = [{"source": 0, "target": 1}, {"source": 1, "target": 2}]
LAID_OUT = [{"id": name, "index": n, "x": n / 3, "y": n / 7, "vx": 0, "vy": 0} for n, name in enumerate("abc")]
LAYOUTS = {
    "edges": {"nodes": ABC, "edges": AB_BC},
    "d3 by position": {"nodes": [{"name": name} for name in "abc"], "links": BY_POSITION},
    "networkx 1": {"nodes": ABC, "links": BY_POSITION},
    "d3 after its layout": {
        "nodes": LAID_OUT,
        "links": [{"source": LAID_OUT[n], "target": LAID_OUT[n + 1], "index": n} for n in range(2)],
    },
    "cytoscape": nx.cytoscape_data(nx.path_graph("abc")),
    "cytoscape desktop": {
        "data": {"name": "net"},
        "elements": {
            "nodes": [
                {"data": {"id": str(n), "SUID": n, "name": name, "shared_name": name}, "position": {"x": n, "y": 0}}
                for n, name in enumerate("abc", 70)
            ],
            "edges": [
                {"data": {"id": f"8{n}", "source": str(n), "target": str(n + 1), "name": str(n)}} for n in (70, 71)
            ],
        },
    },
    "cytoscape's flat list": [{"data": each} for each in ABC + AB_BC],
    "graphology": {"nodes": [{"key": name, "attributes": {}} for name in "abc"], "edges": AB_BC},
    "JSON Graph Format": {"graph": {"nodes": {name: {"label": name * 2} for name in "abc"}, "edges": AB_BC}},
    "vis.js": {"nodes": ABC, "edges": [{"from": "a", "to": "b"}, {"from": "b", "to": "c"}]},
    "pairs": {"nodes": list("abc"), "edges": [list("ab"), list("bc")]},
    "edges alone": AB_BC,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_json_layouts_give_the_same_graph(tmp_path, layout):
    data = load_data(saved(tmp_path, "g.json", LAYOUTS[layout]))
    assert data.ids().tolist() == list("abc") and pairs(data) == ["a b", "b c"]
    assert not data.columns and not data.edges.columns and not data.targets and not data.edges.is_weighted


def test_json_ids_win_over_positions_and_value_is_the_weight(tmp_path):
    content = {"nodes": [{"id": 2}, {"id": 0}, {"id": 1}], "links": [{"source": 0, "target": 1.0, "value": 8}]}
    data = load_data(saved(tmp_path, "g.json", content))
    assert pairs(data) == ["0 1"] and weights_of(data)[1, 2] == 8


def test_a_json_list_of_graphs_is_a_collection(tmp_path):
    graphs = [{"graph": {"label": kind}, "nodes": ABC, "edges": AB_BC} for kind in "pqp"]
    data = load_data(saved(tmp_path, "g.json", graphs))
    assert (data.n_node.tolist(), data.num_edges, data.labels().tolist()) == ([3] * 3, 6, list("pqp"))


@pytest.mark.parametrize("dense", [False, True], ids=["coordinate", "array"])
@pytest.mark.parametrize("symmetric", [False, True], ids=["general", "symmetric"])
def test_matrix_market_comes_back(tmp_path, symmetric, dense):
    matrix = nx.to_numpy_array(sample(1, directed=not symmetric)[0])
    io.mmwrite(tmp_path / "g.mtx", matrix if dense else sparse.coo_array(matrix))
    assert ("symmetric" in (tmp_path / "g.mtx").read_text()) == symmetric
    io.mmwrite(tmp_path / "g_coord.mtx", np.ones((len(matrix), 2)))
    data = load_data(tmp_path, directed=True)
    np.testing.assert_array_equal(weights_of(data), matrix)
    assert data.ids().tolist() == [str(row + 1) for row in range(len(matrix))]


BANNER = "%%MatrixMarket matrix coordinate pattern symmetric\n"


@pytest.mark.parametrize(
    "text",
    [
        BANNER + "4 4 2\n2 1\n3 2",
        BANNER[1:] + "% a club\n\n4 4 2\r\n2\t1\r\n3\t2 \r\n\r\n",
        BANNER + "% 4 4 2\n2 1\n3 2\n",
        BANNER + "4 4 2\n2 1 1\n3 2 1\n",
        BANNER.replace("pattern", "integer") + "4 4 4\n2 1 1\n1 2 1\n3 2 1\n2 3 1\n",
        BANNER.replace("pattern", "real") + "4 4 3\n2,1\n3,2\n3,2\n",
        "4 4 2\n2 1\n3 2\n",
    ],
    ids=["clean", "one per cent", "sizes in a comment", "values", "both triangles", "no values", "no banner"],
)
def test_matrix_market_with_a_header_that_is_slightly_off(tmp_path, text):
    data = load_data(saved(tmp_path, "g.mtx", text))
    assert (data.num_nodes, pairs(data), data.edges.is_weighted) == (4, ["1 2", "2 3"], False)


def test_a_rectangular_matrix_has_two_sides(tmp_path):
    io.mmwrite(tmp_path / "g.mtx", sparse.coo_array([[1, 0, 2], [0, 3, 0]]))
    data = load_data(tmp_path / "g.mtx")
    assert pairs(data) == ["column:1 row:1", "column:2 row:2", "column:3 row:1"] and data.sides.sum() == 3


@pytest.mark.parametrize(
    "text",
    [
        "#networkx\n# \na b c\nb c\nc\nd\n",
        "a\tb\tc\r\nb\ta\tc\r\n\r\nd\r\n",
        "a,b,c\nb,c,\nd,,\n",
        "a: b, c\nb: c\nd:\n",
        "a\tb c\nb\tc\nd\n",
        "node,neighbors\na,\"['b', 'c']\"\nb,c\nd,[]\n",
    ],
    ids=["networkx", "tabs", "padded", "colon", "tab and spaces", "pandas"],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_adjacency_lists(tmp_path, text, encoding):
    data = load_data(saved(tmp_path, "g.adjlist", text, encoding))
    assert data.ids().tolist() == list("abcd") and pairs(data) == ["a b", "a c", "b c"]


@pytest.mark.parametrize(("separator", "first"), [(" ", "Zoë"), ("\t", "Zoë M")])
def test_sif_has_lone_nodes_several_targets_and_types(tmp_path, separator, first):
    rows = [[first, "pp", "b", "c"], ["b", "pd", "c"], ["d"]]
    data = load_data(saved(tmp_path, "g.sif", "\r\n".join(map(separator.join, rows)), "cp1252"))
    assert data.ids().tolist() == [first, *"bcd"] and pairs(data) == [f"{first} b", f"{first} c", "b c"]
    assert names_of(data.edges.columns["edge_type"]) == ["pp", "pp", "pd"]


def test_sif_from_pathway_commons(tmp_path):
    text = (
        "PARTICIPANT_A\tINTERACTION_TYPE\tPARTICIPANT_B\tPUBMED\na\tbinds\tb\t123\n\nPARTICIPANT\tTYPE\na\tgene\n"
    )
    data = load_data(saved(tmp_path, "g.sif", text))
    assert (data.num_nodes, pairs(data)) == (2, ["a b"])


def test_pajek_with_mixed_sections_and_repeated_captions(tmp_path):
    text = '% a club\n*Vertices 4\n1 "A B" 0.1 0.2\n2 "A B"\n*Arcs\n1 2 2.5 c Blue\n*Edges\n2 3\n*Arcslist\n4 1 2\n'
    data = load_data(saved(tmp_path, "g.net", text))
    assert weights_of(data).tolist() == [[0, 2.5, 0, 0], [0, 0, 1, 0], [0, 1, 0, 0], [1, 1, 0, 0]]
    two_modes = load_data(saved(tmp_path, "g.net", "*Vertices 3 1\n*Matrix\n1 2\n"))
    assert two_modes.sides.tolist() == [False, True, True] and weights_of(two_modes)[0].tolist() == [0, 1, 2]


IGRAPH = """Creator "igraph version 0.10.4 Tue"
Version 1
graph
[
  directed 0
  node [ id 0 name "Zoë &amp; co" size NaN town "NaN" ]
  node
  [
    id 1
    name "L&#233;a"
    size 1e+05
    town "Inf"
  ]
  edge [ source 1 target 0 weight 2E-01 ]
]"""


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1", "utf-16"])
def test_gml_as_igraph_writes_it(tmp_path, encoding):
    data = load_data(path := saved(tmp_path, "g.gml", IGRAPH, encoding))
    assert data.ids().tolist() == ["Zoë & co", "Léa"] and weights_of(data)[0, 1] == pytest.approx(0.2)
    np.testing.assert_array_equal(data.columns["size"], [[np.nan], [1e5]])
    assert names_of(data.columns["town"]) == ["NaN", "Inf"]
    assert read_path(path, ReadOptions(), PreviousRun(format_1=True)).ids().tolist() == ["0", "1"]


def test_numbers_and_vectors_that_were_saved_as_text(tmp_path):
    graph = nx.path_graph(3)
    texts = {"km": ["1.5", "NA", "2"], "vector": ["[0.5, 1]", "[2, 3]", "\\N"], "zip": ["01", "02", "1.5"]}
    for name, values in texts.items():
        nx.set_node_attributes(graph, dict(enumerate(values)), name)
    nx.write_graphml(graph, path := tmp_path / "g.graphml")
    for data in map(load_data, (path, graph)):
        np.testing.assert_array_equal(data.columns["km"], [[1.5], [np.nan], [2]])
        np.testing.assert_array_equal(data.columns["vector"], [[0.5, 1], [2, 3], [np.nan] * 2])
        assert names_of(data.columns["zip"]) == texts["zip"]
    assert names_of(read_path(path, ReadOptions(), PreviousRun(format_1=True)).columns["km"]) == texts["km"]


@pytest.mark.parametrize("name", ["time", "Date"])
def test_dates_are_times_as_in_tables(tmp_path, name):
    graph = nx.Graph([(0, 1, {name: "13Jan1970", "kind": "1"}), (1, 2, {name: "14Jan1970", "kind": "2"})])
    nx.write_graphml(graph, tmp_path / "g.graphml")
    data = load_data(tmp_path / "g.graphml")
    assert set(data.edges.times) == {12 * 86400, 13 * 86400}
    assert list(data.edges.columns) == ["kind"] and data.edges.columns["kind"].names == ("1", "2")


def test_a_node_table_joins_a_graph_file_by_its_ids(tmp_path):
    nodes = saved(tmp_path, "nodes.csv", "id,label\n3,c\n1,a\n2,b\n")
    data = load_data(saved(tmp_path, "g.mtx", BANNER + "3 3 1\n2 1\n"), nodes=nodes)
    assert data.labels().tolist() == list("abc")


def test_a_folder_holds_one_graph(tmp_path):
    saved(tmp_path, "meta.json", {"nodes": 3, "edges": 2})
    saved(tmp_path, "g.json", LAYOUTS["edges"])
    assert load_data(tmp_path).num_edges == 2
    nx.write_gexf(nx.path_graph(4), tmp_path / "g.gexf")
    nx.write_gml(nx.path_graph(4), tmp_path / "g.gml")
    assert load_data(tmp_path).num_edges == 3
    saved(tmp_path, "other.sif", "a pp b")
    with pytest.raises(InputError, match="several data sets"):
        load_data(tmp_path)


DAMAGED = {
    "gexf entity": ("gexf", '<!DOCTYPE g [<!ENTITY a "aaaa">]><gexf>&a;</gexf>', "entity 'a'"),
    "gexf deep": ("gexf", "<gexf>" + "<a>" * 1000, "over 64 deep"),
    "gexf cut": ("gexf", GEPHI[:-30], "cut off"),
    "gexf end": ("gexf", GEPHI.replace('target="3"', 'target="9"'), "edge 2 names node '9'"),
    "gexf twice": ("gexf", GEPHI.replace('id="3"', 'id="1"'), "node 3 has no id of its own"),
    "gexf value": ("gexf", GEPHI.replace('value="9"', 'value="nine"'), "'nine'"),
    "json deep": ("json", "[" * 100 + "]" * 100, "over 64 deep"),
    "json very deep": ("json", "[" * 100_000, "over 64 deep"),
    "json cut": ("json", json.dumps(LAYOUTS["edges"])[:-5], "cut off"),
    "json other": ("json", {"a": 1}, "holds no graph"),
    "json end": ("json", {"nodes": ABC[:2], "links": AB_BC}, "edge 2 names node 'c'"),
    "json position": ("json", {"nodes": ABC[:2], "links": BY_POSITION}, "edge 2 names node '2'"),
    "json twice": ("json", {"nodes": ABC + ABC, "links": AB_BC}, "node 4 has no id of its own"),
    "json no ends": ("json", {"nodes": ABC, "links": [{"a": 1}]}, "edge 1 has no 'source'"),
    "mtx cut": ("mtx", BANNER + f"3 3 {10**12}\n2 1\n", "1,000,000,000,000 entries and has 1"),
    "mtx huge": ("mtx", BANNER + f"{10**12} {10**12} 1\n2 1\n", "the limit is"),
    "mtx outside": ("mtx", BANNER + "3 3 2\n2 1\n4 1\n", "entry 2"),
    "mtx text": ("mtx", BANNER + "3 3 1\n2 1 high\n", "'2 1 high' is not a row"),
    "mtx uneven": ("mtx", BANNER + "3 3 2\n2 1\n3 1 5\n", "'3 1 5' is not a row"),
    "mtx fraction": ("mtx", BANNER + "3 3 1\n2 1.5 3\n", "is not a row"),
    "mtx negative": ("mtx", BANNER + "3 3 1\n2 1 -1\n", "--ignore weight"),
    "mtx edge list": ("mtx", "1 2\n2 3\n", "the suffix .txt"),
    "gml infinite": ("gml", IGRAPH.replace("1e+05", "-Inf"), "'size' of node Léa is -inf"),
    "sif pair": ("sif", "a pp b\nb c\n", "line 2: 'b c' has two names"),
    "adjlist empty": ("adjlist", "# nothing\n", "lists no node"),
    "pajek outside": ("net", "*Vertices 2\n*Edges\n1 3\n", r"name \[3\]"),
    "pajek huge": ("net", f"*Vertices {10**12}\n", "the limit is"),
}


@pytest.mark.parametrize("case", DAMAGED)
def test_damaged_files(tmp_path, case):
    suffix, content, message = DAMAGED[case]
    with refused(message):
        load_data(saved(tmp_path, f"g.{suffix}", content))


@pytest.mark.parametrize("suffix", ["gexf", "json", "mtx", "sif", "adjlist", "net", "gml", "graphml"])
def test_every_format_has_the_limit_on_size(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(opening, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="the limit for its format"):
        load_data(saved(tmp_path, f"g.{suffix}", "*Vertices 1" + " " * 10))
