"""Graphs divided into train, valid and test files, as the inductive PPI benchmark is (Hamilton et al. 2017)."""

from dataclasses import replace

import msgspec
import numpy as np

from graphssl.config.reading import PreviousRun, ReadOptions
from graphssl.data.dataset import Dataset
from graphssl.data.edges import checked_ends
from graphssl.data.readers.archive import Archive
from graphssl.data.readers.arrays import read_npy
from graphssl.data.readers.assembly import ParsedGraphs, assemble
from graphssl.errors import InputError

MARKER = "train_graph.json"


class _Link(msgspec.Struct, gc=False):
    source: int
    target: int


class _Graph(msgspec.Struct):
    links: list[_Link]


def read_ppi(archive: Archive, prefix: str, reading: ReadOptions, earlier: PreviousRun) -> Dataset:
    """Read `<prefix>train_graph.json`, `_feats.npy`, `_labels.npy` and `_graph_id.npy`, and so for each part.

    A link names two rows of its part's arrays. Whole graphs are held out, so the split is inductive.
    """
    features, labels, sizes, ends, rows = [], [], [], [], []
    first = 0
    for part in (f"{prefix}train", f"{prefix}valid", f"{prefix}test"):
        x, y, graph = (read_npy(archive, f"{part}_{kind}.npy") for kind in ("feats", "labels", "graph_id"))
        if graph.ndim != 1 or x.shape[:1] != graph.shape or y.shape[:1] != graph.shape:
            raise InputError(f"The arrays {archive.describe(part)}_*.npy differ in their rows. Get them again.")
        order = np.argsort(graph, kind="stable")
        file = f"{part}_graph.json"
        ends.append(np.argsort(order)[_links(archive, file, len(graph))] + first)
        features.append(x[order])
        labels.append(y[order])
        sizes.append(np.unique(graph, return_counts=True)[1])
        rows.append(first + np.arange(len(graph)))
        first += len(graph)
    where = archive.describe(prefix)
    if any(len({array.shape[1:] for array in arrays}) > 1 for arrays in (features, labels)):
        raise InputError(f"{where}: the parts differ in their numbers of features or labels. Get them again.")

    name = archive.path.stem
    parsed = ParsedGraphs(
        name, np.concatenate(sizes), np.vstack(ends), {"x": np.concatenate(features)}, where=where
    )
    parsed.add_labels("node", "labels", np.concatenate(labels), reading.unlabelled)
    if parsed.targets["node"].kind == "multi-label":
        parsed.targets["node"] = replace(parsed.targets["node"], metric="micro-f1")
    parsed.add_split("node", rows, where)
    return assemble(parsed, reading)


def _links(archive: Archive, file: str, nodes: int) -> np.ndarray:
    content, where = archive.read(file), archive.describe(file)
    try:
        links = msgspec.json.decode(content, type=_Graph).links
        ends = np.array([[link.source for link in links], [link.target for link in links]], np.int64)
    except (msgspec.DecodeError, OverflowError, RecursionError) as error:
        raise InputError(f"{where} is cut off or is not a node-link graph ({error}). Get it again.") from None
    return checked_ends(ends[0], ends[1], np.array([nodes]), where).T
