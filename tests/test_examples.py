import re
import runpy
from pathlib import Path

import networkx as nx

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_the_linear_probe_scores_a_quarter_of_the_labels(run_folder, tu_folder, capsys):
    runpy.run_path(EXAMPLES / "linear_probe.py")["main"](run_folder, tu_folder)
    assert re.search(r"accuracy +[01]\.\d+ +6\n", capsys.readouterr().out)


def test_over_smoothing_prints_its_table_and_draws_it(tmp_path, capsys):
    example = runpy.run_path(EXAMPLES / "over_smoothing.py")
    example["GCN"]["epochs"] = 30
    graph = nx.ring_of_cliques(2, 50)
    nx.set_node_attributes(graph, {node: {"label": "ab"[node // 50], "size": node / 9} for node in graph})
    nx.write_graphml(graph, data := tmp_path / "towns.graphml")
    example["main"](["--data", str(data), "--depths", "2", "--remedies", "residual", "--out", str(tmp_path)])
    assert float(re.search(r"\| residual \| ([\d.]+) \|", capsys.readouterr().out)[1]) > 80
    assert (tmp_path / "over-smoothing.png").read_bytes().startswith(b"\x89PNG")
