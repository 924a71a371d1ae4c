"""An estimate of the least time that an epoch of each workload of `speed.py` can take on this CPU.

It counts only the matrix products, with the cheapest algebra that we know, for the nodes that are not dropped. Each
takes the longer of its arithmetic at the rate of a large dense product, and of reading its operands and writing its
result once at the rate of a copy of that size. Activations, norms, random numbers and the optimiser count as free.
"""

import argparse
import json
import os
import tempfile
import timeit
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from workloads import WORKLOADS

from graphssl import load_data
from graphssl.features.schema import fit_schema


class Product(NamedTuple):
    operations: float
    traffic: float  # Bytes.


class Sizes(NamedTuple):
    graphs: int
    nodes: int
    edges: int
    features: int
    entries: int  # Features that are not zero.
    edge_features: int


def dense(rows: float, inner: float, columns: float) -> Product:
    return Product(2 * rows * inner * columns, 4 * (rows * inner + inner * columns + rows * columns))


def sparse(rows: float, inner: float, entries: float, columns: float) -> Product:
    return Product(2 * entries * columns, 4 * ((rows + inner) * columns + 2 * entries))


def dgi(sizes: Sizes, settings: dict) -> Iterator[Product]:
    """Here and below, a product stands again for each of its gradients."""
    nodes, width = sizes.nodes, settings["width"]
    messages = sparse(nodes, nodes, sizes.edges + nodes, width)
    if 2 * sizes.features <= width:  # The real graph's messages never change.
        yield sparse(nodes, nodes, sizes.edges + nodes, sizes.features)
        yield from 4 * [dense(nodes, sizes.features, width)]
    else:
        yield from 2 * [sparse(nodes, sizes.features, sizes.entries, width)] + 4 * [messages]
    yield from (settings["depth"] - 1) * (6 * [dense(nodes, width, width)] + 4 * [messages])
    yield from 3 * [dense(2 * nodes, width, 1)]


def graphmae(sizes: Sizes, settings: dict) -> Iterator[Product]:
    nodes, width, depth, masked = sizes.nodes, settings["width"], settings["depth"], settings["mask_rate"]
    for share in (1 - masked, masked):  # Into the encoder, and against the decoder's output.
        yield from 2 * [sparse(share * nodes, sizes.features, share * sizes.entries, width)]
    yield from 3 * (depth + 1) * [sparse(nodes, nodes, sizes.edges + nodes, width)]
    yield from 3 * (depth - 1) * [dense(nodes, width, width)] + 3 * [dense((1 - masked) * nodes, width, width)]
    yield from 2 * [dense(width, sizes.features, width), dense(masked * nodes, width, width)]


def graphcl(sizes: Sizes, settings: dict) -> Iterator[Product]:
    steps, kept = -(-sizes.graphs // settings["batch_size"]), 1 - settings["augment_rate"]
    graphs, nodes, edges = sizes.graphs / steps, kept * sizes.nodes / steps, kept**2 * sizes.edges / steps
    width, depth, maps = settings["width"], settings["depth"], 3 if sizes.edge_features else 2
    view = 2 * [sparse(nodes, sizes.features, kept * sizes.entries / steps, width)]
    view += 3 * (maps * depth - 1) * [dense(nodes, width, width)]
    view += 2 * depth * [sparse(nodes, nodes, edges + nodes, width), sparse(graphs, nodes, nodes, width)]
    view += 2 * depth * [dense(edges / 2, sizes.edge_features, width)] if sizes.edge_features else []
    view += 6 * [dense(graphs, depth * width, depth * width)] + 2 * [dense(graphs, depth * width, 2 * graphs)]
    yield from 2 * steps * view


def best_seconds(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=1, repeat=5))


@cache
def operations_per_second() -> float:
    matrix = np.ones((2048, 2048), np.float32)
    return 2 * len(matrix) ** 3 / best_seconds(lambda: matrix @ matrix)


@cache
def bytes_per_second(power: int) -> float:
    """Read and written by all cores, in `2**power` bytes."""
    cores, repeats = os.cpu_count() or 1, max(2**27 >> power, 1)
    buffers = np.ones((cores, 2, 2**power // (2 * cores)), np.uint8)
    with ThreadPoolExecutor(cores) as threads:
        seconds = best_seconds(lambda: list(threads.map(lambda own: _copy(own, repeats), buffers)))
    return repeats * buffers.size / seconds


def _copy(pair: np.ndarray, repeats: int) -> None:
    for _ in range(repeats):
        np.copyto(*pair)


def seconds(product: Product) -> float:
    power = int(np.clip(np.log2(product.traffic), 22, 29))
    return max(product.operations / operations_per_second(), product.traffic / bytes_per_second(power))


def sizes_of(source: str) -> Sizes:
    data = load_data(source)
    inputs = fit_schema(data, edges="features" if data.is_collection else None).encode(data)
    edge_features = 0 if inputs.edge_features is None else inputs.edge_features.shape[1]
    counts = data.num_graphs, data.num_nodes, len(data.edges.senders)
    return Sizes(*counts, inputs.nodes.shape[1], int((inputs.nodes != 0).sum()), edge_features)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--folder", type=Path, help="Where to keep generated data and floors.json.")
    arguments, floors = parser.parse_args(), {}
    rates = operations_per_second() / 1e9, bytes_per_second(22) / 1e9, bytes_per_second(29) / 1e9
    print("{:.0f} GFLOP/s, {:.0f} GB/s within 4 MiB, {:.0f} GB/s within 512 MiB".format(*rates))
    print("\n| Workload | GFLOP | GB | floor, ms |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.folder or Path(scratch)
        for name in arguments.workloads:
            settings = WORKLOADS[name].flags(folder)
            count = {"dgi": dgi, "graphmae": graphmae, "graphcl": graphcl}[settings["method"]]
            products = list(count(sizes_of(settings["data"]), settings))
            floors[name], (operations, traffic) = sum(map(seconds, products)), np.sum(products, axis=0) / 1e9
            print(f"| {WORKLOADS[name].title} | {operations:.2f} | {traffic:.2f} | {1000 * floors[name]:,.1f} |")
        (folder / "floors.json").write_text(json.dumps(floors))


if __name__ == "__main__":
    main()
