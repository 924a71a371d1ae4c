"""The outcome of a study, as text and as `study.json`, and the names of a study's files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

from graphssl.config.architecture import Architecture
from graphssl.data.wording import counted
from graphssl.evaluation.questions import STANDINGS
from graphssl.evaluation.results import Results
from graphssl.evaluation.verdict import Best
from graphssl.runs.manifest import Manifest
from graphssl.runtime.printable import one_line
from graphssl.runtime.text_tables import table
from graphssl.study.ranking import LabelBudget

STUDY, RUNS, SCORES = "study.json", "runs", "scores"
REPORT, TABLES, TENSORBOARD = "report.html", "tables", "tensorboard"


def run_path(folder: Path, method: str, seed: int) -> Path:
    return folder / RUNS / f"{method}-{seed}"


def scores_path(folder: Path, row: str, seed: int, budget: int | None = None) -> Path:
    return folder / SCORES / f"{budget or 'all'}-labels" / f"{row}-{seed}.npz"


@dataclass(frozen=True)
class Failure:
    row: str
    seed: int
    budget: int | None
    message: str

    def __str__(self) -> str:
        labels = f", {self.budget:,} labels" if self.budget else ""
        return one_line(f"{self.row}, seed {self.seed}{labels}: {self.message}")


@dataclass(frozen=True)
class Health:
    """A method's label-free diagnostics: means over its runs, and how many of those collapsed."""

    encoder: str
    epochs: float
    effective_rank: float
    possible_rank: int
    mean_similarity: float
    collapsed: int

    @classmethod
    def of(cls, manifests: Sequence[Manifest]) -> "Health":
        found = [manifest.diagnostics for manifest in manifests if manifest.diagnostics]
        return cls(
            encoder=encoder_title(manifests[0].architecture),
            epochs=fmean(manifest.training.epochs for manifest in manifests),
            effective_rank=fmean(each.effective_rank for each in found),
            possible_rank=found[0].possible_rank,
            mean_similarity=fmean(each.mean_similarity for each in found),
            collapsed=sum(each.collapsed for each in found),
        )


def encoder_title(architecture: Architecture) -> str:
    return f"{architecture.encoder.upper()} {architecture.depth}x{architecture.width}"


def health_cells(methods: Mapping[str, Health]) -> list[list[str]]:
    cells = [["method", "encoder", "epochs", "effective rank", "mean similarity", "collapsed runs"]]
    for name, health in methods.items():
        rank = f"{health.effective_rank:.1f} of {health.possible_rank}"
        figures = f"{health.epochs:.0f}", rank, f"{health.mean_similarity:.3f}", str(health.collapsed)
        cells.append([name, health.encoder, *figures])
    return cells


@dataclass(frozen=True)
class Study(Results):
    """Several methods beside their baselines. From `graphssl.compare`. Printing it gives tables and verdict.

    It has the fields of `Results`, with a row for each method. The first row is `best`, and `checkpoint` is the
    folder of its best run, both by validation scores. `docs/compare.md` describes the other fields.
    """

    methods: list[str] = field(default_factory=list)
    titles: dict[str, str] = field(default_factory=dict)
    unlabelled: bool = False
    budgets: list[LabelBudget] = field(default_factory=list)
    diagnostics: dict[str, Health] = field(default_factory=dict)
    failures: list[Failure] = field(default_factory=list)
    folder: Path = field(default=Path(), compare=False)

    @property
    def best(self) -> str:
        return next(iter(self.rows))

    @property
    def checkpoint(self) -> Path:
        assert self.kept is not None
        return run_path(self.folder, self.best, self.kept["seed"])

    @property
    def baselines(self) -> list[str]:
        return [name for name in self.differences if name not in self.methods]

    def title(self, name: str) -> str:
        is_partial = name in self.rows and name not in (self.best, *self.differences)
        title = one_line(self.titles[name]) if name in self.titles else super().title(name)
        return f"{title} (some seeds only, not ranked)" if is_partial else title

    @property
    def sentence(self) -> str:
        ranked = sum(name in self.methods for name in self.differences) + 1
        first = f"{self.best} ranks first of {ranked} methods on validation data. " if ranked > 1 else ""
        return first + (super().sentence or "No baseline could be scored.")

    @property
    def choice(self) -> Best | None:
        """`best_model`, or in format 1 what its one verdict says."""
        if self.best_model or self.verdict is None:
            return self.best_model
        return Best(self.best, self.verdict.baseline, STANDINGS[self.verdict.outcome])

    @property
    def headline(self) -> str:
        return super().headline if self.judges_pretraining else self.best_headline

    @property
    def best_headline(self) -> str:
        assert self.choice is not None
        words = {"better": f"Pretrain with {self.best}", "worse": "A baseline is better"}
        return words.get(self.choice.outcome, "The best method does not clearly beat the best baseline")

    @property
    def advice(self) -> str:
        """What to use. The checkpoint's path completes it."""
        if self.choice is None or self.choice.outcome == "better":
            return "Use the checkpoint"
        how = "better" if self.choice.outcome == "worse" else "as good, as far as this test can tell"
        return f"A baseline is {how}: {self.title(self.choice.baseline)}. The best checkpoint is"

    def _first_row(self) -> str:
        return f"the best method ({self.best})"

    @property
    def fewest_labels(self) -> str:
        """The smallest budget in a sentence. So few labels cannot pick a baseline, so it takes the hardest."""
        if not self.budgets or not (found := self.budgets[0].differences):
            return ""
        name = min(found, key=lambda name: found[name].mean * (-1 if self.kind == "regression" else 1))
        rival = f"the baseline that tests best there, {self.title(name)}"
        return f"With only {self.budgets[0].labels:,} labels: {self.against(found[name], rival)}."

    def notes(self) -> list[str]:
        lines = super().notes()
        if self.unlabelled:
            lines.append(
                "There are no labels, so held-out links stand in for them. Another task may rank otherwise."
            )
        return lines

    def budget_cells(self) -> list[list[str]]:
        """A column for each budget, under a row of headings."""
        cells = [["labels", *(f"{budget.labels:,}" for budget in self.budgets)]]
        for name in ("pretrained", *self.rows):
            rows = [budget.rows.get(name) for budget in self.budgets]
            if any(rows):
                scores = [self.number(row.mean) + self.spread(row) if row else "" for row in rows]
                cells.append([self.title(name), *scores])
        return cells

    def gain_cells(self) -> list[list[str]]:
        """Of the chosen method at each budget: over scratch, and over the other baseline that validates best."""
        frozen = [name for name in self.baselines if not name.startswith("scratch")]
        scratch = [name for name in self.baselines if name not in frozen]
        cells = []
        for name in (*scratch[:1], *frozen[:1]):
            found = [budget.differences.get(name) for budget in self.budgets]
            cells.append([f"gain over {self.title(name)}", *(self.gain(each) if each else "" for each in found)])
        return cells

    def __str__(self) -> str:
        parts = [super().__str__()]
        if self.budgets:
            heading = "Test scores by the number of labels, for training and validation together"
            parts.append("\n".join([heading, *table(self.budget_cells(), "<>"), self.fewest_labels]))
        parts.append("\n".join(table(health_cells(self.diagnostics), "<<>")))
        if self.failures:
            heading = f"{counted(len(self.failures), 'part')} of the study failed, and `resume=True` tries again:"
            parts.append("\n  ".join([heading, *map(str, self.failures)]))
        return "\n\n".join([*parts, f"{self.advice} {one_line(self.checkpoint)}"])
