"""What becomes of each column of a data set."""

from dataclasses import dataclass

import numpy as np

from graphssl.data.columns import Categories, Column
from graphssl.data.dataset import Dataset
from graphssl.data.targets import Target
from graphssl.inputs.given import Given
from graphssl.inputs.schema import Schema
from graphssl.report.summary.layout import Spread, counted, section, shortened, table

_EXAMPLES, _LONGEST_EXAMPLE = 3, 20


@dataclass(frozen=True)
class Columns:
    """The treatment of each column of the `nodes` and the `edges`, and the `width` of a node's input."""

    nodes: dict[str, str]
    edges: dict[str, str]
    width: int
    text: str

    @classmethod
    def of(cls, data: Dataset, schema: Schema) -> "Columns":
        fitted: dict[tuple[str, str], Given] = {(part.on, part.name): part for part in schema.given}
        treatments: dict[str, dict[str, str]] = {"node": {}, "edge": {}}
        rows = []
        for on, columns in (("node", data.columns), ("edge", data.edges.columns)):
            own = []
            for name, column in columns.items():
                treatments[on][name] = _treatment(fitted.get((on, name)), column, schema)
                own.append([name, on, treatments[on][name], _content(column)])
            rows += shortened(own)
        for level, target in data.targets.items():
            rows += shortened([[name, level, "label, never a feature", ""] for name in _label_columns(target)])
        rows += shortened([[name, "", "left out", ""] for name in data.ignored])

        lines = table([["column", "of", "treatment", "content"], *rows]) if rows else []
        made = ", ".join(str(feature) for feature in schema.features if not isinstance(feature, Given))
        if made:
            lines.append(f"The nodes have no features, so the command below makes some: {made}.")
        fitted_on = ", scaled on the training part" if schema.fitted_on == "train" else ""
        lines.append(f"Each node enters the encoder as {counted(schema.width, 'number')}{fitted_on}.")
        return cls(treatments["node"], treatments["edge"], schema.width, section("Columns", lines))

    def __str__(self) -> str:
        return self.text


def _label_columns(target: Target) -> tuple[str, ...]:
    return target.names if target.kind != "classes" and target.name == ", ".join(target.names) else (target.name,)


def _treatment(part: Given | None, column: Column, schema: Schema) -> str:
    if part is not None:
        described = str(part).removeprefix(part.name).strip().removeprefix("(").removesuffix(")")
        return f"edge type, {described}" if part is schema.edge_types else described
    if isinstance(column, Categories) and np.sum(column.codes >= 0) == len(column.names) > 2:
        return "not used: all different, like an id"
    return "not used"


def _content(column: Column) -> str:
    if not isinstance(column, Categories):
        if isinstance(column, np.ndarray) and column.shape[1] == 1:
            return str(Spread.of(column))
        return f"{Spread.of(np.asarray((column != 0).sum(axis=1))).mean:,.1f} non-zero in a row, on average"
    counts = np.bincount(column.codes[column.codes >= 0], minlength=len(column.names))
    names = [column.names[code] for code in np.argsort(-counts, kind="stable")[:_EXAMPLES]]
    shown = [name if len(name) <= _LONGEST_EXAMPLE else f"{name[: _LONGEST_EXAMPLE - 3]}..." for name in names]
    blanks = len(column.codes) - counts.sum()
    return ", ".join(shown + ["..."] * (len(counts) > _EXAMPLES)) + (f"; {blanks:,} blank" if blanks else "")
