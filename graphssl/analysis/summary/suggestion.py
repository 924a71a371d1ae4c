"""A first pretraining command, chosen by what the methods are for and by what the data holds."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from graphssl.analysis.summary.homophily import Homophily
from graphssl.config.commands import command_text
from graphssl.config.methods import LARGE_NODES
from graphssl.data.dataset import Dataset
from graphssl.features.schema import type_column

MOST_EDGES_WITH_FEATURES = 250_000  # Past this, a row for each edge takes gigabytes.
_LEAST_PAIRS = 30

# A reason, and the settings that follow from it.
Choice: TypeAlias = tuple[str, dict[str, Any]]


@dataclass(frozen=True)
class Suggestion:
    """Keywords for `graphssl.pretrain`, and the reasons for them. They hold `data` if that is a name or a path."""

    settings: dict[str, Any]
    reasons: tuple[str, ...]

    @property
    def command(self) -> str:
        """The command for the shell or, if any of the data is a Python object, the call for Python."""
        return command_text("pretrain", self.settings)


def suggest(data: Dataset, alike: Homophily | None, reading: Mapping[str, Any]) -> Suggestion:
    """Choose a method and an encoder. `data` has only usable columns. `reading` says how to read and split it."""
    if data.is_collection:
        choices = [_for_collection(data)]
    else:
        choices = [_for_one_graph(data, alike if alike and alike.pairs >= _LEAST_PAIRS else None)]
        if data.edges.columns and data.num_edges:
            choices.append(_for_edge_columns(data))
        if data.links is not None and not data.targets:
            choices.append(("It is scored on the held-out links.", {"hold_out_links": True}))
        elif data.num_edges and not data.targets:
            choices.append(("To have it scored on links, add `hold_out_links=True`.", {}))
        if data.num_nodes > LARGE_NODES:
            choices.append(("A narrow encoder saves memory on a graph of this size.", {"width": 128}))
    settings = {name: value for _, chosen in choices for name, value in chosen.items()}
    return Suggestion({**reading, **settings}, tuple(reason for reason, _ in choices))


def _for_collection(data: Dataset) -> Choice:
    if not data.columns:
        return "Without features only shapes tell graphs apart, which graphcl learns to do.", {"method": "graphcl"}
    if data.smiles is not None:
        return "masked-feature learns how an atom follows from its neighbours.", {"method": "masked-feature"}
    return "dgi learns what a graph's nodes share, and has nothing to tune.", {"method": "dgi"}


def _for_one_graph(data: Dataset, alike: Homophily | None) -> Choice:
    if not data.num_edges:
        return "There are no edges to learn from, only features.", {"method": "masked-feature"}
    if not data.columns:
        return _without_features(data, alike)
    if data.links is not None:
        return "The task is to predict links, which masked-edge practises.", {"method": "masked-edge"}
    if alike is None:
        return "There are too few labels to choose a method by, and dgi is a good first try.", {"method": "dgi"}
    if alike.alike:
        return f"{_evidence(alike)}, which suits cca-ssg.", {"method": "cca-ssg"}
    reason = f"{_evidence(alike)}, and sage keeps a node's own features apart from theirs."
    return reason, {"method": "dgi", "encoder": "sage"}


def _without_features(data: Dataset, alike: Homophily | None) -> Choice:
    if data.num_nodes > LARGE_NODES:
        return "A learned vector for each node would take gigabytes, so dgi learns from degrees.", {"method": "dgi"}
    reason = (
        "masked-edge learns each node's position from the edges. With identity, nodes that are added later "
        "cannot be embedded: leave it out if there will be any."
    )
    if alike is None or alike.alike:
        return reason, {"method": "masked-edge", "node_features": ("degree", "identity")}
    reason += f" {_evidence(alike)}, so structural features add each node's role."
    return reason, {"method": "masked-edge", "node_features": ("degree", "structural", "identity")}


def _evidence(alike: Homophily) -> str:
    verdict = "alike" if alike.alike else "not much alike"
    return f"Neighbours are {verdict} (adjusted homophily {alike.adjusted:.2f} without the test labels)"


def _for_edge_columns(data: Dataset) -> Choice:
    if len(data.edges.columns) == 1 and type_column(data):
        return "rgcn uses the edges' types.", {"encoder": "rgcn"}
    if data.num_edges <= MOST_EDGES_WITH_FEATURES:
        return "gin uses the edges' features.", {"encoder": "gin"}
    return "`encoder='gin'` would use the edges' features, but holds a row for each edge in memory.", {}
