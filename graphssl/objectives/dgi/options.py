"""The flags and defaults of Deep Graph Infomax."""

from graphssl.config.options import COLLECTION_DEFAULTS, Method, MethodOptions


class DGIOptions(MethodOptions, frozen=True):
    """DGI has no flags of its own."""


METHOD = Method(
    f"{__package__}.loss:DGI",
    DGIOptions,
    one_graph={"depth": 1, "width": 512, "activation": "prelu", "dropout": 0.3, "epochs": 500, "patience": 20},
    collection=COLLECTION_DEFAULTS,
)
