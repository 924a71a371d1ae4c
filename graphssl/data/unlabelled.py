"""Values of a label that stand for no label, such as -1 or `unknown`."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from graphssl.data.columns import Categories
from graphssl.data.dataset import Dataset
from graphssl.data.targets import Split, Target
from graphssl.data.wording import counted
from graphssl.errors import InputError, keyword

KEEP_ALL, _LITERAL = "none", "value:"
NO_CLASS_WORDS = (
    r"[<(\[_]*(unknown|unk|un-?labell?ed|not?[ _-]?label(l?ed)?|unannotated|unassigned|undefined|missing|tbd|"
    r"not[ _](available|known)|n/a|n\.a\.|k\.a\.|#nv|\(blank\)|nan|null|<na>|\\n|\?+|"
    r"unbekannt|desconocido|inconnu|sconosciuto|desconhecido|onbekend|неизвестно|未知)[>)\]_]*"
)
_NO_CLASS = re.compile(rf"{NO_CLASS_WORDS}|-9{{2,}}|-100", re.IGNORECASE)
# These are as often a class, beside `mild` and `severe`, as the lack of one.
_MAYBE_NO_CLASS = re.compile(r"none|nil|unclassified|unspecified|undetermined|--+", re.IGNORECASE)


def named_values(unlabelled: Sequence[str]) -> set[str]:
    """Return the values that the `unlabelled` option names, in lower case."""
    return {value.removeprefix(_LITERAL).casefold() for value in unlabelled if value != KEEP_ALL}


def without_unlabelled(data: Dataset, unlabelled: Sequence[str] = ()) -> Dataset:
    """Return `data` with a blank for each label that `unlabelled` names or, without it, that is clearly no label.

    Raises:
        InputError: A value could be a class as well as the lack of one.
    """
    for level, target in data.targets.items():
        if target.kind == "classes":
            cleared, found = _cleared_classes(target, unlabelled, data.name)
        else:
            cleared, found = _cleared_numbers(target, unlabelled, data.name)
        if not found:
            continue
        labelled = cleared.labelled
        if split := cleared.split:
            train, test = (rows[labelled[rows]] for rows in (split.train, split.test))
            validation = None if split.validation is None else split.validation[labelled[split.validation]]
            has_validation = validation is not None and len(validation)
            kept = Split(train, validation if has_validation else None, test)
            cleared = replace(cleared, split=kept if len(train) and len(test) else None)
        note = (
            f"{' and '.join(map(repr, found))} in {target.name!r} means no label, which leaves "
            f"{counted(np.sum(~labelled), level)} unlabelled"
        ) + "; `unlabelled='none'` keeps every value" * (not unlabelled)
        data = replace(data, targets={**data.targets, level: cleared}, notes=(*data.notes, note))
    return data


def _cleared_classes(target: Target, unlabelled: Sequence[str], where: str) -> tuple[Target, list[str]]:
    named = named_values(unlabelled)
    found = [name for name in target.names if name.casefold() in named] if unlabelled else _guess(target, where)
    if not found:
        return target, found
    kept = Categories.of(["" if name in found else name for name in target.names])
    places = np.array([name not in found for name in target.names])
    codes = np.append(np.where(places, np.cumsum(places) - 1, -1), -1)[target.values]
    cleared = replace(target, values=codes, names=tuple(name for name in target.names if name in kept.names))
    if any(_is_number(name) and float(name) % 1 for name in cleared.names) and all(map(_is_number, cleared.names)):
        return cleared.recast("regression"), found  # Only the word made classes of these measurements.
    return cleared, found


def _guess(target: Target, where: str) -> list[str]:
    found = [name for name in target.names if _NO_CLASS.fullmatch(name)]
    if "-" in target.names and len(target.names) > 2 and not any("+" in name for name in target.names):
        found.append("-")
    rest = [name for name in target.names if name not in found]
    if len(rest) < 2 and not all(_is_number(name) for name in rest):  # Such as `known` and `unknown`.
        return []
    doubtful = [name for name in rest if _MAYBE_NO_CLASS.fullmatch(name) and len(rest) > 2]
    negatives = [name for name in rest if re.fullmatch(r"-\d+", name)]
    if negatives in (["-1"], ["-9"]) and len(rest) > 2:
        (doubtful if set(rest) == {"-1", "0", "1"} else found).extend(negatives)
    if doubtful:
        value = _LITERAL + doubtful[0] if doubtful[0].casefold() == KEEP_ALL else doubtful[0]
        blank, kept = ([value, *found] if found else value), found or KEEP_ALL
        raise InputError(
            f"{where}: the label {target.name!r} has the value {doubtful[0]!r}, which could be a class or mean "
            f"that a row has no label. Say which: {keyword('unlabelled', blank)} leaves those rows unlabelled, "
            f"and {keyword('unlabelled', kept)} keeps it as a class."
        )
    return found


def _cleared_numbers(target: Target, unlabelled: Sequence[str], where: str) -> tuple[Target, list[str]]:
    """Blank the named numbers.

    If none is named, blank -1 or -999 and the like where they lie apart from the rest.
    """
    values = target.values
    if unlabelled:
        numbers = [float(value) for value in named_values(unlabelled) if _is_number(value)]
    elif values.shape[1] > 1 and np.unique(values[~np.isnan(values)]).tolist() == [-1, 0, 1]:
        raise InputError(
            f"{where}: the labels {target.name[:200]!r} hold -1, 0 and 1. Say what -1 is: `unlabelled='-1'` "
            f"makes it a missing label beside no and yes, and `unlabelled='{KEEP_ALL}'` a number to predict."
        )
    else:
        numbers = [-1.0] if _is_minus_one_apart(values) else missing_nines(values)
    if not (found := [number for number in sorted(numbers) if (values == number).any()]):
        return target, []
    values = np.where(np.isin(values, found), np.nan, values)
    are_flags = values.shape[1] > 1 and np.isin(values[~np.isnan(values)], (0, 1)).all()
    cleared = replace(target, values=values, kind="multi-label" if are_flags else target.kind)
    return cleared, [f"{number:g}" for number in found]


def missing_nines(values: np.ndarray) -> list[float]:
    """Return the numbers such as -999 that lie so far below all other values that they must mean a missing one."""
    lowest = np.fmin.reduce(values, axis=None, initial=0)
    is_apart = lowest in (-999, -9999, -99999) and not ((values > lowest) & (values < lowest / 10)).any()
    return [float(lowest)] if is_apart else []


def _is_minus_one_apart(values: np.ndarray) -> bool:
    """Return whether -1 recurs below many values, of which none is negative."""
    negative = values[values < 0]
    return len(negative) > 1 and bool((negative == -1).all()) and len(np.unique(values[values >= 0])) >= 10


def _is_number(text: str) -> bool:
    return re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", text, re.IGNORECASE) is not None
