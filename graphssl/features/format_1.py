"""The feature schema as format 1 fitted it, which a run that began in that format needs to go on.

Such a run saved its schema only at its end. It fitted on the training nodes of a split, and pooled no categories.
"""

from typing import Literal

import msgspec
import numpy as np
from jaxtyping import Int

from graphssl.data import names
from graphssl.data.columns import Categories, Column, take_rows
from graphssl.data.dataset import Dataset
from graphssl.data.readers.attributes import TYPE_NAMES
from graphssl.features.generated import MAX_DEGREE, Degrees, Structural, fit_generated
from graphssl.features.input_features import Fitted, Holder, OneHot, fit_column
from graphssl.features.scaling import fit_scaler
from graphssl.features.schema import Feature, Schema, type_column
from graphssl.features.structure import structural_measures
from graphssl.features.text import is_free_text


def fit_format_1_schema(
    data: Dataset,
    train_nodes: Int[np.ndarray, " train"] | None,
    *,
    generated: tuple[str, ...],
    edges: Literal["features", "types"] | None,
    seed: int,
) -> Schema:
    """Fit on `train_nodes` and the edges that touch them, or on everything. The keywords are `fit_schema`'s."""
    nodes = np.arange(data.num_nodes) if train_nodes is None else train_nodes
    kept = [
        [name for name, column in columns.items() if not _is_id(name, column, on)]
        for on, columns in (("node", data.columns), ("edge", data.edges.columns))
    ]
    data = data.narrowed(kept[0], kept[1], data.directed)
    used = kept[1] if edges == "features" else [type_column(data) or ""] if edges == "types" else []
    data = data.narrowed(kept[0], used, data.directed)

    features: list[Feature] = [*_fit_columns(dict(data.columns), "node", nodes)]
    for feature in fit_generated(generated or (() if features else ("degree",)), data, seed):
        if isinstance(feature, Degrees):
            feature = Degrees(min(int(data.degrees[nodes].max()), MAX_DEGREE))
        elif isinstance(feature, Structural):
            feature = Structural(*fit_scaler("structural", structural_measures(data)[nodes]))
        features.append(feature)
    touched = np.unique(data.edges.row[np.isin(data.edges.senders, nodes)]) if data.edges.columns else nodes[:0]
    on_edges = _fit_columns(dict(data.edges.columns), "edge", touched)
    types = next((part for part in on_edges if edges == "types" and isinstance(part, OneHot)), None)
    fitted_on: Literal["all", "train"] = "all" if train_nodes is None else "train"
    return Schema(tuple(features), fitted_on, on_edges if edges == "features" else (), types, data.directed)


def _is_id(name: str, column: Column, on: str) -> bool:
    if not isinstance(column, Categories) or (on == "edge" and name in TYPE_NAMES):
        return False
    rows, distinct = np.sum(column.codes >= 0), len(column.names)
    is_text = is_free_text(column) and not names.is_id(name)
    return bool(rows == distinct > 2 or distinct > max(0.9 * rows, 20)) and not is_text


def _fit_columns(columns: dict[str, Column], on: Holder, rows: Int[np.ndarray, " rows"]) -> tuple[Fitted, ...]:
    fitted = []
    for name, whole in columns.items():
        column = (
            Categories(whole.codes[rows], whole.names) if isinstance(whole, Categories) else take_rows(whole, rows)
        )
        part = fit_column(name, on, column)
        if isinstance(part, OneHot) and isinstance(column, Categories):
            present = tuple(column.names[code] for code in np.unique(column.codes) if code >= 0)
            part = msgspec.structs.replace(part, values=present, pooled=False)
        fitted.append(part)
    return tuple(part for part in fitted if part.width)
