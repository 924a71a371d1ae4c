"""`report.html` is one file, which holds its style and its images and has no script."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import jinja2

from graphssl.errors import as_flags
from graphssl.evaluation.metrics import Metric
from graphssl.evaluation.results import Results
from graphssl.evaluation.verdict import CONFIDENCE, outcome_of
from graphssl.report.plots import Plot
from graphssl.report.prediction_plots import ConfusionMatrix
from graphssl.runtime.printable import printable
from graphssl.study.results import Study


@dataclass
class Page:
    """The content of the page. What is left empty is not shown.

    Attributes:
        predictions_source: The model and the seed whose predictions `plots` and `confusion` show.
        summary: Sections as `inspect` prints them, each a heading over its lines.
        gaps: What could not be made, and why.
        spell: Rewrites a message's keywords, as flags unless the run was made on Python objects.
    """

    kind: str
    data: str
    command: str
    config: str
    results: Results | None = None
    budgets: Plot | None = None
    training: list[Plot] = field(default_factory=list)
    health: list[list[str]] = field(default_factory=list)
    predictions_source: str = ""
    plots: list[Plot] = field(default_factory=list)
    confusion: ConfusionMatrix | None = None
    counts: dict[str, int] = field(default_factory=dict)
    summary: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)
    spell: Callable[[str], str] = as_flags

    def html(self) -> str:
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader("graphssl.report"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            finalize=lambda value: value if hasattr(value, "__html__") else printable(value),
            trim_blocks=True,
            lstrip_blocks=True,
        )
        return environment.get_template("report.html").render(
            vars(self),
            study=self.results if isinstance(self.results, Study) else None,
            bars=_bars(self.results) if self.results else {},
            confidence=f"{CONFIDENCE:.0%}",
        )


def _bars(results: Results) -> dict[str, dict[str, Any]]:
    """Place each interval, and zero, in percent of one scale that holds them all."""
    spans = {
        name: {"zero": 0.0, "low": each.low, "mean": each.mean, "high": each.high}
        for name, each in results.differences.items()
        if each.low is not None and each.high is not None and each.low <= each.high
    }
    ends = [end for span in spans.values() for end in span.values()]
    least, reach = min(ends, default=0), max(ends, default=0) - min(ends, default=0) or 1
    metric = Metric(results.metric, results.kind)
    return {
        name: {part: f"{3 + 94 * (end - least) / reach:.1f}%" for part, end in span.items()}
        | {"outcome": outcome_of(results.differences[name], metric).split()[0]}
        for name, span in spans.items()
    }
