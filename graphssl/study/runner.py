"""Working through a study. Each run and each score is saved once it is done, and skipped if it is there."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from graphssl.errors import DivergedError, InputError
from graphssl.evaluation.predictions import Predictions
from graphssl.runs.checkpoint.manifest import Manifest
from graphssl.runs.lifecycle import Run, has_state
from graphssl.runtime import run_files
from graphssl.study.design import StudyDesign
from graphssl.study.evaluator import StudyEvaluator
from graphssl.study.results import Failure, run_path, scores_path
from graphssl.workflows.encoder import PretrainedEncoder, load
from graphssl.workflows.finetuning import prepare_finetuning
from graphssl.workflows.inputs import warn_of_unused_edges
from graphssl.workflows.pretraining import PRETRAINING, prepare_pretraining, run_pretraining

logger = logging.getLogger(__name__)

# It is called with the number of runs done, their total, and what is being worked on.
OnStudyProgress: TypeAlias = Callable[[int, int, str], None]
OnFailure: TypeAlias = Callable[[Failure], None]


@dataclass
class StudyRunner:
    """Pretrains and scores each method and seed of a design, and goes on past those that fail."""

    design: StudyDesign
    folder: Path
    on_progress: OnStudyProgress | None = None
    on_failure: OnFailure | None = None
    manifests: dict[str, list[Manifest]] = field(default_factory=dict)
    failures: list[Failure] = field(default_factory=list)
    # For all labels (`None`) and for each budget, it holds the seeds that each row has scores for.
    _scored: dict[int | None, dict[str, list[int]]] = field(default_factory=lambda: defaultdict(dict))
    _attempted: set[tuple[str, int]] = field(default_factory=set)
    _runs_done: int = 0

    def run(self) -> None:
        """Work through the seeds in turn, so that an interrupted study has every method for its first seeds."""
        for seed in self.design.seeds:
            for method in self.design.settings.methods:
                with self._recording_failure(method, seed):
                    self._run_method(method, seed)
                self._runs_done += 1
            if not self.design.settings.no_scratch:
                with self._recording_failure("scratch", seed):
                    evaluator = self._evaluator(None, seed)
                    self._score(evaluator, evaluator.subject, evaluator.subject, seed)
                self._runs_done += 1

    def saved_predictions(self, budget: int | None) -> dict[str, dict[int, Predictions]]:
        """Return the predictions of each row and seed for one budget, or for all labels if that is `None`."""
        return {
            row: {seed: Predictions.read(scores_path(self.folder, row, seed, budget)) for seed in seeds}
            for row, seeds in self._scored[budget].items()
        }

    def report(self, activity: str) -> None:
        """Tell `on_progress` what is being worked on."""
        if self.on_progress:
            settings = self.design.settings
            total = settings.seeds * (len(settings.methods) + (not settings.no_scratch))
            self.on_progress(self._runs_done, total, activity)

    def _run_method(self, method: str, seed: int) -> None:
        encoder = self._pretrain(method, seed)
        if not self._has_warned_about(encoder.manifest.architecture.encoder):
            warn_of_unused_edges(self.design.data, encoder.manifest.schema, encoder.manifest.architecture)
        self.manifests.setdefault(method, []).append(encoder.manifest)
        evaluator = self._evaluator(encoder, seed)
        rows = evaluator.rows(method, self.design.first_with_same_encoder(method), self.design.settings.no_scratch)
        for row, predictor in rows.items():
            self._score(evaluator, predictor, row, seed)

    def _has_warned_about(self, layer: str) -> bool:
        """Return whether the design or an earlier run has said what this kind of layer leaves unused."""
        earlier = [runs[0].architecture.encoder for runs in self.manifests.values()]
        return layer in (self.design.plan.settings.architecture.encoder, *earlier)

    def _pretrain(self, method: str, seed: int) -> PretrainedEncoder:
        """Load, resume or begin one pretraining. It is then finished, so it stays the one that was scored."""
        folder, activity = run_path(self.folder, method, seed), f"{method}, seed {seed}"
        if (folder / run_files.ENCODER_JSON).is_file() and not has_state(folder):
            return load(folder)
        run = Run(PRETRAINING, folder, resume=(folder / run_files.CONFIG).is_file())
        if not run.resume:
            run.finish()  # This clears what is left of a run that was stopped while it was being created.
        self.report(activity)
        request = self.design.request.for_pretraining(method, seed)
        data, settings = prepare_pretraining(self.design.data, request, folder, run.resume, verbose=False)

        def on_epoch(metrics: dict[str, float], epochs: int) -> None:
            self.report(f"{activity}: epoch {metrics['epoch']} of {epochs}")

        encoder = run_pretraining(data, settings, folder, run.resume, on_epoch, verbose=False)
        run.finish()
        return encoder

    def _evaluator(self, encoder: PretrainedEncoder | None, seed: int) -> StudyEvaluator:
        request = self.design.request.for_scoring(seed, scratch=encoder is None)
        return StudyEvaluator(encoder, prepare_finetuning(encoder, self.design.data, request, verbose=False))

    def _score(self, evaluator: StudyEvaluator, predictor: str, row: str, seed: int) -> None:
        """Save a row's predictions for all labels and for each budget. Methods that share the row do so once."""
        if (row, seed) in self._attempted:
            return
        self._attempted.add((row, seed))
        for budget in (None, *self.design.budgets):
            with self._recording_failure(row, seed, budget):
                if not (path := scores_path(self.folder, row, seed, budget)).is_file():
                    self._predict(evaluator, predictor, row, seed, budget).write(path)
                self._scored[budget].setdefault(row, []).append(seed)

    def _predict(
        self, evaluator: StudyEvaluator, predictor: str, row: str, seed: int, budget: int | None
    ) -> Predictions:
        activity = f"scoring {row}, seed {seed}" + (f", {budget:,} labels" if budget else "")
        self.report(activity)
        is_seeded = evaluator.varies_with_seed(predictor) or "random" in self.design.request.data.node_features
        if budget is None and not is_seeded and (earlier_seeds := self._scored[None].get(row)):
            return Predictions.read(scores_path(self.folder, row, earlier_seeds[0]))
        predictions = evaluator.predictions(predictor, budget, lambda step: self.report(f"{activity}: {step}"))
        if budget is None and row in self.design.settings.methods:
            metric = evaluator.plan.metric.name
            logger.info("%s, seed %d: validation %s %.4g", row, seed, metric, predictions.validation)
        return predictions

    @contextmanager
    def _recording_failure(self, row: str, seed: int, budget: int | None = None) -> Iterator[None]:
        """Record whatever the block raises, even a lack of memory or a fault in a user's method, and go on."""
        try:
            yield
        except OSError:  # A full disk would fail all that follows.
            raise
        except Exception as error:
            is_ours = isinstance(error, InputError | DivergedError)
            message = str(error) if is_ours else f"{type(error).__name__}: {str(error).partition(chr(10))[0]}"
            self.failures.append(failure := Failure(row, seed, budget, message))
            if self.on_failure:
                self.on_failure(failure)
            else:
                logger.warning("Going on without %s", failure, exc_info=not is_ours)
