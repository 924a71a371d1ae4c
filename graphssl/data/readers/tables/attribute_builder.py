"""The features, labels, split and times that tables give to a data set's nodes or graphs."""

from dataclasses import dataclass, field, replace

import numpy as np

from graphssl.data import names
from graphssl.data.columns import Column
from graphssl.data.dataset import Dataset, Level
from graphssl.data.readers.tables.columns.dates import parse_times
from graphssl.data.readers.tables.columns.features import read_features
from graphssl.data.readers.tables.columns.labels import is_identifier, label_columns, read_target
from graphssl.data.readers.tables.columns.split_column import read_split
from graphssl.data.readers.tables.columns.time_column import time_column
from graphssl.data.readers.tables.context import ReadContext
from graphssl.data.readers.tables.table import Table
from graphssl.data.splits.parts import to_split
from graphssl.data.targets import Target
from graphssl.errors import InputError


@dataclass(eq=False)
class AttributeBuilder:
    """Collects attributes from tables that have one row for each node or graph, in the data set's order."""

    context: ReadContext
    columns: dict[str, Column] = field(default_factory=dict)
    targets: dict[Level, Target] = field(default_factory=dict)
    times: dict[Level, np.ndarray] = field(default_factory=dict)
    parts: dict[Level, np.ndarray] = field(default_factory=dict)

    def add(self, table: Table, level: Level) -> None:
        """Read the split, the time, the label and the features from a table's unassigned columns."""
        context = self.context
        if (parts := read_split(table, context)) is not None:
            self.parts[level] = np.maximum(parts, self.parts.get(level, -1))
        if time := time_column(table, context, level):
            self.times[level] = np.fmax(parse_times(table, time, context), self.times.get(level, np.nan))
            context.note(table, f"{time!r} is the time")
        if labels := label_columns(table, context, only_labels=level == "graph"):
            if level in self.targets:
                raise InputError(
                    f"Both {table.where} and another table hold a {level} label. Choose one with `label=`, "
                    "under a name that only one of them has."
                )
            self.targets[level] = read_target(table, labels, context)
            context.note(table, f"the {level} label is {names.listed(labels)}")
        if level == "node":
            for name, column in read_features(table, context).items():
                self.add_feature(name, column, table.where)
        elif labels and (unused := [name for name in table.unassigned if not is_identifier(table, name)]):
            context.note(table, f"{names.listed(unused)} not used, as a graph's own columns are no features")

    def add_feature(self, name: str, column: Column, where: str) -> None:
        if name in self.columns:
            raise InputError(f"{where} has a feature {name!r}, and so has another file. Rename one of them.")
        self.columns[name] = column

    def build(self, data: Dataset) -> Dataset:
        """Return `data` with the collected attributes, the notes and the settings of the reading."""
        context = self.context
        context.require_found()
        targets = {**data.targets, **self.targets}
        for level, parts in self.parts.items():
            if level in targets:
                targets[level] = replace(targets[level], split=to_split(parts, context.notes))
        for table in context.tables:
            context.named_columns(table, "ignore")
        return replace(
            data,
            columns={**data.columns, **self.columns},
            targets=targets,
            times={**data.times, **self.times},
            notes=(*context.notes, *data.notes),
            reading=context.recorded_settings(),
            ignored=tuple(dict.fromkeys([*data.ignored, *context.ignored()])),
        )
