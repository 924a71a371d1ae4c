"""Splits of the labelled nodes or graphs into training, validation and test parts."""

import re
from dataclasses import dataclass

import numpy as np
from jaxtyping import Int

from graphssl.data.dataset import Dataset, Level
from graphssl.data.targets import Split
from graphssl.errors import InputError

_SHARE = r"\s*(\d*\.\d+)\s*"
_RULES = {"given": "", "random": f":{_SHARE},{_SHARE}", "per-class": r":(\d+)", "folds": r":(\d+)"}
_MOST_PER_CLASS_VALIDATION = 500


@dataclass(frozen=True)
class SplitRule:
    """A parsed `--split`."""

    kind: str
    numbers: tuple[float, ...] = ()

    @classmethod
    def parse(cls, text: str) -> "SplitRule":
        for kind, arguments in _RULES.items():
            if match := re.fullmatch(kind + arguments, text.strip().lower()):
                numbers = tuple(map(float, match.groups()))
                if kind == "random" and not (min(numbers) > 0 and sum(numbers) < 1):
                    raise InputError(f"--split {text} leaves a part empty. Give shares that sum to under 1.")
                if kind in ("per-class", "folds") and numbers[0] < (least := 2 if kind == "folds" else 1):
                    raise InputError(f"--split {text} is too small. Give {least} or more.")
                return cls(kind, numbers)
        raise InputError(f"Unknown --split {text!r}. Use given, random:0.1,0.1, per-class:20 or folds:10.")

    @classmethod
    def choose(cls, text: str | None, data: Dataset, level: Level) -> "SplitRule":
        """The rule that was asked for, or else the default for this data."""
        if text is None:
            own = data.target(level).split is not None
            text = "given" if own else "random:0.1,0.1" if level == "node" else "folds:10"
        return cls.parse(text)

    def __str__(self) -> str:
        numbers = ",".join(np.format_float_positional(number, trim="-") for number in self.numbers)
        return f"{self.kind}:{numbers}" if numbers else self.kind

    def draw(self, data: Dataset, level: Level, seed: int) -> list[Split]:
        """One split, or one for each fold. Only labelled rows take part."""
        target = data.target(level)
        codes = target.strata()
        if self.kind == "given":
            if (own := target.split) is None or own.validation is None:
                raise InputError(f"{data.name} has no split of its own. Use --split random:0.1,0.1.")
            splits = [Split(*(rows[codes[rows] >= 0] for rows in (own.train, own.validation, own.test)))]
        elif self.kind == "random":
            splits = [stratified_split(codes, self.numbers[0], self.numbers[1], seed)]
        elif self.kind == "per-class":
            splits = [_per_class_split(codes, int(self.numbers[0]), target.names, seed)]
        elif self.numbers[0] > (labelled := int((codes >= 0).sum())):
            raise InputError(f"--split {self} needs more than the {labelled} labelled {level}s. Use fewer folds.")
        else:
            splits = stratified_folds(codes, int(self.numbers[0]), seed)
        for split in splits:
            parts = [part for part in (split.validation, split.test) if part is not None]
            if len(np.unique(codes[split.train])) < 2 or min(map(len, parts)) == 0:
                raise InputError(
                    f"--split {self} of {(codes >= 0).sum()} labelled {level}s leaves a part empty, or only "
                    "one class to train on. Use larger shares, folds, or more labels."
                )
        return splits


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
