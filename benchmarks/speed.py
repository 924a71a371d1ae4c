"""graphssl, PyTorch Geometric and custom PyTorch in turns on the same work, each run in a process of its own.

    pip install ".[benchmark]"
    python benchmarks/speed.py

graphssl's side is the real command, with its logging and saving. The others do neither. Needs Linux or macOS.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path
from statistics import median
from typing import NamedTuple

from workloads import WORKLOADS

HERE = Path(__file__).resolve().parent
COLD, WARM, TUNED, USUAL = "graphssl, first run", "graphssl, later runs", "PyG, tuned", "PyG, usual"
CUSTOM = ("PyTorch, custom", "PyTorch, compiled")


class Measurement(NamedTuple):
    epoch: float  # Seconds, after the first epoch.
    process: float  # Seconds, with imports, data, compilation and saving.
    memory: float  # Peak resident MiB of the process.
    loss: float


def run_process(command: list[str], environment: dict[str, str], log: Path) -> tuple[float, float]:
    """Wall seconds and peak MiB."""
    began = time.perf_counter()
    with log.open("w") as stream:
        process = subprocess.Popen(command, env=os.environ | environment, stdout=stream, stderr=stream)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed:\n{log.read_text()}")
    return time.perf_counter() - began, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def environment(device: str, scratch: Path) -> dict[str, str]:
    return {
        "PYTHONPATH": os.pathsep.join([str(HERE.parent), os.environ.get("PYTHONPATH", "")]),
        "JAX_COMPILATION_CACHE_DIR": str(scratch / "compiled"),
        "JAX_PLATFORMS": device,
    }


def measure(side: str, settings: dict, device: str, scratch: Path) -> Measurement:
    out = scratch / side
    if side in (COLD, WARM):
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
        command = [str(HERE.parent / "pretrain.py"), *flags, "--precision=float32", "--no-probe", "--out", str(out)]
    else:
        command = [str(HERE / "peer.py"), json.dumps(settings), side.split()[-1], device, str(out)]
    huge_pages = {"THP_MEM_ALLOC_ENABLE": "1"} if side in CUSTOM else {}
    wall, memory = run_process(
        [sys.executable, *command], environment(device, scratch) | huge_pages, scratch / "log"
    )
    if side in (COLD, WARM):
        figures = json.loads((out / "encoder.json").read_text())["training"]
        figures |= json.loads((out / "metrics.jsonl").read_text().splitlines()[-1])
    else:
        figures = json.loads(out.read_text())
    return Measurement(figures["seconds_per_epoch"], wall, memory, figures["loss"])


def in_turns(settings: dict, sides: list[str], rounds: int, device: str) -> dict[str, list[Measurement]]:
    """Of the two custom sides, only the faster goes on after the first round."""
    runs: dict[str, list[Measurement]] = {side: [] for side in sides}
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as scratch:
            for side in runs:
                runs[side].append(measure(side, settings, device, Path(scratch)))
        if all(side in runs for side in CUSTOM):
            del runs[max(CUSTOM, key=lambda side: runs[side][0].epoch)]
    return runs


def medians(runs: dict[str, list[Measurement]]) -> dict[str, Measurement]:
    return {side: Measurement(*map(median, zip(*values, strict=True))) for side, values in runs.items()}


def print_sides(title: str, runs: dict[str, list[Measurement]]) -> None:
    print(f"\n| {title} | ms per epoch (range) | whole process, s | peak MiB | last loss |\n|---|--:|--:|--:|--:|")
    for side, row in medians(runs).items():
        times = [1000 * run.epoch for run in runs[side]]
        spread = f"{1000 * row.epoch:,.1f} ({min(times):,.1f} to {max(times):,.1f})"
        print(f"| {side} | {spread} | {row.process:.1f} | {row.memory:,.0f} | {row.loss:.3f} |", flush=True)


def print_ratios(results: dict[str, dict[str, Measurement]], floors: dict[str, float]) -> None:
    print(
        "\n| Workload | times as fast as tuned PyG | target | as custom PyTorch | times the floor "
        "| memory: first, later | whole process: first, later |\n|---|--:|--:|--:|--:|--:|--:|"
    )
    for name, sides in results.items():
        ours, tuned, custom = sides[WARM].epoch, sides[TUNED], next(sides[side] for side in CUSTOM if side in sides)
        cells = [
            WORKLOADS[name].title,
            f"{tuned.epoch / ours:.2f}",
            f"{WORKLOADS[name].target}",
            f"{custom.epoch / ours:.2f}",
            f"{ours / floors[name]:.1f}" if name in floors else "",
            ", ".join(f"{sides[side].memory / tuned.memory:.2f}" for side in (COLD, WARM)),
            ", ".join(f"{sides[side].process / tuned.process:.2f}" for side in (COLD, WARM)),
        ]
        print(f"| {' | '.join(cells)} |")


def print_answers() -> None:
    for flags in (["--help"], ["pretrain", "--help"], ["pretrain", "--epcohs", "3"]):
        seconds = []
        for _ in range(5):
            began = time.perf_counter()
            subprocess.run([sys.executable, "-m", "graphssl", *flags], cwd=HERE.parent, capture_output=True)
            seconds.append(time.perf_counter() - began)
        print(f"graphssl {' '.join(flags)}: {median(seconds):.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--skip-usual", action="store_true", help="Leave out the slowest side.")
    arguments = parser.parse_args()
    print(", ".join(f"{package} {version(package)}" for package in ("jax", "torch", "torch-geometric")))
    print(f"{arguments.device}, {os.cpu_count()} cores, medians of {arguments.rounds} rounds", flush=True)
    sides, results = [COLD, TUNED, WARM, *CUSTOM, *([] if arguments.skip_usual else [USUAL])], {}
    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own, since a child's peak memory starts at its parent's. It also downloads the data.
        command = [sys.executable, str(HERE / "floor.py"), "--folder", folder, "--workloads", *arguments.workloads]
        subprocess.run(command, env=os.environ | environment("cpu", Path(folder)), check=True)
        floors = json.loads((Path(folder) / "floors.json").read_text()) if arguments.device == "cpu" else {}
        for name in arguments.workloads:
            runs = in_turns(WORKLOADS[name].flags(Path(folder)), sides, arguments.rounds, arguments.device)
            print_sides(WORKLOADS[name].title, runs)
            results[name] = medians(runs)
    print_ratios(results, floors)
    print()
    print_answers()


if __name__ == "__main__":
    main()
