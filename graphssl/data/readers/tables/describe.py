"""Giving a data set's nodes or graphs the features, labels, split and times of a table's rows."""

from dataclasses import dataclass, field, replace

import numpy as np

from graphssl.data import names
from graphssl.data.columns import Column
from graphssl.data.dataset import Dataset, Level
from graphssl.data.readers.tables.choices import Choices
from graphssl.data.readers.tables.columns import values
from graphssl.data.readers.tables.columns.features import read_features
from graphssl.data.readers.tables.columns.labels import is_identifier, label_columns, read_parts, read_target
from graphssl.data.readers.tables.columns.time_column import time_column
from graphssl.data.readers.tables.table import Table
from graphssl.data.splits.parts import to_split
from graphssl.data.targets import Target
from graphssl.errors import InputError


@dataclass(eq=False)
class Description:
    """Gathers what the tables say. Each has a row for each node or graph, in their order."""

    choices: Choices
    columns: dict[str, Column] = field(default_factory=dict)
    targets: dict[Level, Target] = field(default_factory=dict)
    times: dict[Level, np.ndarray] = field(default_factory=dict)
    parts: dict[Level, np.ndarray] = field(default_factory=dict)

    def add(self, table: Table, level: Level) -> None:
        choices = self.choices
        if (parts := read_parts(table, choices)) is not None:
            self.parts[level] = np.maximum(parts, self.parts.get(level, -1))
        if time := time_column(table, choices, level):
            self.times[level] = np.fmax(values.times(table, time, choices), self.times.get(level, np.nan))
            choices.note(table, f"{time!r} is the time")
        if labels := label_columns(table, choices, only_labels=level == "graph"):
            if level in self.targets:
                raise InputError(
                    f"Both {table.where} and another table hold a {level} label. Choose one with `label=`, "
                    "under a name that only one of them has."
                )
            self.targets[level] = read_target(table, labels, choices)
            choices.note(table, f"the {level} label is {names.listed(labels)}")
        if level == "node":
            for name, column in read_features(table, choices).items():
                self.add_feature(name, column, table.where)
        elif labels and (unused := [name for name in table.free if not is_identifier(table, name)]):
            choices.note(table, f"{names.listed(unused)} not used, as a graph's own columns are no features")

    def add_feature(self, name: str, column: Column, where: str) -> None:
        if name in self.columns:
            raise InputError(f"{where} has a feature {name!r}, and so has another file. Rename one of them.")
        self.columns[name] = column

    def applied(self, data: Dataset) -> Dataset:
        choices = self.choices
        choices.require_found()
        targets = {**data.targets, **self.targets}
        for level, parts in self.parts.items():
            if level in targets:
                targets[level] = replace(targets[level], split=to_split(parts, choices.notes))
        for table in choices.tables:
            choices.asked(table, "ignore")
        return replace(
            data,
            columns={**data.columns, **self.columns},
            targets=targets,
            times={**data.times, **self.times},
            notes=(*choices.notes, *data.notes),
            reading=choices.carried(),
            ignored=tuple(dict.fromkeys([*data.ignored, *choices.ignored()])),
        )
