"""Named values of nodes, edges and graphs, as Python objects hold them, to feature columns and labels."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from graphssl.data.columns import Categories, Column
from graphssl.data.dataset import Level, Target
from graphssl.errors import InputError, unknown

LABEL_NAMES = ("label", "labels", "y")
TYPE_NAMES = ("type", "edge_type", "relation")
Attributes = Mapping[Level, Mapping[str, Any]]


def columns_and_targets(
    attributes: Attributes, label: str | None, ignore: Sequence[str]
) -> tuple[dict[str, Column], dict[Level, Target], list[str]]:
    """Features, labels and notes. Every node attribute but the label and the ignored ones is a feature."""
    names = [name for values in attributes.values() for name in values]
    if label is not None and label not in names:
        raise unknown("label", label, names)
    columns: dict[str, Column] = {}
    targets: dict[Level, Target] = {}
    notes = []
    for level, by_name in attributes.items():
        kept = {name: values for name, values in by_name.items() if name not in ignore}
        labels = [name for name in kept if (name in LABEL_NAMES if label is None else name == label)]
        if label is None and level == "node" and "y" in labels and _is_coordinate(kept):
            labels.remove("y")
        if len(labels) > 1:
            raise InputError(f"{' and '.join(labels)} could each be the {level} label. Choose with label=NAME.")
        for name, values in kept.items():
            if name not in labels:
                if level == "node":
                    columns[name] = _column(name, values, "node")
            elif (classes := _classes(values)) is not None:
                targets[level] = Target(name, classes)
                notes.append(f"{name!r} is the {level} label")
            else:
                notes.append(f"label {name!r} not used: it is not one class for each {level}")
    return columns, targets, notes


def edge_columns(by_name: Mapping[str, Any], ignore: Sequence[str]) -> dict[str, Column]:
    """Every edge attribute but `weight` is a feature, and a type is a category."""
    columns: dict[str, Column] = {}
    for name, values in by_name.items():
        if name != "weight" and name not in ignore:
            types = _classes(values) if name in TYPE_NAMES else None
            columns[name] = _column(name, values, "edge") if types is None else types
    return columns


def _is_coordinate(by_name: Mapping[str, Any]) -> bool:
    """Whether `y` stands beside a scalar `x`, as a position, and not beside a feature vector, as a label."""
    return "x" in by_name and not sparse.issparse(by_name["x"]) and np.ndim(by_name["x"][0]) == 0


def _classes(values: Any) -> Categories | None:
    """One class for each row, or `None` for vectors and measurements."""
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
    cure = f"or leave it out with ignore=[{name!r}]"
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
        if missing := sum(value is None for value in values):
            raise InputError(f"Feature {name!r} is missing on {missing:,} {what}s. Fill it in, {cure}.")
    try:
        return np.array(values, np.float64).reshape(len(values), -1)
    except (TypeError, ValueError):
        raise InputError(
            f"Feature {name!r} is not a number, a text, or a vector of one length on every {what}. "
            f"Correct it, {cure}."
        ) from None
