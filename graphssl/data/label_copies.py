"""Finding features that give a label away, and leaving them out.

A feature is a copy if it determines the label, up to a stray row in a thousand, on more rows than chance explains.
A measurement that merely separates the classes well is no copy.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse
from scipy.special import gammaln

from graphssl import scratch
from graphssl.data.columns import Categories, Column, dense, take_rows
from graphssl.data.dataset import Dataset, Level
from graphssl.data.tables.names import listed, matching
from graphssl.data.targets import Target

_CHANCE, _CHANCE_OF_EQUAL = 1e-4, 5e-3
_STRAY_SHARE = 0.002
# A copy may be blank in this share of the labelled rows.
_MOST_BLANK = 0.5
_MOST_ROWS, _SCREENED_ROWS = 5_000, 256
# A label of several columns is compared column by column, for at most this many of them.
_MOST_LABELS = 256
# So many rows of every class are tested, however rare it is.
_LEAST_OF_CLASS = 16
_DIMENSION = re.compile(r"(.+)\[(\d{1,9})\]")

Values = Float[np.ndarray, " rows"]


def without_label_copies(data: Dataset) -> Dataset:
    """Return `data` without the features that copy one of its labels, unless `--keep` names them."""
    for level, target in data.targets.items():
        if copies := label_copies(data, level, data.reading.get("keep", ())):
            note = f"{listed(copies)} not used: it gives the label {target.name!r} away; --keep uses it"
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
                        matrix = scratch.take(matrix, np.arange(len(matrix)))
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
            found += [name] * any(_is_copy(codes, label, target, False) for label in _labels(target, rows))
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
    label = _as_written(_labels(target, rows)[0], target)
    if len(counts := np.unique(label, return_counts=True)[1]) < 3 or _log_orders(counts) < -np.log(_CHANCE):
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
        varies = np.mean(((codes != codes.max(axis=0)) & (codes >= 0)).any(axis=0)) > _STRAY_SHARE
        return Categories(np.where(varies | lacking, -1, codes.max(axis=0)), first.names)
    differences = sum(abs(first - each) > 0 for each in others if not isinstance(each, Categories))
    varies = np.asarray((differences > 0).sum(axis=0)) > _STRAY_SHARE * first.shape[0]  # type: ignore[attr-defined]
    if isinstance(first, np.ndarray):
        return np.where(varies | np.reshape(lacking, (-1, 1)), np.nan, first)
    return sparse.csr_array(first.multiply(~varies))


def _copying_columns(matrix: np.ndarray | sparse.csr_array, target: Target, rows: np.ndarray) -> list[int]:
    labels, places = _labels(target, rows), set()
    trials = matrix.shape[1] * len(labels)
    for label in labels:
        for place in _screened(matrix, label, target):
            if _is_copy(dense(matrix[:, [place]])[:, 0].astype(float), label, target, True, trials):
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
    used = np.flatnonzero(np.asarray((abs(part) > 0).sum(axis=0)) >= max((1 - _MOST_BLANK) * least, 1))
    steps = np.nan_to_num(np.diff(dense(part[:, used]), axis=0))
    if target.kind == "regression":
        return used[np.minimum(np.sum(steps > 0, axis=0), np.sum(steps < 0, axis=0)) <= 2]
    return used[np.sum(steps[~turns] != 0, axis=0) <= 4]


def _is_copy(values: Values, label: Values, target: Target, is_number: bool, trials: int = 1) -> bool:
    labelled = ~np.isnan(label)
    # A column that is filled in for one class alone, such as the date of leaving, tells it by its blanks.
    if target.kind != "regression" and (blank := np.isnan(values[labelled])).any() and not blank.all():
        classes = np.unique(label[labelled], return_inverse=True)[1]
        if classes.max() == 1 and _log_chance_of_pure(1 * blank, classes) < np.log(_CHANCE / trials):
            return True
    given = labelled & ~np.isnan(values)
    if given.sum() < max((1 - _MOST_BLANK) * labelled.sum(), 4):
        return False
    values, label, bar = values[given], label[given], np.log(_CHANCE / trials)
    groups, classes = (np.unique(each, return_inverse=True)[1] for each in (values, label))
    if groups.max() == 0 or classes.max() == 0:
        return False
    if is_number and np.array_equal(values, _as_written(label, target)):
        return bool(-_log_orders(np.bincount(classes)) < np.log(_CHANCE_OF_EQUAL / trials))
    if is_number and target.kind == "regression" and _is_monotone(values, label):
        return bool(np.log(2) - _log_orders(np.bincount(min(groups, classes, key=np.max))) < bar)
    # Whole numbers may be codes of finer classes. Measurements that recur by chance are too many for that.
    if is_number and groups.max() > classes.max() and ((values % 1).any() or _is_ordered(values, classes)):
        return False
    return _log_chance_of_pure(groups, classes) < bar


def _as_written(label: Values, target: Target) -> Values:
    """Return the numbers that classes are named by, if they are, and any other label as it is."""
    if target.kind == "classes" and all(name.removeprefix("-").isdecimal() for name in target.names):
        return np.array(target.names, float)[label.astype(int)]
    return label


def _is_ordered(values: Values, classes: Int[np.ndarray, " rows"]) -> bool:
    """Return whether many different numbers fall into classes by thresholds, as an honest measurement may."""
    turns = np.count_nonzero(np.diff(classes[np.argsort(values, kind="stable")]))
    return bool(turns <= classes.max() and len(np.unique(values)) > 2 * (classes.max() + 1))


def _is_monotone(values: Values, label: Values) -> bool:
    """Return whether the label rises or falls with the values. Either may be rounded, but not to a few steps."""
    if len(np.unique(values)) < min(len(np.unique(label)), 10):
        return False
    steps = (np.diff(label[np.lexsort((sign * label, values))]) * sign for sign in (1, -1))
    return any(np.sum(each < 0) <= _STRAY_SHARE * len(label) for each in steps)


def _log_orders(counts: Int[np.ndarray, " groups"]) -> float:
    return float(gammaln(counts.sum() + 1) - gammaln(counts + 1).sum())


def _log_chance_of_pure(groups: Int[np.ndarray, " rows"], classes: Int[np.ndarray, " rows"]) -> float:
    """Return the log of the chance that shuffled classes agree within each group, or 0 if these do not agree."""
    width = classes.max() + 1
    pairs, counts = np.unique(groups * width + classes, return_counts=True)
    sizes, largest = np.bincount(groups), np.zeros(groups.max() + 1, int)
    np.maximum.at(largest, pairs // width, counts)
    shares = np.bincount(classes) / len(classes)
    # Strays count against the rows that guessing the commonest class gets wrong, since a label may be rare.
    strays, repeats = (sizes - largest).sum(), (sizes - 1).sum()
    if strays > 10 * _STRAY_SHARE * repeats * (1 - shares.max()) or 2 * repeats < len(groups):
        return 0
    distinct, times = np.unique(sizes, return_counts=True)
    with np.errstate(divide="ignore"):
        chances = np.log((shares[None] ** distinct[:, None]).sum(axis=1))
    # Both are upper bounds. The second counts the ways to give each group a class, and is lower for a rare one.
    counted = len(sizes) * np.log(width) - _log_orders(np.bincount(classes))
    return float(min(times @ chances, counted) + strays * np.log(len(groups)))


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
    is_complete = len(set(found.values())) >= max(np.count_nonzero(sizes) - 1, 2)
    return [name for name in found if name not in settled] if is_complete else []
