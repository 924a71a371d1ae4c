"""What the `options.py` of a pretext method is made of."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from msgspec import Meta

from graphssl.config.fields import Group, one_of
from graphssl.config.registry import AUGMENTATIONS
from graphssl.errors import InputError, keyword

Rate = Annotated[float, Meta(ge=0, lt=1)]
MaskRate = Annotated[float, Meta(gt=0, lt=1, description="Share of the features, nodes or edges that is hidden.")]
MaskUnit = Annotated[
    Literal["dimension", "node"], Meta(description="What is masked: feature dimensions, or whole nodes.")
]


@dataclass(frozen=True)
class BatchNeeds:
    """What a method needs in a batch, from which its sampler is chosen and its memory estimated."""

    # A sampler of neighbours draws these, and grows a batch from them. Walks and links arrive in `globals.tuples`.
    targets: Literal["nodes", "walks", "links"] = "nodes"
    walk_steps: int = 0
    decoder_hops: int = 0  # It passes this many rounds of messages after the encoder's.
    connected_for: str | None = None  # This names the setting, if any, that cannot work on a sample of a graph.
    scored_nodes: int = 0  # If not 0, it takes only this many rows of one graph, through `view_rows`.
    passes: float = 2  # The encoder runs this often. A pass without a gradient counts half.
    head_arrays: int = 2  # It keeps this many arrays of the encoder's width for each scored row.


class MethodOptions(Group, frozen=True):
    """The base of a method's own settings. Each field needs a default, and becomes a flag."""

    def batch_needs(self) -> BatchNeeds:
        """Return what the method needs in a batch under these options."""
        return BatchNeeds()


class NoOptions(MethodOptions, frozen=True):
    """The options of a registered method that declares none."""


class ViewOptions(MethodOptions, frozen=True):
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
            raise InputError("`augment=` names an augmentation twice. Name it once, with a higher rate.")
        for name in ("augment_rate", "second_view_rate"):
            count = len(getattr(self, name))
            if count > 1 and count != len(self.augment):
                raise InputError(
                    f"{keyword(name)} has {count} rates for {keyword('augment', list(self.augment))}. "
                    "Give one rate, or one for each augmentation."
                )

    def batch_needs(self) -> BatchNeeds:
        return BatchNeeds(connected_for="`augment='subgraph'`" if "subgraph" in self.augment else None)


@dataclass(frozen=True)
class Method:
    """A pretext method: its objective, its flags, and its defaults for one graph and for a collection."""

    # This is a function from a `Setup` to an `Objective`, such as its class, or the "module:name" of one.
    objective: Any
    options: type[MethodOptions]
    one_graph: Mapping[str, Any]
    collection: Mapping[str, Any]
    # If true, it weighs the encoder's rows by `scored`. If not, it takes a row for every node of a batch, in order.
    scores_targets: bool = True


# Several methods share these defaults.
NODE_VIEW_DEFAULTS = {"augment": ("edge-drop", "feature-mask"), "mask_unit": "dimension"}
SMOOTHING_DEFAULTS = {"encoder": "appnp", "depth": 1, "propagation_steps": 3, "activation": "prelu"}
COLLECTION_DEFAULTS = {
    "encoder": "gin",
    "depth": 3,
    "width": 32,
    "norm": "batch",
    "jumping_knowledge": "concat",
    "epochs": 20,
    "lr": 0.01,
}
