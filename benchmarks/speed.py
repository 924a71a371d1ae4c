"""graphssl and PyTorch Geometric in turns on the same work, each run in a process of its own.

    pip install ".[benchmark]"
    python benchmarks/speed.py

graphssl's side is the real command, with its logging and saving. PyG's side does neither. Needs Linux or macOS.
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

HERE = Path(__file__).resolve().parent
WORKLOADS = {
    "graphcl-nci1": {
        "method": "graphcl",
        "data": "nci1",
        "encoder": "gin",
        "depth": 3,
        "width": 32,
        "batch_size": 128,
        "augment": "node-drop",
        "augment_rate": 0.2,
        "temperature": 0.2,
        "lr": 0.01,
        "epochs": 20,
    },
    "dgi-cora": {
        "method": "dgi",
        "data": "cora",
        "encoder": "gcn",
        "depth": 1,
        "width": 512,
        "lr": 0.001,
        "dropout": 0,
        "epochs": 200,
        "patience": 200,
    },
}
COLD, WARM, TUNED, USUAL = "graphssl, first run", "graphssl, later runs", "PyG, tuned", "PyG, usual"
CUSTOM = "PyG, custom"


class Measurement(NamedTuple):
    epoch: float  # Seconds, after the first epoch.
    startup: float  # The rest of the process's time: imports, data, compilation, and the saved encoder.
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


def measure(side: str, settings: dict, device: str, scratch: Path) -> Measurement:
    out = scratch / side
    environment = {"PYTHONPATH": os.pathsep.join([str(HERE.parent), os.environ.get("PYTHONPATH", "")])}
    if side in (COLD, WARM):
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
        command = [str(HERE.parent / "pretrain.py"), *flags, "--no-probe", "--out", str(out)]
        environment |= {"JAX_COMPILATION_CACHE_DIR": str(scratch / "compiled"), "JAX_PLATFORMS": device}
    else:
        command = [str(HERE / "pyg_peer.py"), json.dumps(settings), side.split()[-1], device, str(out)]
    wall, memory = run_process([sys.executable, *command], environment, scratch / "log")
    if side in (COLD, WARM):
        figures = json.loads((out / "encoder.json").read_text())["training"]
        figures |= json.loads((out / "metrics.jsonl").read_text().splitlines()[-1])
    else:
        figures = json.loads(out.read_text())
    epoch = figures["seconds_per_epoch"]
    return Measurement(epoch, wall - epoch * settings["epochs"], memory, figures["loss"])


def report(name: str, runs: dict[str, list[Measurement]]) -> None:
    medians = {side: Measurement(*map(median, zip(*values, strict=True))) for side, values in runs.items()}
    tuned = medians[TUNED]
    print(
        f"\n| {name} | ms per epoch (range) | times as fast | start-up, s | peak MiB | memory ratio | last loss |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|")
    for side, row in medians.items():
        times = [1000 * run.epoch for run in runs[side]]
        print(
            f"| {side} | {1000 * row.epoch:.1f} ({min(times):.1f} to {max(times):.1f}) "
            f"| {tuned.epoch / row.epoch:.2f} | {row.startup:.1f} | {row.memory:.0f} "
            f"| {row.memory / tuned.memory:.2f} | {row.loss:.3f} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--skip-usual", action="store_true", help="Leave out the slowest side.")
    arguments = parser.parse_args()
    print(", ".join(f"{package} {version(package)}" for package in ("jax", "torch", "torch-geometric")))
    print(f"{arguments.device}, {os.cpu_count()} cores, medians of {arguments.rounds} rounds, ratios to tuned PyG")
    for name in arguments.workloads:
        settings = WORKLOADS[name]
        # Any download happens here, outside the timing.
        load = f"import graphssl; graphssl.load_data({settings['data']!r})"
        subprocess.run([sys.executable, "-c", load], cwd=HERE.parent, check=True)
        sides = [COLD, TUNED, WARM]
        sides += [CUSTOM] if "batch_size" in settings else []
        sides += [] if arguments.skip_usual else [USUAL]
        runs: dict[str, list[Measurement]] = {side: [] for side in sides}
        for _ in range(arguments.rounds):
            with tempfile.TemporaryDirectory() as scratch:
                for side in sides:
                    runs[side].append(measure(side, settings, arguments.device, Path(scratch)))
        report(name, runs)


if __name__ == "__main__":
    main()
