"""What every division of labelled rows must respect: copies stay together, and the past comes before the future."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from graphssl.data.dataset import Dataset, Level
from graphssl.data.splits.stratified import Codes, Part, stratified_folds, stratified_split
from graphssl.data.targets import Split
from graphssl.runtime import memmap


def row_times(data: Dataset, level: Level) -> Float[np.ndarray, " rows"] | None:
    """Return when each node or graph appeared. Without times of their own, nodes have those of their first edge.

    Times inside the graphs of a collection may count from each graph's own start, so they order nothing.
    """
    times, edges = data.times.get(level), data.edges
    if data.format_1:
        return times
    if level == "node" and data.is_collection and times is None and "graph" in data.times:
        return data.times["graph"][data.graph_of_node]
    rows = data.targets[level].labelled if level in data.targets else slice(None)
    has_own = times is not None and are_ordered(times[rows])
    if not has_own and level == "node" and not data.is_collection and edges.times is not None:
        times = np.full(data.num_nodes, np.nan)
        for block in memmap.sweep(edges.receivers, edges.times):
            np.fmin.at(times, edges.receivers[block], edges.times[block])
    return times


def are_ordered(times: Float[np.ndarray, " rows"] | None) -> bool:
    """Return whether any of these times is later than another."""
    return times is not None and len(times) > 0 and bool(np.fmin.reduce(times) < np.fmax.reduce(times))


def latest(
    times: Float[np.ndarray, " rows"], share: float, codes: Codes | None = None
) -> Int[np.ndarray, " latest"]:
    """Return the positions of the latest times, about `share` of all.

    Equal times stay together, and blanks stay out.

    With `codes`, the cut leaves two classes on each side if any cut does.
    """
    timed = np.flatnonzero(~np.isnan(times))
    moments, sizes = np.unique(times[timed], return_counts=True)
    earlier = np.cumsum(sizes)[:-1]
    miss = np.abs(1 - earlier / len(timed) - share)
    if codes is not None:
        changes = np.flatnonzero(np.diff(codes[timed[np.argsort(times[timed])]])) + 1
        miss += (earlier <= changes.min(initial=len(timed))) | (earlier >= changes.max(initial=0))
    return np.flatnonzero(times > moments[miss.argmin()])


@dataclass(frozen=True, eq=False)
class SplitConstraints:
    """The rules for dividing a training part further.

    Each array has a value for every node or graph of the data.
    """

    groups: Codes | None = None
    times: Float[np.ndarray, " rows"] | None = None

    def _groups(self, rows: Part) -> Codes | None:
        return None if self.groups is None else self.groups[rows]

    def _by_time(self, rows: Part, codes: Codes, share: float) -> Split | None:
        """Return a split that tests the latest rows, except copies of earlier ones, or `None` without times."""
        if self.times is None or not are_ordered(self.times[rows]):
            return None
        later = rows[latest(self.times[rows], share, codes[rows])]
        earlier = np.setdiff1d(rows, later)
        later = self.without_copies(later, earlier)
        return Split(earlier, None, later) if len(later) else None

    def without_copies(self, rows: Part, of: Part) -> Int[np.ndarray, " kept"]:
        return rows if self.groups is None else rows[~np.isin(self.groups[rows], self.groups[of])]

    def inner_folds(self, rows: Part, codes: Codes, folds: int, seed: int) -> list[Split]:
        """Divide `rows` into stratified folds. Rows with times give one fold, which tests the latest."""
        if split := self._by_time(rows, codes, 1 / folds):
            return [split]
        inner = stratified_folds(codes[rows], folds, seed, self._groups(rows))
        usable = [fold for fold in inner if len(fold.train) and len(fold.test)]
        return [Split(rows[fold.train], None, rows[fold.test]) for fold in usable] or [Split(rows, None, rows)]

    def with_validation(self, split: Split, codes: Codes, seed: int) -> Split:
        """Give a split that has no validation part one: the latest or a stratified tenth of its training part."""
        if split.validation is not None:
            return split
        share = max(0.1, 2 / len(split.train))
        if by_time := self._by_time(split.train, codes, share):
            return Split(by_time.train, by_time.test, split.test)
        inner = stratified_split(codes[split.train], 0, share, seed, self._groups(split.train))
        train, validation = split.train[inner.test], split.train[inner.validation]
        groups = np.arange(len(codes)) if self.groups is None else self.groups
        while len(np.unique(codes[validation])) < 2:  # Most metrics need two classes.
            others = train[~np.isin(codes[train], codes[validation])]
            if len(np.unique(groups[others])) < 2:
                break
            moved = groups[train] == groups[others[0]]
            train, validation = train[~moved], np.sort(np.append(validation, train[moved]))
        return Split(train, validation, split.test)
