"""The Open Graph Benchmark's folders (Hu et al. 2020), for nodes, links and graphs."""

import csv
import io
import re
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from graphssl.config.reading import PreviousRun, ReadOptions
from graphssl.data.atoms import ATOM, BOND, are_codes, as_columns
from graphssl.data.dataset import Dataset, Level
from graphssl.data.readers.archive import Archive
from graphssl.data.readers.arrays import open_npz
from graphssl.data.readers.assembly import ParsedGraphs, assemble, require_node_count
from graphssl.data.readers.atom_codes import decode_atom_codes
from graphssl.data.readers.benchmarks.ogb_splits import read_links, read_split
from graphssl.data.readers.encoding import decode_text
from graphssl.data.readers.numbers import read_numbers
from graphssl.data.storage.catalogue import OGB, ogb_name
from graphssl.data.targets import Target
from graphssl.errors import InputError

_SEVERAL_TYPES = ("raw/triplet-type-list.csv.gz", "raw/edge_index_dict.npz")
MARKERS = ("raw/num-edge-list.csv.gz", "raw/num-edge-list.csv", "raw/data.npz", *_SEVERAL_TYPES)
_COUNTS = ("edge", "num_node_list", "num_edge_list")
_IN_NPZ = {"edge_index": "edge", "num_nodes_list": "num_node_list", "num_edges_list": "num_edge_list"}


def read_ogb(archive: Archive, root: str, reading: ReadOptions, earlier: PreviousRun) -> Dataset:
    """Read the data set whose `raw/`, `split/` and `mapping/` folders follow the prefix `root`."""
    if root.endswith("/") and not archive.zipped:  # Its splits lie deeper than this folder was searched.
        archive, root = Archive(archive.path / root), ""
    where = archive.describe(f"{root}raw")
    if any(root + marker in archive.names for marker in _SEVERAL_TYPES):
        raise InputError(
            f"{where} keeps several types of node with features of their own, which graphssl does not read. "
            "Give an edge list and one node table, with the type as a column."
        )
    name, raw = _name(archive, root), _raw(archive, f"{root}raw/")
    parsed = _structure(name, raw, where)
    molecules = _mapping(archive, rf"{re.escape(root)}mapping/mol", len(parsed.n_node), parsed.notes)
    metric = OGB[name].metric if name in OGB else None

    level: Level
    for level in ("node", "graph"):
        if (labels := raw.pop(f"{level}_label", None)) is not None:
            names = list(molecules)[: list(molecules).index("smiles")] if "smiles" in molecules else []
            names = names if level == "graph" and len(names) == labels.shape[1] else []
            parsed.add_labels(
                level, names[0] if len(names) == 1 else f"{level}_label", labels, reading.unlabelled, names
            )
            parsed.targets[level] = _with_metric(parsed.targets[level], metric)
    _add_attributes(parsed, raw, reading)
    decode_atom_codes(parsed, reading, earlier)

    ids = list(
        _mapping(archive, rf"{re.escape(root)}mapping/nodeidx2\w+", parsed.n_node.sum(), parsed.notes).items()
    )
    if len(ids) == 2 and len(set(ids[1][1])) == len(ids[1][1]):
        parsed.ids["node"] = np.array(ids[1][1], str)
        parsed.notes.append(f"node ids from {ids[1][0]!r} in mapping/")

    split, split_where = read_split(archive, root, parsed.notes)
    links = None
    if isinstance(split.get("test"), dict):
        links = read_links(split, parsed, metric, split_where)
    elif split:
        level = "graph" if "graph" in parsed.targets else "node"
        parsed.add_split(level, [np.ravel(split[part]) for part in ("train", "valid", "test")], split_where)
    smiles = np.array([text.strip() for text in molecules["smiles"]], object) if "smiles" in molecules else None
    return replace(assemble(parsed, reading), links=links, smiles=smiles)


def _name(archive: Archive, root: str) -> str:
    """Return OGB's name for the data set if the release note or the folder gives one, and else the folder's."""
    folders = [PurePosixPath(root).name, archive.path.stem, archive.path.parent.name if archive.zipped else ""]
    notes = [name for name in archive.names if name.startswith(f"{root}RELEASE_v")]
    stated = [word for note in notes for word in re.findall(r"ogb[nlg]-\w+", archive.read(note).decode("latin1"))]
    return next(filter(None, map(ogb_name, [*stated[:1], *folders])), folders[0] or folders[1])


def _raw(archive: Archive, folder: str) -> dict[str, np.ndarray]:
    """Return every matrix in `raw/` by its file's name, with underscores for hyphens."""
    raw: dict[str, np.ndarray] = {}
    for file in archive.names:
        if not (match := re.fullmatch(rf"{re.escape(folder)}([\w-]+)\.(csv|csv\.gz|npz)", file)):
            continue
        name = match[1].replace("-", "_")
        if match[2] == "npz":
            with open_npz(archive, file) as npz:
                for key in npz.names:
                    values = np.atleast_1d(npz[key].T if key == "edge_index" else npz[key])
                    raw[_IN_NPZ.get(key, key)] = values[:, None] if values.ndim == 1 else values
        elif name in _COUNTS and name not in raw:
            raw[name] = read_numbers(archive, file, np.int64, 2 if name == "edge" else 1)
        elif name not in raw:
            raw[name] = read_numbers(archive, file, np.float64, blanks=name.endswith("label"))
    return raw


def _structure(name: str, raw: dict[str, np.ndarray], where: str) -> ParsedGraphs:
    """Return the nodes and edges. The files number each graph's nodes from 0, and here the numbers run on."""
    for key in _COUNTS:
        if key not in raw or raw[key].dtype.kind not in "iu" or raw[key].shape[1:] != (2 if key == "edge" else 1,):
            raise InputError(f"{where} has no usable {key.replace('_', '-')}.csv.gz. Get the data set again.")
    ends, n_node, n_edge = (raw.pop(key).astype(np.int64, copy=False) for key in _COUNTS)
    n_node, n_edge = n_node[:, 0], n_edge[:, 0]
    if len(n_node) != len(n_edge) or n_edge.sum(dtype=float) != len(ends) or (np.append(n_node, n_edge) < 0).any():
        raise InputError(
            f"{where}: the lists count the nodes of {len(n_node):,} graphs and {n_edge.sum():,} edges in "
            f"{len(n_edge):,} graphs, and there are {len(ends):,} edges. Get the data set again."
        )
    require_node_count(n_node.sum(dtype=float), where)
    if len(n_node) > 1:
        graph = np.repeat(np.arange(len(n_node)), n_edge)
        if (outside := np.argwhere((ends < 0) | (ends >= n_node[graph, None]))).size:
            row, side = outside[0]
            raise InputError(
                f"{where}: edge {row} names node {ends[row, side]}, but those of graph {graph[row]} are numbered "
                f"0 to {n_node[graph[row]] - 1}. Correct or remove the edge."
            )
        ends = ends + (np.cumsum(n_node) - n_node)[graph, None]
    return ParsedGraphs(name, n_node, ends, where=where)


def _add_attributes(parsed: ParsedGraphs, raw: dict[str, Any], reading: ReadOptions) -> None:
    for name, values in raw.items():
        what, count = ("edge", len(parsed.ends)) if name.startswith("edge") else ("node", parsed.n_node.sum())
        if len(values) != count and name.startswith(what):
            raise InputError(
                f"{parsed.where}: {name} has {len(values):,} rows for {count:,} {what}s. Get the data set again."
            )
    atoms, bonds = raw.get("node_feat"), raw.get("edge_feat")
    if atoms is not None and bonds is not None and are_codes(atoms, ATOM) and are_codes(bonds, BOND):
        parsed.nodes |= as_columns(raw.pop("node_feat").astype(np.uint8), ATOM)
        parsed.edges |= as_columns(raw.pop("edge_feat").astype(np.uint8), BOND)
    # OGB's own loader gives integers where a file holds whole numbers.
    if "node_feat" in raw and raw["node_feat"].shape[1] <= 2 and (raw["node_feat"] % 1 == 0).all():
        raw["node_feat"] = raw["node_feat"].astype(np.int64)
    raw = {name: values[:, 0] if values.shape[1:] == (1,) else values for name, values in raw.items()}
    roles = {"node_feat": "x", "edge_feat": "edge_features", "edge_weight": "weight", "edge_reltype": "edge_type"}
    if reading.time_column is None:
        roles |= {name: "time" for name in ("node_year", "edge_year") if name not in reading.label + reading.ignore}
    for table, on_edges in ((parsed.nodes, False), (parsed.edges, True)):
        own = {name: values for name, values in raw.items() if name.startswith("edge") == on_edges}
        table |= {roles[name]: own.pop(name) for name in roles if name in own}
        parsed.add_named(table, own, reading)


def _with_metric(target: Target, metric: str | None) -> Target:
    """Give the labels their data set's metric if it suits them, and else the one that OGB uses for their kind."""
    if target.kind == "regression":
        return replace(target, metric="rmse")
    if target.kind == "classes" and len(target.names) > 2:
        return replace(target, metric="accuracy")
    return replace(target, metric=metric if metric == "average-precision" else "roc-auc")


def _mapping(archive: Archive, pattern: str, count: int, notes: list[str]) -> dict[str, tuple[str, ...]]:
    """Return the columns of the table in `mapping/` that matches `pattern`, if it has `count` rows."""
    files = [name for name in archive.names if re.fullmatch(rf"{pattern}\.csv(\.gz)?", name)]
    if not files:
        return {}
    try:
        text = decode_text(archive.read(files[0]), archive.describe(files[0]))
        header, *rows = filter(None, csv.reader(io.StringIO(text, newline=None)))
        if len(rows) == count:
            return dict(zip(header, zip(*rows, strict=True), strict=True))
    except InputError:
        raise
    except (csv.Error, ValueError):
        pass
    notes.append(f"{files[0]} not used: it is not a table of {count:,} rows")
    return {}
