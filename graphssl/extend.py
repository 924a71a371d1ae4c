"""What a method, an augmentation or an encoder layer of your own needs. `docs/how-to/extending.md` is the guide."""

from graphssl.api.registration import register_augmentation, register_layer, register_method
from graphssl.augment.views import two_views
from graphssl.config.options import MethodOptions as Options
from graphssl.config.options import ViewOptions
from graphssl.graph.batch import Graph, with_features
from graphssl.graph.dense import unit_rows
from graphssl.graph.edit import keep_edges, keep_nodes
from graphssl.graph.features import keep_rows
from graphssl.graph.hops import own_rows, scored
from graphssl.graph.kernels.pool import pool
from graphssl.graph.propagate import degrees, propagate
from graphssl.graph.shards import all_rows, sum_over_shards
from graphssl.nn.heads import MLP
from graphssl.nn.layers.base import Layer, LayerShape
from graphssl.nn.linear import Linear
from graphssl.training.losses import masked_mean
from graphssl.training.objective import Objective, Setup

__all__ = [
    "MLP",
    "Graph",
    "Layer",
    "LayerShape",
    "Linear",
    "Objective",
    "Options",
    "Setup",
    "ViewOptions",
    "all_rows",
    "degrees",
    "keep_edges",
    "keep_nodes",
    "keep_rows",
    "masked_mean",
    "own_rows",
    "pool",
    "propagate",
    "register_augmentation",
    "register_layer",
    "register_method",
    "scored",
    "sum_over_shards",
    "two_views",
    "unit_rows",
    "with_features",
]
