"""The scores that the docs quote: for each seed, pretrain with the real command and probe the checkpoint.

    python benchmarks/scores.py
    python benchmarks/scores.py --data cora --methods dgi bgrl --seeds 1

Finished runs and probes are kept under --out, so the command goes on where it stopped.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import mean, stdev
from typing import Any, NamedTuple

import joblib

import graphssl
from graphssl.config.methods import METHODS
from graphssl.data.splits.rules import SplitRule
from graphssl.data.targets import Target
from graphssl.evaluation.metrics import Metric
from graphssl.evaluation.predictors.grid_search import GridSearch
from graphssl.evaluation.predictors.representations import PropagatedFeatures, propagate, untrained_encoder
from graphssl.inference.embedding import embed

ROOT = Path(__file__).resolve().parents[1]
ROWS = ("pretrained", "untrained", "raw", "propagated")


class Study(NamedTuple):
    data: str
    method: str
    seeds: int = 3


STUDIES = [
    *(Study("cora", method, 5 if method in ("graphcl", "dgi") else 3) for method in METHODS),
    *(Study("nci1", method, 5 if method == "graphcl" else 3) for method in METHODS),
    *(Study("imdb-binary", method) for method in METHODS),
    *(Study(data, "dgi", 5) for data in ("citeseer", "pubmed")),
    *(Study(data, "graphcl") for data in ("digits", "mutag", "proteins", "enzymes")),
    Study("reddit-binary", "graphcl", 1),
]


def pretrained(study: Study, seed: int, out: Path) -> tuple[Path, float]:
    """The run's folder and seconds. Seed 0 is a first run as users see it: it compiles, and ends with the table."""
    run = out / f"{study.data}-{study.method}-{seed}"
    if not (timing := run / "seconds.json").exists():
        shutil.rmtree(run, ignore_errors=True)
        flags = ["--data", study.data, "--method", study.method]
        command = [sys.executable, ROOT / "pretrain.py", *flags, "--seed", str(seed), "--out", run]
        environment = os.environ | ({} if seed else {"GRAPHSSL_NO_COMPILE_CACHE": "1"})
        began = time.perf_counter()
        subprocess.run(
            command + ["--no-probe"] * (seed > 0), env=environment, stdout=subprocess.DEVNULL, check=True
        )
        timing.write_text(json.dumps(time.perf_counter() - began))
    return run, json.loads(timing.read_text())


def probed(x: Any, target: Target, splits: list, seed: int, kind: str, metric: Metric) -> tuple[float, float]:
    """The validation and test score in percent."""
    search, tests = GridSearch(x, target, kind, metric), []
    chosen = [search.select(split, seed) for split in splits]
    for split, best in zip(splits, chosen, strict=True):
        predict, _ = search.fit(split.train, best.hyperparameters, seed)
        tests.append(metric(target.values[split.test], predict(split.test)))
    return 100 * mean(best.score for best in chosen), 100 * mean(tests)


def scores(run: Path, seed: int, metric: str = "accuracy") -> dict[str, tuple[float, float]]:
    """The rows of `graphssl finetune --seed`: by the papers' SVM under folds, else by logistic regression.

    Methods share most baselines, so a probe is kept by its input.
    """
    encoder = graphssl.load(run)
    data = encoder.dataset(None)
    level, inputs = data.default_level, encoder.inputs(data)
    # The papers draw their folds without regard to repeated graphs.
    is_folded = level == "graph" and data.target(level).split is None
    splits = SplitRule.choose("plain-folds:10" if is_folded else None, data, level).draw(data, level, seed)
    representations = (
        encoder.embed(data),
        embed(untrained_encoder(encoder.network.architecture, inputs, seed), inputs, level),
        propagate(data, inputs.nodes, level, 0),
        propagate(data, inputs.nodes, level, PropagatedFeatures.hops),
    )
    kept, target = joblib.Memory(run.parent / "probes", verbose=0).cache(probed), data.target(level)
    how = "svm" if len(splits) > 1 else "logistic", Metric.parse(metric, target.kind, target.positive(None))
    return {row: kept(x, target, splits, seed, *how) for row, x in zip(ROWS, representations, strict=True)}


def cell(values: list[float]) -> str:
    return f"{mean(values):.1f}" + (f" ± {stdev(values):.1f}" if len(set(values)) > 1 else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", nargs="+", choices=sorted({study.data for study in STUDIES}))
    parser.add_argument("--methods", nargs="+", choices=METHODS)
    parser.add_argument("--seeds", type=int, default=5, help="At most this many.")
    parser.add_argument("--out", type=Path, default=Path("runs/scores"))
    arguments = parser.parse_args()
    print(f"| data | method | seeds | validation | {' | '.join(ROWS)} | seconds |\n|---|---|{'--:|' * 7}")
    for study in STUDIES:
        if study.data in (arguments.data or [study.data]) and study.method in (arguments.methods or METHODS):
            runs = [pretrained(study, seed, arguments.out) for seed in range(min(study.seeds, arguments.seeds))]
            tables = [scores(run, seed) for seed, (run, _) in enumerate(runs)]
            cells = [study.data, f"`{study.method}`", len(runs)]
            cells += [f"{mean(table['pretrained'][0] for table in tables):.1f}"]
            cells += [cell([table[row][1] for table in tables]) for row in ROWS]
            print("|", " | ".join(map(str, cells)), f"| {runs[0][1]:.0f} |", flush=True)


if __name__ == "__main__":
    main()
