"""Time and memory of loading an edge list, and of one with ten times the rows.

    python benchmarks/loading.py web-NotreDame.txt.gz

The larger list is ten copies of the first, each with its own nodes. Without a file, the first is 1.5 million
random edges. Every load runs in a new process, without the cache of parsed data, and the best of `--repeats`
counts.
"""

import argparse
import gzip
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np


def measure(path: str) -> dict[str, float]:
    """As a user's first call is: with the imports that it needs."""
    os.environ["GRAPHSSL_NO_DATA_CACHE"] = "1"
    started, used = time.perf_counter(), time.process_time()
    from graphssl import load_data

    data = load_data(path)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {
        "nodes": data.num_nodes,
        "edges": data.num_edges,
        "seconds": time.perf_counter() - started,
        "CPU seconds": time.process_time() - used,
        "peak MiB": peak / 2**20,
    }


def write(source: Path | None, copies: int, path: Path) -> int:
    """A gzipped list like SNAP's. Gives its number of rows."""
    import pyarrow as pa
    from pyarrow import csv

    if source is None:
        ends = np.random.default_rng(0).integers(325_000, size=(1_500_000, 2))
    else:
        ends = np.loadtxt(source, np.int64, usecols=(0, 1))
    options = csv.WriteOptions(include_header=False, delimiter="\t")
    with gzip.open(path, "wb", compresslevel=1) as stream:
        for copy in range(copies):
            csv.write_csv(pa.table(list((ends + copy * (ends.max() + 1)).T), ["from", "to"]), stream, options)
    return copies * len(ends)


def best(path: Path, repeats: int) -> dict[str, float]:
    command = [sys.executable, __file__, "--measure", str(path)]
    runs = [json.loads(subprocess.check_output(command)) for _ in range(repeats)]
    return {key: min(run[key] for run in runs) for key in runs[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("edges", nargs="?", type=Path, help="Two columns of whole numbers, with # comments.")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        print(json.dumps(measure(arguments.measure)))
        return

    rows = {}
    # A process inherits its parent's peak memory, so the files are written by another.
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as writer:
        for name, copies in (("one row", 0), ("1x", 1), ("10x", 10)):
            path = Path(folder, f"{copies}.txt.gz")
            count = writer.submit(write, arguments.edges, copies, path).result() if copies else 1
            if not copies:
                path.write_bytes(gzip.compress(b"0\t1\n"))
            rows[name] = {"rows": count} | best((copies == 1 and arguments.edges) or path, arguments.repeats)
    least, small, large = rows.values()
    rows["10x / 1x"] = {key: large[key] / small[key] for key in small}
    rows["the same, less one row's"] = {key: (large[key] - least[key]) / (small[key] - least[key]) for key in small}
    print(f"{'':24}" + "".join(f"{key:>14}" for key in small))
    for name, row in rows.items():
        print(
            f"{name:24}"
            + "".join(f"{value:14,{'d' if isinstance(value, int) else '.2f'}}" for value in row.values())
        )


if __name__ == "__main__":
    main()
