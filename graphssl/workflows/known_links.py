"""Which links a model knows when it predicts, which of those carry messages, and where new ones start."""

from dataclasses import replace
from typing import Any

import numpy as np

from graphssl.data.dataset import Dataset
from graphssl.data.splits.link_candidates import LinkCandidates
from graphssl.data.splits.links import training_graph, with_held_links
from graphssl.data.splits.rules import SplitRule
from graphssl.data.targets import HeldLinks
from graphssl.errors import InputError
from graphssl.features.schema import Schema
from graphssl.runs.checkpoint.manifest import HeadManifest
from graphssl.runs.checkpoint.saved_split import SavedSplit
from graphssl.workflows.pairs import node_numbers


def without_test_links(data: Dataset) -> Dataset:
    """Forget the links that the data itself marks as test. They are what a model should find."""
    if data.links is None:
        return data
    return replace(data, links=replace(data.links, test=HeldLinks(np.zeros((0, 2), np.int64))))


def scored_graph(data: Dataset, split: SavedSplit) -> Dataset:
    """Return the graph on which the model's validation and test links were scored."""
    return training_graph(data, SplitRule.parse(split.rule), split.links(data))


def inference_graph(data: Dataset, head: HeadManifest, schema: Schema, split: SavedSplit | None) -> Dataset:
    """Return the graph for real use. `split` is the model's, if this is its own data."""
    # The links that data holds out have no weights or features, and made-up ones would distort the others.
    is_plain = not data.edges.is_weighted and not _takes_edge_features(schema)
    if data.links and is_plain and (head.validation_messages or head.refitted):
        return with_held_links(without_test_links(data))
    return scored_graph(data, split) if split and not head.refitted else data


def whole_graph(data: Dataset, schema: Schema) -> Dataset:
    """Return the graph with every held-out link among its edges."""
    if data.links and _takes_edge_features(schema):
        raise InputError(
            f"The links that {data.name} holds out lack the edge features that the encoder takes. "
            "Leave out `all_edges=True`, or give `data=` without a split."
        )
    return with_held_links(data) if data.links else data


def source_nodes(asked: list[Any], candidates: LinkCandidates) -> np.ndarray:
    """Return the nodes to propose links for: those whose ids were `asked`, or all at which a link can start."""
    can_start = candidates.can_start()
    nodes = node_numbers(asked, candidates.data) if asked else np.flatnonzero(can_start)
    if len(ends := nodes[~can_start[nodes]]):
        raise InputError(
            f"Links only end at nodes like {candidates.data.ids('node')[ends[0]]}. Give other `sources=`."
        )
    return nodes


def _takes_edge_features(schema: Schema) -> bool:
    return any(part.on == "edge" for part in schema.input_features)
