"""The encoder's settings. A checkpoint records all of them."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from msgspec import Meta
from msgspec.structs import replace

from graphssl.config.fields import Group, one_of
from graphssl.config.registry import LAYERS
from graphssl.errors import InputError, keyword

_LAYER_OF_SETTING = {
    "aggregation": "sage",
    "heads": "gat",
    "attention_dropout": "gat",
    "propagation_steps": "appnp",
    "teleport": "appnp",
    "bases": "rgcn",
}


class Architecture(Group, frozen=True):
    encoder: Annotated[str, Meta(description="Message-passing layer.", extra=one_of(LAYERS))] = "gcn"
    depth: Annotated[int, Meta(ge=1, le=256, description="Number of layers.")] = 2
    width: Annotated[int, Meta(ge=1, le=16384, description="Outputs of each layer.")] = 256
    norm: Annotated[Literal["none", "batch", "layer", "pair"], Meta(description="Norm in each layer.")] = "none"
    activation: Annotated[Literal["relu", "prelu", "elu"], Meta(description="Nonlinearity.")] = "relu"
    linear_output: Annotated[bool, Meta(description="No activation and no norm in the last layer.")] = False
    dropout: Annotated[float, Meta(ge=0, lt=1, description="Share of each layer's inputs that is zeroed.")] = 0.0
    input_dropout: Annotated[
        Annotated[float, Meta(ge=0, lt=1)] | None,
        Meta(description="The share for the first layer's inputs. Default: as --dropout."),
    ] = None
    drop_edge: Annotated[float, Meta(ge=0, lt=1, description="Share of the edges left out of each step.")] = 0.0
    residual: Annotated[bool, Meta(description="Each layer after the first adds its input to its output.")] = False
    jumping_knowledge: Annotated[
        Literal["none", "concat", "max"], Meta(description="How the outputs of all layers are joined.")
    ] = "none"
    share_weights: Annotated[bool, Meta(description="All layers after the first use the same weights.")] = False
    virtual_node: Annotated[bool, Meta(description="Join each graph's nodes through one more node.")] = False
    two_hop_edges: Annotated[bool, Meta(description="Join nodes that have a common neighbour.")] = False
    two_hop_cap: Annotated[
        int, Meta(ge=2, le=256, description="A node of more edges than this makes no two-hop edges.")
    ] = 16
    readout: Annotated[
        Literal["sum", "mean", "max"], Meta(description="Pooling of nodes into a graph's embedding.")
    ] = "sum"
    aggregation: Annotated[Literal["mean", "sum", "max"], Meta(description="How sage joins neighbours.")] = "mean"
    heads: Annotated[int, Meta(ge=1, le=64, description="Attention heads of gat, which share --width.")] = 4
    attention_dropout: Annotated[
        float, Meta(ge=0, lt=1, description="Share of gat's attention weights that is zeroed.")
    ] = 0.0
    propagation_steps: Annotated[int, Meta(ge=1, le=256, description="Steps of appnp's PageRank.")] = 10
    teleport: Annotated[float, Meta(ge=0, lt=1, description="Teleport probability of appnp.")] = 0.1
    bases: Annotated[
        int, Meta(ge=1, le=256, description="Most matrices in a layer of rgcn. More edge types share them.")
    ] = 8

    def __post_init__(self) -> None:
        if self.encoder == "gat" and self.width % self.heads:
            raise InputError(f"`heads={self.heads}` cannot share `width={self.width}`. Make the width a multiple.")
        if self.encoder == "appnp" and self.share_weights:
            raise InputError("appnp passes messages in its last layer only. Leave out `share_weights=True`.")

    @property
    def first_dropout(self) -> float:
        return self.dropout if self.input_dropout is None else self.input_dropout

    @property
    def two_hop_limit(self) -> int:
        """The most edges of a node that makes two-hop edges, or 0 if there are none."""
        return self.two_hop_cap if self.two_hop_edges else 0

    def unused_settings(self, defaults: Mapping[str, Any]) -> tuple[str, ...]:
        """Return a warning for each setting that differs from the defaults and has no effect."""
        plain = Architecture()
        return tuple(
            f"{keyword(name)} has no effect without {requirement}."
            for name, requirement in self._unmet_requirements().items()
            if getattr(self, name) not in (getattr(plain, name), defaults.get(name, getattr(plain, name)))
        )

    def as_untrained(self) -> "Architecture":
        """Return it with defaults for the settings that do not change what an untrained encoder computes."""
        idle = "dropout", "input_dropout", "attention_dropout", "drop_edge", *self._unmet_requirements()
        return replace(self, **{name: getattr(Architecture(), name) for name in idle})

    def _unmet_requirements(self) -> dict[str, str]:
        """Return, for each setting that has no effect on this encoder, the setting that would give it one."""
        needs = {name: f"`encoder='{layer}'`" for name, layer in _LAYER_OF_SETTING.items() if layer != self.encoder}
        if self.depth < 2:
            needs |= dict.fromkeys(("residual", "virtual_node", "jumping_knowledge"), "`depth=2` or more")
        if self.depth < 3:
            needs["share_weights"] = "`depth=3` or more"
        if not self.two_hop_edges:
            needs["two_hop_cap"] = "`two_hop_edges=True`"
        return needs
