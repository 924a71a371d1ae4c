"""What becomes of each column of a data set."""

from dataclasses import dataclass, field

import numpy as np

from graphssl.analysis.summary.layout import SummaryStatistics, number, percent, section, shortened
from graphssl.data.columns import Categories, Column, Matrix
from graphssl.data.dataset import Dataset
from graphssl.data.wording import counted
from graphssl.features.input_features import InputFeature
from graphssl.features.schema import Schema
from graphssl.runtime.text_tables import table

_EXAMPLES, _LONGEST_EXAMPLE = 3, 20
_MOST_CLASSES = 50


@dataclass(frozen=True)
class ColumnSummary:
    """The treatment of each column of the `nodes` and the `edges`, and the `width` of a node's input."""

    nodes: dict[str, str]
    edges: dict[str, str]
    width: int
    text: str = field(repr=False)

    @classmethod
    def of(cls, data: Dataset, usable: Dataset, schema: Schema) -> "ColumnSummary":
        """Describe the columns of `data`. `usable` is the same data without the columns that are like ids."""
        fitted: dict[tuple[str, str], InputFeature] = {(part.on, part.name): part for part in schema.input_features}
        treatments: dict[str, dict[str, str]] = {"node": {}, "edge": {}}
        rows = []
        for on, columns, kept in (
            ("node", data.columns, usable.columns),
            ("edge", data.edges.columns, usable.edges.columns),
        ):
            own = []
            for name, column in columns.items():
                treatments[on][name] = _treatment(fitted.get((on, name)), name not in kept, schema)
                own.append([name, on, treatments[on][name], _content(column)])
            rows += shortened(own)
        for level, target in data.targets.items():
            several = target.kind != "classes" and len(target.names) > 1
            rows.append(
                [f"({len(target.names):,} labels)" if several else target.name, level, "label, never a feature", ""]
            )
        rows += shortened([[name, "", "left out", ""] for name in data.ignored])

        lines = table([["column", "of", "treatment", "content"], *rows]) if rows else []
        made = ", ".join(str(feature) for feature in schema.features if not isinstance(feature, InputFeature))
        if made:
            lines.append(f"With no node features given, the command below makes: {made}.")
        lines.append(f"Each node enters the encoder as {counted(schema.width, 'number')}.")
        return cls(treatments["node"], treatments["edge"], schema.width, section("Columns", lines))

    def __str__(self) -> str:
        return self.text


def _treatment(part: InputFeature | None, is_id: bool, schema: Schema) -> str:
    if part is None:
        return "not used: like an id" if is_id else "not used"
    described = str(part).removeprefix(part.name).strip().removeprefix("(").removesuffix(")")
    return f"edge type, {described}" if part is schema.edge_types else described


def _content(column: Column) -> str:
    if isinstance(column, Categories):
        text, blanks = _commonest(column), int(np.sum(column.codes < 0))
    else:
        text = _numbers(column)
        blanks = int(np.isnan(column).any(axis=1).sum()) if isinstance(column, np.ndarray) else 0
    return f"{text}; {blanks:,} blank" if blanks else text


def _commonest(column: Categories) -> str:
    counts = np.bincount(column.codes[column.codes >= 0], minlength=len(column.names))
    names = [column.names[code] for code in np.argsort(-counts, kind="stable")[:_EXAMPLES] if counts[code]]
    shown = [name if len(name) <= _LONGEST_EXAMPLE else f"{name[: _LONGEST_EXAMPLE - 3]}..." for name in names]
    return ", ".join(shown + ["..."] * int(np.count_nonzero(counts) > _EXAMPLES)) or "all blank"


def _numbers(column: Matrix) -> str:
    if not isinstance(column, np.ndarray):
        return f"{number(column.count_nonzero() / max(column.shape[0], 1))} non-zero per row"
    if _is_binary(column):
        return f"{percent(float(np.nanmean(column)))} are 1"
    return str(SummaryStatistics.of(column))


def _is_binary(values: np.ndarray) -> bool:
    return bool((values == 1).any() and ((values == 0) | (values == 1) | np.isnan(values)).all())


def possible_labels(data: Dataset) -> list[str]:
    """Return the node columns of one graph that look like classes."""

    def has_classes(column: Column) -> bool:
        if isinstance(column, Categories):
            return 2 <= len(column.names) <= min(_MOST_CLASSES, len(column.codes) / 2)
        return isinstance(column, np.ndarray) and column.shape[1] == 1 and _is_binary(column)

    return [] if data.is_collection else [name for name, column in data.columns.items() if has_classes(column)]
