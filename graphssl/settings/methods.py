"""The registry of pretext methods: where each lives, its own flags and its defaults."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from graphssl.settings import options
from graphssl.settings.fields import Group


@dataclass(frozen=True)
class Method:
    """A pretext method. `objective` is an entry as in `settings.registry`."""

    objective: Any
    options: type[Group]
    one_graph: Mapping[str, Any]
    collection: Mapping[str, Any]
    # What it scores in a batch of sampled neighbours, or `None` if it takes a row for every node of a batch.
    targets: Literal["nodes", "walks", "links"] | None = "nodes"
    # For the estimate of memory, as in `sampling.memory.Load`.
    passes: float = 2
    decoder_hops: int = 0
    head_arrays: int = 2


_NODE_VIEWS = {"augment": ("edge-drop", "feature-mask"), "mask_unit": "dimension"}
_SMOOTHING = {"encoder": "appnp", "depth": 1, "propagation_steps": 3, "activation": "prelu"}
# Past this size the default widths, or a learned vector for each node, take gigabytes.
LARGE_NODES = 50_000
# For nodes that have only their degrees: those of the nearest neighbours say little of where a node is.
FAR_REACHING = {"encoder": "appnp", "depth": 1, "propagation_steps": 10}
COLLECTION_DEFAULTS = {
    "encoder": "gin",
    "depth": 3,
    "width": 32,
    "norm": "batch",
    "jumping_knowledge": "concat",
    "epochs": 20,
    "lr": 0.01,
}

METHODS = {
    "graphcl": Method(
        "graphssl.methods.graphcl:GraphCL",
        options.GraphCLOptions,
        one_graph={**_NODE_VIEWS, "augment_rate": (0.35,), "temperature": 0.5, "epochs": 200, "weight_decay": 1e-5},
        collection=COLLECTION_DEFAULTS,
    ),
    "dgi": Method(
        "graphssl.methods.dgi:DGI",
        options.NoOptions,
        one_graph={"depth": 1, "width": 512, "activation": "prelu", "dropout": 0.3, "epochs": 500, "patience": 20},
        collection=COLLECTION_DEFAULTS,
    ),
    "masked-feature": Method(
        "graphssl.methods.masked_feature:MaskedFeature",
        options.MaskedFeatureOptions,
        one_graph={**_SMOOTHING, "width": 512, "mask_rate": 0.75, "epochs": 100},
        collection={**COLLECTION_DEFAULTS, "mask_rate": 0.25},
        passes=1,
    ),
    "context": Method(
        "graphssl.methods.context:context",
        options.ContextOptions,
        one_graph={"depth": 1, "width": 512, "activation": "prelu", "dropout": 0.7, "epochs": 400},
        collection=COLLECTION_DEFAULTS,
        targets="walks",
        passes=1.5,
        head_arrays=5,
    ),
    "graphmae": Method(
        "graphssl.methods.graphmae:GraphMAE",
        options.GraphMAEOptions,
        one_graph={
            **_SMOOTHING,
            "width": 512,
            "dropout": 0.2,
            "mask_rate": 0.75,
            "epochs": 200,
            "schedule": "cosine",
        },
        collection={**COLLECTION_DEFAULTS, "mask_rate": 0.25, "gamma": 2.0},
        passes=1,
        decoder_hops=1,
        head_arrays=5,
    ),
    "masked-edge": Method(
        "graphssl.methods.masked_edge:MaskedEdge",
        options.MaskedEdgeOptions,
        one_graph={"activation": "elu", "norm": "batch", "dropout": 0.5, "epochs": 200},
        collection={**COLLECTION_DEFAULTS, "mask_rate": 0.3},
        targets="links",
        passes=1,
    ),
    "cca-ssg": Method(
        "graphssl.methods.cca_ssg:CCASSG",
        options.CCAOptions,
        one_graph={**_SMOOTHING, **_NODE_VIEWS, "augment_rate": (0.4, 0.1), "width": 512, "epochs": 50},
        collection={**COLLECTION_DEFAULTS, "decorrelation": 0.01},
        head_arrays=4,
    ),
    "bgrl": Method(
        "graphssl.methods.bgrl:BGRL",
        options.BGRLOptions,
        one_graph={**_SMOOTHING, **_NODE_VIEWS, "augment_rate": (0.5, 0.6), "norm": "batch", "epochs": 100},
        collection=COLLECTION_DEFAULTS,
        passes=2.5,
        head_arrays=13,
    ),
}
