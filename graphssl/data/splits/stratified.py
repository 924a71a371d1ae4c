"""Random splits that give each class its share of every part, and keep each group of rows in one part."""

from typing import TypeAlias

import numpy as np
from jaxtyping import Int

from graphssl.data.targets import Split
from graphssl.errors import InputError

# A number for each row. A code of -1 marks a row without a label, which is in no part.
Codes: TypeAlias = Int[np.ndarray, " rows"]
Part: TypeAlias = Int[np.ndarray, " part"]

_MOST_PER_CLASS_VALIDATION = 500


def _by_class(codes: Codes, rng: np.random.Generator) -> Part:
    """Return the labelled rows, class after class, shuffled within each."""
    rows = rng.permutation(np.flatnonzero(codes >= 0))
    return rows[np.argsort(codes[rows], kind="stable")]


def _take_evenly(rows: Part, count: int, rng: np.random.Generator) -> tuple[Part, Int[np.ndarray, " rest"]]:
    """Return `count` evenly spaced rows and the rest. Of rows in class order, each class gets its share."""
    count = min(count, len(rows))
    taken = ((np.arange(count) + rng.random()) * len(rows) / max(count, 1)).astype(int)
    return np.sort(rows[taken]), np.delete(rows, taken)


def stratified_split(
    codes: Codes, train: float, validation: float, seed: int, groups: Codes | None = None
) -> Split:
    """Draw parts of exact sizes, as far as `groups` allow. Unlike scikit-learn's, a class may have one member."""
    rng = np.random.default_rng(seed)
    rows = _by_class(codes, rng)
    first, rest = _take_evenly(rows, round(train * len(rows)), rng)
    second, rest = _take_evenly(rest, round(validation * len(rows)), rng)
    return Split(*_regrouped([first, second, np.sort(rest)], codes, groups, rng))


def stratified_folds(codes: Codes, folds: int, seed: int, groups: Codes | None = None) -> list[Split]:
    rng = np.random.default_rng(seed)
    rows = _by_class(codes, rng)
    tests = _regrouped([np.sort(rows[fold::folds]) for fold in range(folds)], codes, groups, rng)
    return [Split(np.setdiff1d(rows, test), None, test) for test in tests]


def per_class_split(codes: Codes, count: int, names: tuple[str, ...], seed: int, groups: Codes | None) -> Split:
    """Draw `count` of each class for training, and a third of the rest, up to 500, for validation."""
    rng = np.random.default_rng(seed)
    rows = _by_class(codes, rng)
    present, starts, sizes = np.unique(codes[rows], return_index=True, return_counts=True)
    if len(sizes) and sizes.min() < count:
        raise InputError(
            f"Class {names[present[sizes.argmin()]]!r} has only {sizes.min()} members. "
            f"Use `split='per-class:{sizes.min()}'` or less, or a random split."
        )
    train = np.arange(len(rows)) - np.repeat(starts, sizes) < count
    validation, test = _take_evenly(rows[~train], min((~train).sum() // 3, _MOST_PER_CLASS_VALIDATION), rng)
    return Split(*_regrouped([np.sort(rows[train]), validation, np.sort(test)], codes, groups, rng))


def _regrouped(parts: list[Part], codes: Codes, groups: Codes | None, rng: np.random.Generator) -> list[Part]:
    """Deal the rows again so that no group is cut, and each part gets about as many of each class as it had.

    Groups go, largest first, to a random part with room for them. Single rows then fill the room that is left.
    """
    if groups is None:
        return parts
    rows = rng.permutation(np.concatenate(parts))
    _, group, sizes = np.unique(groups[rows], return_inverse=True, return_counts=True)
    if len(sizes) == len(rows):
        return parts
    classes = codes.max() + 1
    room = np.array([np.bincount(codes[part], minlength=classes) for part in parts])
    wanted, part_of = room.sum(axis=1), np.zeros(len(rows), int)
    by_group, starts = np.argsort(group, kind="stable"), np.cumsum(sizes) - sizes
    several = rng.permutation(np.flatnonzero(sizes > 1))
    for index in several[np.argsort(-sizes[several], kind="stable")]:
        members = by_group[starts[index] : starts[index] + sizes[index]]
        need = np.bincount(codes[rows[members]], minlength=classes)
        fits = (room >= need)[:, need > 0].all(axis=1)
        if fits.any():
            chances = np.cumsum(fits * (room @ need))
            part = int(np.searchsorted(chances, rng.random() * chances[-1], "right"))
        else:
            part = int(np.argmax(np.where(wanted > 0, room @ need + room.sum(axis=1), -np.inf)))
        part_of[members] = part
        room[part] -= need
    is_single = sizes[group] == 1
    for code in np.unique(codes[rows[is_single]]):
        singles = np.flatnonzero(is_single & (codes[rows] == code))
        places = np.cumsum(np.maximum(room[:, code], 0))
        turns = (np.arange(len(singles)) + 0.5) * places[-1] / len(singles)
        part_of[singles] = np.searchsorted(places, turns, "right")
    return [np.sort(rows[part_of == part]) for part in range(len(parts))]
