"""The scores that the docs quote: for each seed, pretrain with the defaults and probe the checkpoint.

    python benchmarks/scores.py

Finished runs are kept under --out, so the command goes on where it stopped.
"""

import argparse
import json
from pathlib import Path
from statistics import mean, stdev

from graphssl.cli.process import tune_process

NODE_DATA = ("cora", "citeseer", "pubmed")
GRAPH_DATA = ("digits", "mutag", "proteins", "enzymes", "imdb-binary", "nci1", "reddit-binary")
ROWS = ("pretrained", "untrained", "raw", "propagated")


def scores(data: str, method: str, seed: int, out: Path) -> dict[str, float]:
    import graphssl

    run = out / f"{data}-{method}-{seed}"
    if not (results := run / "probe" / "results.json").exists():
        encoder = graphssl.pretrain(data, method, seed=seed, out=run, resume=(run / "config.yaml").exists())
        probe = "logistic" if data in (*NODE_DATA, "digits") else "svm"
        graphssl.finetune(encoder, probe=probe, seed=seed, out=results.parent)
    return {name: 100 * row["mean"] for name, row in json.loads(results.read_text())["rows"].items()}


def cell(values: list[float]) -> str:
    return f"{mean(values):.1f}" + (f" ± {stdev(values):.1f}" if len(set(values)) > 1 else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", nargs="+", default=[*NODE_DATA, *GRAPH_DATA])
    parser.add_argument("--methods", nargs="+", default=["dgi", "graphcl"])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--out", type=Path, default=Path("runs/scores"))
    arguments = parser.parse_args()
    tune_process()
    print(f"| data | method | {' | '.join(ROWS)} |\n|---|---|{'--:|' * len(ROWS)}")
    for data in arguments.data:
        for method in arguments.methods:
            runs = [scores(data, method, seed, arguments.out) for seed in range(arguments.seeds)]
            cells = [cell([run[row] for run in runs]) for row in ROWS]
            print(f"| {data} | {method} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
