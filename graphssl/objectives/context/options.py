"""The flags and defaults of context prediction."""

from typing import Annotated, Literal

from msgspec import Meta

from graphssl.config.options import COLLECTION_DEFAULTS, BatchNeeds, Method, MethodOptions
from graphssl.errors import InputError


class ContextOptions(MethodOptions, frozen=True):
    context_form: Annotated[
        Literal["pairs", "ring"],
        Meta(description="Score pairs of nodes, or on a collection a node against the ring around it."),
    ] = "pairs"
    hops: Annotated[int, Meta(ge=1, le=32, description="How far apart the nodes of a positive pair may be.")] = 2
    negatives: Annotated[
        int, Meta(ge=1, le=4096, description="Nodes drawn in each step, against which all others are scored.")
    ] = 128
    ring: Annotated[
        tuple[Annotated[int, Meta(ge=1, le=512)], ...],
        Meta(description="First and last hop of the ring. Default: from --depth less 1 to --depth plus 2."),
    ] = ()

    def __post_init__(self) -> None:
        if self.ring and (len(self.ring) != 2 or self.ring[0] > self.ring[1]):
            raise InputError("`ring=` takes its first hop and then its last, such as `ring=[4, 7]`.")
        if self.ring and self.context_form != "ring":
            raise InputError(
                "`ring=` has no meaning for pairs of nodes. Add `context_form='ring'`, or use `hops=`."
            )

    def batch_needs(self) -> BatchNeeds:
        return BatchNeeds("walks", walk_steps=self.hops, passes=1.5, head_arrays=5)


METHOD = Method(
    f"{__package__}.loss:context",
    ContextOptions,
    one_graph={"depth": 1, "width": 512, "activation": "prelu", "dropout": 0.7, "epochs": 400},
    collection=COLLECTION_DEFAULTS,
)
