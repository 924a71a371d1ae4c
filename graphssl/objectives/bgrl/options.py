"""The flags and defaults of BGRL."""

from dataclasses import replace
from typing import Annotated

from msgspec import Meta

from graphssl.config.options import (
    COLLECTION_DEFAULTS,
    NODE_VIEW_DEFAULTS,
    SMOOTHING_DEFAULTS,
    BatchNeeds,
    Method,
    ViewOptions,
)


class BGRLOptions(ViewOptions, frozen=True):
    momentum: Annotated[
        float, Meta(ge=0, le=1, description="Share of itself that the average keeps in the first step.")
    ] = 0.99
    predictor_width: Annotated[int, Meta(ge=1, le=16384, description="Hidden width of the predictor.")] = 512

    def batch_needs(self) -> BatchNeeds:
        return replace(super().batch_needs(), passes=2.5, head_arrays=13)


METHOD = Method(
    f"{__package__}.loss:BGRL",
    BGRLOptions,
    one_graph={
        **SMOOTHING_DEFAULTS,
        **NODE_VIEW_DEFAULTS,
        "augment_rate": (0.5, 0.6),
        "norm": "batch",
        "epochs": 100,
    },
    collection=COLLECTION_DEFAULTS,
)
