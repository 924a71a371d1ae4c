"""Each method's defaults on data that has no recipe: validation scores of one seed.

    python benchmarks/defaults.py
    python benchmarks/defaults.py --data facebook --methods dgi cca-ssg

Each finished data set replaces its row in docs/reference/scores.md. Files that have no known name are read
from `GRAPHSSL_DATA`. Finished runs and probes are kept under --out, so the command goes on where it stopped.
"""

import argparse
from pathlib import Path

from reproduce import UNNAMED, pretrain, publish, remembered
from scores import scores

from graphssl.config.methods import METHODS
from graphssl.data.storage.download import data_home

# The flags that read each, and its metric.
DATA = {
    "lastfm": ("{data}/tables/LastFMAsia", "accuracy"),
    "minesweeper": ("{data}/npz/Minesweeper/minesweeper.npz", "roc-auc"),
    "twitch": ("{data}/tables/TwitchEN --label mature", "roc-auc"),
    "amazon-photo": ("{data}/" + UNNAMED["amazon-photo"], "accuracy"),
    "enzymes": ("enzymes", "accuracy"),
    "facebook": ("{data}/tables/FacebookPagePage --label page_type", "accuracy"),
}


def validation_scores(data: str, method: str, out: Path) -> dict[str, float]:
    (source, metric), run = DATA[data], out / f"{data}-{method}"
    flags = [word.format(data=data_home()) for word in source.split()]
    pretrain(["--method", method, "--data", *flags], run, cold=False)
    return remembered(
        run / "validation.json", lambda: {row: both[0] for row, both in scores(run, 0, metric).items()}
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", nargs="+", choices=DATA)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--out", type=Path, default=Path("runs/defaults"))
    arguments = parser.parse_args()
    for data in arguments.data or DATA:
        row = {"data": f"`{data}`", "raw": "", "propagated": "", **{f"`{name}`": "not run" for name in METHODS}}
        for method in arguments.methods:
            found = validation_scores(data, method, arguments.out)
            row |= {baseline: f"{found[baseline]:.1f}" for baseline in ("raw", "propagated")}
            row[f"`{method}`"] = f"{found['pretrained']:.1f} ({found['untrained']:.1f})"
        publish("defaults", row, DATA)


if __name__ == "__main__":
    main()
