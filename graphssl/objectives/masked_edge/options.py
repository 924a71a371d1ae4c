"""The flags and defaults of masked edge prediction."""

from graphssl.config.options import COLLECTION_DEFAULTS, BatchNeeds, MaskRate, Method, MethodOptions


class MaskedEdgeOptions(MethodOptions, frozen=True):
    mask_rate: MaskRate = 0.7

    def batch_needs(self) -> BatchNeeds:
        return BatchNeeds("links", passes=1)


METHOD = Method(
    f"{__package__}.loss:MaskedEdge",
    MaskedEdgeOptions,
    one_graph={"activation": "elu", "norm": "batch", "dropout": 0.5, "epochs": 200},
    collection={**COLLECTION_DEFAULTS, "mask_rate": 0.3},
)
