"""The rows of the table: what each is, and fitting it to one split."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from statistics import median_high
from typing import Any, TypeAlias

import msgspec
import numpy as np

from graphssl.config.finetuning import Finetuning
from graphssl.data.columns import Matrix
from graphssl.data.molecules import morgan_fingerprints
from graphssl.evaluation import baselines
from graphssl.evaluation.fitting import Fit, Trainer, copied
from graphssl.evaluation.probes import Probe
from graphssl.evaluation.problems import LabelProblem, LinkProblem, Problem
from graphssl.inference.embedding import embed
from graphssl.nn.encoder import Encoder

_HEURISTICS: dict[str, Callable[..., np.ndarray]] = {
    "common-neighbours": partial(baselines.common_neighbours, adamic_adar=False),
    "adamic-adar": partial(baselines.common_neighbours, adamic_adar=True),
    "three-step-paths": baselines.three_step_paths,
}

# Called with how much of a step is done, its total, and what the step is.
OnProgress: TypeAlias = Callable[[int, int, str], None]


@dataclass
class Evaluator:
    """`pretrained` is the checkpoint's encoder. `state` is a folder that makes the training resumable."""

    settings: Finetuning
    pretrained: Encoder | None
    trainer: Trainer
    fingerprints: bool
    state: Path | None = None
    on_progress: OnProgress | None = None
    _represented: dict[str, tuple[Any, Matrix]] = field(default_factory=dict)

    def names(self, problem: Problem) -> list[str]:
        """The first is the one under judgement, and the others are its baselines."""
        own = {"linear": ["pretrained"], "full": ["pretrained", "scratch"], "scratch": ["scratch"]}
        names = [*own[self.settings.main.mode], "untrained", "raw", "propagated"]
        if isinstance(problem, LinkProblem) and problem.metric.kind == "links":
            names += list(_HEURISTICS)[: 2 if problem.partners.sides is None else 3]
        return names + ["fingerprints"] * self.fingerprints

    def _encoder_lr(self, name: str) -> float:
        tuning = self.settings.tuning
        tuned = name == "pretrained" and self.settings.main.mode == "full"
        return tuning.lr if name == "scratch" else tuning.encoder_lr if tuned else 0

    def is_trained(self, name: str) -> bool:
        """Whether it goes through the training loop."""
        return name not in (*_HEURISTICS, "fingerprints") and bool(
            self._encoder_lr(name) or self.settings.main.probe == "head"
        )

    def is_seeded(self, name: str) -> bool:
        """Whether another seed gives another fit on the same split."""
        forest = name == "fingerprints" or self.settings.main.probe == "forest"
        return name == "untrained" or forest or self.is_trained(name)

    def progress(self, step: str) -> Callable[[int, int], None]:
        """Return a function that reports how much of `step` is done, and its total."""
        return lambda done, total: self.on_progress(done, total, step) if self.on_progress else None

    def fit(self, name: str, problem: Problem, seed: int, fold: int | str) -> Fit:
        self.progress(name)(0, 1)
        if self.is_trained(name):
            folder = self.state and self.state / f"{name}-{seed}-{fold}"
            return self.trainer.fit(
                problem, self._encoder(name, problem, seed), self._encoder_lr(name), seed, folder
            )
        if isinstance(problem, LabelProblem):
            return replace(
                self._probe(name, problem, seed).fit(problem.split, seed, problem.constraints),
                encoder=self.pretrained,
            )
        score = partial(_HEURISTICS[name], problem.seen, on_pairs=self.progress(name))
        validation = problem.metric(problem.questions("validation").truth, problem.answer("validation", score))
        return Fit(validation, problem.answer("test", score))

    def refit(self, name: str, problem: Problem, fits: Sequence[Fit], seed: int) -> Fit:
        """On a problem that only trains, with the folds' median number of epochs or their commonest choice."""
        if not self.is_trained(name):
            assert isinstance(problem, LabelProblem)
            choice, train = Counter(fit.choice for fit in fits).most_common(1)[0][0], problem.split.train
            outputs, head = self._probe(name, problem, seed).refit(train, train[:1], choice, seed)
            return Fit(np.nan, outputs, self.pretrained, head)
        epochs = max(median_high(fit.outcome.kept_epoch for fit in fits if fit.outcome), 1)
        trainer = replace(
            self.trainer, tuning=msgspec.structs.replace(self.settings.tuning, epochs=epochs, patience=0)
        )
        encoder, folder = self._encoder(name, problem, seed), self.state and self.state / f"{name}-{seed}-all"
        head, outcome = trainer.train(problem, encoder, self._encoder_lr(name), seed, folder)
        return Fit(np.nan, np.zeros((0, 0)), encoder, head, outcome=outcome)

    def _encoder(self, name: str, problem: Problem, seed: int) -> Encoder:
        architecture = self.settings.architecture
        if name == "pretrained" and self.pretrained is not None:
            return copied(self.pretrained, problem, architecture)
        if name == "scratch":
            return Encoder(problem.schema.shape, architecture, seed)
        if name == "untrained":
            return baselines.untrained(architecture, problem.inputs, seed)
        return baselines.Unlearned(problem.inputs.nodes, baselines.HOPS * (name == "propagated"))

    def _probe(self, name: str, problem: LabelProblem, seed: int) -> Probe:
        """Splits that see the same data through the same schema share a representation."""
        key = problem.seen, problem.schema, seed if name == "untrained" else None
        if self._represented.get(name, (None,))[0] != key:
            self._represented[name] = key, self._represent(name, problem, seed)
        kind = "forest" if name == "fingerprints" else self.settings.main.probe
        return Probe(self._represented[name][1], problem.target, kind, problem.metric, self.trainer.balanced)

    def _represent(self, name: str, problem: LabelProblem, seed: int) -> Matrix:
        if name == "fingerprints" and problem.data.smiles is not None:
            return morgan_fingerprints(problem.data.smiles)
        if name in ("raw", "propagated"):
            function = baselines.raw if name == "raw" else baselines.propagated
            return problem.represent(lambda data, inputs: function(data, inputs.nodes, problem.level))
        encoder = self._encoder(name, problem, seed)
        return problem.represent(lambda _, inputs: embed(encoder, inputs, problem.level))
