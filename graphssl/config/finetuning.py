"""The settings of `finetune`. A flag wins over the config file, and that over the task's defaults."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from msgspec import Meta
from msgspec.structs import replace

from graphssl.config.architecture import Architecture
from graphssl.config.fields import Group, groups_to_yaml, with_fields_of
from graphssl.config.groups import (
    BatchSize,
    Inductive,
    NodeFeatures,
    RunSettings,
    SaveEvery,
    Scale,
    Seed,
    SplitRule,
)
from graphssl.config.reading import ReadOptions, ReadRequest
from graphssl.errors import InputError, keyword


class TaskSettings(Group, frozen=True):
    """What is predicted, from which encoder and data, and how it is scored."""

    checkpoint: Annotated[str | None, Meta(description="The folder of a pretraining or a fine-tuning.")] = None
    data: Annotated[
        str | None, Meta(description="Labelled data. Default: the data that the checkpoint records.")
    ] = None
    task: Annotated[
        Literal["node", "link", "graph"] | None,
        Meta(description="Default: what the checkpoint held out, else node, or graph for a collection."),
    ] = None
    mode: Annotated[
        Literal["linear", "full", "scratch"],
        Meta(description="linear freezes the encoder, full trains it too, and scratch trains a new one."),
    ] = "linear"
    probe: Annotated[
        Literal["logistic", "svm", "knn", "forest", "head"],
        Meta(
            description="What is fitted on frozen embeddings. logistic is ridge regression for values, and head "
            "trains --head as the other modes do. Links always use head."
        ),
    ] = "logistic"
    metric: Annotated[
        str | None,
        Meta(
            description="accuracy, precision, recall, f1, micro-f1, roc-auc, average-precision, rmse, mae, hits@K "
            "or mrr. Default: the data's own, else accuracy for over two classes, rmse for values, or roc-auc."
        ),
    ] = None
    split: SplitRule = None
    inductive: Inductive = None
    seed: Seed = 0
    seeds: Annotated[
        int, Meta(ge=1, le=1000, description="Repeats, each with its own random split and random weights.")
    ] = 1
    label_type: Annotated[
        Literal["classes", "multi-label", "regression"] | None,
        Meta(description="How to read the labels. Default: as they look."),
    ] = None
    positive_class: Annotated[
        str | int | bool | None,
        Meta(description="Of two classes, the one to find. Default: 1, true or yes, else the rarer."),
    ] = None
    class_weights: Annotated[
        Literal["none", "balanced"], Meta(description="balanced gives each class the same weight in the loss.")
    ] = "none"
    node_features: NodeFeatures = ()
    no_refit: Annotated[
        bool,
        Meta(
            description="Keep the model that was scored. By default, unless the split is the data's own, the model "
            "is fitted again on all labels or links."
        ),
    ] = False


class TuningSettings(Scale, frozen=True):
    """The settings of the training loop when it trains on labels or links."""

    head: Annotated[
        Literal["linear", "mlp", "dot", "bilinear", "concat"],
        Meta(description="linear or mlp; for links dot, bilinear, concat or mlp."),
    ] = "linear"
    head_width: Annotated[int, Meta(ge=1, le=16384, description="Hidden width of an mlp or concat head.")] = 64
    epochs: Annotated[int, Meta(ge=1, le=10**7, description="Most passes over the training part.")] = 300
    patience: Annotated[
        int,
        Meta(ge=0, le=10**7, description="Stop after this many epochs without a better validation score; 0 never."),
    ] = 50
    batch_size: BatchSize = 64
    lr: Annotated[
        float,
        Meta(gt=0, le=1e38, description="Adam's learning rate for the head, and for an encoder from scratch."),
    ] = 0.01
    encoder_lr: Annotated[float, Meta(gt=0, le=1e38, description="The learning rate for a pretrained encoder.")] = (
        0.001
    )
    weight_decay: Annotated[float, Meta(ge=0, le=1e38, description="L2 penalty, added to the gradient.")] = 0.0
    curriculum: Annotated[
        Literal["none", "rarity", "disagreement", "distance", "loss"],
        Meta(description="Train on the easiest labels first, by this measure of difficulty."),
    ] = "none"
    curriculum_start: Annotated[
        float, Meta(gt=0, le=1, description="Share of the labels that a curriculum starts with.")
    ] = 0.5
    curriculum_epochs: Annotated[
        int, Meta(ge=1, le=10**7, description="Epochs over which that share grows to all. Patience waits for it.")
    ] = 30
    save_every: SaveEvery = 15.0

    def run(self, seed: int) -> RunSettings:
        """Return these settings in the form that the training loop and the samplers take."""
        return with_fields_of(RunSettings(seed=seed), self)


class LinkSettings(Group, frozen=True):
    """The settings that only a link task has."""

    link_target: Annotated[
        Literal["existence", "type"], Meta(description="Predict whether two nodes are linked, or a link's type.")
    ] = "existence"
    negative_sampling: Annotated[
        Literal["uniform", "degree", "hard"],
        Meta(description="How training draws non-edges: by degree^0.75, or hard: the best-scoring of 8."),
    ] = "uniform"
    negative_ratio: Annotated[int, Meta(ge=1, le=256, description="Non-edges for each link in training.")] = 1
    supervision_rate: Annotated[
        float, Meta(gt=0, le=1, description="Links drawn for each step's loss, as a share of the training links.")
    ] = 0.3
    supervision_messages: Annotated[bool, Meta(description="The links of a step's loss carry messages too.")] = (
        False
    )


GROUPS: tuple[type[Group], ...] = (TaskSettings, ReadOptions, TuningSettings, LinkSettings, Architecture)
# These belong to training and to no weight, so a pretrained encoder can take new values.
REGULARISERS = ("dropout", "input_dropout", "drop_edge", "attention_dropout")
# Each task has its defaults, and nodes of a collection take those of `graph`. A checkpoint keeps its architecture.
DEFAULTS: dict[str, dict[str, Any]] = {
    "node": {"width": 64, "activation": "elu", "dropout": 0.3, "weight_decay": 5e-4, "patience": 60},
    "link": {"head": "mlp", "width": 128, "activation": "elu", "norm": "batch", "dropout": 0.3},
    "graph": {
        "encoder": "gin",
        "depth": 3,
        "width": 64,
        "norm": "batch",
        "jumping_knowledge": "concat",
        "dropout": 0.1,
        "epochs": 100,
        "patience": 20,
        "lr": 0.003,
    },
}
# With this many features per node, such as words, dropout is higher: any one can be spared, and labels overfit.
MANY_FEATURES = 100
DROPOUT_OF_MANY = {"node": 0.8, "link": 0.5}
_HEADS = {"link": ("dot", "bilinear", "concat", "mlp"), "node": ("linear", "mlp"), "graph": ("linear", "mlp")}
_CURRICULA = {"link": ("none", "loss"), "graph": ("none", "rarity", "loss")}


@dataclass(frozen=True)
class FinetuneSettings:
    """Every setting of a fine-tuning."""

    main: TaskSettings
    reading: ReadOptions
    tuning: TuningSettings
    links: LinkSettings
    architecture: Architecture
    warnings: tuple[str, ...] = ()  # Each names a setting that has no effect.

    @property
    def trains(self) -> bool:
        """Whether anything goes through the training loop."""
        return self.main.mode != "linear" or self.main.probe == "head"

    def to_yaml(self) -> bytes:
        """Return the content of `config.yaml`, which has only the settings that have an effect."""
        groups: list[Group] = [self.main, self.reading]
        groups += [self.tuning] if self.trains else []
        groups += [self.links] if self.main.task == "link" else []
        groups += [self.architecture] if self.main.mode != "linear" else []
        return groups_to_yaml(groups)


@dataclass(frozen=True, kw_only=True)
class FinetuneRequest(ReadRequest):
    """What the user asked of `finetune`."""

    main: TaskSettings = field(default_factory=TaskSettings)
    tuning: TuningSettings = field(default_factory=TuningSettings)
    links: LinkSettings = field(default_factory=LinkSettings)
    architecture: Architecture = field(default_factory=Architecture)

    def resolve(self, pretrained: Architecture | None, *, collection: bool, features: int) -> FinetuneSettings:
        """Fill in what is unset with the defaults for the task, which must be set.

        Args:
            pretrained: The checkpoint's architecture, if there is a checkpoint.
            collection: Whether the data is a collection of graphs.
            features: How many numbers the data gives each node.
        """
        task = self.main.task
        assert task is not None
        if task != "link" and (unusable := self.explicit_in(LinkSettings)):
            raise InputError(f"{keyword(unusable[0])} has no meaning for `task='{task}'`. Use `task='link'`.")
        main = replace(self.main, probe="head") if self._needs_head() else self.main
        defaults = _defaults("graph" if collection and task == "node" else task, features)
        tuning = self.completed(self.tuning, defaults)
        _require_suited_to(task, tuning, self.links)
        if pretrained is not None:
            return FinetuneSettings(main, self.reading, tuning, self.links, self._regularised(pretrained, defaults))
        architecture = self.completed(self.architecture, defaults)
        return FinetuneSettings(
            main, self.reading, tuning, self.links, architecture, architecture.unused_settings(defaults)
        )

    def _needs_head(self) -> bool:
        """Return whether the task, or a setting of the training loop, asks for a trained head as the probe."""
        main = self.main
        trained = [
            name for name in self.explicit_in(TuningSettings) if name not in ("save_every", "devices", "memory")
        ]
        has_other_probe = "probe" in self.explicit and main.probe != "head"
        if has_other_probe and main.task == "link":
            raise InputError(f"{keyword('probe', main.probe)} cannot score links. Choose their `head=` instead.")
        if has_other_probe and main.mode == "linear" and trained:
            raise InputError(
                f"{keyword(trained[0])} has no meaning for {keyword('probe', main.probe)}. Use `probe='head'`."
            )
        return main.task == "link" or (main.mode == "linear" and bool(trained))

    def _regularised(self, pretrained: Architecture, defaults: Mapping[str, Any]) -> Architecture:
        """Return a checkpoint's architecture with new rates of dropout, after refusing any other change."""
        free = () if self.main.mode == "linear" else REGULARISERS
        changed = [name for name in self.explicit_in(Architecture) if self.value(name) != getattr(pretrained, name)]
        for name in changed + ["node_features"] * bool(self.main.node_features):
            if name not in free:
                cure = "Leave it out, or use `mode='scratch'` without one."
                cure = "Use `mode='full'`." if name in REGULARISERS else cure
                raise InputError(f"The checkpoint fixes {keyword(name)}. {cure}")
        asked = {name: self.value(name) for name in self.explicit_in(Architecture)}
        rates = {"input_dropout": None, **defaults, **asked}
        return replace(pretrained, **{name: rates[name] for name in free if name in rates})


def _defaults(task: str, features: int) -> dict[str, Any]:
    if features >= MANY_FEATURES and task in DROPOUT_OF_MANY:
        return DEFAULTS[task] | {"dropout": DROPOUT_OF_MANY[task]}
    return DEFAULTS[task] | {"input_dropout": 0.0}


def _require_suited_to(task: str, tuning: TuningSettings, links: LinkSettings) -> None:
    if tuning.head not in _HEADS[task] or (tuning.head, links.link_target) == ("dot", "type"):
        heads = [head for head in _HEADS[task] if head != tuning.head]
        raise InputError(f"`head='{tuning.head}'` cannot predict this. Use {' or '.join(heads)}.")
    if tuning.curriculum not in _CURRICULA.get(task, [tuning.curriculum]):
        usable = " or ".join(_CURRICULA[task][1:])
        raise InputError(f"`curriculum='{tuning.curriculum}'` has no meaning for {task}s. Use {usable}.")
