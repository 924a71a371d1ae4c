"""The outcome of an evaluation, as a table, a verdict and `results.json`."""

import json
from dataclasses import asdict, dataclass, field, fields, replace
from math import nan
from pathlib import Path
from typing import Any, Self

import msgspec

from graphssl.errors import InputError
from graphssl.evaluation.comparison import Row
from graphssl.evaluation.metrics import Metric
from graphssl.evaluation.titles import KIND_TITLES, PROBE_TITLES, ROW_TITLES
from graphssl.evaluation.verdict import CONFIDENCE, LEAST_ITEMS, Best, Difference, Verdict, outcome_of
from graphssl.runtime.printable import one_line

FORMAT_VERSION = 2


@dataclass(frozen=True)
class Results:
    """Scores of an encoder and its baselines. Printing it gives the table and the verdict.

    The first of the `rows` is "pretrained", or in that mode "scratch". Each row has `mean`, `std`, `values`
    (test scores, one for each seed) and `validation`. `verdict` says whether pretraining helped, and
    `best_model` which row is best. `model` is the kept `graphssl.Model`, or `None` after a probe that only scores.
    `docs/checkpoints.md` describes every field.
    """

    data: str
    task: str
    mode: str
    metric: str
    probe: str
    split: str
    setting: str
    seeds: list[int]
    varied: list[str]
    rows: dict[str, Row]
    kind: str = "classes"
    label: str | None = None
    positive_class: str | None = None
    head: str | None = None
    # How many labels or classes the metric averages, and those that some test part cannot score.
    averaged: int = 1
    undefined: list[str] = field(default_factory=list)
    metrics: dict[str, dict[str, float]] = field(default_factory=dict)
    differences: dict[str, Difference] = field(default_factory=dict)
    verdict: Verdict | None = None
    kept: dict[str, Any] | None = None
    best_model: Best | None = None
    names: list[str] = field(default_factory=list)  # Of the classes, labels or values.
    # Whether the checkpoint had been trained on labels or links already.
    tuned_before: bool = False
    model: Any = field(default=None, compare=False, repr=False)
    # The first row's `Predictions` under the kept seed, by part. They are saved in files of their own.
    outputs: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)

    def to_json(self) -> str:
        """The content of `results.json`."""
        saved = [each.name for each in fields(self) if each.compare]
        values = {
            name: value for name, value in asdict(replace(self, model=None, outputs={})).items() if name in saved
        }
        if self.verdict:
            values["verdict"]["sentence"] = self.sentence
        if self.best_model:
            values["best_model"]["sentence"] = self.best_sentence
        plain = json.loads(json.dumps(values), parse_constant=lambda _: None)  # JSON has no NaN.
        return json.dumps({"format_version": FORMAT_VERSION, **plain}, indent=2) + "\n"

    @classmethod
    def read(cls, path: Path) -> Self:
        """What `to_json` wrote."""
        try:
            values = json.loads(path.read_bytes(), object_hook=_with_nan)
            if (version := values["format_version"]) <= FORMAT_VERSION:
                return msgspec.convert(values, cls)
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is cut off or damaged ({error}). Copy it again.") from None
        raise InputError(
            f"{path} has format {version}, and this graphssl reads up to {FORMAT_VERSION}. Upgrade it."
        )

    @property
    def baselines(self) -> list[str]:
        return list(self.differences)

    def title(self, name: str) -> str:
        """Of a row."""
        if name == "pretrained" and self.tuned_before:
            return "checkpoint's encoder"
        return ROW_TITLES.get(name, one_line(name))

    def number(self, value: float, sign: str = "") -> str:
        if self.kind != "regression":
            return f"{100 * value:{sign}.1f}"
        # Four significant digits of the first row, whatever the label's unit.
        power = int(f"{next(iter(self.rows.values())).mean:e}".partition("e")[2] or 0)
        return f"{value:{sign}.{min(max(3 - power, 0), 12)}f}" if power else f"{value:{sign}.3f}"

    def interval(self, difference: Difference) -> str:
        if difference.low is None or difference.high is None:
            return ""
        return f"{self.number(difference.low, '+')} to {self.number(difference.high, '+')}"

    def gain(self, difference: Difference) -> str:
        interval = self.interval(difference)
        return self.number(difference.mean, "+") + (f" ({interval})" if interval else "")

    def against(self, difference: Difference, rival: str) -> str:
        unit = f" {self.metric.upper()}" if self.kind == "regression" else " points"
        interval = self.interval(difference)
        sure = (
            f"{CONFIDENCE:.0%} interval {interval}"
            if interval
            else f"under {LEAST_ITEMS} test items are too few to tell"
        )
        return f"{self.number(difference.mean, '+')}{unit} against {rival} ({sure})"

    @property
    def judges_pretraining(self) -> bool:
        """Whether `verdict` compares the encoder with the same one without pretraining."""
        return self.verdict is not None and self.verdict.question == "pretraining"

    @property
    def headline(self) -> str:
        return self.best_headline if self.best_model and not self.judges_pretraining else self._effect()

    def _effect(self) -> str:
        assert self.verdict is not None
        what, outcome = "Training from scratch" if self.mode == "scratch" else "Pretraining", self.verdict.outcome
        return f"{what} {'made ' * (outcome == 'no clear difference')}{outcome}"

    @property
    def best_headline(self) -> str:
        assert self.best_model is not None
        words = {"better": "The model beats the best baseline", "worse": "A baseline is better"}
        return words.get(self.best_model.outcome, "The model does not clearly beat the best baseline")

    @property
    def sentence(self) -> str:
        """The verdict in plain words: whether pretraining helped, or if the table cannot tell, `best_sentence`."""
        if self.verdict is None:
            return ""
        if self.best_model and not self.judges_pretraining:
            return self.best_sentence
        difference, effect = self.differences[self.verdict.baseline], self._effect()
        if not self.judges_pretraining:  # Format 1 had one verdict, against the strongest baseline.
            return f"{effect}: {self._against_strongest(self.verdict.baseline)}."
        control = "the same encoder " + ("trained from scratch" if self.mode == "full" else "untrained")
        is_vetoed = self.verdict.outcome != outcome_of(difference, Metric(self.metric, self.kind))
        veto = ", but it does not clearly beat a constant guess" * is_vetoed
        return f"{effect}: {self.against(difference, control)}{veto}."

    @property
    def best_sentence(self) -> str:
        """Which model is best, and whether a baseline beats the first row, in plain words."""
        if (best := self.best_model) is None:
            return ""
        own = self._first_row()
        standing = {"better": f"{own} is ahead", "worse": f"a baseline beats {own}"}
        tested = standing.get(best.outcome, f"{own} is not clearly ahead or behind")
        chosen = f"Best model on validation data: {self.title(best.row)}"
        return f"{chosen}. On test data {tested}: {self._against_strongest(best.baseline)}."

    def _first_row(self) -> str:
        return f"the {'model that is kept' if self.kept else 'first row'} ({self.title(next(iter(self.rows)))})"

    def sentences(self) -> list[str]:
        """The answers to both questions, as far as the table has them."""
        return [self.sentence, self.best_sentence] if self.judges_pretraining else [self.sentence]

    def _against_strongest(self, baseline: str) -> str:
        sign, score = -1 if self.kind == "regression" else 1, self.rows[baseline].validation
        is_first = not any(sign * self.rows[name].validation > sign * score for name in self.baselines)
        rival = f"the strongest {'' if is_first else 'frozen '}baseline, {self.title(baseline)}"
        return self.against(self.differences[baseline], rival)

    def heading(self) -> list[str]:
        task = "Link type" if self.task == "link" and self.kind != "links" else self.task.capitalize()
        unit = ", lower is better" if self.kind == "regression" else " in percent"
        of_class = self.positive_class is not None and self.metric not in ("accuracy", "roc-auc")
        metric = f"{self.metric} of class {one_line(self.positive_class)}" if of_class else self.metric
        probe = (
            "ridge regression"
            if (self.probe, self.kind) == ("logistic", "regression")
            else PROBE_TITLES.get(self.probe)
        )
        how = probe or f"{self.head} head"
        if self.mode != "linear":
            how = f"{'fine-tuned' if self.mode == 'full' else 'from scratch'}, {self.head} head"
            how += f", frozen rows by {probe}" if probe else ""
        return [
            f"{task} {KIND_TITLES.get(self.kind, self.kind)} on {one_line(self.data)}: {metric}{unit}",
            f"({how}, split {one_line(self.split)}, {self.setting})",
        ]

    def spread(self, row: Row) -> str:
        return "" if row.std is None else f" ± {self.number(row.std)}"

    def notes(self) -> list[str]:
        """How to read the table."""
        lines = []
        if self.tuned_before:
            lines.append("The checkpoint was trained on a task already, so the table cannot judge pretraining.")
        if self.verdict and self.differences[self.verdict.baseline].low is not None:
            items = f"the {self.verdict.test_items:,} test {'pair' if self.task == 'link' else self.task}s"
            covered = [items, *(f"{len(self.seeds)} {source}" for source in self.verdict.covers[1:2])]
            lines.append(f"Intervals cover the choice of {' and of '.join(covered)}.")
        if varied := " and ".join(self.varied):
            lines.append(f"± is the standard deviation over {len(self.seeds)} seeds, which vary the {varied}.")
        if self.undefined:
            lines.append(
                f"{self.averaged - len(self.undefined)} of {self.averaged} scored: {self.metric} is undefined for "
                f"{one_line(', '.join(self.undefined))}, where a test part has only one class or none."
            )
        return lines

    def __str__(self) -> str:
        left = max(21, *(len(self.title(name)) for name in self.rows))
        width = max(len(self.spread(row)) for row in self.rows.values())
        scores = [self.number(score) for row in self.rows.values() for score in (row.validation, row.mean)]
        wide = max(9, 1 + max(map(len, scores)))
        titles = f"{'':{left}}{'validation':>{wide + 1}}{'test':>{wide}}{'':{width}}  first row less this"
        lines = [*self.heading(), "", titles]
        for name, row in self.rows.items():
            line = (
                f"{self.title(name):{left}}{self.number(row.validation):>{wide + 1}}{self.number(row.mean):>{wide}}"
            )
            line += self.spread(row).ljust(width)
            if difference := self.differences.get(name):
                interval = self.interval(difference)
                line += f"  {self.number(difference.mean, '+'):>6}" + (f" ({interval})" if interval else "")
            lines.append(line.rstrip())
        return "\n".join([*lines, "", *self.sentences(), *self.notes()])


def _with_nan(values: dict[str, Any]) -> dict[str, Any]:
    """JSON holds an undefined score as null."""
    if "mean" not in values:
        return values
    scores = {name: nan for name in ("mean", "validation") if values.get(name, 0) is None}
    if "values" in values:
        return values | scores | {"values": [nan if value is None else value for value in values["values"]]}
    return values | scores
