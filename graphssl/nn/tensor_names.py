"""The names under which a checkpoint holds the tensors of an encoder or a head.

They are part of the file format. When an attribute is renamed, change its key here and keep the value.
"""

from flax import nnx

from graphssl.nn.activation import Activation
from graphssl.nn.encoder import Encoder, EncoderLayer
from graphssl.nn.heads import MLP
from graphssl.nn.layers.base import DirGNN, Layer
from graphssl.nn.layers.gat import GAT, Attention
from graphssl.nn.layers.gin import GIN
from graphssl.nn.layers.rgcn import RGCN
from graphssl.nn.layers.sage import SAGE
from graphssl.nn.linear import Linear
from graphssl.nn.norm import BatchNorm, LayerNorm
from graphssl.nn.task_heads import Affine, Head

# For each class, its attributes that hold tensors, and what each adds to a tensor's dotted name.
SAVED_NAMES: dict[type, dict[str, str]] = {
    Encoder: {"input_module": "input", "blocks": "blocks"},
    EncoderLayer: {"layer": "layer", "activation": "activation", "norm": "norm", "virtual": "virtual"},
    DirGNN: {"along": "along", "against": "against"},
    Layer: {"linear": "linear"},
    GAT: {"attention": "attention"},
    Attention: {"receiver": "receiver", "sender": "sender"},
    GIN: {"edge": "edge", "hidden": "hidden", "output": "output"},
    RGCN: {"bases": "bases", "mixture": "mixture"},
    SAGE: {"pool": "pool", "neighbours": "neighbours"},
    Linear: {"weight": "weight", "bias": "bias"},
    MLP: {"hidden": "hidden", "activation": "activation", "output": "output"},
    Activation: {"slope": "slope"},
    LayerNorm: {"scale": "scale", "bias": "bias"},
    BatchNorm: {"scale": "scale", "bias": "bias", "mean": "mean", "variance": "variance"},
    Head: {
        "inputs": "inputs",
        "targets": "targets",
        "hidden": "hidden",
        "output": "output",
        "bias": "bias",
        "gain": "gain",
        "form": "form",
    },
    Affine: {"centre": "centre", "scale": "scale"},
}


def named_tensors(module: nnx.Module) -> dict[str, nnx.Variable]:
    """Return every variable of `module` by its name in a checkpoint.

    What a user's own class adds is named by its attributes, and an item of a container by its index or key.
    """
    nodes = dict(nnx.iter_graph(module))
    return {
        ".".join(_saved_name(type(nodes.get(path[:depth])), str(key)) for depth, key in enumerate(path)): node
        for path, node in nodes.items()
        if isinstance(node, nnx.Variable)
    }


def _saved_name(owner: type, attribute: str) -> str:
    for base in owner.__mro__:
        if attribute in SAVED_NAMES.get(base, {}):
            return SAVED_NAMES[base][attribute]
    if owner.__module__.startswith("graphssl."):
        raise LookupError(f"{owner.__name__}.{attribute} holds tensors, and SAVED_NAMES gives it no name.")
    return attribute
