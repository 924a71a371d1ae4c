"""The flags and defaults of CCA-SSG."""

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


class CCAOptions(ViewOptions, frozen=True):
    decorrelation: Annotated[float, Meta(ge=0, le=1e6, description="Weight of the decorrelation term.")] = 1e-3

    def batch_needs(self) -> BatchNeeds:
        return replace(super().batch_needs(), head_arrays=4)


METHOD = Method(
    f"{__package__}.loss:CCASSG",
    CCAOptions,
    one_graph={**SMOOTHING_DEFAULTS, **NODE_VIEW_DEFAULTS, "augment_rate": (0.4, 0.1), "width": 512, "epochs": 50},
    collection={**COLLECTION_DEFAULTS, "decorrelation": 0.01},
)
