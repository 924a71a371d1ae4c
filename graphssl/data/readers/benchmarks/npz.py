"""Graphs in `.npz` files: gnn-benchmark (Shchur et al. 2018), heterophilous (Platonov et al. 2023) and SciPy's."""

from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from scipy import sparse

from graphssl.config.reading import PreviousRun, ReadOptions
from graphssl.data.columns import Categories, dense
from graphssl.data.dataset import Dataset
from graphssl.data.readers.archive import Archive
from graphssl.data.readers.arrays import Npz, open_npz
from graphssl.data.readers.assembly import ParsedGraphs, assemble, named_in
from graphssl.data.readers.graph_files.opening import is_one_file
from graphssl.data.readers.objects.matrices import parse_adjacency_matrices, read_matrices
from graphssl.data.targets import Target
from graphssl.errors import InputError

MAX_FEATURES, MAX_LABELS = 10_000_000, 10_000
_CSR = ("data", "indices", "indptr", "shape")
_MASKS = ("train_masks", "val_masks", "test_masks")


def read_npz(archive: Archive, file: str, reading: ReadOptions, earlier: PreviousRun) -> Dataset | None:
    """Read one of these layouts. A bare matrix counts only without other files beside it, as it may be features."""
    name = PurePosixPath(file).stem
    with open_npz(archive, file) as npz:
        if {"adj_data", "adj_matrix.data"} & set(npz.names):
            parsed, used = _benchmark(npz, name, reading)
        elif {"edges", "node_features"} <= set(npz.names):
            parsed, used = _heterophilous(npz, name, reading)
        elif is_one_file(archive) and {"format", "shape", "data"} <= set(npz.names):
            return read_matrices([_saved_by_scipy(npz)], reading, name)
        else:
            return None
        named = set(named_in(reading)) - set(reading.ignore)
        spare = {key: npz[key] if key in named else None for key in npz.names if not key.startswith(used)}
        for key, values in spare.items():
            if values is not None and values.shape[:1] != tuple(parsed.n_node):
                raise InputError(f"{npz.where}: {key!r} has shape {values.shape}. Choose one with a row per node.")
        parsed.add_named(parsed.nodes, spare, reading)
    return assemble(parsed, reading)


def _benchmark(npz: Npz, name: str, reading: ReadOptions) -> tuple[ParsedGraphs, tuple[str, ...]]:
    """Return the graph in gnn-benchmark's layout, and the prefixes of the keys that were used."""
    parsed = parse_adjacency_matrices([_matrix(npz, "adj", "adj_matrix")], name, npz.where)
    features, labels = _matrix(npz, "attr", "attr_matrix"), _matrix(npz, "labels", "labels")
    for key, found in (("attr_matrix", features), ("labels", labels)):
        if key in npz.names and found is None:
            parsed.notes.append(f"{key} not used: it is a pickle, which is never read")
    if features is not None:
        parsed.nodes["x"] = features
    if labels is not None:
        _add_labels(parsed, labels, _texts(npz.get("class_names")), reading)
    used = ("adj_", *(f"attr_{part}" for part in (*_CSR, "matrix")), "labels", "class_names")
    if len(ids := _texts(npz.get("node_names"))) == len(set(ids)) == parsed.n_node[0]:
        parsed.ids["node"], used = np.array(ids, str), (*used, "node_names")
    return parsed, used


def _matrix(npz: Npz, short: str, long: str) -> Any:
    """Return the sparse matrix in `<short>_*` or `<long>.*`, else the dense one `<long>`, else `None`."""
    for prefix in (f"{short}_", f"{long}."):
        if f"{prefix}data" in npz.names:
            return _compressed(npz, prefix, sparse.csr_array)
    matrix = npz.get(long)
    return None if matrix is None or matrix.ndim == 0 else matrix


def _compressed(npz: Npz, prefix: str, kind: Any) -> Any:
    data, indices, indptr, shape = (npz[prefix + part] for part in _CSR)
    try:
        if data.dtype.kind not in "biuf" or indices.dtype.kind not in "iu" or indptr.dtype.kind not in "iu":
            raise ValueError("it does not hold numbers at whole positions")
        matrix = kind((data.astype(np.float64), indices, indptr), tuple(shape))
        matrix.check_format(full_check=True)
    except (TypeError, ValueError) as error:
        raise InputError(f"{npz.where}: the sparse matrix {prefix}* is damaged ({error}). Get it again.") from None
    if prefix.startswith("attr") and matrix.shape[-1] > MAX_FEATURES:
        raise InputError(f"{npz.where} has over {MAX_FEATURES:,} features, which is the limit. Use fewer.")
    return matrix


def _add_labels(parsed: ParsedGraphs, labels: Any, names: list[str], reading: ReadOptions) -> None:
    """Add class numbers or a matrix of flags as the labels. Flags with at most one in each row are classes too."""
    if labels.ndim == 2 and labels.shape[1] > MAX_LABELS:
        raise InputError(f"{parsed.where} has over {MAX_LABELS:,} labels, which is the limit. Use fewer.")
    labels, names = dense(labels), names if len(set(names)) == len(names) else []
    parsed.add_labels(
        "node", "labels", labels, reading.unlabelled, names if labels.shape[1:] == (len(names),) else ()
    )
    target = parsed.targets["node"]
    if target.kind == "multi-label" and (labels.sum(axis=1) <= 1).all():
        codes = np.where(labels.any(axis=1), labels.argmax(axis=1), -1)
        classes = target.names if len(names) == len(target.names) else tuple(map(str, range(labels.shape[1])))
        parsed.targets["node"] = Target.of_classes("labels", Categories(codes, classes))
    elif target.kind == "classes" and all(name.isdecimal() and int(name) < len(names) for name in target.names):
        parsed.targets["node"] = replace(target, names=tuple(names[int(name)] for name in target.names))


def _texts(array: np.ndarray | None) -> list[str]:
    if array is None or array.ndim != 1:
        return []
    return [item.decode(errors="replace") if isinstance(item, bytes) else str(item) for item in array.tolist()]


def _heterophilous(npz: Npz, name: str, reading: ReadOptions) -> tuple[ParsedGraphs, tuple[str, ...]]:
    ends, features = npz["edges"], np.atleast_1d(npz["node_features"])
    if ends.ndim != 2 or 2 not in ends.shape:
        raise InputError(f"{npz.where}: 'edges' has shape {ends.shape}. Give a row of two nodes for each edge.")
    ends = ends if ends.shape[1] == 2 else ends.T
    parsed = ParsedGraphs(name, np.array([len(features)]), ends, {"x": features}, where=npz.where)
    if "node_labels" in npz.names:
        parsed.add_labels("node", "node_labels", npz["node_labels"], reading.unlabelled)
        if (target := parsed.targets["node"]).kind == "classes":
            parsed.targets["node"] = replace(target, metric="roc-auc" if len(target.names) == 2 else "accuracy")
    if _MASKS[0] in npz.names:
        masks = [np.atleast_2d(npz[key]) for key in _MASKS]
        parsed.add_split("node", [mask[:1].astype(bool).ravel() for mask in masks], npz.where)
        if len(masks[0]) > 1:
            parsed.notes.append(f"the first of {len(masks[0])} splits is used")
    return parsed, ("edges", "node_features", "node_labels", *_MASKS)


def _saved_by_scipy(npz: Npz) -> Any:
    form, shape = "".join(_texts(npz["format"].ravel())), npz["shape"]
    if form in ("csr", "csc"):
        return _compressed(npz, "", sparse.csr_array if form == "csr" else sparse.csc_array)
    if form != "coo":
        raise InputError(f"{npz.where} holds a matrix in the format {form!r}. Save its .tocsr() instead.")
    values, places = npz["data"], npz["coords"] if "coords" in npz.names else (npz["row"], npz["col"])
    try:
        if any(place.dtype.kind not in "iu" for place in places):
            raise ValueError("its positions are not whole numbers")
        return sparse.coo_array((values, tuple(places)), tuple(shape))
    except (TypeError, ValueError) as error:
        raise InputError(f"{npz.where} is a damaged sparse matrix ({error}). Save it again.") from None
