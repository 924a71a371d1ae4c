"""Run the papers' recipes in `configs/`, and rebuild the tables of docs/reference/scores.md.

    python benchmarks/reproduce.py
    python benchmarks/reproduce.py --only dgi/cora cca-ssg/cora

Each finished recipe replaces its own row. Amazon Photo is read from `GRAPHSSL_DATA`.
Finished runs and probes are kept under --out, so the command goes on where it stopped. A changed recipe runs again.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

import joblib
from paper_probes import GRACE, SCHEDULES, grace_probe, paper_probe
from scores import ROOT, cell, scores

import graphssl
from graphssl.config.fields import read_yaml
from graphssl.data.storage.download import data_home

PAGE = ROOT / "docs" / "reference" / "scores.md"
SEEDS = 3
UNNAMED = {"amazon-photo": "npz/AmazonPhoto/amazon_electronics_photo.npz"}


class Published(NamedTuple):
    table: str
    score: float
    spread: float = 0  # Given where it is over a point, and so widens what counts as reproduced.


PUBLISHED = {
    "dgi/cora": Published("nodes", 82.3),
    "graphcl/cora": Published("nodes", 81.9),
    "cca-ssg/cora": Published("nodes", 84.0),
    "graphmae/cora": Published("nodes", 84.2),
    "dgi/citeseer": Published("nodes", 71.8),
    "graphcl/citeseer": Published("nodes", 71.2),
    "cca-ssg/citeseer": Published("nodes", 73.1),
    "graphmae/citeseer": Published("nodes", 73.4),
    "dgi/pubmed": Published("nodes", 76.8),
    "cca-ssg/pubmed": Published("nodes", 81.0),
    "cca-ssg/amazon-photo": Published("nodes", 93.1),
    "graphcl/mutag": Published("graphs", 86.8, 1.3),
    "graphcl/proteins": Published("graphs", 74.4),
    "graphcl/nci1": Published("graphs", 77.9),
    "graphcl/imdb-binary": Published("graphs", 71.1),
    "graphcl/reddit-binary": Published("graphs", 89.5),
    "masked-edge/cora": Published("links", 96.5),
    "masked-edge/citeseer": Published("links", 97.9),
}


class Measured(NamedTuple):
    """One seed of one recipe."""

    seconds: float
    rows: dict[str, tuple[float, float]]  # Validation and test scores.
    paper_probe: dict[str, float] | None


def remembered(file: Path, work: Callable[[], Any]) -> Any:
    if not file.exists():
        file.write_text(json.dumps(work()))
    return json.loads(file.read_text())


def pretrain(flags: list[Any], run: Path, cold: bool) -> float:
    """The CPU seconds of the whole command. A `cold` one compiles its programs anew, as a first run does."""

    def seconds() -> float:
        shutil.rmtree(run, ignore_errors=True)
        command = [sys.executable, ROOT / "pretrain.py", *flags, "--no-probe", "--out", run]
        environment = os.environ | ({"GRAPHSSL_NO_COMPILE_CACHE": "1"} if cold else {})
        with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
        return usage.ru_utime + usage.ru_stime

    return remembered(run / "seconds.json", seconds)


def link_scores(run: Path, seed: int) -> dict[str, tuple[float, float]]:
    """As in the paper, the encoder trains with the decoder that is scored, and validation chooses the epoch."""
    rows = graphssl.finetune(run, mode="full", seed=seed).rows
    rows = {"frozen": graphssl.finetune(run, seed=seed).rows["pretrained"], **rows}
    return {name: (100 * row.validation, 100 * row.mean) for name, row in rows.items()}


def measure(recipe: str, seed: int, out: Path) -> Measured:
    config = ROOT / "configs" / f"{recipe}.yaml"
    run = out / f"{recipe.replace('/', '-')}-{joblib.hash(read_yaml(config))[:8]}-{seed}"
    data = ["--data", data_home() / UNNAMED[config.stem]] if config.stem in UNNAMED else []
    seconds = pretrain(["--config", config, *data, "--seed", str(seed)], run, cold=seed == 0)
    score = link_scores if PUBLISHED[recipe].table == "links" else scores
    rows = remembered(run / "scores.json", lambda: score(run, seed))
    if recipe not in (*GRACE, *SCHEDULES):
        return Measured(seconds, rows, None)
    probe = grace_probe if recipe in GRACE else partial(paper_probe, recipe)
    return Measured(seconds, rows, remembered(run / "paper-probe.json", lambda: probe(run, seed)))


def against_published(ours: float, published: Published) -> str:
    gap = round(round(ours, 1) - published.score, 1)
    return f"{'yes' if abs(gap) <= max(1, published.spread) else 'above' if gap > 0 else '**no**'} ({gap:+.1f})"


def score_row(recipe: str, seeds: list[Measured]) -> dict[str, str]:
    published = PUBLISHED[recipe]
    tests = {name: [seed.rows[name][1] for seed in seeds] for name in seeds[0].rows}
    ours = tests.pop("pretrained")
    return {
        "recipe": f"`{recipe}`",
        "validation": f"{mean(seed.rows['pretrained'][0] for seed in seeds):.1f}",
        "ours": cell(ours),
        "published": f"{published.score}" + f" ± {published.spread}" * bool(published.spread),
        "within": against_published(mean(ours), published),
        **{name: cell(values) for name, values in tests.items()},
        "CPU seconds": f"{seeds[0].seconds:.0f}",
    }


def paper_probe_row(recipe: str, seeds: list[Measured]) -> dict[str, str]:
    rules = {rule: cell([seed.paper_probe[rule] for seed in seeds]) for rule in seeds[0].paper_probe}
    return {"recipe": f"`{recipe}`", **rules}


def publish(table: str, row: dict[str, str], order: Iterable[str]) -> None:
    """Print a row and put it in the page's `table`, whose rows begin with the names in `order`."""
    header, line = (f"| {' | '.join(cells)} |" for cells in (row, row.values()))
    print(header, line, sep="\n", flush=True)
    before, start, rest = PAGE.read_text().partition(f"<!-- {table} -->\n")
    old, end, after = rest.partition("<!-- end -->")
    by_name = {text.split("`")[1]: text for text in [*old.splitlines()[2:], line]}
    lines = [header, f"|---|{'--:|' * (len(row) - 1)}", *(by_name[name] for name in order if name in by_name)]
    PAGE.write_text("".join([before, start, *(f"{text}\n" for text in lines), end, after]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=PUBLISHED, metavar="METHOD/DATA")
    parser.add_argument("--out", type=Path, default=Path("runs/reproduce"))
    arguments = parser.parse_args()
    for recipe in arguments.only or PUBLISHED:
        seeds = [measure(recipe, seed, arguments.out) for seed in range(SEEDS)]
        publish(PUBLISHED[recipe].table, score_row(recipe, seeds), PUBLISHED)
        if seeds[0].paper_probe:
            publish("grace" if recipe in GRACE else "probes", paper_probe_row(recipe, seeds), PUBLISHED)


if __name__ == "__main__":
    main()
