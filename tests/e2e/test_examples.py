import re
import runpy

import networkx as nx
import numpy as np

import graphssl
from tests.fixtures.seeded_losses import labelled_communities
from tests.paths import ROOT

EXAMPLES = ROOT / "examples"


def test_the_linear_probe_finds_the_communities_of_a_quarter_of_the_nodes(tmp_path, capsys):
    graph = labelled_communities()
    graphssl.pretrain(graph, "dgi", width=16, depth=2, epochs=20, lr=0.01, out=tmp_path)
    runpy.run_path(EXAMPLES / "linear_probe.py")["main"](tmp_path, graph)
    assert float(re.search(r"accuracy +([\d.]+) +15\n", capsys.readouterr().out)[1]) > 0.8  # Guessing gives 0.25.


def test_over_smoothing_prints_its_table_and_draws_it(tmp_path, capsys):
    example = runpy.run_path(EXAMPLES / "over_smoothing.py")
    example["GCN"]["epochs"] = 30
    # A node's own size says little of its town. The mean over its neighbours says all.
    graph, sizes = nx.ring_of_cliques(2, 50), np.random.default_rng(0).normal(np.arange(100) // 50, 1.5)
    nx.set_node_attributes(graph, {node: {"label": "ab"[node // 50], "size": sizes[node].item()} for node in graph})
    nx.write_graphml(graph, data := tmp_path / "towns.graphml")
    example["main"](["--data", str(data), "--depths", "2", "--remedies", "residual", "--out", str(tmp_path)])
    assert float(re.search(r"\| residual \| ([\d.]+) \|", capsys.readouterr().out)[1]) > 90
    assert (tmp_path / "over-smoothing.png").read_bytes().startswith(b"\x89PNG")
