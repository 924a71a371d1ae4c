"""The reading options that apply to a finished `Dataset`, whatever its format."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from graphssl.config.reading import ReadOptions
from graphssl.data.columns import Categories
from graphssl.data.dataset import Dataset
from graphssl.data.names import matching
from graphssl.data.splits.parts import part_codes, to_split
from graphssl.errors import InputError, keyword, unknown


def require_labels(data: Dataset, reading: ReadOptions) -> None:
    """Refuse a label that was asked for, if the data's format has fixed other labels."""
    columns = [name for target in data.targets.values() for name in target.columns]
    for name in sorted(reading.label):
        if name not in data.reading.get("label", ()) and not matching(name, columns):
            raise InputError(f"The format of {data.name} fixes its labels. Leave out {keyword('label', name)}.")


def with_categories(data: Dataset, names: Sequence[str]) -> Dataset:
    """Return the data with the named columns of numbers as categories."""
    columns = dict(data.columns)
    for name in names:
        if name not in columns:
            raise unknown("categorical column", name, columns)
        if isinstance(column := columns[name], np.ndarray) and column.shape[1] == 1:
            columns[name] = Categories.of(column[:, 0])
    return replace(data, columns=columns) if names else data


def with_split(data: Dataset, name: str | None) -> Dataset:
    """Return the data with the node attribute `name` as its split, unless a table's reader has done that."""
    if name is None:
        return data
    if (found := matching(name, data.columns)) is None:
        has_own = data.links is not None or any(target.split for target in data.targets.values())
        if name == data.reading.get("split_column") or (has_own and "split_column" not in data.reading):
            return data
        raise unknown("split column", name, data.columns)
    if not isinstance(column := data.columns[found], Categories):
        raise InputError(f"The split {name!r} holds numbers. Write train, validation or test.")
    notes = list(data.notes)
    split = to_split(part_codes(name, column, lambda row: f"{data.name}, node {data.ids('node')[row]}"), notes)
    return replace(
        data,
        columns={key: column for key, column in data.columns.items() if key != found},
        targets={key: replace(each, split=split) if key == "node" else each for key, each in data.targets.items()},
        notes=tuple(notes),
        reading={**data.reading, "split_column": name},
    )


def with_ignore_and_direction(source: Dataset, reading: ReadOptions) -> Dataset:
    """Return the data without the ignored features, and directed or not as the options say."""
    names = [*source.columns, *source.edges.columns, "weight"]
    ignore = [name for name in reading.ignore if name in names and name not in source.ignored]
    directed = source.directed if reading.directed is None else reading.directed
    if not ignore and directed == source.directed:
        return source
    if "weight" in ignore:
        source = replace(source, edges=replace(source.edges, weights=np.ones_like(source.edges.weights)))
    kept = [name for name in names if name not in ignore]
    return replace(source.narrowed(kept, kept, directed), ignored=(*source.ignored, *ignore))
