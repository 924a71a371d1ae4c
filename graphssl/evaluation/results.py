"""The outcome of an evaluation, as a table and a verdict in words."""

from dataclasses import dataclass

from graphssl.evaluation.comparison import Row
from graphssl.evaluation.metrics import Metric
from graphssl.evaluation.scores import Scores
from graphssl.evaluation.verdict import CONFIDENCE, MIN_TEST_ITEMS, Difference, outcome_of
from graphssl.runtime.printable import one_line

_PROBE_TITLES = {
    "logistic": "logistic regression",
    "svm": "RBF SVM",
    "knn": "nearest neighbours",
    "forest": "random forest",
}
_KIND_TITLES = {"classes": "classification", "multi-label": "multi-label classification", "links": "prediction"}


@dataclass(frozen=True)
class Results(Scores):
    """Scores of an encoder and its baselines. Printing it gives the table and the verdict.

    `results.json` holds every field but `model` and `outputs`.

    Attributes:
        rows: The scores of each predictor, by name. The first is "pretrained", or in that mode "scratch". Each has
            `mean`, `std`, `values` (a test score for each seed) and `validation`.
        titles: What the table calls each row.
        roles: Whether each row is "pretrained", "scratch", "untrained" or another "baseline".
        metrics: Each row's mean test score by every metric that its outputs allow.
        differences: The first row's test score less each other row's, with its interval.
        verdict: Whether pretraining helped.
        best_model: Which row is best, and how the first row stands against the strongest baseline.
        averaged: How many labels or classes the metric averages.
        undefined: Those of them that some test part cannot score.
        names: The names of the classes, labels or values.
        tuned_before: Whether the checkpoint had already been trained on labels or links.
        recorded_sentence: The verdict in the words of a file of format 1.
        model: The kept `graphssl.Model`, or `None` after a probe that only scores.
        outputs: The first row's "validation" and "test" outputs under the kept seed.

    Example:
        ```python
        results = graphssl.finetune("runs/cora", seeds=5)
        print(results.rows["pretrained"].mean, results.verdict.outcome)
        ```
    """

    def to_json(self) -> str:
        """Return the content of `results.json`."""
        return self._json(verdict=self.sentence, best_model=self.best_sentence)

    @property
    def baselines(self) -> list[str]:
        """The names of the baselines that the first row was compared with."""
        return [name for name in self.differences if self.roles.get(name) != "pretrained"]

    def title(self, name: str) -> str:
        """Return what the table calls a row."""
        if self.tuned_before and self.roles.get(name) == "pretrained":
            return "checkpoint's encoder"
        return one_line(self.titles.get(name, name))

    def number(self, value: float, sign: str = "") -> str:
        """Format a score in percent, or an error in the label's unit."""
        if self.kind != "regression":
            return f"{100 * value:{sign}.1f}"
        # The first row gets four significant digits, whatever the label's unit.
        power = int(f"{next(iter(self.rows.values())).mean:e}".partition("e")[2] or 0)
        return f"{value:{sign}.{min(max(3 - power, 0), 12)}f}" if power else f"{value:{sign}.3f}"

    def interval(self, difference: Difference) -> str:
        if difference.low is None or difference.high is None:
            return ""
        return f"{self.number(difference.low, '+')} to {self.number(difference.high, '+')}"

    def gain(self, difference: Difference) -> str:
        interval = self.interval(difference)
        return self.number(difference.mean, "+") + (f" ({interval})" if interval else "")

    def against(self, difference: Difference, baseline: str) -> str:
        """Describe a difference to the `baseline` in words, with its interval."""
        unit = f" {self.metric.upper()}" if self.kind == "regression" else " points"
        interval = self.interval(difference)
        sure = (
            f"{CONFIDENCE:.0%} interval {interval}"
            if interval
            else f"under {MIN_TEST_ITEMS} test items are too few to tell"
        )
        return f"{self.number(difference.mean, '+')}{unit} against {baseline} ({sure})"

    @property
    def judges_pretraining(self) -> bool:
        """Whether `verdict` compares the encoder with the same one without pretraining."""
        return self.verdict is not None and self.verdict.question == "pretraining"

    @property
    def headline(self) -> str:
        return self._effect() if self.judges_pretraining else self.best_headline

    def _effect(self) -> str:
        assert self.verdict is not None
        outcome = self.verdict.outcome
        return f"Pretraining made {outcome}" if outcome == "no clear difference" else f"Pretraining {outcome}"

    @property
    def best_headline(self) -> str:
        assert self.best_model is not None
        words = {"better": "The model beats the best baseline", "worse": "A baseline is better"}
        return words.get(self.best_model.outcome, "The model does not clearly beat the best baseline")

    @property
    def sentence(self) -> str:
        """The verdict in plain words: whether pretraining helped, or if the table cannot tell, `best_sentence`."""
        return self.recorded_sentence or self._sentence()

    def _sentence(self) -> str:
        if self.verdict is None or not self.judges_pretraining:
            return self.best_sentence
        difference, effect = self.differences[self.verdict.baseline], self._effect()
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
        """Return the answers to both questions, as far as the table has them."""
        return [self.sentence, self.best_sentence] if self.judges_pretraining else [self.sentence]

    def _against_strongest(self, baseline: str) -> str:
        sign, score = Metric(self.metric, self.kind).sign, self.rows[baseline].validation
        is_first = not any(sign * self.rows[name].validation > sign * score for name in self.baselines)
        described = f"the strongest {'' if is_first else 'frozen '}baseline, {self.title(baseline)}"
        return self.against(self.differences[baseline], described)

    @property
    def subject(self) -> str:
        """What was scored, such as "Node classification on cora"."""
        task = "Link type" if self.task == "link" and self.kind != "links" else self.task.capitalize()
        return f"{task} {_KIND_TITLES.get(self.kind, self.kind)} on {one_line(self.data)}"

    @property
    def measure(self) -> str:
        """What the scores are, such as "accuracy in percent"."""
        unit = ", lower is better" if self.kind == "regression" else " in percent"
        if self.positive_class is None or self.metric in ("accuracy", "roc-auc"):
            return self.metric + unit
        return f"{self.metric} of class {one_line(self.positive_class)}{unit}"

    def heading(self) -> list[str]:
        """Return the two lines above the table: what was scored, and how."""
        probe = (
            "ridge regression"
            if (self.probe, self.kind) == ("logistic", "regression")
            else _PROBE_TITLES.get(self.probe)
        )
        how = probe or f"{self.head} head"
        if self.mode != "linear":
            how = f"{'fine-tuned' if self.mode == 'full' else 'from scratch'}, {self.head} head"
            how += f", frozen rows by {probe}" if probe else ""
        return [
            f"{self.subject}: {self.measure}",
            f"({how}, split {one_line(self.split)}, {self.setting})",
        ]

    def spread(self, row: Row) -> str:
        return "" if row.std is None else f" ± {self.number(row.std)}"

    def notes(self) -> list[str]:
        """Return the lines that say how to read the table."""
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
