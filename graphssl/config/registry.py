"""What each name of a method, an encoder layer or an augmentation stands for.

The package's own entries are "module:name" text, imported when a run needs them. Users add theirs through
`graphssl.extend`, as objects. A name read from a file is only ever a key of these tables.
"""

from pkgutil import resolve_name
from typing import Any

LAYERS: dict[str, Any] = {
    "gcn": "graphssl.nn.layers.gcn:GCN",
    "gin": "graphssl.nn.layers.gin:GIN",
    "sage": "graphssl.nn.layers.sage:SAGE",
    "gat": "graphssl.nn.layers.gat:GAT",
    "appnp": "graphssl.nn.layers.appnp:APPNP",
    "rgcn": "graphssl.nn.layers.rgcn:RGCN",
}
AUGMENTATIONS: dict[str, Any] = {
    "node-drop": "graphssl.augment.dropping:drop_nodes",
    "edge-drop": "graphssl.graph.edit:drop_edges",
    "edge-perturb": "graphssl.augment.perturb:perturb_edges",
    "feature-mask": "graphssl.augment.dropping:mask_dimensions",
    "subgraph": "graphssl.augment.subgraph:random_subgraph",
}


def import_entry(entry: Any) -> Any:
    """Return the object that a table's entry stands for, importing it if the entry is text."""
    return resolve_name(entry) if isinstance(entry, str) else entry
