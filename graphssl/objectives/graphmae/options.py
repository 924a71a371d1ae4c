"""The flags and defaults of GraphMAE."""

from typing import Annotated

from msgspec import Meta

from graphssl.config.options import (
    COLLECTION_DEFAULTS,
    SMOOTHING_DEFAULTS,
    BatchNeeds,
    MaskRate,
    Method,
    MethodOptions,
)


class GraphMAEOptions(MethodOptions, frozen=True):
    mask_rate: MaskRate = 0.5
    replace_rate: Annotated[
        float, Meta(ge=0, le=1, description="Share of the masked nodes that get another node's features.")
    ] = 0.05
    gamma: Annotated[float, Meta(ge=1, le=16, description="Exponent of the cosine error.")] = 3.0

    def batch_needs(self) -> BatchNeeds:
        return BatchNeeds(decoder_hops=1, passes=1, head_arrays=5)


METHOD = Method(
    f"{__package__}.loss:GraphMAE",
    GraphMAEOptions,
    one_graph={
        **SMOOTHING_DEFAULTS,
        "width": 512,
        "dropout": 0.2,
        "mask_rate": 0.75,
        "epochs": 200,
        "schedule": "cosine",
    },
    collection={**COLLECTION_DEFAULTS, "mask_rate": 0.25, "gamma": 2.0},
)
