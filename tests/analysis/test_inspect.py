import re
import shutil
import subprocess
import sys
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import graphssl
from graphssl import inspect
from graphssl.analysis.summary import centrality, suggestion
from graphssl.analysis.summary.layout import SummaryStatistics
from graphssl.cli.inspect import inspect as command
from graphssl.cli.main import main
from graphssl.config.pretraining import PretrainRequest
from graphssl.data.targets import GivenLinks, HeldLinks, Split, Target
from graphssl.workflows.holding_out import hold_out
from graphssl.workflows.inputs import fit_inputs
from graphssl.workflows.pretraining import prepare_pretraining
from tests.graphs import two_kinds, typed_graph


def random_graph(seed, directed=False):
    """With weights, several components, and ids that are not row numbers."""
    rng = np.random.default_rng(seed)
    graph = nx.gnp_random_graph(int(rng.integers(20, 60)), rng.uniform(0.03, 0.15), seed, directed)
    nx.set_edge_attributes(graph, {edge: int(rng.integers(1, 5)) for edge in graph.edges}, "weight")
    return nx.relabel_nodes(graph, {node: f"n{997 * node % 101}" for node in graph})


def with_nodes(graph, **columns):
    for name, values in columns.items():
        nx.set_node_attributes(graph, dict(zip(graph, values, strict=True)), name)
    return graph


def with_target(graph, target):
    return replace(graphssl.load_data(graph), targets={"node": target})


def two_groups(inside, across, features=True):
    graph = nx.Graph(nx.planted_partition_graph(2, 100, inside, across, seed=0).edges)
    with_nodes(graph, label=["ab"[node // 100] for node in graph])
    return with_nodes(graph, x=np.random.default_rng(0).normal(size=len(graph))) if features else graph


def spread(values):
    values = list(values)
    return SummaryStatistics(min(values), np.median(values), pytest.approx(np.mean(values)), max(values))


def assert_top(found, reference):
    assert found == pytest.approx({str(node): reference[node] for node in reference if str(node) in found}, 1e-5)
    assert list(found.values()) == pytest.approx(sorted(reference.values(), reverse=True)[:5], 1e-5)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_structure_and_centrality_match_networkx(seed, directed):
    graph = random_graph(seed, directed)
    summary, plain = inspect(graph), graph.to_undirected()
    found, parts = summary.structure, list(nx.connected_components(plain))
    assert (found.nodes, found.edges, found.linked_pairs) == (len(graph), graph.size(), plain.size())
    assert (found.components, found.largest_component) == (len(parts), max(map(len, parts)))
    assert found.isolated == nx.number_of_isolates(graph)
    assert found.degree == spread(dict(graph.degree).values())
    assert found.weights == spread(nx.get_edge_attributes(graph, "weight").values())
    assert (found.density, found.clustering, found.transitivity) == pytest.approx(
        (nx.density(plain), nx.average_clustering(plain), nx.transitivity(plain))
    )
    assert_top(summary.centrality.pagerank, nx.pagerank(graph, tol=1e-12, max_iter=1000))
    assert_top(summary.centrality.closeness, nx.closeness_centrality(graph))
    assert "sampled" not in str(summary)
    assert ("in-degree" in str(summary)) == directed
    if directed:
        way, strong = found.directions, list(nx.strongly_connected_components(graph))
        assert way.in_degree == spread(dict(graph.in_degree).values())
        assert way.out_degree == spread(dict(graph.out_degree).values())
        assert way.reciprocity == pytest.approx(nx.reciprocity(graph))
        assert (way.strong_components, way.largest_strong_component) == (len(strong), max(map(len, strong)))


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_sampled_closeness_is_exact_for_the_nodes_it_finds(monkeypatch, seed, directed):
    """The closest nodes of a tree are often not its hubs, so PageRank's candidates alone would miss them."""
    monkeypatch.setattr(centrality, "SEARCH_BUDGET", 0)
    graph = nx.random_labeled_tree(200, seed=seed)
    graph = nx.bfs_tree(graph, 0).reverse() if directed else graph
    summary, exact = inspect(graph), nx.closeness_centrality(graph)
    found = summary.centrality.closeness
    assert found == pytest.approx({node: exact[int(node)] for node in found})
    assert max(found.values()) == pytest.approx(max(exact.values()))
    assert "sampled from 32 nodes" in str(summary)


def test_a_collection_is_described_graph_by_graph():
    graphs = [*two_kinds(12), nx.disjoint_union(nx.star_graph(9), nx.path_graph(2)), nx.empty_graph(1)]
    summary = inspect([nx.Graph(graph.edges) if graph.size() else graph for graph in graphs])
    found = summary.structure
    assert (found.graphs, found.components, found.disconnected_graphs, found.edgeless_graphs) == (14, 15, 1, 1)
    assert found.nodes_per_graph == spread(map(len, graphs))
    assert found.edges_per_graph == spread(graph.size() for graph in graphs)
    assert summary.centrality.graph == "12"
    assert max(summary.centrality.pagerank.values()) == pytest.approx(nx.pagerank(graphs[12], tol=1e-8)[0], 1e-4)
    labels = inspect(two_kinds(21)).labels["graph"]
    assert (labels.balance, labels.homophily) == ({"0": 11, "1": 10}, None)


@pytest.mark.parametrize("seed", range(6))
def test_homophily_and_balance_leave_out_blanks(seed):
    graph, rng = random_graph(seed, directed=seed % 2 == 1), np.random.default_rng(seed)
    names = rng.choice(["a", "b", "c", ""], len(graph), p=[0.5, 0.2, 0.2, 0.1]).tolist()
    labels = inspect(with_nodes(graph, label=names)).labels["node"]
    known = graph.subgraph(node for node, name in graph.nodes(data="label") if name).to_undirected()
    mixing = nx.attribute_mixing_matrix(known, "label")
    assert labels.balance == {name: names.count(name) for name in "abc"}
    assert (labels.unlabelled, labels.homophily.pairs) == (names.count(""), known.size())
    assert (labels.homophily.same, labels.homophily.chance, labels.homophily.adjusted) == pytest.approx(
        (mixing.trace(), (mixing @ mixing).sum(), nx.attribute_assortativity_coefficient(known, "label"))
    )


@pytest.mark.parametrize("kind", ["multi-label", "regression"])
@pytest.mark.parametrize("seed", range(3))
def test_other_targets_are_summarised_by_column(seed, kind):
    graph, rng = nx.gnp_random_graph(60, 0.1, seed), np.random.default_rng(seed)
    values = rng.normal(size=(60, 2))
    values = values if kind == "regression" else 1.0 * (values > 0.5)
    values[rng.random(values.shape) < 0.2] = np.nan
    labels = inspect(with_target(graph, Target("p, q", kind, values, ("p", "q")))).labels["node"]
    correlations = []
    for name, column in zip("pq", values.T, strict=True):
        known = column[~np.isnan(column)]
        assert labels.balance[name] == (spread(known) if kind == "regression" else known.sum())
        assert labels.blank[name] == 60 - len(known)
        ends = column[np.array(graph.to_directed().edges)]
        correlations.append(np.corrcoef(ends[~np.isnan(ends).any(axis=1)].T)[0, 1])
    assert labels.homophily.adjusted == pytest.approx(np.mean(correlations))
    assert labels.unlabelled == np.isnan(values).all(axis=1).sum()


def test_the_split_is_the_datas_own_or_the_one_asked_for():
    own = Split(np.arange(4), np.arange(4, 10), np.arange(10, 40))
    data = with_target(nx.path_graph(40), Target("y", "classes", np.r_[np.arange(39) % 2, -1], ("a", "b"), own))
    assert inspect(data).labels["node"].parts == {"train": 4, "validation": 6, "test": 29}
    assert re.search(r"\n +a +20 +51.3% +2 +3 +15\n", str(inspect(data)))
    assert inspect(data, split="per-class:5").labels["node"].parts["train"] == 10
    with pytest.raises(graphssl.InputError, match="has only 19"):
        inspect(data, split="per-class:50")


def test_times_sides_and_held_links_are_shown():
    graph = nx.path_graph(5)
    nx.set_edge_attributes(graph, dict(zip(graph.edges, [2001, 1999, 2001, 2020], strict=True)), "time")
    held = HeldLinks(np.array([[0, 3]]), np.array([[1, 4], [4, 1]]))
    data = replace(graphssl.load_data(graph), sides=np.arange(5) % 2 == 1, links=GivenLinks(held, held, "hits@20"))
    text = str(inspect(data))
    for fact in ("1999 to 2020, 3 distinct", "one of 3 nodes to one of 2", "1 held out, against 2", "hits@20"):
        assert fact in text


def test_columns_and_what_was_dropped():
    graph = nx.MultiGraph([(0, 1), (0, 1), (1, 2), (2, 3), (3, 3)])
    with_nodes(graph, age=[1.5, 2, 3, 9], town=["x", "y", "x", None], code=list("abcd"), junk=[1, 2, 1, 2])
    summary = inspect(with_nodes(graph, label=list("ppqq")), ignore="junk")
    assert set(summary.columns.nodes) == {"age", "town", "code"}
    assert summary.columns.width == 3
    for line in (
        r"age .*scaled +1.5 to 9",
        r"town .*2 categories +x, y; 1 blank",
        r"code .*not used.*like an id",
        r"junk +left out",
        r"label .*never a feature",
        r"1 repeated edges? merged",
        r"1 self loops? dropped",
    ):
        assert re.search(line, str(summary)), line


@pytest.mark.parametrize(
    "graph",
    [
        nx.empty_graph(1),
        nx.empty_graph(3, nx.DiGraph),
        with_nodes(nx.path_graph(2), label="aa"),
        with_nodes(nx.empty_graph(3), label="abc", x=[1, 2, 3]),
        nx.Graph([(0, 1, {"weight": 0})]),
        with_target(nx.path_graph(3), Target("y", "regression", np.full((3, 1), np.nan), ("y",))),
        with_target(nx.path_graph(3), Target("y", "multi-label", np.array([[1, np.nan]] * 3), ("p", "q"))),
    ],
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_degenerate_data_gets_a_report_without_nan(graph):
    assert not re.search(r"\b(nan|inf)\b", str(inspect(graph)))


def test_names_stay_on_their_own_line():
    names = ["a\x1b[2J", "b\n  forged", "c\u202e", "d"]
    graph = with_nodes(nx.path_graph(names), **{"label": names, "x\ny": names[:2] * 2})
    lines = str(inspect(graph)).split("\n")
    assert all(line.isprintable() and not line.lstrip().startswith("forged") for line in lines)
    assert sum(r"b\n  forged" in line for line in lines) >= 3


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (two_groups(0.3, 0.02), {"method": "cca-ssg"}),
        (two_groups(0.02, 0.3), {"method": "dgi", "encoder": "sage"}),
        (two_groups(0.3, 0.02, False), {"method": "masked-edge", "node_features": ("degree", "identity")}),
        (
            two_groups(0.02, 0.3, False),
            {"method": "masked-edge", "node_features": ("degree", "structural", "identity")},
        ),
        (typed_graph(20, 0), {"method": "dgi", "encoder": "rgcn"}),
        (with_nodes(nx.empty_graph(3), x=[1, 2, 3]), {"method": "masked-feature"}),
        (two_kinds(4), {"method": "dgi"}),
        ([nx.path_graph(3), nx.star_graph(3)], {"method": "graphcl"}),
    ],
)
def test_the_suggestion_follows_the_data_and_pretraining_takes_it_as_described(source, expected, caplog):
    summary = inspect(source)
    assert summary.suggestion.settings == expected
    assert (
        fit_inputs(*prepare_pretraining(source, PretrainRequest.parse(expected))).schema.width
        == summary.columns.width
    )
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


def test_without_labels_a_split_is_of_the_links():
    graph = nx.cycle_graph(20)
    summary = inspect(graph, split="random:0.5,0.2")
    assert summary.extras["test links"].startswith("6 held out")
    assert (
        hold_out(*prepare_pretraining(graph, PretrainRequest.parse(summary.suggestion.settings))).data.num_edges
        == 10
    )


def test_a_large_graph_gets_no_vector_for_each_node(monkeypatch):
    monkeypatch.setattr(suggestion, "LARGE_NODES", 10)
    settings = inspect(nx.path_graph(11)).suggestion.settings
    assert settings == {"method": "dgi", "width": 128}


def test_test_labels_do_not_choose_the_method():
    graph, own = two_groups(0.3, 0.02), Split(np.arange(0, 200, 8), np.arange(4, 200, 8), np.arange(1, 200, 2))
    data = graphssl.load_data(graph)
    target = replace(data.targets["node"], split=own)
    flipped = replace(target, values=np.where(np.arange(200) % 2, 1 - target.values, target.values))
    one, other = (inspect(replace(data, targets={"node": labels})) for labels in (target, flipped))
    assert one.labels["node"].homophily.alike
    assert not other.labels["node"].homophily.alike
    assert one.suggestion == other.suggestion


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize(
    "name",
    ["it's my $HOME; data", "-dash", "line\nbreak's \u202e"],
    ids=["shell signs", "dash", "control characters"],
)
def test_the_printed_command_reads_the_same_data(tmp_path, tu_folder, monkeypatch, capsys, name):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(tu_folder, name)
    command([f"--data={name}", "--ignore", "node_labels", "--directed", "--split", "random:0.5,0.25"])
    script = "graphssl() { printf '%s\\0' \"$@\"; }\n" + capsys.readouterr().out.splitlines()[-1]
    words = subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=True).stdout.split("\0")

    def stop(data, settings, *_):
        assert (data.num_graphs, data.directed, data.ignored) == (24, True, ("node_labels",))
        assert (settings.data.split, settings.method) == ("random:0.5,0.25", "graphcl")
        raise KeyboardInterrupt

    monkeypatch.setattr("graphssl.api.pretraining.run_pretraining", stop)
    assert main(words[:-1]) == 130


def test_loaded_data_gets_a_command_that_loads_it_again(tu_folder):
    summary = inspect(graphssl.load_data(tu_folder, ignore=["node_labels"]))
    assert summary.suggestion.command.startswith(f"graphssl pretrain --data {tu_folder} --ignore node_labels")
    assert inspect(two_kinds(4)).suggestion.command == "graphssl.pretrain(data, method='dgi')"


def test_tables_as_files_or_frames_give_one_report(tmp_path):
    rows = np.arange(12)
    edges = pd.DataFrame({"source": rows, "target": (rows + 1) % 12})
    nodes = pd.DataFrame({"id": rows, "fraud": rows % 3 == 0, "age": [np.nan, *rows[1:] * 1.5]})
    nodes["part"] = ["train"] * 6 + ["validation"] * 2 + ["test"] * 4
    paths = {"data": tmp_path / "edges.csv", "nodes": tmp_path / "nodes.csv"}
    edges.to_csv(paths["data"], index=False)
    nodes.to_csv(paths["nodes"], index=False)
    assert inspect(**paths, ignore="part").possible_labels == ["fraud"]

    flags = {"label": "fraud", "split": "column:part"}
    files, frames = inspect(**paths, **flags), inspect(edges, nodes=nodes, **flags)
    assert (files.labels, files.columns) == (frames.labels, frames.columns)
    assert files.labels["node"].parts == {"train": 6, "validation": 2, "test": 4}
    assert re.search(r"age .*missing.*; 1 blank", str(files))
    assert f"--nodes {paths['nodes']} --label fraud --split column:part" in files.suggestion.command
    assert re.match(r"graphssl.pretrain\(data, nodes=nodes, label=.*,", frames.suggestion.command)


def test_a_column_that_is_all_blank_is_no_feature():
    data = replace(graphssl.load_data(nx.path_graph(4)), columns={"x": np.full((4, 1), np.nan)})
    summary = inspect(data)
    assert summary.columns.nodes == {"x": "not used"}
    assert "identity" in summary.suggestion.settings["node_features"]


def test_molecules_get_no_central_atoms():
    pytest.importorskip("rdkit")
    summary = inspect(pd.DataFrame({"smiles": ["CCO", "C1CC", "[Na+].[Cl-]", "c1ccccc1"]}))
    assert (summary.structure.graphs, summary.structure.disconnected_graphs, summary.centrality) == (3, 1, None)
    assert summary.suggestion.settings == {"method": "masked-feature"}
    assert "1 of 4 rows rejected" in str(summary)


@pytest.mark.slow
def test_inspect_imports_no_jax(tu_folder):
    code = "import sys, graphssl.cli.inspect as cli; cli.inspect(sys.argv[1:]); assert 'jax' not in sys.modules"
    done = subprocess.run([sys.executable, "-c", code, "--data", tu_folder], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "24 graphs" in done.stdout
