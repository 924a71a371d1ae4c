"""Fitting a run's schema to what its encoder can use, and saying what it cannot."""

import logging
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from graphssl.checkpoint.manifest import Manifest
from graphssl.data.dataset import Dataset
from graphssl.evaluation.problems import Encoding, Rows
from graphssl.inputs.schema import Inputs, Schema, fit_schema, without_ids
from graphssl.settings.architecture import Architecture
from graphssl.settings.finetuning import Finetuning
from graphssl.settings.pretraining import PretrainSettings
from graphssl.settings.registry import LAYERS, loaded

logger = logging.getLogger(__name__)


def fit_inputs(data: Dataset, settings: PretrainSettings, train_nodes: Rows | None = None) -> Inputs:
    data, shape = without_ids(data), settings.architecture
    schema = _fit(data, train_nodes, shape, settings.data.node_features, settings.run.seed)
    inputs = schema.encode(data, shape.two_hop_limit)
    _announce(data, schema, shape)
    if shape.two_hop_edges:
        plain = schema.narrow(data)
        logger.info(
            "Added %s two-hop edges, but none through the %s nodes with over %d edges",
            f"{inputs.data.num_edges - plain.num_edges:,}",
            f"{np.sum(plain.degrees > shape.two_hop_cap):,}",
            shape.two_hop_cap,
        )
    return inputs


def _fit(
    data: Dataset, train_nodes: Rows | None, shape: Architecture, generated: tuple[str, ...], seed: int
) -> Schema:
    return fit_schema(data, train_nodes, generated=generated, edges=loaded(LAYERS[shape.encoder]).edges, seed=seed)


def _announce(data: Dataset, schema: Schema, shape: Architecture) -> None:
    logger.info("Features: %s", schema)
    if unused := _unused(data, schema, shape):
        logger.warning(
            "--encoder %s does not use %s. Edge features need gin, and edge types gin or rgcn; "
            "sage's max is the only layer without weights. --ignore leaves them out.",
            shape.encoder,
            unused,
        )
    if loaded(LAYERS[shape.encoder]).edges == "types" and not schema.edge_types:
        logger.warning("%s has no edge types, so --encoder %s sees one relation.", data.name, shape.encoder)


def encode(data: Dataset, schema: Schema, shape: Architecture) -> Inputs:
    """`data` for an encoder that is already trained."""
    _warn_of_unused(data, schema, shape)
    return schema.encode(data, shape.two_hop_limit)


def checkpoint_encoding(manifest: Manifest, data: Dataset) -> Encoding:
    _warn_of_unused(data, manifest.schema, manifest.architecture)
    return Encoding(lambda *_: manifest.schema, _encoder_of_recent(manifest.architecture))


def scratch_encoding(data: Dataset, settings: Finetuning) -> Encoding:
    """Each split fits a schema on its own training part."""
    usable, shape, main = without_ids(data), settings.architecture, settings.main
    announced = False

    def schema(seen: Dataset, train_nodes: Rows | None) -> Schema:
        nonlocal announced
        seen = seen.narrowed(list(usable.columns), list(usable.edges.columns), seen.directed)
        fitted = _fit(seen, train_nodes, shape, main.node_features, main.seed)
        if not announced:
            announced = True
            _announce(seen, fitted, shape)
        return fitted

    return Encoding(schema, _encoder_of_recent(shape))


def _encoder_of_recent(shape: Architecture) -> Callable[[Schema, Dataset], Inputs]:
    """It keeps two results: an inductive split needs what training sees and the whole."""
    return lru_cache(2)(lambda schema, data: schema.encode(data, shape.two_hop_limit))


def _warn_of_unused(data: Dataset, schema: Schema, shape: Architecture) -> None:
    if data.directed and not schema.directed:
        logger.warning("The encoder was pretrained on undirected edges, and does not use the directions.")
    if unused := _unused(data, schema, shape):
        logger.warning("The encoder does not use %s.", unused)


def _unused(data: Dataset, schema: Schema, shape: Architecture) -> str:
    used = [part.name for part in schema.given if part.on == "edge"]
    names = [repr(name) for name in data.edges.columns if name not in used]
    if not loaded(LAYERS[shape.encoder]).uses_weights(shape) and data.edges.is_weighted:
        names.append("'weight'")
    return f"the edges' {' and '.join(names)}" if names else ""
