"""The outcome of a study, as text and as `study.json`, and the names of a study's files."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

from graphssl.config.architecture import Architecture
from graphssl.data.wording import counted
from graphssl.evaluation.results import Results
from graphssl.runs.checkpoint.manifest import Manifest
from graphssl.runtime.printable import one_line
from graphssl.runtime.text_tables import table
from graphssl.study.ranking import BEST_METHOD, LabelBudget

RUNS, SCORES = "runs", "scores"
REPORT, TABLES, TENSORBOARD = "report.html", "tables", "tensorboard"


def run_path(folder: Path, method: str, seed: int) -> Path:
    return folder / RUNS / f"{method}-{seed}"


def scores_path(folder: Path, row: str, seed: int, budget: int | None = None) -> Path:
    return folder / SCORES / f"{budget or 'all'}-labels" / f"{row}-{seed}.npz"


@dataclass(frozen=True)
class Failure:
    """A row that could not be pretrained or scored under one seed, and why."""

    row: str
    seed: int
    budget: int | None
    message: str

    def __str__(self) -> str:
        labels = f", {self.budget:,} labels" if self.budget else ""
        return one_line(f"{self.row}, seed {self.seed}{labels}: {self.message}")


@dataclass(frozen=True)
class MethodDiagnostics:
    """A method's label-free diagnostics: means over its runs, and how many of those collapsed."""

    encoder: str
    epochs: float
    effective_rank: float
    possible_rank: int
    mean_similarity: float
    collapsed: int

    @classmethod
    def of(cls, manifests: Sequence[Manifest]) -> "MethodDiagnostics":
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


def diagnostics_cells(methods: Mapping[str, MethodDiagnostics]) -> list[list[str]]:
    cells = [["method", "encoder", "epochs", "effective rank", "mean similarity", "collapsed runs"]]
    for name, health in methods.items():
        rank = f"{health.effective_rank:.1f} of {health.possible_rank}"
        figures = f"{health.epochs:.0f}", rank, f"{health.mean_similarity:.3f}", str(health.collapsed)
        cells.append([name, health.encoder, *figures])
    return cells


@dataclass(frozen=True)
class Study(Results):
    """Several methods beside their baselines, as `graphssl.compare` returns them. Printing it gives the tables.

    It has the fields of `Results`, with a row for each method.

    Attributes:
        methods: The methods that were asked for.
        unlabelled: Whether held-out links stood in for labels, because the data has none.
        budgets: The scores with few labels.
        diagnostics: Each method's label-free diagnostics.
        failures: The parts of the study that failed.
        folder: The study's folder.

    Example:
        ```python
        study = graphssl.compare("cora", out="runs/study")
        encoder = graphssl.load(study.checkpoint)
        ```
    """

    methods: list[str] = field(default_factory=list)
    unlabelled: bool = False
    budgets: list[LabelBudget] = field(default_factory=list)
    diagnostics: dict[str, MethodDiagnostics] = field(default_factory=dict)
    failures: list[Failure] = field(default_factory=list)
    folder: Path = field(default=Path(), compare=False)

    @property
    def best(self) -> str:
        """The method with the best validation score, which is the first row."""
        return next(iter(self.rows))

    @property
    def checkpoint(self) -> Path:
        """The folder of that method's run with the best validation score."""
        assert self.kept is not None
        return run_path(self.folder, self.best, self.kept["seed"])

    def title(self, name: str) -> str:
        is_partial = name in self.rows and name not in (self.best, *self.differences)
        title = super().title(name)
        return f"{title} (some seeds only, not ranked)" if is_partial else title

    def _sentence(self) -> str:
        ranked = sum(name in self.methods for name in self.differences) + 1
        first = f"{self.best} ranks first of {ranked} methods on validation data. " if ranked > 1 else ""
        return first + (super()._sentence() or "No baseline could be scored.")

    @property
    def best_headline(self) -> str:
        assert self.best_model is not None
        words = {"better": f"Pretrain with {self.best}", "worse": "A baseline is better"}
        return words.get(self.best_model.outcome, "The best method does not clearly beat the best baseline")

    @property
    def advice(self) -> str:
        """The start of the sentence that says what to use. The checkpoint's path completes it."""
        if self.best_model is None or self.best_model.outcome == "better":
            return "Use the checkpoint"
        how = "better" if self.best_model.outcome == "worse" else "as good, as far as this test can tell"
        return f"A baseline is {how}: {self.title(self.best_model.baseline)}. The best checkpoint is"

    def _first_row(self) -> str:
        return f"the best method ({self.best})"

    @property
    def fewest_labels(self) -> str:
        """The smallest budget in a sentence. So few labels cannot pick a baseline, so it takes the hardest."""
        if not self.budgets or not (found := self.budgets[0].differences):
            return ""
        name = min(found, key=lambda name: found[name].mean * (-1 if self.kind == "regression" else 1))
        described = f"the baseline that tests best there, {self.title(name)}"
        return f"With only {self.budgets[0].labels:,} labels: {self.against(found[name], described)}."

    def notes(self) -> list[str]:
        lines = super().notes()
        if self.unlabelled:
            lines.append(
                "There are no labels, so held-out links stand in for them. Another task may rank otherwise."
            )
        return lines

    def budget_cells(self) -> list[list[str]]:
        """Return a table with a column for each budget, under a row of headings."""
        cells = [["labels", *(f"{budget.labels:,}" for budget in self.budgets)]]
        for name in (BEST_METHOD, *self.rows):
            rows = [budget.rows.get(name) for budget in self.budgets]
            if any(rows):
                scores = [self.number(row.mean) + self.spread(row) if row else "" for row in rows]
                cells.append([self.title(name), *scores])
        return cells

    def gain_cells(self) -> list[list[str]]:
        """Return the chosen method's gain at each budget over scratch, and over the best other baseline."""
        frozen = [name for name in self.baselines if self.roles[name] != "scratch"]
        scratch = [name for name in self.baselines if name not in frozen]
        cells = []
        for name in (*scratch[:1], *frozen[:1]):
            found = [budget.differences.get(name) for budget in self.budgets]
            cells.append([f"gain over {self.title(name)}", *(self.gain(each) if each else "" for each in found)])
        return cells

    def text(self, spell: Callable[[str], str] = str) -> str:
        """Return the tables and the verdict. `spell` rewrites the lines that name settings, as a terminal does."""
        parts = [super().__str__()]
        if self.budgets:
            heading = "Test scores by the number of labels, for training and validation together"
            parts.append("\n".join([heading, *table(self.budget_cells(), "<>"), self.fewest_labels]))
        parts.append("\n".join(table(diagnostics_cells(self.diagnostics), "<<>")))
        if self.failures:
            heading = f"{counted(len(self.failures), 'part')} of the study failed, and `resume=True` tries again:"
            parts.append("\n  ".join(spell(str(line)) for line in (heading, *self.failures)))
        return "\n\n".join([*parts, f"{self.advice} {one_line(self.checkpoint)}"])

    def __str__(self) -> str:
        return self.text()
