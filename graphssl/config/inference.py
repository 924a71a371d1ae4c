"""The settings of `embed` and `predict`, which apply a saved encoder or model."""

from typing import Annotated, Literal

from msgspec import Meta

from graphssl.config.fields import Group


class EmbedSettings(Group, frozen=True):
    checkpoint: Annotated[str | None, Meta(description="The folder of a pretraining run.")] = None
    data: Annotated[
        str | None, Meta(description="What to embed. Default: the data that the checkpoint records.")
    ] = None
    level: Annotated[
        Literal["node", "graph"] | None,
        Meta(description="One row per node or per graph. Default: graph for a collection, else node."),
    ] = None


class PredictSettings(Group, frozen=True):
    model: Annotated[str | None, Meta(description="The folder of a fine-tuning.")] = None
    data: Annotated[str | None, Meta(description="What to predict on. Default: the model's own data.")] = None
    pairs: Annotated[
        str | None,
        Meta(description="A table of pairs of node ids to score, or test or validation for the model's own."),
    ] = None
    top_k: Annotated[
        Annotated[int, Meta(ge=1)] | None,
        Meta(description="How many new links to propose for each node. Default: 10."),
    ] = None
    sources: Annotated[tuple[str, ...], Meta(description="The nodes to propose links for. Default: all.")] = ()
    all_edges: Annotated[
        bool, Meta(description="Every held-out link is known and carries messages, the data's own test links too.")
    ] = False
