"""The feature schema as format 1 fitted it. A run that began in that format needs it to resume.

Such a run saved its schema only at its end. It fitted on the training nodes of a split, and pooled no categories.
"""

from typing import Literal

import numpy as np
from jaxtyping import Int

from graphssl.data import names
from graphssl.data.columns import Categories, Column, take_rows
from graphssl.data.dataset import Dataset
from graphssl.data.readers.attributes import TYPE_NAMES
from graphssl.features.fitting import fit_numbers
from graphssl.features.generated import MAX_DEGREE, Degrees, Structural, fit_generated
from graphssl.features.input_features import FeatureLevel, FittedFeature, OneHot, Words
from graphssl.features.scaling import fit_scaler
from graphssl.features.schema import Feature, Schema, type_column
from graphssl.features.structure import structural_measures
from graphssl.features.text import MAX_WORDS, fit_words, is_free_text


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
    is_text = not names.is_id(name) and is_free_text(column, numbers_are_words=True) and fit_words(column, 1)[0]
    return bool(rows == distinct > 2 or distinct > max(0.9 * rows, 20)) and not is_text


def _fit_columns(
    columns: dict[str, Column], on: FeatureLevel, rows: Int[np.ndarray, " rows"]
) -> tuple[FittedFeature, ...]:
    fitted = (_fit_column(name, on, take_rows(column, rows)) for name, column in columns.items())
    return tuple(part for part in fitted if part.width)


def _fit_column(name: str, on: FeatureLevel, column: Column) -> FittedFeature:
    if not isinstance(column, Categories):
        return fit_numbers(name, on, column, any_sparse_is_bag=True)
    if is_free_text(column, numbers_are_words=True) and not (on == "edge" and name in TYPE_NAMES):
        words, idf = fit_words(column, MAX_WORDS[on])
        if words:
            return Words(name, on, len(words), words, idf)
    return OneHot(name, on, tuple(column.names[code] for code in np.unique(column.codes) if code >= 0))
