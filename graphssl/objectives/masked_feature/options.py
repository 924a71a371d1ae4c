"""The flags and defaults of masked feature prediction."""

from graphssl.config.options import (
    COLLECTION_DEFAULTS,
    SMOOTHING_DEFAULTS,
    BatchNeeds,
    MaskRate,
    MaskUnit,
    Method,
    MethodOptions,
)


class MaskedFeatureOptions(MethodOptions, frozen=True):
    mask_rate: MaskRate = 0.5
    mask_unit: MaskUnit = "node"

    def batch_needs(self) -> BatchNeeds:
        return BatchNeeds(passes=1)


METHOD = Method(
    f"{__package__}.loss:MaskedFeature",
    MaskedFeatureOptions,
    one_graph={**SMOOTHING_DEFAULTS, "width": 512, "mask_rate": 0.75, "epochs": 100},
    collection={**COLLECTION_DEFAULTS, "mask_rate": 0.25},
)
