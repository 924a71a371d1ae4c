"""Fitting a run's schema to what its encoder can use, and saying what it cannot."""

import logging
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from jaxtyping import Int

from graphssl.config.architecture import Architecture
from graphssl.config.finetuning import FinetuneSettings
from graphssl.config.pretraining import PretrainSettings
from graphssl.config.registry import LAYERS, import_entry
from graphssl.data.dataset import Dataset, Level
from graphssl.data.label_copies import label_copies
from graphssl.data.names import listed
from graphssl.errors import InputError, keyword
from graphssl.evaluation.featurizer import Featurizer
from graphssl.features.drift import check_transfer
from graphssl.features.format_1 import fit_format_1_schema
from graphssl.features.schema import Inputs, Schema, fit_schema, without_ids
from graphssl.runs.checkpoint.manifest import Manifest

logger = logging.getLogger(__name__)


def fit_inputs(
    data: Dataset,
    settings: PretrainSettings,
    train_nodes: Int[np.ndarray, " nodes"] | None = None,
    *,
    verbose: bool = True,
) -> Inputs:
    """Fit a schema to `data` and encode it for pretraining. Only a run of format 1 has `train_nodes`."""
    architecture = settings.architecture
    data = data if data.format_1 else without_ids(data, warn=verbose)
    schema = _fit(data, architecture, settings.data.node_features, settings.run.seed, train_nodes)
    inputs = schema.encode(data, architecture.two_hop_limit)
    if verbose:
        _describe(data, schema, architecture)
    if verbose and architecture.two_hop_edges:
        plain = schema.narrow(data)
        logger.info(
            "Added %s two-hop edges, but none through the %s nodes with over %d edges",
            f"{inputs.data.num_edges - plain.num_edges:,}",
            f"{np.sum(plain.degrees > architecture.two_hop_cap):,}",
            architecture.two_hop_cap,
        )
    return inputs


def _fit(
    data: Dataset,
    architecture: Architecture,
    generated: tuple[str, ...],
    seed: int,
    train_nodes: Int[np.ndarray, " nodes"] | None = None,
) -> Schema:
    edges = import_entry(LAYERS[architecture.encoder]).edges
    if data.format_1:
        return fit_format_1_schema(data, train_nodes, generated=generated, edges=edges, seed=seed)
    return fit_schema(data, generated=generated, edges=edges, seed=seed)


def _describe(data: Dataset, schema: Schema, architecture: Architecture) -> None:
    logger.info("Features: %s", schema)
    if unused := _unused_edge_columns(data, schema, architecture):
        logger.warning(
            "`encoder='%s'` does not use %s. Edge features need gin, and edge types gin or rgcn; "
            "sage's max is the only layer without weights. `ignore=` leaves them out.",
            architecture.encoder,
            unused,
        )
    if import_entry(LAYERS[architecture.encoder]).edges == "types" and not schema.edge_types:
        logger.warning(
            "%s has no edge types, so `encoder='%s'` sees one relation.", data.name, architecture.encoder
        )


def encode(data: Dataset, schema: Schema, architecture: Architecture) -> Inputs:
    """Encode `data` for an encoder that is already trained."""
    warn_of_unused_edges(data, schema, architecture)
    inputs = schema.encode(data, architecture.two_hop_limit)
    # Without a profile, this may be the very data that the weights were fine-tuned on.
    check_transfer(schema, data, may_refuse=bool(schema.profile))
    return inputs


def checkpoint_featurizer(
    manifest: Manifest, data: Dataset, task: str | None = None, *, verbose: bool = True
) -> Featurizer:
    """Return a checkpoint's own featurizer, after checking that it can read `data` and is not told the label."""
    for level in data.targets:
        if level == task:
            _require_no_label_copy(manifest, data, level)
    if verbose:
        warn_of_unused_edges(data, manifest.schema, manifest.architecture)
    if manifest.schema.profile or not manifest.was_trained_on(data):
        check_transfer(manifest.schema, data)
    return Featurizer(lambda _: manifest.schema, _cached_encode(manifest.architecture))


def _require_no_label_copy(manifest: Manifest, data: Dataset, level: Level) -> None:
    keep = (*manifest.data.reading.get("keep", ()), *data.reading.get("keep", ()))
    if copies := label_copies(manifest.schema.narrow(data), level, keep):
        names = copies[0] if len(copies) == 1 else list(copies)
        raise InputError(
            f"The encoder took {listed(copies)} as a feature, which gives the label {data.targets[level].name!r} "
            f"away. Pretrain again with {keyword('ignore', names)}. "
            f"If it is known before the label is, add {keyword('keep', names)}."
        )


def scratch_featurizer(settings: FinetuneSettings, *, verbose: bool = True) -> Featurizer:
    """Return the featurizer that fits a new schema to what each split lets training see."""
    architecture, main = settings.architecture, settings.main
    described = not verbose

    def schema(seen: Dataset, train_nodes: Int[np.ndarray, " nodes"] | None = None) -> Schema:
        nonlocal described
        seen = seen if seen.format_1 else without_ids(seen, warn=not described)
        fitted = _fit(seen, architecture, main.node_features, main.seed, train_nodes)
        if not described:
            described = True
            _describe(seen, fitted, architecture)
        return fitted

    return Featurizer(schema, _cached_encode(architecture), schema)


def _cached_encode(architecture: Architecture) -> Callable[[Schema, Dataset], Inputs]:
    """Return an `encode` that keeps its last two results: an inductive split needs a part and the whole."""
    return lru_cache(2)(lambda schema, data: schema.encode(data, architecture.two_hop_limit))


def warn_of_unused_edges(data: Dataset, schema: Schema, architecture: Architecture) -> None:
    """Warn of the directions, weights and features of edges that a trained encoder does not use."""
    if data.directed and not schema.directed:
        logger.warning("The encoder was pretrained on undirected edges, and does not use the directions.")
    if unused := _unused_edge_columns(data, schema, architecture):
        logger.warning("The encoder does not use %s.", unused)


def _unused_edge_columns(data: Dataset, schema: Schema, architecture: Architecture) -> str:
    used = [part.name for part in schema.input_features if part.on == "edge"]
    names = [repr(name) for name in data.edges.columns if name not in used]
    if not import_entry(LAYERS[architecture.encoder]).uses_weights(architecture) and data.edges.is_weighted:
        names.append("'weight'")
    return f"the edges' {' and '.join(names)}" if names else ""
