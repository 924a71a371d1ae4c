"""Splits of the labelled nodes or graphs into training, validation and test parts."""

import re
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from graphssl.data.dataset import Dataset, Level
from graphssl.data.scaffolds import scaffold_split
from graphssl.data.targets import Split
from graphssl.errors import InputError

_SHARE = r"\s*(\d*\.\d+)\s*"
_SHARES = f":{_SHARE},{_SHARE}"
_RULES = {
    "given": "",
    "random": _SHARES,
    "per-class": r":(\d+)",
    "folds": r":(\d+)",
    "time": _SHARES,
    "scaffold": "",
}
_MOST_PER_CLASS_VALIDATION = 500


@dataclass(frozen=True)
class SplitRule:
    """A parsed `--split`."""

    kind: str
    numbers: tuple[float, ...] = ()
    column: str = ""  # The reader makes the data's own split of it.

    @classmethod
    def parse(cls, text: str) -> "SplitRule":
        if named := re.fullmatch(r"\s*column:(.+)", text, re.IGNORECASE):
            return cls("column", column=named[1])
        for kind, arguments in _RULES.items():
            if match := re.fullmatch(kind + arguments, text.strip().lower()):
                numbers = tuple(map(float, match.groups()))
                if arguments == _SHARES and not (min(numbers) > 0 and sum(numbers) < 1):
                    raise InputError(f"--split {text} leaves a part empty. Give shares that sum to under 1.")
                if kind in ("per-class", "folds") and numbers[0] < (least := 2 if kind == "folds" else 1):
                    raise InputError(f"--split {text} is too small. Give {least} or more.")
                return cls(kind, numbers)
        raise InputError(
            f"Unknown --split {text!r}. Use given, random:0.1,0.1, per-class:20, folds:10, time:0.8,0.1, "
            "scaffold or column:NAME."
        )

    @classmethod
    def choose(cls, text: str | None, data: Dataset, level: Level) -> "SplitRule":
        """The rule that was asked for, or else the default for this data."""
        if text is None:
            own = data.target(level).split is not None
            text = "given" if own else "random:0.1,0.1" if level == "node" else "folds:10"
        return cls.parse(text)

    def __str__(self) -> str:
        numbers = ",".join(np.format_float_positional(number, trim="-") for number in self.numbers)
        return f"{self.kind}:{numbers}{self.column}".removesuffix(":")

    @property
    def is_own(self) -> bool:
        return self.kind in ("given", "column")

    @property
    def is_random(self) -> bool:
        return self.kind in ("random", "per-class", "folds")

    def draw(self, data: Dataset, level: Level, seed: int) -> list[Split]:
        """One split, or one for each fold. Only labelled rows take part."""
        target = data.target(level)
        labelled = target.labelled
        if not labelled.any():
            raise InputError(f"Label {target.name!r} is blank for every {level} of {data.name}. Fill some in.")
        if not target.varies(np.flatnonzero(labelled)):
            raise InputError(
                f"Label {target.name!r} has only one class or value in {data.name}, so there is nothing to learn. "
                "Label some of another, or choose another --label."
            )
        return [self.checked(split, data, level) for split in self._splits(data, level, seed)]

    def checked(self, split: Split, data: Dataset, level: Level) -> Split:
        """Its labelled rows, if they are enough."""
        target = data.target(level)
        labelled = target.labelled
        train, test = (part[labelled[part]] for part in (split.train, split.test))
        validation = None if split.validation is None else split.validation[labelled[split.validation]]
        if not target.varies(train) or any(part is not None and not len(part) for part in (validation, test)):
            raise InputError(
                f"--split {self} of {labelled.sum()} labelled {level}s leaves a part empty, or only "
                "one class to train on. Use larger shares, folds, or more labels."
            )
        return Split(train, validation, test)

    def _splits(self, data: Dataset, level: Level, seed: int) -> list[Split]:
        target = data.target(level)
        codes = target.strata()
        rows = np.flatnonzero(codes >= 0)
        if self.is_own:
            if (own := target.split) is None:
                raise InputError(f"{data.name} has no split of its own. Use --split random:0.1,0.1.")
            if np.intersect1d(own.train, own.test).size:
                raise InputError(f"The split of {data.name} tests {level}s that it trains on. Correct it.")
            return [own if own.validation is None or len(own.validation) else Split(own.train, None, own.test)]
        if self.kind == "random":
            return [stratified_split(codes, self.numbers[0], self.numbers[1], seed)]
        if self.kind == "time":
            times = data.times[level][rows] if level in data.times else None
            return [Split(*(rows[part] for part in self.by_time(times, f"labelled {level}s of {data.name}")))]
        if self.kind == "scaffold":
            if data.smiles is None or level != "graph":
                raise InputError(f"--split scaffold needs labelled molecules, unlike {data.name}. Use folds:10.")
            return [scaffold_split(data.smiles, rows)]
        if self.kind == "per-class":
            if target.kind != "classes":
                raise InputError(f"--split {self} needs one class for each {level}. Use random:0.1,0.1.")
            return [_per_class_split(codes, int(self.numbers[0]), target.names, seed)]
        if self.numbers[0] > len(rows):
            raise InputError(f"--split {self} needs more than the {len(rows)} labelled {level}s. Use fewer folds.")
        return stratified_folds(codes, int(self.numbers[0]), seed)

    def by_time(self, times: Float[np.ndarray, " rows"] | None, what: str) -> list[Int[np.ndarray, " part"]]:
        """The earliest rows, the next and the latest. Rows of one time stay together, at the nearest cut."""
        if times is None or np.isnan(times).any():
            count = "the" if times is None else f"{np.isnan(times).sum():,} of the"
            raise InputError(f"--split {self} finds no time for {count} {what}. Give each one, with --time-column.")
        _, moment, sizes = np.unique(times, return_inverse=True, return_counts=True)
        if len(sizes) < 3:
            raise InputError(f"--split {self} needs 3 different times, and the {what} have {len(sizes)}.")
        done, wanted = np.cumsum(sizes) / len(times), np.cumsum(self.numbers)
        first = np.abs(done[:-2] - wanted[0]).argmin()
        second = first + 1 + np.abs(done[first + 1 : -1] - wanted[1]).argmin()
        return [np.flatnonzero(np.searchsorted([first, second], moment) == part) for part in range(3)]


def with_validation(split: Split, codes: Int[np.ndarray, " rows"], seed: int) -> Split:
    """If it has no validation part, a stratified tenth of its training part becomes one."""
    if split.validation is not None:
        return split
    inner = stratified_split(codes[split.train], 0, max(0.1, 2 / len(split.train)), seed)
    train, validation = split.train[inner.test], split.train[inner.validation]
    others = train[codes[train] != codes[validation[0]]]
    if len(np.unique(codes[validation])) == 1 and len(others) > 1:  # Most metrics need two classes.
        train, validation = train[train != others[0]], np.sort(np.append(validation, others[0]))
    return Split(train, validation, split.test)


def _by_class(codes: Int[np.ndarray, " rows"], rng: np.random.Generator) -> Int[np.ndarray, " labelled"]:
    """The labelled rows, class after class, shuffled within each."""
    rows = rng.permutation(np.flatnonzero(codes >= 0))
    return rows[np.argsort(codes[rows], kind="stable")]


def _take_evenly(
    rows: Int[np.ndarray, " rows"], count: int, rng: np.random.Generator
) -> tuple[Int[np.ndarray, " taken"], Int[np.ndarray, " rest"]]:
    """`count` evenly spaced rows and the rest. Of rows in class order, each class gets its share."""
    count = min(count, len(rows))
    taken = ((np.arange(count) + rng.random()) * len(rows) / max(count, 1)).astype(int)
    return np.sort(rows[taken]), np.delete(rows, taken)


def stratified_split(codes: Int[np.ndarray, " rows"], train: float, validation: float, seed: int) -> Split:
    """Exact part sizes. Unlike scikit-learn's, it accepts classes with a single member."""
    rng = np.random.default_rng(seed)
    rows = _by_class(codes, rng)
    first, rest = _take_evenly(rows, round(train * len(rows)), rng)
    second, rest = _take_evenly(rest, round(validation * len(rows)), rng)
    return Split(first, second, np.sort(rest))


def stratified_folds(codes: Int[np.ndarray, " rows"], folds: int, seed: int) -> list[Split]:
    rows = _by_class(codes, np.random.default_rng(seed))
    fold = np.arange(len(rows)) % folds
    return [Split(np.sort(rows[fold != k]), None, np.sort(rows[fold == k])) for k in range(folds)]


def _per_class_split(codes: Int[np.ndarray, " rows"], count: int, names: tuple[str, ...], seed: int) -> Split:
    """`count` of each class for training, and a third of the rest, up to 500, for validation."""
    rng = np.random.default_rng(seed)
    rows = _by_class(codes, rng)
    present, starts, sizes = np.unique(codes[rows], return_index=True, return_counts=True)
    if len(sizes) and sizes.min() < count:
        raise InputError(
            f"Class {names[present[sizes.argmin()]]!r} has only {sizes.min()} members. "
            f"Use --split per-class:{sizes.min()} or less, or a random split."
        )
    train = np.arange(len(rows)) - np.repeat(starts, sizes) < count
    validation, test = _take_evenly(rows[~train], min((~train).sum() // 3, _MOST_PER_CLASS_VALIDATION), rng)
    return Split(np.sort(rows[train]), validation, np.sort(test))
