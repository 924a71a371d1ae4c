import re
import runpy
from pathlib import Path

import networkx as nx
import numpy as np

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_the_linear_probe_tells_rings_from_stars_on_a_quarter_of_the_labels(run_folder, tu_folder, capsys):
    runpy.run_path(EXAMPLES / "linear_probe.py")["main"](run_folder, tu_folder)
    assert re.search(r"accuracy +1\.000 +6\n", capsys.readouterr().out)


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
