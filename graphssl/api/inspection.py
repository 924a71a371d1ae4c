"""`graphssl.inspect`. It imports no JAX."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from graphssl.api.datasets import first_data, recorded_settings
from graphssl.data import digits
from graphssl.data.dataset import Dataset, Level
from graphssl.data.splits import SplitRule
from graphssl.data.targets import Split
from graphssl.errors import InputError
from graphssl.inputs.schema import Schema, fit_schema, without_ids
from graphssl.report.summary.centrality import Centrality
from graphssl.report.summary.columns import Columns
from graphssl.report.summary.extras import extras
from graphssl.report.summary.homophily import Homophily, homophily
from graphssl.report.summary.labels import Labels
from graphssl.report.summary.structure import Structure
from graphssl.report.summary.suggestion import Suggestion, suggest
from graphssl.report.summary.summary import Summary
from graphssl.settings.fields import Field, convert_all, fields_of
from graphssl.settings.groups import DataSettings, RunSettings
from graphssl.settings.pretraining import resolve
from graphssl.settings.reading import Reading


def inspect(data: Any = digits.NAME, **reading: Any) -> Summary:
    """Describe a data set, say how its columns will be treated, and suggest a first pretraining command.

    Args:
        data: Anything that `graphssl.load_data` takes. Default: the built-in digits.
        **reading: Any keyword of `graphssl.load_data`, and `split`, such as `split="per-class:20"`.

    Raises:
        InputError: The data is missing, damaged or inconsistent, or cannot be split as asked.
    """
    fields: dict[str, Field] = {**fields_of([Reading]), "split": fields_of([DataSettings])["split"]}
    given = {name: value for name, value in convert_all(reading, fields).items() if value != ()}
    asked = given.get("split")
    if asked is not None:
        SplitRule.parse(asked)
    dataset = first_data(data, given)
    level, usable = dataset.default_level, without_ids(dataset)

    rule, splits = _splits(dataset, level, asked)
    suggestion = suggest(usable, _known_homophily(dataset, splits), _repeating(data, dataset, given))
    return Summary(
        title=repr(dataset),
        notes=dataset.notes,
        structure=Structure.of(dataset),
        centrality=Centrality.of(dataset) if dataset.num_edges and dataset.smiles is None else None,
        extras=extras(dataset),
        labels={
            other: Labels.of(dataset, other, *((rule, splits) if other == level else _splits(dataset, other, None)))
            for other in dataset.targets
        },
        columns=Columns.of(dataset, _schema(usable, suggestion, splits if asked else [])),
        suggestion=suggestion,
    )


def _splits(data: Dataset, level: Level, asked: str | None) -> tuple[str | None, list[Split]]:
    """The rule and its splits at the default seed. Only a rule that was asked for has to work."""
    try:
        rule = SplitRule.choose(asked, data, level)
        return str(rule), rule.draw(data, level, RunSettings().seed)
    except InputError:
        if asked is not None:
            raise
        return None, []


def _known_homophily(data: Dataset, splits: list[Split]) -> Homophily | None:
    """Test labels must not choose the method. Under folds every label is one."""
    if data.is_collection or len(splits) != 1:
        return None
    return homophily(data, data.target("node"), ~np.isin(np.arange(data.num_nodes), splits[0].test))


def _repeating(source: Any, data: Dataset, given: Mapping[str, Any]) -> dict[str, Any]:
    """The settings with which pretraining reads the same data: as they were typed, if they were."""
    if isinstance(source, str | os.PathLike):
        return {"data": os.fspath(source), **given}
    if data.source is None:
        return dict(given)
    recorded = recorded_settings(data, given) | dict(given)
    return {"data": data.source} | {name: value for name, value in recorded.items() if value not in (None, ())}


def _schema(data: Dataset, suggestion: Suggestion, splits: list[Split]) -> Schema:
    """As the suggested command fits it."""
    settings, nodes = resolve(suggestion.settings, collection=data.is_collection), None
    if len(splits) == 1:
        nodes = (
            np.flatnonzero(np.isin(data.graph_of_node, splits[0].train)) if data.is_collection else splits[0].train
        )
    encoder = settings.architecture.encoder
    return fit_schema(
        data,
        nodes,
        generated=settings.data.node_features,
        edges="features" if encoder == "gin" else "types" if encoder == "rgcn" else None,
    )
