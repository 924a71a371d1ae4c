"""The manual's figures on large graphs, from the real commands, each in its own process. Needs Linux or macOS.

    python benchmarks/scale.py size        # DGI on a generated graph of ogbn-products' size, and on a tenth of it
    python benchmarks/scale.py memory --data web-NotreDame.txt
    python benchmarks/scale.py scores --data pubmed amazon_electronics_photo.npz

Finished commands are kept under --out, so it goes on where it stopped.
"""

import argparse
import json
import re
import shutil
import sys
from pathlib import Path
from statistics import mean
from typing import Any

from scores import cell
from speed import run_process
from synthetic import power_law_graph

SAMPLERS = ["full", "neighbor", "cluster", "saint"]
NODES, EDGES, FEATURES = 2_400_000, 61_000_000, 100
STEPS_PER_EPOCH, EPOCHS = 50, 10
LARGE_RUN = "--method dgi --encoder sage --depth 2 --width 128 --dropout 0 --patience 0 --fan-out 10 10"
LARGE_RUN += f" --batch-size 1024 --epoch-steps {STEPS_PER_EPOCH} --epochs {EPOCHS} --no-probe"
# Every step on the whole graph is the same, and its default epochs would take half an hour.
FULL_EPOCHS = 5
GB_PER_MIB = 2**20 / 1e9


def command(out: Path, *arguments: Any, cache: Path) -> dict[str, Any]:
    """The seconds, peak GB and messages of a command that writes `out`."""
    record, log = out.with_name(f"{out.name}.json"), out.with_name(f"{out.name}.log")
    if not record.exists():
        shutil.rmtree(out, ignore_errors=True)
        out.unlink(missing_ok=True)
        line = [sys.executable, "-m", "graphssl", *map(str, arguments), "--out", str(out)]
        seconds, peak = run_process(line, {"GRAPHSSL_CACHE": str(cache)}, log)
        record.write_text(json.dumps({"seconds": seconds, "peak": peak * GB_PER_MIB, "log": log.read_text()}))
    return json.loads(record.read_text())


def pretrained_and_embedded(run: Path, *flags: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """With an empty cache, so that parsing and partitioning count."""
    cache, vectors = run.with_name(f"{run.name}-cache"), run.with_name(f"{run.name}.npz")
    results = (
        command(run, "pretrain", *flags, cache=cache),
        command(vectors, "embed", "--checkpoint", run, cache=cache),
    )
    vectors.unlink(missing_ok=True)
    shutil.rmtree(cache, ignore_errors=True)
    return results


def size(arguments: argparse.Namespace) -> None:
    print("| nodes | edges | ms per step | ratio | waiting | pretrain, s | peak GB | embed, s | peak GB |")
    print("|--:" * 9 + "|")
    steps = []
    for name, share in (("tenth", 10), ("products", 1)):
        path = power_law_graph(arguments.out / f"{name}-graph.npz", NODES // share, EDGES // share, FEATURES)
        trained, embedded = pretrained_and_embedded(arguments.out / name, "--data", path, *LARGE_RUN.split())
        manifest = json.loads((arguments.out / name / "encoder.json").read_text())
        steps.append(1000 * manifest["training"]["seconds_per_epoch"] / STEPS_PER_EPOCH)
        print(
            f"| {manifest['data']['nodes']:,} | {manifest['data']['edges']:,} | {steps[-1]:.0f} "
            f"| {steps[-1] / steps[0]:.2f} | {manifest['training']['sampler_wait']:.1%} | {trained['seconds']:.0f} "
            f"| {trained['peak']:.1f} | {embedded['seconds']:.0f} | {embedded['peak']:.1f} |",
            flush=True,
        )


def memory(arguments: argparse.Namespace) -> None:
    print(
        "| data | method | sampler | expected GB | pretrain, peak GB | embed, peak GB |\n|---|---|---|--:|--:|--:|"
    )
    for data, method, sampler in cases(arguments, ["graphcl"]):
        flags = "--data", data, "--method", method, "--sampler", sampler, "--no-probe"
        flags += ("--epochs", FULL_EPOCHS) * (sampler == "full")
        trained, embedded = pretrained_and_embedded(arguments.out / f"{Path(data).stem}-{method}-{sampler}", *flags)
        expected = re.findall(r"Expected memory: ([\d.]+)", trained["log"])[0]
        cells = Path(data).stem, method, sampler, expected, f"{trained['peak']:.1f}", f"{embedded['peak']:.1f}"
        print("|", " | ".join(cells), "|", flush=True)


def scores(arguments: argparse.Namespace) -> None:
    print("| data | method | sampler | validation | test | less full |\n|---|---|---|--:|--:|--:|")
    full = float("nan")
    for data, method, sampler in cases(arguments, ["dgi"]):
        rows = []
        for seed in range(arguments.seeds):
            run = arguments.out / f"{Path(data).stem}-{method}-{sampler}-{seed}"
            flags = "--data", data, "--method", method, "--sampler", sampler, "--seed", seed
            command(run, "pretrain", *flags, cache=arguments.out / "cache")
            rows.append(json.loads((run / "results.json").read_text())["rows"]["pretrained"])
        tests, validation = [100 * row["mean"] for row in rows], mean(100 * row["validation"] for row in rows)
        full = mean(tests) if sampler == "full" else full
        cells = Path(data).stem, method, sampler, f"{validation:.1f}", cell(tests), f"{mean(tests) - full:+.1f}"
        print("|", " | ".join(cells), "|", flush=True)


def cases(arguments: argparse.Namespace, usual_methods: list[str]) -> list[tuple[str, str, str]]:
    methods = arguments.methods or usual_methods
    return [(data, method, name) for data in arguments.data for method in methods for name in arguments.samplers]


def main() -> None:
    parts = {"size": size, "memory": memory, "scores": scores}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--data", nargs="+", default=["pubmed"])
    parser.add_argument("--methods", nargs="+")
    parser.add_argument("--samplers", nargs="+", choices=SAMPLERS, default=SAMPLERS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--out", type=Path, default=Path("runs/scale"))
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    parts[arguments.part](arguments)


if __name__ == "__main__":
    main()
