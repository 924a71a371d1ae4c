"""The registry of pretext methods: where each lives, its own flags and its defaults."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from msgspec import Meta

from graphssl.errors import InputError
from graphssl.settings.fields import Group, flag

Rate = Annotated[float, Meta(ge=0, lt=1)]
AugmentationName = Literal["node-drop", "edge-drop", "edge-perturb", "feature-mask", "subgraph"]


class NoOptions(Group, frozen=True):
    pass


class ViewOptions(Group, frozen=True):
    """Options of any method that compares two augmented views."""

    augment: Annotated[
        tuple[AugmentationName, ...], Meta(min_length=1, description="Augmentations that make a view.")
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
    mask_unit: Annotated[
        Literal["dimension", "node"],
        Meta(description="What feature-mask zeroes: the same dimensions across a graph, or whole nodes."),
    ] = "node"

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
    ] = 2048

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.contrast_nodes == 1:
            raise InputError("--contrast-nodes 1 leaves nothing to contrast. Give 2 or more, or 0 for all.")


@dataclass(frozen=True)
class Method:
    """A pretext method. `objective` is "module:Class", imported only when the method runs."""

    objective: str
    options: type[Group]
    one_graph: Mapping[str, Any]
    collection: Mapping[str, Any]


_GIN = {"encoder": "gin", "depth": 3, "width": 32, "norm": "batch", "jumping_knowledge": "concat"}

METHODS = {
    "graphcl": Method(
        "graphssl.methods.graphcl:GraphCL",
        GraphCLOptions,
        one_graph={
            "epochs": 200,
            "weight_decay": 1e-5,
            "augment": ("edge-drop", "feature-mask"),
            "augment_rate": (0.35,),
            "mask_unit": "dimension",
            "temperature": 0.5,
        },
        collection={**_GIN, "epochs": 20, "lr": 0.01},
    ),
    "dgi": Method(
        "graphssl.methods.dgi:DGI",
        NoOptions,
        one_graph={"depth": 1, "width": 512, "activation": "prelu", "epochs": 1000, "patience": 20},
        collection={**_GIN, "epochs": 20, "lr": 0.01},
    ),
}
