"""The contract of a task: what training may see, what is asked, the metric, the baselines and the leak check."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self, TypeAlias

import numpy as np
from jaxtyping import Bool, Float, Int

from graphssl.config.finetuning import FinetuneSettings
from graphssl.data.dataset import Dataset, Level
from graphssl.data.splits.rules import SplitRule
from graphssl.data.targets import Target
from graphssl.errors import InputError
from graphssl.evaluation.featurizer import Featurizer
from graphssl.evaluation.metrics import Metric, Outputs, Truth
from graphssl.evaluation.tasks.objective import SupervisedObjective, SupervisedSetup
from graphssl.features.schema import Inputs, Schema
from graphssl.nn.encoder import Encoder
from graphssl.nn.snapshot import Snapshot
from graphssl.runs.checkpoint.exposure import Exposure, ExposureOverlap
from graphssl.runs.checkpoint.saved_split import SavedSplit
from graphssl.sampling.choice import SamplingSpec

if TYPE_CHECKING:
    from graphssl.evaluation.predictors.base import Predictor
    from graphssl.evaluation.predictors.representations import EncoderRepresentation

Part: TypeAlias = Literal["validation", "test"]
Rows: TypeAlias = Int[np.ndarray, " rows"]
# The arguments are the snapshots of an encoder and of its head.
ForwardPass: TypeAlias = Callable[[Snapshot, Snapshot], Outputs]


class EvalSet(NamedTuple):
    """The validation or test part of a split.

    Attributes:
        truth: The right output for each item.
        items: A number for each node, graph or pair, which is the same in every split.
        queries: What a predictor is asked about: rows, or pairs of nodes. For MRR each item has the link's own
            pair and then those of its negatives.
    """

    truth: Truth
    items: Rows
    queries: np.ndarray


class Splitter(NamedTuple):
    """The source of a task's splits.

    Attributes:
        rule: How the data is split.
        target: All labels of the data, or `None` if the task has none.
        draw: Returns the task on each fold of the split that a seed gives.
    """

    rule: SplitRule
    target: Target | None
    draw: Callable[[int], Sequence["Task"]]


class HeldOutLeakError(InputError):
    """An encoder saw items that the split holds out. `switch` is the setting of `pretrain` that hides them."""

    def __init__(self, message: str, switch: str) -> None:
        super().__init__(message)
        self.switch = switch


@dataclass(frozen=True, eq=False, kw_only=True)
class Task(ABC):
    """A prediction task on one split of its data.

    A new task is a subclass, and an entry in `graphssl.evaluation.tasks.registry.TASKS`.

    Attributes:
        name: The value of `task=` that chooses it.
        level: Whether its head takes the embeddings of nodes or of graphs.
        seed: The seed that drew the split.
        inductive: Whether the test nodes or graphs are absent until they are scored.
    """

    name: ClassVar[Literal["node", "link", "graph"]]
    level: ClassVar[Level]

    data: Dataset
    featurizer: Featurizer
    metric: Metric
    rule: SplitRule
    seed: int
    inductive: bool = False

    # Splits

    @classmethod
    @abstractmethod
    def splitter(
        cls,
        data: Dataset,
        settings: FinetuneSettings,
        featurizer: Featurizer,
        held: SavedSplit | None,
        verbose: bool,
    ) -> Splitter:
        """Check the settings, and choose the metric and the split. A `held` split is reused."""

    @classmethod
    def can_reuse(cls, held: SavedSplit, data: Dataset) -> bool:
        """Return whether a split that was renumbered for a reordered copy of its data holds for that copy."""
        return True

    @property
    def varies_with_seed(self) -> bool:
        """Whether another seed asks about other items."""
        return self.rule.is_random

    @abstractmethod
    def saved_split(self) -> SavedSplit:
        """Return the split as a checkpoint holds it."""

    @abstractmethod
    def without_holdout(self) -> Self:
        """Return the task that trains on everything and tests nothing."""

    def for_model_selection(self) -> Self | None:
        """Return a task on which to choose hyperparameters again before a refit, if this split is too small."""
        return None

    # What training may see

    @property
    @abstractmethod
    def visible(self) -> Dataset:
        """The data that training may see."""

    @cached_property
    def schema(self) -> Schema:
        return self.featurizer.schema(self.visible)

    @property
    def inputs(self) -> Inputs:
        """The encoder's inputs for the `visible` data."""
        return self.featurizer.encode(self.schema, self.visible)

    # What is asked

    @abstractmethod
    def eval_set(self, part: Part) -> EvalSet:
        """Return the items of one part, with their right outputs."""

    @property
    def item_groups(self) -> Rows | None:
        """The group of each item, if some are copies of others. An interval counts each group once."""
        return None

    def scorable_columns(self, trains: bool) -> Bool[np.ndarray, " columns"]:
        """Return which labels or classes the test part can score. `trains` says if the training loop will run.

        Raises:
            InputError: A part that will be used can score none.
        """
        self._scorable_columns("validation")
        return self._scorable_columns("test")

    def _scorable_columns(self, part: Part) -> Bool[np.ndarray, " columns"]:
        metric, truth = self.metric, self.eval_set(part).truth
        defined = metric.defined(truth, self.num_outputs)
        if not defined.any():
            raise InputError(
                f"{metric.name} is undefined: the {part} part of `split='{self.rule}'` holds only one class, or no "
                "label. Give it more of the rare class with another `split=`, or use `metric='accuracy'`."
            )
        if metric.k and metric.k > (negatives := np.sum(truth == 0)):
            raise InputError(
                f"{metric.name} needs {metric.k} non-edges, and the {part} part has {negatives}. Lower K."
            )
        return defined

    # Training a head

    @property
    @abstractmethod
    def num_outputs(self) -> int:
        """The number of outputs of a head."""

    @property
    def pairs(self) -> Literal["directed", "undirected"] | None:
        """The kind of pairs that a head takes, or `None` if it takes single rows."""
        return None

    def training_rows(self, values: Float[np.ndarray, "rows ..."]) -> Float[np.ndarray, "train ..."]:
        """Select the rows that a head trains on, from an array with a row for each visible node or graph."""
        return values

    @abstractmethod
    def sampling_spec(self, encoder: Encoder) -> SamplingSpec:
        """Return what a sampler must put in the training batches."""

    @abstractmethod
    def objective(self, setup: SupervisedSetup, rng: np.random.Generator) -> SupervisedObjective:
        """Build the loss that trains a head."""

    @abstractmethod
    def forward_pass(self, eval_set: EvalSet) -> ForwardPass:
        """Return a function that gives the outputs for `eval_set`. It packs its batches only once."""

    @abstractmethod
    def head_fields(self, settings: FinetuneSettings) -> dict[str, Any]:
        """Return the fields of `HeadManifest` that are particular to this task."""

    # Predictors

    @abstractmethod
    def predictor(self, representation: "EncoderRepresentation", settings: FinetuneSettings) -> "Predictor[Any]":
        """Return the probe or the trained head that the settings put on a representation."""

    @abstractmethod
    def baselines(self, settings: FinetuneSettings) -> list["Predictor[Any]"]:
        """Return the default baselines."""

    # Leaks

    @property
    @abstractmethod
    def hides_test_items(self) -> bool:
        """Whether the test items themselves are absent from `visible`, and not only their labels."""

    @abstractmethod
    def exposure(self) -> Exposure:
        """Return the record of what weights have seen once they are trained on this task."""

    def can_leak(self, exposures: Sequence[Exposure]) -> bool:
        """Return whether weights with these records need the leak check, which has to compare the data."""
        return True

    @classmethod
    @abstractmethod
    def require_no_leak(cls, tasks: Sequence[Self], overlap: ExposureOverlap, schema: Schema, reused: bool) -> None:
        """Raise an `InputError` if the data in `overlap` told the weights what one of `tasks` holds out.

        `reused` says whether the split is the very one that the weights held out.
        """


def choose_metric(settings: FinetuneSettings, target: Target, preferred: str | None) -> Metric:
    """Return the metric for labels: the user's, else the one that the data prefers, else the usual one."""
    main = settings.main
    if main.class_weights != "none" and (target.kind == "regression" or main.probe == "knn"):
        raise InputError("`class_weights=` has no meaning for values or for `probe='knn'`. Leave it out.")
    usual = "rmse" if target.kind == "regression" else "roc-auc"
    if target.kind == "classes" and len(target.names) > 2:
        usual = "accuracy"
    positive = target.positive(None if main.positive_class is None else str(main.positive_class))
    return Metric.parse(main.metric or preferred or usual, target.kind, positive)
