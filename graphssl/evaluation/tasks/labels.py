"""Predicting the labels of nodes or of graphs."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from importlib.util import find_spec
from typing import Any, Self

import numpy as np
from jaxtyping import Bool, Float
from scipy import sparse

from graphssl.config.finetuning import FinetuneSettings
from graphssl.data.columns import Matrix
from graphssl.data.dataset import Dataset
from graphssl.data.splits.constraints import SplitConstraints
from graphssl.data.splits.rules import SplitRule
from graphssl.data.subsets import nodes_of, without_rows
from graphssl.data.targets import Split, Target
from graphssl.errors import InputError
from graphssl.evaluation import format_1_leaks
from graphssl.evaluation.featurizer import Featurizer
from graphssl.evaluation.predictors.base import Predictor
from graphssl.evaluation.predictors.probe import Probe, require_small_enough
from graphssl.evaluation.predictors.representations import (
    EncoderRepresentation,
    Fingerprints,
    PropagatedFeatures,
    RawFeatures,
    Untrained,
)
from graphssl.evaluation.predictors.trained_head import TrainedHead
from graphssl.evaluation.tasks.base import (
    EvalSet,
    ForwardPass,
    HeldOutLeakError,
    Part,
    Rows,
    Splitter,
    Task,
    choose_metric,
)
from graphssl.evaluation.tasks.label_objective import LabelObjective
from graphssl.evaluation.tasks.objective import SupervisedObjective, SupervisedSetup
from graphssl.features.schema import Inputs, Schema
from graphssl.inference.embedding import Embedder
from graphssl.inference.prediction import predict_rows
from graphssl.nn.encoder import Encoder
from graphssl.runs.checkpoint.exposure import Exposure, ExposureOverlap
from graphssl.runs.checkpoint.learned_rows import LearnedRows
from graphssl.runs.checkpoint.saved_split import SavedSplit
from graphssl.runs.checkpoint.seen_labels import SeenLabels
from graphssl.sampling.choice import SamplingSpec
from graphssl.sampling.targets import NodeTargets

logger = logging.getLogger(__name__)

# A choice that was made on this many validation rows can be trusted.
_ENOUGH_VALIDATION_ROWS = 1000


@dataclass(frozen=True, eq=False, kw_only=True)
class LabelTask(Task):
    """Classification or regression of rows, which are nodes or graphs."""

    target: Target
    split: Split
    constraints: SplitConstraints = field(default_factory=SplitConstraints)

    @classmethod
    def splitter(
        cls,
        data: Dataset,
        settings: FinetuneSettings,
        featurizer: Featurizer,
        held: SavedSplit | None,
        verbose: bool,
    ) -> Splitter:
        main, level = settings.main, cls.level
        rule, target = SplitRule.choose(held.rule if held else main.split, data, level), data.target(level)
        build = partial(
            cls,
            data=data,
            featurizer=featurizer,
            metric=choose_metric(settings, target, target.metric),
            rule=rule,
            inductive=held is not None if main.inductive is None else main.inductive,
            target=target,
            constraints=rule.constraints(data, level),
        )

        def draw(seed: int) -> list[Task]:
            splits = [rule.checked(held.rows(data), data, level)] if held else rule.draw(data, level, seed)
            require_small_enough(main.probe, splits[0])
            return [build(split=split, seed=seed) for split in splits]

        return Splitter(rule, target, draw)

    @cached_property
    def training_split(self) -> Split:
        """The split of the training loop, which needs a validation part unless nothing is tested."""
        if not len(self.split.test):
            return self.split
        return self.constraints.with_validation(self.split, self.target.strata(), self.seed)

    @property
    def development_rows(self) -> Rows:
        """The training and validation rows together."""
        split = self.split
        return split.train if split.validation is None else np.union1d(split.train, split.validation)

    def saved_split(self) -> SavedSplit:
        return SavedSplit.of(self.name, str(self.rule), self.seed, self.split)

    def without_holdout(self) -> Self:
        labelled = np.flatnonzero(self.target.labelled)
        return replace(self, split=Split(labelled, None, labelled[:0]), inductive=False)

    def for_model_selection(self) -> Self | None:
        """Choose again among all labels if the split had few: what ten labels chose need not suit a hundred."""
        labelled, validation = np.flatnonzero(self.target.labelled), self.split.validation
        is_well_validated = validation is None or len(validation) >= _ENOUGH_VALIDATION_ROWS
        if is_well_validated or 2 * len(self.split.train) >= len(labelled):
            return None
        # A fit takes its validation rows out of the training rows. The one test row is never scored.
        return replace(self, split=Split(labelled, None, labelled[:1]), inductive=False)

    @cached_property
    def visible(self) -> Dataset:
        return without_rows(self.data, self.level, self.split.test) if self.inductive else self.data

    @cached_property
    def _visible_rows(self) -> Rows:
        return np.setdiff1d(np.arange(self.data.count(self.level)), self.split.test if self.inductive else [])

    def _in_visible(self, rows: Rows) -> Rows:
        """Return the numbers that these rows of `data` have in `visible`."""
        return np.searchsorted(self._visible_rows, rows)

    @cached_property
    def schema(self) -> Schema:
        if self.data.format_1 and self.featurizer.format_1_schema:
            train_nodes = nodes_of(self.visible, self.level, self._in_visible(self.split.train))
            return self.featurizer.format_1_schema(self.visible, train_nodes)
        return self.featurizer.schema(self.visible)

    def features(self, compute: Callable[[Dataset, Inputs], Matrix]) -> Matrix:
        """Return a row for each node or graph. Only the hidden ones are computed from all the data."""
        visible = compute(self.visible, self.inputs)
        if not self.inductive:
            return visible
        parts = [visible, compute(self.data, self.featurizer.encode(self.schema, self.data))[self.split.test]]
        if any(map(sparse.issparse, parts)):
            joined = sparse.vstack([sparse.csr_array(part) for part in parts], format="csr")
        else:
            joined = np.vstack(parts)
        return joined[np.argsort(np.append(self._visible_rows, self.split.test))]

    def eval_set(self, part: Part) -> EvalSet:
        rows = self.split.test if part == "test" else self.training_split.validation
        assert rows is not None
        return EvalSet(self.target.values[rows], rows, rows)

    def scorable_columns(self, trains: bool) -> Bool[np.ndarray, " columns"]:
        if self.split.validation is None and not trains:  # A probe then chooses on inner folds.
            return self._scorable_columns("test")
        if not self.target.varies(self.training_split.train):
            raise InputError(
                f"`split='{self.rule}'` leaves too few labels to train and validate on. Give more labels."
            )
        return super().scorable_columns(trains)

    @property
    def num_outputs(self) -> int:
        return len(self.target.names)

    def training_rows(self, values: Float[np.ndarray, "rows ..."]) -> Float[np.ndarray, "train ..."]:
        return values[self._in_visible(self.training_split.train)]

    def sampling_spec(self, encoder: Encoder) -> SamplingSpec:
        train = self._in_visible(self.training_split.train)
        graphs = np.unique(train if self.level == "graph" else self.visible.graph_of_node[train])
        targets = partial(NodeTargets, self.inputs.data, train)
        return SamplingSpec(self.inputs, encoder.step_cost(), targets, graphs, is_validated=True)

    def objective(self, setup: SupervisedSetup, rng: np.random.Generator) -> SupervisedObjective:
        target = replace(self.target, values=self.target.values[self._visible_rows])
        return LabelObjective(
            setup, self.visible, self.level, target, self._in_visible(self.training_split.train), rng
        )

    def forward_pass(self, eval_set: EvalSet) -> ForwardPass:
        data, rows = self.data, eval_set.queries
        if self.inductive and not np.isin(rows, self.split.test).any():
            data, rows = self.visible, self._in_visible(rows)
        embedder = Embedder(self.featurizer.encode(self.schema, data), self.level, rows).with_cache()
        return lambda encoder, head: predict_rows(head, embedder(encoder), self.target.kind)

    def head_fields(self, settings: FinetuneSettings) -> dict[str, Any]:
        split = self.training_split if settings.trains else self.split  # A probe sets no training row aside.
        return {"learned": LearnedRows.of(self.data, self.level, split.train)}

    def predictor(self, representation: EncoderRepresentation, settings: FinetuneSettings) -> Predictor[Any]:
        if representation.encoder_lr or settings.main.probe == "head":
            return TrainedHead(representation, settings)
        return Probe(representation, settings.main.probe, settings)

    def baselines(self, settings: FinetuneSettings) -> list[Predictor[Any]]:
        representations = Untrained(settings.architecture), RawFeatures(), PropagatedFeatures()
        return [self.predictor(representation, settings) for representation in representations]

    @property
    def hides_test_items(self) -> bool:
        return self.inductive

    def exposure(self) -> Exposure:
        hidden = SavedSplit.of(self.level, "", self.seed, self.split) if self.inductive else None
        labels = SeenLabels.of(self.level, self.target, self.development_rows)
        return Exposure.of(self.schema, self.data, hidden, labels=labels)

    def can_leak(self, exposures: Sequence[Exposure]) -> bool:
        return self.inductive or any(each.labels or (each.sample and each.sample.level) for each in exposures)

    @classmethod
    def require_no_leak(cls, tasks: Sequence[Self], overlap: ExposureOverlap, schema: Schema, reused: bool) -> None:
        level, exposure, cure = cls.level, overlap.exposure, "Give `checkpoint=` the pretraining run instead."
        known = overlap.knows_labels(level, tasks[0].target)
        for task in tasks:
            if count := known[task.split.test].sum():
                raise InputError(
                    f"This encoder was fine-tuned on the labels of {count:,} of these test {level}s, "
                    f"so their score would be too high. {cure} A fine-tuning learns from all of its labels in the "
                    "end, unless it has `no_refit=True`."
                )
            if format_1_leaks.may_know_labels(exposure, schema, task.data, level, task.split.test):
                raise InputError(
                    f"This encoder was fine-tuned on the labels of {level}s of this data, and its older checkpoint "
                    f"cannot show that they are not the labels of this test. {cure}"
                )
        if any(task.inductive and task._was_test_seen(overlap, schema, reused) for task in tasks):
            raise HeldOutLeakError(
                f"The encoder saw test {level}s of this split, so its score would not be inductive.", "inductive"
            )

    def _was_test_seen(self, overlap: ExposureOverlap, schema: Schema, reused: bool) -> bool:
        if overlap.exposure.sample is None:
            return bool(overlap.saw(self.level)[self.split.test].any())
        # `replace` makes a copy, so that the graph which `visible` caches is freed with it.
        return not reused and format_1_leaks.saw_held_out(
            overlap.exposure, schema, self.data, replace(self).visible
        )


class NodeTask(LabelTask):
    name = level = "node"


class GraphTask(LabelTask):
    name = level = "graph"

    @property
    def item_groups(self) -> Rows | None:
        return self.constraints.groups

    @classmethod
    def splitter(
        cls,
        data: Dataset,
        settings: FinetuneSettings,
        featurizer: Featurizer,
        held: SavedSplit | None,
        verbose: bool,
    ) -> Splitter:
        if verbose and data.smiles is not None and not find_spec("rdkit"):
            logger.warning("The fingerprint baseline is left out. It needs RDKit: pip install 'graphssl-jax[chem]'")
        return super().splitter(data, settings, featurizer, held, verbose)

    def baselines(self, settings: FinetuneSettings) -> list[Predictor[Any]]:
        baselines = super().baselines(settings)
        if self.data.smiles is not None and find_spec("rdkit"):
            baselines.append(Probe(Fingerprints(), "forest", settings))
        return baselines
