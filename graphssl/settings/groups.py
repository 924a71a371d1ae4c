"""The settings that do not belong to one method. A method may override their defaults."""

from typing import Annotated, Literal

from msgspec import Meta

from graphssl.settings.fields import Group

Seed = Annotated[int, Meta(ge=0, le=2**30, description="Seed of every random choice.")]
SplitRule = Annotated[
    str | None,
    Meta(
        description="How labels or links are split: given, random:0.1,0.1 (train, validation), per-class:20, "
        "folds:10, time:0.8,0.1, scaffold or column:NAME. Default: the data's own, else random:0.1,0.1 for nodes, "
        "folds:10 for graphs and random:0.85,0.05 for links."
    ),
]
Inductive = Annotated[bool | None, Meta(description="The split's test nodes or graphs are absent from training.")]
NodeFeatures = Annotated[
    tuple[Literal["constant", "degree", "random", "identity", "structural"], ...],
    Meta(description="Features made from the graph, beside any that it has. Default: degree if it has none."),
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


class RunSettings(Group, frozen=True):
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
    batch_size: Annotated[int, Meta(ge=2, description="Most graphs of a collection in one step.")] = 128
    lr: Annotated[float, Meta(gt=0, le=1e38, description="Adam's learning rate.")] = 1e-3
    schedule: Annotated[
        Literal["constant", "cosine"], Meta(description="cosine lowers the learning rate to 0 over --epochs.")
    ] = "constant"
    weight_decay: Annotated[
        float, Meta(ge=0, le=1e38, description="L2 penalty, added to the gradient as PyTorch's Adam does.")
    ] = 0.0
    sampler: Annotated[
        Literal["auto", "full"], Meta(description="How batches are made. full keeps every graph whole.")
    ] = "auto"
    save_every: SaveEvery = 15.0
    no_probe: Annotated[bool, Meta(description="Do not end the command with the table of scores.")] = False


class EmbedSettings(Group, frozen=True):
    checkpoint: Annotated[str | None, Meta(description="The folder of a pretraining run.")] = None
    data: Annotated[
        str | None, Meta(description="What to embed. Default: the data that the checkpoint records.")
    ] = None
    level: Annotated[
        Literal["node", "graph"] | None,
        Meta(description="One row per node or per graph. Default: graph for a collection, else node."),
    ] = None
