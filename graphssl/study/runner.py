"""Working through a study. Each run and each score is saved once it is done, and skipped if it is there."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeAlias

from graphssl.config.study import for_pretraining, for_scoring
from graphssl.errors import DivergedError, InputError
from graphssl.evaluation.answers import Predictions
from graphssl.runs.manifest import Manifest
from graphssl.runtime import files
from graphssl.study.design import Design
from graphssl.study.results import Failure, run_path, scores_path
from graphssl.study.scorer import Scorer
from graphssl.training.state_files import remove_states
from graphssl.workflows.encoder import PretrainedEncoder, load
from graphssl.workflows.pretraining import pretrain

logger = logging.getLogger(__name__)

# Called with the number of runs done, their total, and what is being worked on.
OnProgress: TypeAlias = Callable[[int, int, str], None]


@dataclass
class Runner:
    design: Design
    folder: Path
    on_progress: OnProgress | None = None
    # For all labels (`None`) and each budget, the seeds that each row has scores for.
    scored: dict[int | None, dict[str, list[int]]] = field(default_factory=lambda: defaultdict(dict))
    manifests: dict[str, list[Manifest]] = field(default_factory=dict)
    failures: list[Failure] = field(default_factory=list)
    _tried: set[tuple[str, int]] = field(default_factory=set)
    _done: int = 0

    def run(self) -> None:
        design = self.design
        for seed in design.seeds:
            for method in design.settings.methods:
                with self._surviving(method, seed):
                    encoder = self._pretrained(method, seed)
                    self.manifests.setdefault(method, []).append(encoder.manifest)
                    scorer = Scorer.of(encoder, design.data, for_scoring(design.given, seed))
                    for name in scorer.names:
                        if not (name == "scratch" and design.settings.no_scratch):
                            self._score(scorer, name, self._row(name, method), seed)
                self._done += 1
            if not design.settings.no_scratch:
                with self._surviving("scratch", seed):
                    scorer = Scorer.of(None, design.data, for_scoring(design.given, seed, scratch=True))
                    self._score(scorer, "scratch", "scratch", seed)
                self._done += 1

    def collected(self, budget: int | None) -> dict[str, dict[int, Predictions]]:
        return {
            row: {seed: Predictions.read(scores_path(self.folder, row, seed, budget)) for seed in seeds}
            for row, seeds in self.scored[budget].items()
        }

    def _row(self, name: str, method: str) -> str:
        """The study's name for a row of this method's table. Rows that methods share get the same name."""
        if name in ("untrained", "scratch"):
            return f"{name}-{self.design.twins(method)[0]}"
        return method if name == "pretrained" else name

    def _pretrained(self, method: str, seed: int) -> PretrainedEncoder:
        """A finished run loses its state, which saves space and keeps it the encoder that was scored."""
        run = run_path(self.folder, method, seed)
        if (run / files.ENCODER_JSON).is_file() and not (run / files.STATE).exists():
            return load(run)
        if not (resume := (run / files.CONFIG).is_file()):
            remove_states(run / files.STATE)  # It was stopped before its first epoch.
        self.tell(f"{method}, seed {seed}")
        encoder = pretrain(
            self.design.data,
            out=run,
            resume=resume,
            on_epoch=lambda row, most: self.tell(f"{method}, seed {seed}: epoch {row['epoch']} of {most}"),
            **for_pretraining(self.design.given, method, seed),
        )
        remove_states((run / files.STATE).rename(run / ".spent"))
        return encoder

    def _score(self, scorer: Scorer, name: str, row: str, seed: int) -> None:
        if (row, seed) in self._tried:
            return
        self._tried.add((row, seed))
        for budget in (None, *self.design.budgets):
            path, earlier = scores_path(self.folder, row, seed, budget), self.scored[budget].get(row, [])
            with self._surviving(row, seed, budget):
                if not path.is_file():
                    work = f"scoring {row}, seed {seed}" + (f", {budget:,} labels" if budget else "")
                    self.tell(work)
                    self._follow(scorer, work)
                    if earlier and budget is None and self._repeats(scorer, name):
                        answers = Predictions.read(scores_path(self.folder, row, earlier[0]))
                    else:
                        answers = scorer.answers(name, budget)
                    answers.write(path)
                    if budget is None and name == "pretrained":
                        metric = scorer.plan.trials[0].problem.metric.name
                        logger.info("%s, seed %d: validation %s %.4g", row, seed, metric, answers.validation)
                self.scored[budget][row] = [*earlier, seed]

    def _follow(self, scorer: Scorer, work: str) -> None:
        """Pass on the progress of the scorer's next fit."""
        evaluator = scorer.evaluator
        evaluator.on_progress = lambda done, total, _: self.tell(f"{work}: {done / total:.0%}")
        evaluator.trainer = replace(
            evaluator.trainer, on_epoch=lambda row, _: self.tell(f"{work}: epoch {row['epoch']}")
        )

    def _repeats(self, scorer: Scorer, name: str) -> bool:
        """Whether no seed changes the row. Each seed draws its own non-edges."""
        given = self.design.given
        drawn = scorer.plan.rule.is_random or given["task"] == "link" or "random" in given["node_features"]
        return not (drawn or name == "pretrained" or scorer.evaluator.is_seeded(name))

    @contextmanager
    def _surviving(self, row: str, seed: int, budget: int | None = None) -> Iterator[None]:
        try:
            yield
        except OSError:  # A full disk would fail all that follows.
            raise
        except Exception as error:  # Running out of memory, or a fault in a user's own method, too.
            known = isinstance(error, InputError | DivergedError)
            message = str(error) if known else f"{type(error).__name__}: {str(error).partition(chr(10))[0]}"
            self.failures.append(Failure(row, seed, budget, message))
            logger.warning("Going on without %s", self.failures[-1], exc_info=not known)

    def tell(self, detail: str) -> None:
        if self.on_progress:
            settings = self.design.settings
            self.on_progress(
                self._done, settings.seeds * (len(settings.methods) + (not settings.no_scratch)), detail
            )
