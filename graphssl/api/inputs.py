"""Fitting a run's schema to what its encoder can use, and saying what it cannot."""

import logging

import numpy as np
from jaxtyping import Int

from graphssl.data.dataset import Dataset
from graphssl.data.splits import SplitRule
from graphssl.inputs.schema import Inputs, Schema, fit_schema, without_ids
from graphssl.settings.architecture import Architecture
from graphssl.settings.pretraining import PretrainSettings
from graphssl.settings.registry import LAYERS, loaded

logger = logging.getLogger(__name__)


def fit_inputs(data: Dataset, settings: PretrainSettings) -> Inputs:
    data, shape = without_ids(data), settings.architecture
    layer = loaded(LAYERS[shape.encoder])
    generated, seed = settings.data.node_features, settings.run.seed
    schema = fit_schema(data, _train_nodes(data, settings), generated=generated, edges=layer.edges, seed=seed)
    inputs = schema.encode(data, shape.two_hop_limit)
    logger.info("Features: %s", schema)
    if unused := _unused(data, schema, shape):
        logger.warning(
            "--encoder %s does not use %s. Edge features need gin, and edge types gin or rgcn; "
            "sage's max is the only layer without weights. --ignore leaves them out.",
            shape.encoder,
            unused,
        )
    if layer.edges == "types" and not schema.edge_types:
        logger.warning("%s has no edge types, so --encoder %s sees one relation.", data.name, shape.encoder)
    if shape.two_hop_edges:
        plain = schema.narrow(data)
        logger.info(
            "Added %s two-hop edges, but none through the %s nodes with over %d edges",
            f"{inputs.data.num_edges - plain.num_edges:,}",
            f"{np.sum(plain.degrees > shape.two_hop_cap):,}",
            shape.two_hop_cap,
        )
    return inputs


def encode(data: Dataset, schema: Schema, shape: Architecture) -> Inputs:
    """`data` for an encoder that is already trained."""
    if data.directed and not schema.directed:
        logger.warning("The encoder was pretrained on undirected edges, and does not use the directions.")
    if unused := _unused(data, schema, shape):
        logger.warning("The encoder does not use %s.", unused)
    return schema.encode(data, shape.two_hop_limit)


def _unused(data: Dataset, schema: Schema, shape: Architecture) -> str:
    used = [part.name for part in schema.given if part.on == "edge"]
    names = [repr(name) for name in data.edges.columns if name not in used]
    if not loaded(LAYERS[shape.encoder]).uses_weights(shape) and (data.edges.weights != 1).any():
        names.append("'weight'")
    return f"the edges' {' and '.join(names)}" if names else ""


def _train_nodes(data: Dataset, settings: PretrainSettings) -> Int[np.ndarray, " train"] | None:
    """The nodes to fit the schema on, if the run was given a split with one training part."""
    if settings.data.split is None:
        return None
    level = data.default_level
    split, *others = SplitRule.parse(settings.data.split).draw(data, level, settings.run.seed)
    if others:
        return None
    if level == "node":
        return split.train
    return np.flatnonzero(np.isin(data.graph_of_node, split.train))
