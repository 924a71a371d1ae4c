"""The settings that do not belong to one method. A method may override their defaults."""

from typing import Annotated, Literal

from msgspec import Meta

from graphssl.config.fields import Group
from graphssl.errors import InputError, keyword

Seed = Annotated[int, Meta(ge=0, le=2**30, description="Seed of every random choice.")]
SplitRule = Annotated[
    str | None,
    Meta(
        description="How labels or links are split: given, random:0.1,0.1 (train, validation), per-class:20, "
        "folds:10, plain-folds:10, time:0.8,0.1, scaffold, scaffold:chiral or column:NAME. Default: the data's "
        "own, else by time if it has times, else random:0.1,0.1 for nodes, folds:10 for graphs and "
        "random:0.85,0.05 for links."
    ),
]
Inductive = Annotated[bool | None, Meta(description="The split's test nodes or graphs are absent from training.")]
NodeFeatures = Annotated[
    tuple[Literal["constant", "degree", "random", "identity", "structural"], ...],
    Meta(description="Features made from the graph, beside any that it has. Default: degree if it has none."),
]
BatchSize = Annotated[
    int,
    Meta(
        ge=2,
        le=2**30,
        description="Most graphs of a collection in one step. Of one graph, the targets of neighbor (1024) or the "
        "nodes of cluster and saint (8192), which are fewer by default if memory asks for it.",
    ),
]
SaveEvery = Annotated[float, Meta(ge=0, description="Seconds between saves of the state that --resume needs.")]


class DataSettings(Group, frozen=True):
    data: Annotated[
        str | None,
        Meta(description="A known name, or a file or folder in any supported format. Default: digits."),
    ] = None
    node_features: NodeFeatures = ()
    split: SplitRule = None
    inductive: Inductive = None
    hold_out_links: Annotated[
        bool, Meta(description="The validation and test links of --split are absent, so that they can be scored.")
    ] = False


_SAMPLER_OF_SETTING = {"fan_out": "neighbor", "clusters": "cluster", "saint_by": "saint", "walk_length": "saint"}
Positive = Annotated[int, Meta(ge=1, le=2**30)]


class Scale(Group, frozen=True):
    """How steps get their batches, and where they run."""

    sampler: Annotated[
        Literal["auto", "full", "neighbor", "cluster", "saint"],
        Meta(description="full keeps every graph whole, and auto does if a step is small. The others cut up one."),
    ] = "auto"
    fan_out: Annotated[
        tuple[Annotated[int, Meta(ge=0, le=4096)], ...],
        Meta(
            description="Neighbours that a node draws: one number for each hop from the targets, or one for all. "
            "0 takes all. Default: 25 for one hop, 10 10 for two, 10 5 3 for three."
        ),
    ] = ()
    clusters: Annotated[
        Positive | None, Meta(description="Parts that cluster cuts the graph into. Default: of about 128 nodes.")
    ] = None
    saint_by: Annotated[
        Literal["node", "edge", "walk"] | None, Meta(description="What saint draws. Default: walk.")
    ] = None
    walk_length: Annotated[
        Annotated[int, Meta(ge=1, le=1024)] | None, Meta(description="Steps of saint's walks. Default: 3.")
    ] = None
    epoch_steps: Annotated[
        Positive | None,
        Meta(description="Steps in a sampled epoch. Default: a pass over the nodes, in pretraining at most 50."),
    ] = None
    devices: Annotated[
        Annotated[int, Meta(ge=1, le=4096)] | None,
        Meta(
            description="Devices that share each batch, in all processes. Default: 1, or all of several processes."
        ),
    ] = None
    memory: Annotated[
        Annotated[float, Meta(gt=0, le=1e6)] | None,
        Meta(description="GB that training may use. Default: the machine's, or the accelerator's."),
    ] = None
    precision: Annotated[
        Literal["auto", "float32", "bfloat16"],
        Meta(
            description="What dense linear maps round their inputs to in training. Weights stay float32. "
            "auto is JAX's choice: TF32 on a recent GPU, bfloat16 on a TPU. A CPU always takes float32."
        ),
    ] = "auto"

    def __post_init__(self) -> None:
        for name, owner in _SAMPLER_OF_SETTING.items():
            if getattr(self, name) and owner != self.asked_sampler:
                raise InputError(
                    f"{keyword(name)} is for `sampler='{owner}'`, not {self.asked_sampler}. Leave it out."
                )
        if self.walk_length and self.saint_by not in (None, "walk"):
            raise InputError(f"`walk_length=` has no meaning for `saint_by='{self.saint_by}'`. Leave it out.")

    @property
    def asked_sampler(self) -> str:
        """The sampler that `sampler` names or, if that is auto, the one whose own settings were given."""
        implied = (owner for name, owner in _SAMPLER_OF_SETTING.items() if getattr(self, name))
        return next(implied, "auto") if self.sampler == "auto" else self.sampler


class RunSettings(Scale, frozen=True):
    seed: Seed = 0
    epochs: Annotated[int, Meta(ge=1, le=10**7, description="Most passes over the data.")] = 100
    patience: Annotated[
        int,
        Meta(
            ge=0,
            le=10**7,
            description="Stop after this many epochs without a lower loss, and keep the best weights. "
            "0 turns it off.",
        ),
    ] = 0
    batch_size: BatchSize = 128
    lr: Annotated[float, Meta(gt=0, le=1e38, description="Adam's learning rate.")] = 1e-3
    schedule: Annotated[
        Literal["constant", "cosine"], Meta(description="cosine lowers the learning rate to 0 over --epochs.")
    ] = "constant"
    weight_decay: Annotated[
        float, Meta(ge=0, le=1e38, description="L2 penalty, added to the gradient as PyTorch's Adam does.")
    ] = 0.0
    save_every: SaveEvery = 15.0
    no_probe: Annotated[bool, Meta(description="Do not end the command with the table of scores.")] = False
