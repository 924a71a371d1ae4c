"""Finding features that give a label away, and leaving them out."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse

from graphssl.data.columns import Categories, Column, dense, take_rows
from graphssl.data.dataset import Dataset, Level
from graphssl.data.dependence import CHANCE, STRAY_SHARE, Values, as_written, is_copy, log_orders
from graphssl.data.names import listed, matching
from graphssl.data.notes import Note, log_warnings
from graphssl.data.targets import Target
from graphssl.runtime import memmap

_MOST_ROWS, _SCREENED_ROWS = 5_000, 256
# A label of several columns is compared column by column, for at most this many of them.
_MOST_LABELS = 256
# At least this many rows of every class are tested, however rare it is.
_LEAST_OF_CLASS = 16
_DIMENSION = re.compile(r"(.+)\[(\d{1,9})\]")


def without_label_copies(data: Dataset) -> Dataset:
    """Return `data` without the features that copy one of its labels, unless the `keep` option names them."""
    for level, target in data.targets.items():
        if copies := label_copies(data, level, data.reading.get("keep", ())):
            text = f"{listed(copies)} not used: it gives the label {target.name!r} away; `keep=` uses it"
            note = Note(text, "label-copy")
            log_warnings([note])
            whole = [name for name in copies if name in data.columns or name in data.edges.columns]
            nodes, edges = ([name for name in of if name not in whole] for of in (data.columns, data.edges.columns))
            data = data.narrowed(nodes, edges, data.directed)
            data = replace(data, ignored=(*data.ignored, *whole), notes=(*data.notes, note))
            data = without_dimensions(data, copies)
    return data


def without_dimensions(data: Dataset, ignore: Iterable[str]) -> Dataset:
    """Return `data` with zeros in the matrix columns that names such as `x[0]` mean.

    The other columns keep their numbers, and new data keeps the layout of the old.
    """
    columns, done = dict(data.columns), []
    for name in ignore:
        if name not in data.ignored and (match := _DIMENSION.fullmatch(name)):
            found, place = matching(match[1], columns), int(match[2])
            if found and not isinstance(matrix := columns[found], Categories) and place < matrix.shape[1]:
                if isinstance(matrix, np.ndarray):
                    if matrix is data.columns[found]:
                        matrix = memmap.take(matrix, np.arange(len(matrix)))
                    matrix[:, place] = 0
                else:
                    matrix = matrix.copy()
                    matrix.data[matrix.indices == place] = 0
                    matrix.eliminate_zeros()
                columns[found] = matrix
                done.append(name)
    return replace(data, columns=columns, ignored=(*data.ignored, *done)) if done else data


def label_copies(data: Dataset, level: Level, keep: Sequence[str] = ()) -> list[str]:
    """Return the names of the features that give the label of the nodes or graphs away, or of their columns."""
    if level not in data.targets or data.smiles is not None:
        return []
    target = data.targets[level]
    if not len(rows := _tested_rows(target)):
        return []
    found: list[str] = []
    candidates = list(_candidates(data, level, rows))
    for name, column in candidates:
        if _is_kept(name, keep):
            continue
        if isinstance(column, Categories):
            codes = np.where(column.codes < 0, np.nan, column.codes)
            found += [name] * any(is_copy(codes, label, target, False) for label in _labels(target, rows))
            continue
        places = _copying_columns(column, target, rows)
        if places and len(places) == column.shape[1]:
            found.append(name)
        elif name in data.columns:
            found += [f"{name}[{place}]" for place in places if f"{name}[{place}]" not in keep]
        elif places:
            found.append(name)
    found += _one_hot_copies(
        [each for each in candidates if each[0] in data.columns], target, rows, [*found, *keep]
    )
    if level == "graph":
        found += [name for name in _summed_copies(data, rows) if name not in found and not _is_kept(name, keep)]
    return found


def _tested_rows(target: Target) -> Int[np.ndarray, " rows"]:
    """Return labelled rows in random order, but with a few of each class at the start."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(target.labelled))
    if target.kind == "classes":
        order = np.argsort(classes := target.values[rows], kind="stable")
        rank = np.empty(len(rows), np.int64)
        rank[order] = np.arange(len(rows)) - np.searchsorted(classes[order], classes[order])
        rows = rows[np.argsort(np.minimum(rank // 4, _LEAST_OF_CLASS // 4).astype(np.int8), kind="stable")]
    return rows[:_MOST_ROWS]


def _is_kept(name: str, keep: Sequence[str]) -> bool:
    match = _DIMENSION.fullmatch(name)
    return name in keep or matching(match[1] if match else name, keep) is not None


def _summed_copies(data: Dataset, rows: Int[np.ndarray, " rows"]) -> Iterator[str]:
    """Yield each feature's first column if its sum over a graph is a fixed multiple of the graph's label.

    Benchmarks of counting keep there which nodes count. A later column with that sum is the input to count.
    """
    target = data.targets["graph"]
    label = as_written(_labels(target, rows)[0], target)
    if len(counts := np.unique(label, return_counts=True)[1]) < 3 or log_orders(counts) < -np.log(CHANCE):
        return
    for name, column in data.columns.items():
        if not isinstance(column, Categories) and np.ptp(first := dense(column[:, :1])[:, 0]) > 0:
            sums = np.add.reduceat(first, data.first_node)[rows]
            if sums.any() and np.allclose(sums * label.sum(), label * sums.sum()):
                yield name if column.shape[1] == 1 else f"{name}[0]"


def _labels(target: Target, rows: Int[np.ndarray, " rows"]) -> Float[np.ndarray, "labels rows"]:
    return target.values[rows].reshape(len(rows), -1).T[:_MOST_LABELS].astype(float)


def _candidates(data: Dataset, level: Level, rows: Int[np.ndarray, " rows"]) -> Iterator[tuple[str, Column]]:
    """Yield each feature with a row for each of `rows`. A graph has the value that all its nodes or edges share."""
    if level == "node":
        for name, column in data.columns.items():
            yield name, take_rows(column, rows)
        return
    rng = np.random.default_rng(0)
    first, sizes = data.first_node[rows], data.n_node[rows]
    members = [first, first + sizes - 1, *(first + rng.integers(sizes) for _ in range(4))]
    for name, column in data.columns.items():
        yield name, _shared(column, members)
    if data.edges.columns and data.num_edges:
        first, sizes = data.row_starts[first], np.maximum(data.n_edge[rows], 1)
        slots = [np.minimum(first + rng.integers(sizes), len(data.edges.row) - 1) for _ in range(6)]
        for name, column in data.edges.columns.items():
            yield name, _shared(column, [data.edges.row[each] for each in slots], data.n_edge[rows] == 0)


def _shared(column: Column, members: list[Int[np.ndarray, " rows"]], lacking: np.ndarray | bool = False) -> Column:
    """Return the first member's rows, with blanks for a column in which the members of a graph tend to differ."""
    first, *others = (take_rows(column, each) for each in members)
    if isinstance(first, Categories):
        codes = np.array([each.codes for each in (first, *others) if isinstance(each, Categories)])
        varies = np.mean(((codes != codes.max(axis=0)) & (codes >= 0)).any(axis=0)) > STRAY_SHARE
        return Categories(np.where(varies | lacking, -1, codes.max(axis=0)), first.names)
    differences: Any = sum(abs(first - each) > 0 for each in others if not isinstance(each, Categories))
    varies = np.asarray((differences > 0).sum(axis=0)) > STRAY_SHARE * first.shape[0]
    if isinstance(first, np.ndarray):
        return np.where(varies | np.reshape(lacking, (-1, 1)), np.nan, first)
    return sparse.csr_array(first.multiply(~varies))


def _copying_columns(matrix: np.ndarray | sparse.csr_array, target: Target, rows: np.ndarray) -> list[int]:
    labels, places = _labels(target, rows), set()
    trials = matrix.shape[1] * len(labels)
    for label in labels:
        for place in _screened(matrix, label, target):
            if is_copy(dense(matrix[:, [place]])[:, 0].astype(float), label, target, True, trials):
                places.add(int(place))
    return sorted(places)


def _screened(matrix: np.ndarray | sparse.csr_array, label: Values, target: Target) -> Int[np.ndarray, " columns"]:
    """Return the columns worth a test: ordered by label, a copy changes hardly more often than the label turns."""
    if matrix.shape[1] <= 8:
        return np.arange(matrix.shape[1])
    rows = np.flatnonzero(~np.isnan(label))
    if target.kind == "multi-label":  # A rare label needs its own rows among them.
        rows = np.union1d(rows[:_SCREENED_ROWS], np.flatnonzero(label == 1)[:_LEAST_OF_CLASS])
    elif not len(rows := rows[:_SCREENED_ROWS]):
        return rows
    rows = rows[np.argsort(label[rows], kind="stable")]
    turns, part = np.diff(label[rows]) != 0, matrix[rows]
    # A copy is 0 for one value of the label at most.
    least = len(rows) - np.unique(label[rows], return_counts=True)[1].max(initial=0)
    used = np.flatnonzero(np.asarray((abs(part) > 0).sum(axis=0)) >= max(least / 2, 1))
    steps = np.nan_to_num(np.diff(dense(part[:, used]), axis=0))
    if target.kind == "regression":
        return used[np.minimum(np.sum(steps > 0, axis=0), np.sum(steps < 0, axis=0)) <= 2]
    return used[np.sum(steps[~turns] != 0, axis=0) <= 4]


def _one_hot_copies(
    candidates: list[tuple[str, Column]], target: Target, rows: np.ndarray, settled: list[str]
) -> list[str]:
    """Return the columns of 0 and 1 that each mark one class, if between them they tell all classes apart."""
    if target.kind != "classes" or len(rows) < 12:
        return []
    sizes = np.bincount(classes := target.values[rows], minlength=len(target.names))
    members = sparse.csr_array((np.ones(len(rows)), (classes, np.arange(len(rows)))), (len(sizes), len(rows)))
    found: dict[str, int] = {}
    for name, column in candidates:
        if isinstance(column, Categories) or name in settled:
            continue
        used = np.asarray((abs(column) > 0).sum(axis=0))
        places = np.flatnonzero(np.isin(used, sizes[sizes > 0]))
        ones = dense(members @ (column[:, places] == 1).astype(float))
        for marked, place in np.argwhere((ones == sizes[:, None]) & (ones == used[places])):
            found[name if column.shape[1] == 1 else f"{name}[{places[place]}]"] = marked
    is_complete = len(set(found.values())) >= max(int(np.count_nonzero(sizes)) - 1, 2)
    return [name for name in found if name not in settled] if is_complete else []
