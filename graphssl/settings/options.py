"""Each pretext method's own flags."""

from typing import Annotated, Literal

from msgspec import Meta

from graphssl.errors import InputError
from graphssl.settings.fields import Group, flag, one_of
from graphssl.settings.registry import AUGMENTATIONS

Rate = Annotated[float, Meta(ge=0, lt=1)]
MaskRate = Annotated[float, Meta(gt=0, lt=1, description="Share of the features, nodes or edges that is hidden.")]
MaskUnit = Annotated[
    Literal["dimension", "node"], Meta(description="What is masked: feature dimensions, or whole nodes.")
]


class NoOptions(Group, frozen=True):
    pass


class ViewOptions(Group, frozen=True):
    """Options of any method that compares two augmented views."""

    augment: Annotated[
        tuple[str, ...],
        Meta(min_length=1, description="Augmentations that make a view.", extra=one_of(AUGMENTATIONS)),
    ] = ("node-drop", "feature-mask")
    augment_rate: Annotated[
        tuple[Rate, ...],
        Meta(min_length=1, description="Share that is changed: one rate, or one for each augmentation."),
    ] = (0.2,)
    second_view_rate: Annotated[
        tuple[Rate, ...], Meta(description="Rates of the second view. Default: as the first.")
    ] = ()
    augment_mode: Annotated[
        Literal["compose", "random"],
        Meta(description="Apply all augmentations in order, or draw one for each view of each step."),
    ] = "compose"
    mask_unit: MaskUnit = "node"

    def __post_init__(self) -> None:
        if len(set(self.augment)) < len(self.augment):
            raise InputError("--augment names an augmentation twice. Name it once, with a higher rate.")
        for name in ("augment_rate", "second_view_rate"):
            count = len(getattr(self, name))
            if count > 1 and count != len(self.augment):
                raise InputError(
                    f"{flag(name)} has {count} rates for --augment {' '.join(self.augment)}. "
                    "Give one rate, or one for each augmentation."
                )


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
            raise InputError("--contrast-nodes 1 leaves nothing to contrast. Give 2 or more, or 0 for all.")


class CCAOptions(ViewOptions, frozen=True):
    decorrelation: Annotated[float, Meta(ge=0, le=1e6, description="Weight of the decorrelation term.")] = 1e-3


class BGRLOptions(ViewOptions, frozen=True):
    momentum: Annotated[
        float, Meta(ge=0, le=1, description="Share of itself that the average keeps in the first step.")
    ] = 0.99
    predictor_width: Annotated[int, Meta(ge=1, le=16384, description="Hidden width of the predictor.")] = 512


class MaskedFeatureOptions(Group, frozen=True):
    mask_rate: MaskRate = 0.5
    mask_unit: MaskUnit = "node"


class GraphMAEOptions(Group, frozen=True):
    mask_rate: MaskRate = 0.5
    replace_rate: Annotated[
        float, Meta(ge=0, le=1, description="Share of the masked nodes that get another node's features.")
    ] = 0.05
    gamma: Annotated[float, Meta(ge=1, le=16, description="Exponent of the cosine error.")] = 3.0


class MaskedEdgeOptions(Group, frozen=True):
    mask_rate: MaskRate = 0.7


class ContextOptions(Group, frozen=True):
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
            raise InputError("--ring takes its first hop and then its last, such as --ring 4 7.")
        if self.ring and self.context_form != "ring":
            raise InputError("--ring has no meaning for pairs of nodes. Add --context-form ring, or use --hops.")
