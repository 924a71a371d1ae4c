"""Converting the attributes of nodes, edges and graphs, as Python objects hold them, to features and labels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime
from typing import Any

import numpy as np
from jaxtyping import Float
from scipy import sparse

from graphssl.config.reading import ReadOptions
from graphssl.data.columns import Categories, Column, as_float64
from graphssl.data.dataset import Level
from graphssl.data.targets import Target
from graphssl.errors import InputError, keyword, unknown

LABEL_NAMES = ("label", "labels", "y")
TYPE_NAMES = ("type", "edge_type", "relation")
TIME_NAMES = ("time", "timestamp")
Attributes = Mapping[Level, Mapping[str, Any]]


def columns_and_targets(
    attributes: Attributes, reading: ReadOptions
) -> tuple[dict[str, Column], dict[Level, Target], list[str]]:
    """Return the features, the labels and notes.

    Every node attribute that is no label and not ignored is a feature.
    """
    names = [name for values in attributes.values() for name in values]
    for label in reading.label:
        if label not in names:
            raise unknown("label", label, names)
    columns: dict[str, Column] = {}
    targets: dict[Level, Target] = {}
    notes = []
    for level, by_name in attributes.items():
        kept = {name: values for name, values in by_name.items() if name not in reading.ignore}
        labels = [name for name in reading.label or LABEL_NAMES if name in kept]
        if not reading.label and level == "node" and "y" in labels and _is_coordinate(kept):
            labels.remove("y")
        if len(labels) > 1 and not reading.label:
            raise InputError(f"{' and '.join(labels)} could each be the {level} label. Choose with `label=`.")
        if labels:
            targets[level] = _target({name: kept[name] for name in labels})
            notes.append(f"{targets[level].name!r} is the {level} label")
        if level == "node":
            columns = {name: _column(name, values, "node") for name, values in kept.items() if name not in labels}
    return columns, targets, notes


def pop_times(
    attributes: Mapping[Level, dict[str, Any]], of_edges: dict[str, Any], reading: ReadOptions
) -> dict[Any, Float[np.ndarray, " rows"]]:
    """Take the time out of the attributes of each kind of row that has one, so that it is no feature."""
    tables: dict[Any, dict[str, Any]] = {**attributes, "edge": of_edges}
    wanted = TIME_NAMES if reading.time_column is None else (reading.time_column,)
    names = [name for by_name in tables.values() for name in by_name]
    if reading.time_column not in (None, *names):
        raise unknown("time column", reading.time_column, names)
    times = {}
    for what, by_name in tables.items():
        found = [name for name in wanted if name in by_name and name not in (*reading.ignore, *reading.label)]
        if found:
            times[what] = _times(found[0], by_name.pop(found[0]), what)
    return times


def _times(name: str, values: Any, what: str) -> Float[np.ndarray, " rows"]:
    """Return numbers as they are, and dates as seconds since 1970. A date without a time zone counts as UTC."""

    def number(value: Any) -> float:
        if value != value:  # It is NaN, or pandas' NaT.
            return np.nan
        if isinstance(value, str):
            value = datetime.fromisoformat(value)
        if isinstance(value, datetime) and value.tzinfo is not None:
            return value.timestamp()
        if isinstance(value, date | np.datetime64):
            return float((np.array(value, "M8[us]") - np.array(0, "M8[us]")) / np.timedelta64(1, "s"))
        return np.nan if value is None else float(value)

    if not isinstance(values, list) and (values := np.asarray(values)).dtype.kind in "iuf" and values.ndim == 1:
        return values.astype(np.float64)
    try:
        return np.array([number(value) for value in values], np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The time {name!r} is not a number, a date or ISO 8601 text on every {what} ({error}). "
            f"Correct it, or leave it out with {keyword('ignore', name)}."
        ) from None


def edge_columns(by_name: Mapping[str, Any], ignore: Sequence[str]) -> dict[str, Column]:
    """Return a feature for every edge attribute but `weight`.

    An edge type is categorical even if it is a number.
    """
    columns: dict[str, Column] = {}
    for name, values in by_name.items():
        if name != "weight" and name not in ignore:
            types = _classes(values) if name in TYPE_NAMES else None
            columns[name] = _column(name, values, "edge") if types is None else types
    return columns


def _target(by_name: Mapping[str, Any]) -> Target:
    """Infer the labels. A vector gives a column for each of its places, and a set of names one for each name."""
    columns: dict[str, Any] = {}
    for name, values in by_name.items():
        rows = (
            values
            if isinstance(values, list)
            else values.toarray()
            if sparse.issparse(values)
            else np.array(values)
        )
        first: Any = next((row for row in rows if row is not None), None)
        if isinstance(first, set | frozenset):
            members = sorted({member for row in rows for member in row or ()}, key=str)
            columns |= {str(member): [None if row is None else member in row for row in rows] for member in members}
            continue
        width = np.size(first)
        if isinstance(rows, list):
            if any(row is not None and np.size(row) != width for row in rows):
                raise InputError(
                    f"Label {name!r} differs in length between rows. Give vectors of one length, or sets of names."
                )
            rows = np.array([[None] * width if row is None else np.ravel(row).tolist() for row in rows], object)
        rows = rows.reshape(len(rows), width)
        columns |= {name if width == 1 else f"{name}_{place}": rows[:, place] for place in range(width)}
    return replace(Target.infer(columns), name=", ".join(by_name))


def _is_coordinate(by_name: Mapping[str, Any]) -> bool:
    """Return whether `y` is a position beside a scalar `x`, and not a label beside a feature vector."""
    return "x" in by_name and not sparse.issparse(by_name["x"]) and np.ndim(by_name["x"][0]) == 0


def _classes(values: Any) -> Categories | None:
    """Return one class for each row, or `None` if the values are vectors or measurements."""
    if not isinstance(values, list):
        values = np.asarray(values)
        if values.dtype.kind in "iu" and values.size == len(values):
            return Categories.of(values.reshape(-1))
    if any(np.size(value) != 1 for value in values):
        return None
    scalars = [np.asarray(value).item() for value in values]
    if any(isinstance(value, float) and not (value.is_integer() or np.isnan(value)) for value in scalars):
        return None
    return Categories.of(scalars)


def _column(name: str, values: Any, what: str) -> Column:
    cure = f"or leave it out with {keyword('ignore', name)}"
    if sparse.issparse(values):
        matrix = sparse.csr_array(values, dtype=np.float64, copy=True)
        try:
            matrix.check_format(full_check=True)
        except ValueError as error:
            raise InputError(f"Sparse feature {name!r} is damaged ({error}). Rebuild it, {cure}.") from None
        matrix.sum_duplicates()
        return matrix
    if not isinstance(values, list):
        values = np.asarray(values)
    if isinstance(values, list) or values.dtype.kind in "OU":
        texts = sum(isinstance(value, str) for value in values)
        blanks = sum(value is None or (isinstance(value, float) and np.isnan(value)) for value in values)
        if texts and texts + blanks == len(values):
            return Categories.of(values)
        if texts:
            raise InputError(f"Feature {name!r} mixes text and numbers. Give it one type, {cure}.")
        if any(value is None for value in values):
            blank = np.full(np.size(next((value for value in values if value is not None), 0)), np.nan)
            values = [blank if value is None else np.ravel(np.array(value, object)) for value in values]
    try:
        return as_float64(values).reshape(len(values), -1)
    except (TypeError, ValueError):
        raise InputError(
            f"Feature {name!r} is not a number, a text, or a vector of one length on every {what}. "
            f"Correct it, {cure}."
        ) from None
