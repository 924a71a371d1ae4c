"""Over-smoothing: a plain GCN gets worse with depth. This trains it from scratch beside four remedies.

    python examples/over_smoothing.py

It prints the test accuracies and draws them. Finished runs are kept under --out, so it goes on where it stopped.
"""

import argparse
import json
from pathlib import Path

from matplotlib.figure import Figure

import graphssl

# The same for every depth and remedy, chosen on Cora's validation nodes for 16 residual layers.
GCN = {"mode": "scratch", "width": 32, "input_dropout": 0.6, "dropout": 0.5, "weight_decay": 2e-3, "epochs": 200}
REMEDIES = {
    "plain": {},
    "residual": {"residual": True},
    "jumping knowledge": {"jumping_knowledge": "concat"},
    "PairNorm": {"norm": "pair"},
    "DropEdge": {"drop_edge": 0.5},
}


def accuracy(data, depth, remedy, seeds, out):
    folder = out / f"{data.name}-{remedy.replace(' ', '-')}-{depth}-{seeds}"
    if not (folder / "results.json").exists():
        resume = (folder / "config.yaml").exists()
        graphssl.finetune(
            "gcn", data, depth=depth, seeds=seeds, out=folder, resume=resume, **GCN, **REMEDIES[remedy]
        )
    return 100 * json.loads((folder / "results.json").read_text())["rows"]["scratch"]["mean"]


def draw(depths, scores, title, path):
    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    for (remedy, row), marker in zip(scores.items(), "osD^v", strict=False):
        axes.plot(depths, row, marker=marker, label=remedy)
    axes.set_xscale("log", base=2)
    axes.set_xticks(depths, map(str, depths))
    axes.set(xlabel="layers", ylabel="test accuracy (%)", title=title)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", default="cora")
    parser.add_argument("--depths", type=int, nargs="+", default=[2, 4, 8, 16])
    parser.add_argument("--remedies", nargs="+", choices=REMEDIES, default=list(REMEDIES))
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--out", type=Path, default=Path("runs/over-smoothing"))
    chosen = parser.parse_args(arguments)

    data, scores = graphssl.load_data(chosen.data), {}
    print(f"| layers | {' | '.join(map(str, chosen.depths))} |\n|---|{'--:|' * len(chosen.depths)}")
    for remedy in chosen.remedies:
        scores[remedy] = [accuracy(data, depth, remedy, chosen.seeds, chosen.out) for depth in chosen.depths]
        print(f"| {remedy} | {' | '.join(f'{score:.1f}' for score in scores[remedy])} |", flush=True)
    draw(chosen.depths, scores, f"A GCN from scratch on {data.name}", chosen.out / "over-smoothing.png")
    print(f"\nThe plot is in {chosen.out / 'over-smoothing.png'}")


if __name__ == "__main__":
    main()
