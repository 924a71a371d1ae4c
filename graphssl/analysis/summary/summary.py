"""All that `inspect` found, as figures and as text."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass

from graphssl.analysis.summary.centrality import Centrality
from graphssl.analysis.summary.columns import ColumnSummary
from graphssl.analysis.summary.labels import LabelSummary
from graphssl.analysis.summary.layout import section
from graphssl.analysis.summary.structure import StructureSummary
from graphssl.analysis.summary.suggestion import Suggestion
from graphssl.data.dataset import Level
from graphssl.runtime.printable import one_line
from graphssl.runtime.text_tables import table

_LINE, _MOST_NAMES = 100, 8


@dataclass(frozen=True, repr=False)
class Summary:
    """What a data set holds and how it will be treated. `graphssl.inspect` returns it, and it prints as a report.

    Attributes:
        title: The data's name and counts.
        notes: What reading chose, merged or dropped.
        structure: Sizes, degrees, components and clustering.
        centrality: The most central nodes. Molecules and edgeless data have none.
        extras: A line about each of the data's times, sides and held-out links, by its title.
        labels: The balance and homophily of the labels, under "node" or "graph".
        possible_labels: The node columns that look like classes.
        columns: How each column is treated.
        suggestion: A first pretraining command, its keywords and the reasons for them.
    """

    title: str
    notes: tuple[str, ...]
    structure: StructureSummary
    centrality: Centrality | None
    extras: dict[str, str]
    labels: dict[Level, LabelSummary]
    possible_labels: list[str]
    columns: ColumnSummary
    suggestion: Suggestion

    def __repr__(self) -> str:
        return self.text()

    def text(self, spell: Callable[[str], str] = str) -> str:
        """Return the report. `spell` rewrites the sentences that name settings, and never the data's own text."""
        reasons = textwrap.wrap(" ".join(map(spell, self.suggestion.reasons)), _LINE, break_on_hyphens=False)
        sections = [
            one_line(self.title),
            section("Reading", [*map(spell, self.notes)] or ["Nothing was merged or dropped."]),
            self.structure,
            section("Times, sides and held-out links", table(list(self.extras.items()))),
            self.centrality,
            *(self.labels.values() or [section("Labels", [*map(spell, self._without_labels())])]),
            self.columns,
            section("A first command to try", [*reasons, "", self.suggestion.command]),
        ]
        return "\n\n".join(str(part) for part in sections if part)

    def _without_labels(self) -> list[str]:
        if not self.possible_labels:
            return ["None. Pretraining needs none. If a column is to be predicted, name it with `label=`."]
        names = ", ".join(map(repr, self.possible_labels[:_MOST_NAMES]))
        names += ", ..." if len(self.possible_labels) > _MOST_NAMES else ""
        return [
            f"None. Is one of these columns to be predicted: {names}?",
            "Then name it with `label=` now: an encoder that took it as a feature cannot predict it.",
        ]
