"""All that `inspect` found, as figures and as text."""

import textwrap
from dataclasses import dataclass

from graphssl.analysis.summary.centrality import Centrality
from graphssl.analysis.summary.columns import Columns
from graphssl.analysis.summary.labels import Labels
from graphssl.analysis.summary.layout import section
from graphssl.analysis.summary.structure import Structure
from graphssl.analysis.summary.suggestion import Suggestion
from graphssl.data.dataset import Level
from graphssl.runtime.printable import one_line
from graphssl.runtime.text_tables import table

_LINE, _MOST_NAMES = 100, 8


@dataclass(frozen=True, repr=False)
class Summary:
    """What a data set holds and how it will be treated. From `graphssl.inspect`. Printing it gives the report.

    `notes` say what reading chose, merged or dropped. Molecules and edgeless data have no `centrality`.
    """

    title: str
    notes: tuple[str, ...]
    structure: Structure
    centrality: Centrality | None
    extras: dict[str, str]
    labels: dict[Level, Labels]
    possible_labels: list[str]
    columns: Columns
    suggestion: Suggestion

    def __repr__(self) -> str:
        reasons = textwrap.wrap(" ".join(self.suggestion.reasons), _LINE, break_on_hyphens=False)
        sections = [
            one_line(self.title),
            section("Reading", self.notes or ["Nothing was merged or dropped."]),
            self.structure,
            section("Times, sides and held-out links", table(list(self.extras.items()))),
            self.centrality,
            *(self.labels.values() or [section("Labels", self._without_labels())]),
            self.columns,
            section("A first command to try", [*reasons, "", self.suggestion.command]),
        ]
        return "\n\n".join(str(part) for part in sections if part)

    def _without_labels(self) -> list[str]:
        if not self.possible_labels:
            return ["None. Pretraining needs none. If a column is to be predicted, name it with `label=`."]
        names = ", ".join(map(repr, self.possible_labels[:_MOST_NAMES])) + ", ..." * (
            len(self.possible_labels) > _MOST_NAMES
        )
        return [
            f"None. Is one of these columns to be predicted: {names}?",
            "Then name it with `label=` now: an encoder that took it as a feature cannot predict it.",
        ]
