"""The flags and defaults of GraphCL."""

from dataclasses import replace
from typing import Annotated

from msgspec import Meta

from graphssl.config.options import (
    COLLECTION_DEFAULTS,
    NODE_VIEW_DEFAULTS,
    BatchNeeds,
    Method,
    ViewOptions,
)
from graphssl.errors import InputError


class GraphCLOptions(ViewOptions, frozen=True):
    temperature: Annotated[float, Meta(ge=1e-4, le=1e4, description="Temperature of NT-Xent.")] = 0.2
    contrast_nodes: Annotated[
        int,
        Meta(
            ge=0,
            description="On one graph, the nodes drawn for each step's loss. 0 takes all of them, in time "
            "quadratic in their number.",
        ),
    ] = 1024

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.contrast_nodes == 1:
            raise InputError("`contrast_nodes=1` leaves nothing to contrast. Give 2 or more, or 0 for all.")

    def batch_needs(self) -> BatchNeeds:
        return replace(super().batch_needs(), scored_nodes=self.contrast_nodes)


METHOD = Method(
    f"{__package__}.loss:GraphCL",
    GraphCLOptions,
    one_graph={
        **NODE_VIEW_DEFAULTS,
        "augment_rate": (0.35,),
        "temperature": 0.5,
        "epochs": 200,
        "weight_decay": 1e-5,
    },
    collection=COLLECTION_DEFAULTS,
)
