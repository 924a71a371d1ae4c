"""Training a head, with or without its encoder, in the loop that pretraining uses."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median_high
from typing import Any

import msgspec
import numpy as np
from flax import nnx

from graphssl.config.finetuning import FinetuneSettings, TuningSettings
from graphssl.errors import DivergedError
from graphssl.evaluation.predictions import FoldPredictions
from graphssl.evaluation.predictors.base import FitContext, FittedPredictor, Predictor, SavableModel
from graphssl.evaluation.predictors.representations import EncoderRepresentation
from graphssl.evaluation.tasks.base import ForwardPass, Task
from graphssl.evaluation.tasks.objective import SupervisedSetup, standardisation
from graphssl.inference.embedding import Calibrator, embed
from graphssl.nn.encoder import Encoder
from graphssl.nn.snapshot import Snapshot
from graphssl.nn.task_heads import Head, HeadShape
from graphssl.sampling.choice import build_sampler
from graphssl.training.checkpointer import TrainCheckpointer
from graphssl.training.loop import Outcome, Validation, train

# After each epoch, the norms' statistics are measured on at most this many clean training batches.
_CALIBRATION_BATCHES = 8
# A small validation part is soon predicted perfectly. Among equal scores, the surer probabilities win.
_TIE_BREAK = 1e-4


class TrainedHead(Predictor[Task]):
    """A head that is trained by gradient descent. Validation data selects the number of epochs."""

    is_seeded = trains = True

    def __init__(self, representation: EncoderRepresentation, settings: FinetuneSettings) -> None:
        self.name, self.title, self.role = representation.name, representation.title, representation.role
        self._representation, self._tuning = representation, settings.tuning
        self._balanced = settings.main.class_weights == "balanced"

    def fit(self, task: Task, context: FitContext) -> FittedPredictor:
        encoder, eval_set = self._representation.encoder(task, context.seed), task.eval_set("validation")
        forward = task.forward_pass(eval_set)
        head, outcome = self._train(task, encoder, self._tuning, context, forward)
        fold = FoldPredictions(eval_set.truth, eval_set.items, forward(Snapshot.of(encoder), Snapshot.of(head)))
        fitted = self._fitted(task, encoder, head, outcome)
        return replace(fitted, validation=task.metric(fold.truth, fold.outputs), validation_folds=[fold])

    def refit(self, task: Task, selected: Sequence[int], context: FitContext) -> FittedPredictor:
        """Train for the median of the numbers of epochs that earlier fits kept."""
        tuning = msgspec.structs.replace(self._tuning, epochs=max(median_high(selected), 1), patience=0)
        encoder = self._representation.encoder(task, context.seed)
        return self._fitted(task, encoder, *self._train(task, encoder, tuning, context, None))

    def _fitted(self, task: Task, encoder: Encoder, head: Head, outcome: Outcome) -> FittedPredictor:
        return FittedPredictor(
            predict=lambda eval_set: task.forward_pass(eval_set)(Snapshot.of(encoder), Snapshot.of(head)),
            model=SavableModel(encoder, head) if self._representation.is_savable else None,
            selected=outcome.kept_epoch,
            outcome=outcome,
        )

    def _new_head(self, task: Task, encoder: Encoder, rng: np.random.Generator) -> Head:
        """Return a head with initial weights, which scales the embeddings that it will be given."""
        tuning = self._tuning
        head = Head(HeadShape(tuning.head, encoder.width, task.num_outputs, tuning.head_width, task.pairs), rng)
        if not self._representation.encoder_lr:
            head.inputs.set(*standardisation(task.training_rows(embed(encoder, task.inputs, task.level))))
        elif task.level == "graph" and encoder.architecture.readout == "sum":
            # Sums over a graph's nodes are large, and each of Adam's steps would move the outputs too far.
            size = task.training_rows(task.visible.n_node).mean()
            head.inputs.set(np.zeros(encoder.width), np.full(encoder.width, size))
        return head

    def _train(
        self, task: Task, encoder: Encoder, tuning: TuningSettings, context: FitContext, forward: ForwardPass | None
    ) -> tuple[Head, Outcome]:
        """Train `encoder` in place with a new head.

        With a `forward` pass over the validation part, the best epoch is kept. Without one, the last is.
        """
        encoder_lr, rng = self._representation.encoder_lr, np.random.default_rng([context.seed, 1])
        frozen, head, run = encoder_lr == 0, self._new_head(task, encoder, rng), tuning.run(context.seed)
        sampler = build_sampler(task.sampling_spec(encoder), run)
        setup = SupervisedSetup(head, frozen, tuning, self._balanced, sampler.steps, run.sampler != "full")
        objective = task.objective(setup, rng)
        has_norms = not frozen and nnx.state(encoder, nnx.BatchStat)
        calibrate = (
            Calibrator(task.inputs, sampler, _CALIBRATION_BATCHES) if has_norms else lambda snapshot: snapshot
        )
        structures = Snapshot.of(encoder).structure, Snapshot.of(head).structure

        def validate(params: Any, stats: Any) -> tuple[float, float, Any]:
            assert forward is not None
            calibrated = calibrate(Snapshot(params[0], stats.get(0, {}), structures[0]))
            outputs = forward(calibrated, Snapshot(params[1]["head"], stats[1]["head"], structures[1]))
            metric, truth = task.metric, task.eval_set("validation").truth
            score = metric(truth, outputs)
            merit = metric.sign * score - _TIE_BREAK * metric.brier(truth, outputs)
            return score, merit, stats | {0: calibrated.stats} if has_norms else stats

        grace = 0 if tuning.curriculum == "none" else tuning.curriculum_epochs
        outcome = train(
            encoder,
            objective,
            sampler,
            run,
            None if context.folder is None else TrainCheckpointer(context.folder),
            context.on_epoch,
            encoder_lr=encoder_lr,
            validation=Validation(validate, grace) if forward else None,
            deadline=context.deadline,
        )
        if outcome.ending == "interrupted":
            raise KeyboardInterrupt
        if outcome.ending == "diverged":
            raise DivergedError(
                f"The loss or the weights stopped being finite in epoch {outcome.epochs + 1}. "
                "Start again with a lower `lr=` or `encoder_lr=`."
            )
        if not forward:
            nnx.update(encoder, calibrate(Snapshot.of(encoder)).stats)
        return head, outcome
