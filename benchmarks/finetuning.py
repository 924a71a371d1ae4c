"""The fine-tuning scores that the docs quote, by the real commands.

    python benchmarks/finetuning.py
    python benchmarks/finetuning.py cora-scratch cora-links

Files that have no known name are read from `GRAPHSSL_DATA`. Finished runs are kept under --out, and unfinished
ones are resumed, so the command goes on where it stopped.
"""

import argparse
import json
import shlex
import subprocess
import sys
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from graphssl.data.storage.download import data_home

ESOL_LABEL = "measured log solubility in mols per litre"
PPI = "{data}/ppi/node2vec_PPI/node2vec_PPI"
PRETRAININGS = {
    "digits": "--method graphcl",
    "cora": "--method dgi --data cora",
    "cora-held": "--method masked-edge --data cora --hold-out-links",
    "hiv": "--method masked-feature --data {data}/molecules/HIV/HIV.csv --epochs 5",
    "ppi": f"--method masked-edge --data {PPI}.edgelist --nodes {PPI}_labels.txt --node-features identity "
    "--width 64 --epochs 100",
}
MOLECULES = "--mode full --split scaffold --data {data}/molecules"
# The pretraining that each needs, and its flags.
STUDIES = {
    "digits": ("digits", "--seeds 5"),
    "cora-scratch": (None, "--data cora --mode scratch --seeds 5"),
    "cora-linear": ("cora", "--seeds 5"),
    "cora-full": ("cora", "--mode full"),
    "cora-links": ("cora-held", "--task link --mode full"),
    "bbbp": ("hiv", f"{MOLECULES}/BBBP/BBBP.csv --label p_np"),
    "tox21": ("hiv", f"{MOLECULES}/Tox21/tox21.csv"),
    "esol": ("hiv", f"{MOLECULES}/ESOL/delaney-processed.csv --label '{ESOL_LABEL}'"),
    "molhiv": (None, "--data ogbg-molhiv --mode scratch --epochs 30"),
    "ddi": (None, "--data ogbl-ddi --mode scratch --node-features identity --width 64 --epochs 100"),
    "ppi": ("ppi", "--split random:0.5,0.1"),
}
SHUFFLES = 20


def run(command: str, flags: str, folder: Path, last_file: str) -> None:
    if (folder / last_file).exists():
        return
    words = [word.format(data=data_home()) for word in shlex.split(flags)]
    resume = ["--resume"] * (folder / "config.yaml").exists()
    began = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "graphssl", command, *words, *resume, "--out", folder], stdout=sys.stderr, check=True
    )
    print(f"{folder.name} took {time.perf_counter() - began:.0f} s", file=sys.stderr)


def pretrained(name: str, out: Path) -> Path:
    run("pretrain", f"{PRETRAININGS[name]} --no-probe", folder := out / f"pretrained-{name}", "encoder.json")
    return folder


def table_row(name: str, results: dict) -> str:
    scale, digits = (1, 2) if results["kind"] == "regression" else (100, 1)
    rows, verdict = results["rows"], results["verdict"]

    def cell(row: str) -> str:
        if row not in rows:
            return ""
        spread = "" if rows[row]["std"] is None else f" ± {scale * rows[row]['std']:.{digits}f}"
        return f"{scale * rows[row]['mean']:.{digits}f}{spread}"

    sign = -1 if results["kind"] == "regression" else 1
    other = max(rows.keys() - {"pretrained", "scratch"}, key=lambda row: sign * rows[row]["validation"])

    def tested(answer: dict) -> str:
        low, high = (scale * results["differences"][answer["baseline"]][end] for end in ("low", "high"))
        return f"{answer['outcome']} ({low:+.{digits}f} to {high:+.{digits}f})"

    cells = [name, results["mode"], results["metric"], len(results["seeds"]), cell("pretrained"), cell("scratch")]
    cells += [f"{cell(other)} {other}", tested(verdict) if verdict["question"] == "pretraining" else ""]
    cells += [f"{results['best_model']['baseline']}: {tested(results['best_model'])}"]
    return f"| {' | '.join(map(str, cells))} |"


def shuffled_labels(checkpoint: Path) -> Counter:
    """The verdicts when the labels mean nothing."""
    import graphssl

    encoder = graphssl.load(checkpoint)
    data = encoder.dataset(None)
    ((level, target),) = data.targets.items()
    shuffles = (
        replace(target, values=np.random.default_rng(seed).permutation(target.values)) for seed in range(SHUFFLES)
    )
    return Counter(
        graphssl.finetune(encoder, replace(data, targets={level: each})).verdict.outcome for each in shuffles
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("studies", nargs="*", help=f"Of: {', '.join(STUDIES)}, shuffled. Default: all.")
    parser.add_argument("--out", type=Path, default=Path("runs/finetuning"))
    arguments = parser.parse_args()
    if unknown := set(arguments.studies) - {*STUDIES, "shuffled"}:
        parser.error(f"there is no study {min(unknown)}")
    print("| study | mode | metric | seeds | pretrained | scratch | best other baseline ", end="")
    print("| pretraining | against the strongest baseline |")
    print("|---|---|---|--:|--:|--:|---|---|---|")
    for name in arguments.studies or [*STUDIES, "shuffled"]:
        if name == "shuffled":
            print(f"\nOn digits with shuffled labels: {dict(shuffled_labels(pretrained('digits', arguments.out)))}")
            continue
        pretraining, flags = STUDIES[name]
        if pretraining:
            flags += f" --checkpoint {shlex.quote(str(pretrained(pretraining, arguments.out).resolve()))}"
        run("finetune", f"{flags} --no-refit", arguments.out / name, "results.json")
        print(table_row(name, json.loads((arguments.out / name / "results.json").read_text())), flush=True)


if __name__ == "__main__":
    main()
