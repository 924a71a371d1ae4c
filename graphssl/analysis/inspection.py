"""Putting together the summary of a data set. It imports no JAX."""

import os
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from graphssl.analysis.summary.centrality import Centrality
from graphssl.analysis.summary.columns import ColumnSummary, possible_labels
from graphssl.analysis.summary.extras import extras
from graphssl.analysis.summary.homophily import Homophily, homophily
from graphssl.analysis.summary.labels import LabelSummary
from graphssl.analysis.summary.structure import StructureSummary
from graphssl.analysis.summary.suggestion import Suggestion, suggest
from graphssl.analysis.summary.summary import Summary
from graphssl.config.groups import RunSettings
from graphssl.config.pretraining import PretrainRequest
from graphssl.config.reading import ReadRequest
from graphssl.data.dataset import Dataset, Level
from graphssl.data.splits.link_candidates import LinkCandidates
from graphssl.data.splits.links import link_rule, split_links
from graphssl.data.splits.rules import SplitRule
from graphssl.data.targets import Split
from graphssl.errors import InputError
from graphssl.features.schema import Schema, fit_schema, without_ids
from graphssl.runs.recorded_reading import reading_settings
from graphssl.workflows.datasets import read_training_data
from graphssl.workflows.holding_out import labelled_level

_SEED = RunSettings().seed
# The layers themselves say what they use of the edges, but they import JAX.
_EDGE_INPUTS: dict[str, Literal["features", "types"]] = {"gin": "features", "rgcn": "types"}


def summarise(source: Any, request: ReadRequest, split: str | None) -> Summary:
    """Read the data as `request` says, and describe it under the split that was asked for, or the default one."""
    dataset, asked = read_training_data(source, request, split), split
    level, usable = labelled_level(dataset), without_ids(dataset)
    links = dataset.links
    if asked is not None and not dataset.targets and not dataset.is_collection:  # Only links are left to split.
        links, asked = split_links(LinkCandidates(dataset), link_rule(asked, dataset), _SEED), None
    drawn = {each: _splits(dataset, each, asked if each == level else None) for each in (level, *dataset.targets)}
    splits = drawn[level][1]

    informative = [part.name for part in fit_schema(usable, generated=("constant",)).input_features]
    suggestion = suggest(
        replace(usable.narrowed(informative, list(usable.edges.columns), usable.directed), links=links),
        _known_homophily(dataset, splits),
        _settings_to_reread(source, dataset, request, split),
    )
    return Summary(
        title=repr(dataset),
        notes=dataset.notes,
        structure=StructureSummary.of(dataset),
        centrality=Centrality.of(dataset) if dataset.num_edges and dataset.smiles is None else None,
        extras=extras(replace(dataset, links=links)),
        labels={each: LabelSummary.of(dataset, each, *drawn[each]) for each in dataset.targets},
        possible_labels=possible_labels(usable),
        columns=ColumnSummary.of(dataset, usable, _schema(usable, suggestion)),
        suggestion=suggestion,
    )


def _splits(data: Dataset, level: Level, asked: str | None) -> tuple[str | None, list[Split]]:
    """Return the rule and its splits at the default seed. Only a rule that was asked for has to work."""
    if asked is None and level in data.targets and (own := data.targets[level].split):
        return "given", [own]
    try:
        rule = SplitRule.choose(asked, data, level)
        return str(rule), rule.draw(data, level, _SEED)
    except InputError:
        if asked is not None:
            raise
        return None, []


def _known_homophily(data: Dataset, splits: list[Split]) -> Homophily | None:
    """Measure homophily without the test labels, which must not choose the method. Folds test every label."""
    if data.is_collection or len(splits) != 1:
        return None
    return homophily(data, data.target("node"), ~np.isin(np.arange(data.num_nodes), splits[0].test))


def _settings_to_reread(source: Any, data: Dataset, request: ReadRequest, split: str | None) -> dict[str, Any]:
    """Return the settings with which pretraining reads the same data, as they were typed if they were."""
    typed = {name: request.value(name) for name in request.read_overrides} | ({"split": split} if split else {})
    if isinstance(source, str | os.PathLike):
        return {"data": os.fspath(source), **typed}
    if data.source is None:
        return typed
    recorded = {name: value for name, value in reading_settings(data).items() if value != ()}
    return {"data": data.source, **recorded, **typed}


def _schema(data: Dataset, suggestion: Suggestion) -> Schema:
    """Fit the schema as the suggested command would."""
    settings = PretrainRequest.parse(suggestion.settings).resolve(collection=data.is_collection)
    edges = _EDGE_INPUTS.get(settings.architecture.encoder)
    return fit_schema(data, generated=settings.data.node_features, edges=edges)
