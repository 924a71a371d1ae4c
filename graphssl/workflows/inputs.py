"""Fitting a run's schema to what its encoder can use, and saying what it cannot."""

import logging
import shlex
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from graphssl.config.architecture import Architecture
from graphssl.config.finetuning import Finetuning
from graphssl.config.pretraining import PretrainSettings
from graphssl.config.registry import LAYERS, loaded
from graphssl.data.dataset import Dataset, Level
from graphssl.data.label_copies import label_copies
from graphssl.data.names import listed
from graphssl.errors import InputError
from graphssl.evaluation.problems import Encoding, Rows
from graphssl.features.drift import check_transfer
from graphssl.features.format_1 import fit_format_1_schema
from graphssl.features.schema import Inputs, Schema, fit_schema, without_ids
from graphssl.runs.manifest import Manifest

logger = logging.getLogger(__name__)


def fit_inputs(
    data: Dataset, settings: PretrainSettings, train_nodes: Rows | None = None, *, verbose: bool = True
) -> Inputs:
    """Fit a schema to `data` and encode it for pretraining. Only a run of format 1 has `train_nodes`."""
    shape = settings.architecture
    data = data if data.format_1 else without_ids(data, warn=verbose)
    schema = _fit(data, shape, settings.data.node_features, settings.run.seed, train_nodes)
    inputs = schema.encode(data, shape.two_hop_limit)
    if verbose:
        _announce(data, schema, shape)
    if verbose and shape.two_hop_edges:
        plain = schema.narrow(data)
        logger.info(
            "Added %s two-hop edges, but none through the %s nodes with over %d edges",
            f"{inputs.data.num_edges - plain.num_edges:,}",
            f"{np.sum(plain.degrees > shape.two_hop_cap):,}",
            shape.two_hop_cap,
        )
    return inputs


def _fit(
    data: Dataset, shape: Architecture, generated: tuple[str, ...], seed: int, train_nodes: Rows | None = None
) -> Schema:
    edges = loaded(LAYERS[shape.encoder]).edges
    if data.format_1:
        return fit_format_1_schema(data, train_nodes, generated=generated, edges=edges, seed=seed)
    return fit_schema(data, generated=generated, edges=edges, seed=seed)


def _announce(data: Dataset, schema: Schema, shape: Architecture) -> None:
    logger.info("Features: %s", schema)
    if unused := _unused(data, schema, shape):
        logger.warning(
            "`encoder='%s'` does not use %s. Edge features need gin, and edge types gin or rgcn; "
            "sage's max is the only layer without weights. `ignore=` leaves them out.",
            shape.encoder,
            unused,
        )
    if loaded(LAYERS[shape.encoder]).edges == "types" and not schema.edge_types:
        logger.warning("%s has no edge types, so `encoder='%s'` sees one relation.", data.name, shape.encoder)


def encode(data: Dataset, schema: Schema, shape: Architecture) -> Inputs:
    """`data` for an encoder that is already trained."""
    _warn_of_unused(data, schema, shape)
    inputs = schema.encode(data, shape.two_hop_limit)
    # Without a profile, this may be the very data that the weights were fine-tuned on.
    check_transfer(schema, data, may_refuse=bool(schema.profile))
    return inputs


def checkpoint_encoding(manifest: Manifest, data: Dataset, task: str | None = None) -> Encoding:
    """Return a checkpoint's own encoding, after checking that it can read `data` and is not told the label."""
    if task in ("node", "graph"):
        _require_no_label_copy(manifest, data, "node" if task == "node" else "graph")
    _warn_of_unused(data, manifest.schema, manifest.architecture)
    if manifest.schema.profile or manifest.schema.narrow(data).fingerprint() != manifest.data.fingerprint:
        check_transfer(manifest.schema, data)
    return Encoding(lambda _: manifest.schema, _encoder_of_recent(manifest.architecture))


def _require_no_label_copy(manifest: Manifest, data: Dataset, level: Level) -> None:
    keep = (*manifest.data.reading.get("keep", ()), *data.reading.get("keep", ()))
    if copies := label_copies(manifest.schema.narrow(data), level, keep):
        flags = shlex.join(copies)
        raise InputError(
            f"The encoder took {listed(copies)} as a feature, which gives the label {data.targets[level].name!r} "
            f"away. Pretrain again with `ignore='{flags}'`. If it is known before the label is, add `keep='{flags}'`."
        )


def scratch_encoding(data: Dataset, settings: Finetuning) -> Encoding:
    """Each split fits a schema on the rows that it does not hide."""
    shape, main = settings.architecture, settings.main
    announced = False

    def schema(seen: Dataset, train_nodes: Rows | None = None) -> Schema:
        nonlocal announced
        seen = seen if seen.format_1 else without_ids(seen, warn=not announced)
        fitted = _fit(seen, shape, main.node_features, main.seed, train_nodes)
        if not announced:
            announced = True
            _announce(seen, fitted, shape)
        return fitted

    return Encoding(schema, _encoder_of_recent(shape), schema)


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
