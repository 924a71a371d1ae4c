"""Run every command once, on small files of each common kind, to show that the installed libraries can do it.

It writes into the working folder. Its argument is a workbook with the columns source and target.
"""

import csv
import runpy
import shutil
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

import graphssl
from graphssl.cli.main import main

FIXTURES = Path(__file__).resolve().parents[1] / "tests" / "fixtures"
SMALL = "--width 8 --depth 1 --epochs 2"


def run(command: str) -> None:
    sys.stdout.write(f"$ graphssl {command}\n")
    if code := main(command.split()):
        sys.exit(code)


def count_rows(path: str) -> int:
    with Path(path).open(encoding="utf-8", newline="") as stream:
        return len(list(csv.DictReader(stream)))


def write_inputs() -> None:
    rng, block = np.random.default_rng(0), np.arange(90) // 30
    graph = nx.planted_partition_graph(3, 30, 0.25, 0.02, seed=0)
    edges = pd.DataFrame(list(graph.edges), columns=["source", "target"])
    edges.to_csv("edges.csv", index=False)
    edges.assign(date=pd.date_range("2024-01-01", periods=len(edges))).to_csv("dated.csv", index=False)
    nodes = pd.DataFrame(np.eye(3)[block] + rng.normal(size=(90, 3)), columns=["a", "b", "c"])
    nodes = nodes.assign(id=range(90), city=rng.choice(["Zürich", "Málaga"], 90), kind=np.array(list("xyz"))[block])
    nodes.to_parquet("nodes.parquet")
    nodes.to_csv("nodes.csv", index=False, sep=";", encoding="cp1252")
    nx.write_graphml(nx.Graph(graph.edges), "graph.graphml")
    smiles = [f"C1{'C' * ring}C1{'C' * chain}O" for ring in range(1, 21) for chain in range(3)]
    pd.DataFrame({"smiles": smiles, "logp": rng.normal(size=60)}).to_csv("molecules.csv", index=False)


write_inputs()
shutil.copytree(FIXTURES / "format-1" / "gcn", "released")
shutil.copy(sys.argv[1], "edges.xlsx")

for data in ("edges.xlsx", "dated.csv", "graph.graphml", "edges.csv --nodes nodes.csv --label kind"):
    run(f"inspect --data {data}")
run(f"pretrain --method dgi --data edges.csv --nodes nodes.parquet --label kind {SMALL} --no-probe --out run[1]")
run("pretrain --resume --out run[1] --epochs 3")
run("embed --checkpoint run[1] --out vectors.parquet")
run("finetune --checkpoint run[1] --mode full --epochs 2 --out model")
run("predict --model model --out predictions.csv")
run("report model --tensorboard")
run(f"pretrain --method dgi --data edges.csv --sampler cluster {SMALL} --no-probe --out clusters")
run(f"pretrain --method graphcl --data molecules.csv --label logp {SMALL} --out molecules")
graphssl.pretrain(
    runpy.run_path(str(FIXTURES / "write.py"))["sample"]("gcn"), out="released", resume=True, epochs=4
)

assert pd.read_parquet("vectors.parquet").shape == (90, 9)
assert count_rows("predictions.csv") == 90
assert count_rows("model/tables/scores.csv") > 1
assert Path("molecules/results.json").is_file()
assert [graphssl.load(folder).manifest.training.epochs for folder in ("run[1]", "released")] == [3, 4]
