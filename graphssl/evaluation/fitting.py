"""Training a head on a problem, with or without its encoder, in the loop that pretraining uses."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from flax import nnx

from graphssl.config.architecture import Architecture
from graphssl.config.finetuning import Tuning
from graphssl.errors import DivergedError
from graphssl.evaluation.metrics import Outputs
from graphssl.evaluation.problems import Answerer, Problem
from graphssl.evaluation.supervised.objective import TaskSetup, standardisation
from graphssl.inference.embedding import Calibrator, embed
from graphssl.nn.encoder import Encoder
from graphssl.nn.snapshot import Snapshot
from graphssl.nn.task_heads import Head, HeadShape
from graphssl.sampling.choice import build_sampler
from graphssl.training.checkpointer import TrainCheckpointer
from graphssl.training.loop import OnEpoch, Outcome, Validation, train

# After each epoch, the norms' statistics are measured on at most this many clean training batches.
_CALIBRATION_BATCHES = 8
# A small validation part is soon answered perfectly. Among equal scores, the surer probabilities win.
_TIE_BREAK = 1e-4


@dataclass(frozen=True, eq=False)
class Fit:
    """One row of the table on one split. A probe has a `choice`, and the training loop an `outcome`."""

    validation: float
    outputs: Outputs  # For the test questions.
    encoder: Encoder | None = None
    head: Head | None = None
    choice: Any = None
    outcome: Outcome | None = None
    validation_outputs: Outputs | None = None


@dataclass(frozen=True)
class Trainer:
    tuning: Tuning
    balanced: bool
    on_epoch: OnEpoch | None = None

    def fit(self, problem: Problem, encoder: Encoder, encoder_lr: float, seed: int, folder: Path | None) -> Fit:
        """Train `encoder` in place, or leave it frozen at a rate of 0. `folder` makes the training resumable."""
        validate = problem.answerer("validation")
        head, outcome = self.train(problem, encoder, encoder_lr, seed, folder, validate)
        kept = Snapshot.of(encoder), Snapshot.of(head)
        outputs = validate(*kept)
        validation = problem.metric(problem.questions("validation").truth, outputs)
        return Fit(
            validation, problem.answerer("test")(*kept), encoder, head, outcome=outcome, validation_outputs=outputs
        )

    def train(
        self,
        problem: Problem,
        encoder: Encoder,
        encoder_lr: float,
        seed: int,
        folder: Path | None,
        answerer: Answerer | None = None,
    ) -> tuple[Head, Outcome]:
        """With an `answerer` of the validation questions, it keeps the best epoch. Without, it keeps the last."""
        tuning, frozen, rng = self.tuning, encoder_lr == 0, np.random.default_rng([seed, 1])
        head = Head(HeadShape(tuning.head, encoder.width, problem.outputs, tuning.head_width, problem.pairs), rng)
        if frozen:
            head.inputs.set(*standardisation(embed(encoder, problem.inputs, problem.level)[problem.train]))
        elif problem.level == "graph" and encoder.architecture.readout == "sum":
            # Sums over a graph's nodes are large, and each of Adam's steps would throw the outputs about.
            size = problem.seen.n_node[problem.train].mean()
            head.inputs.set(np.zeros(encoder.width), np.full(encoder.width, size))
        run = tuning.run(seed)
        sampler = build_sampler(problem.work(encoder), run)
        objective = problem.objective(
            TaskSetup(head, frozen, tuning, self.balanced, sampler.steps, run.sampler != "full"), rng
        )
        has_norms = not frozen and nnx.state(encoder, nnx.BatchStat)
        calibrate = (
            Calibrator(problem.inputs, sampler, _CALIBRATION_BATCHES) if has_norms else lambda snapshot: snapshot
        )
        structures = Snapshot.of(encoder).structure, Snapshot.of(head).structure

        def validate(params: Any, stats: Any) -> tuple[float, float, Any]:
            assert answerer is not None
            now = calibrate(Snapshot(params[0], stats.get(0, {}), structures[0]))
            outputs = answerer(now, Snapshot(params[1]["head"], stats[1]["head"], structures[1]))
            metric, truth = problem.metric, problem.questions("validation").truth
            score = metric(truth, outputs)
            merit = metric.sign * score - _TIE_BREAK * metric.brier(truth, outputs)
            return score, merit, stats | {0: now.stats} if has_norms else stats

        grace = tuning.curriculum_epochs * (tuning.curriculum != "none")
        validation = Validation(validate, grace) if answerer else None
        checkpointer = None if folder is None else TrainCheckpointer(folder)
        outcome = train(
            encoder,
            objective,
            sampler,
            run,
            checkpointer,
            self.on_epoch,
            encoder_lr=encoder_lr,
            validation=validation,
        )
        if outcome.ending == "interrupted":
            raise KeyboardInterrupt
        if outcome.ending == "diverged":
            raise DivergedError(
                f"The loss or the weights stopped being finite in epoch {outcome.epochs + 1}. "
                "Start again with a lower `lr=` or `encoder_lr=`."
            )
        if not answerer:
            nnx.update(encoder, calibrate(Snapshot.of(encoder)).stats)
        return head, outcome


def copied(encoder: Encoder, problem: Problem, architecture: Architecture) -> Encoder:
    """With the same weights, in an architecture that may differ in its regularisers."""
    copy = Encoder(problem.schema.shape, architecture, 0)
    nnx.update(copy, nnx.to_pure_dict(nnx.state(encoder)))
    return copy
