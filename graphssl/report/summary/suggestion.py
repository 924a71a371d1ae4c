"""A first pretraining command, chosen by what the methods are for and by what the data holds."""

import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from graphssl.data.columns import Categories
from graphssl.data.dataset import Dataset
from graphssl.report.summary.homophily import Homophily
from graphssl.report.text import one_line
from graphssl.settings.fields import flag

# Past these sizes the default widths, a learned vector for each node, or a row for each edge take gigabytes.
LARGE_NODES, MOST_EDGES_WITH_FEATURES = 50_000, 250_000
_LEAST_PAIRS = 30


@dataclass(frozen=True)
class Suggestion:
    """Keywords of `graphssl.pretrain`, and why. Without `data` among them they are for Python objects."""

    settings: dict[str, Any]
    reasons: tuple[str, ...]

    @property
    def command(self) -> str:
        if "data" not in self.settings:
            keywords = ", ".join(f"{name}={value!r}" for name, value in self.settings.items())
            return f"graphssl.pretrain(data, {keywords})"
        words = [word for name, value in self.settings.items() for word in _words(name, value)]
        return " ".join(["graphssl pretrain", *map(_quoted, words)])


def suggest(data: Dataset, alike: Homophily | None, given: Mapping[str, Any]) -> Suggestion:
    """`data` has only its usable columns, and `given` holds the settings that read and split it."""
    if alike is not None and alike.pairs < _LEAST_PAIRS:
        alike = None
    reason, settings = _for_collection(data) if data.is_collection else _for_one_graph(data, alike)
    reasons = [reason]
    if data.num_nodes > LARGE_NODES and not data.is_collection:
        settings["width"] = 128
        reasons.append("A narrow encoder saves memory on a graph of this size.")
    if not data.is_collection and (columns := list(data.edges.columns.values())):
        if len(columns) == 1 and isinstance(columns[0], Categories):
            settings["encoder"] = "rgcn"
            reasons.append("rgcn uses the edges' types.")
        elif data.num_edges <= MOST_EDGES_WITH_FEATURES:
            settings["encoder"] = "gin"
            reasons.append("gin uses the edges' features.")
        else:
            reasons.append("--encoder gin would use the edges' features, but holds a row for each edge in memory.")
    return Suggestion({**given, **settings}, tuple(reasons))


def _for_collection(data: Dataset) -> tuple[str, dict[str, Any]]:
    if data.smiles is not None and data.columns:
        return "An atom's features follow from its neighbours', which masked-feature learns.", {
            "method": "masked-feature"
        }
    if data.columns:
        return "dgi learns what a graph's nodes share, and has nothing to tune.", {"method": "dgi"}
    return "Without features only shapes tell graphs apart, which graphcl learns to do.", {"method": "graphcl"}


def _for_one_graph(data: Dataset, alike: Homophily | None) -> tuple[str, dict[str, Any]]:
    if not data.num_edges:
        return "There are no edges to learn from, only features.", {"method": "masked-feature"}
    if not data.columns:
        return _without_features(data, alike)
    if data.links is not None:
        return "The task is to predict links, which masked-edge practises.", {"method": "masked-edge"}
    if alike is None:
        return "Too few labels show whether neighbours are alike, and dgi is a good first try.", {"method": "dgi"}
    if alike.alike:
        return "Neighbours are alike, which suits cca-ssg, and it needs few epochs.", {"method": "cca-ssg"}
    reason = "Neighbours are not much alike, and sage keeps a node's own features apart from theirs."
    return reason, {"method": "dgi", "encoder": "sage"}


def _without_features(data: Dataset, alike: Homophily | None) -> tuple[str, dict[str, Any]]:
    if data.num_nodes > LARGE_NODES or not (alike is None or alike.alike or data.links):
        cause = (
            "Neighbours are not much alike" if data.num_nodes <= LARGE_NODES else "A vector for each node is costly"
        )
        made = ("degree", "structural") if data.num_nodes <= LARGE_NODES else ("degree",)
        return f"{cause}, so dgi learns from each node's role in the graph.", {
            "method": "dgi",
            "node_features": made,
        }
    reason = (
        "masked-edge learns each node's position from the edges. With identity, nodes that are added later "
        "cannot be embedded: leave it out if there will be any."
    )
    return reason, {"method": "masked-edge", "node_features": ("degree", "identity")}


def _words(name: str, value: Any) -> list[str]:
    if isinstance(value, bool):
        return [flag(name)] if value else [flag(name), "false"]
    values = [str(item) for item in (value if isinstance(value, tuple | list) else [value])]
    if any(item.startswith("-") for item in values):  # By itself it would pass for a flag.
        return [f"{flag(name)}={item}" for item in values]
    return [flag(name), *values]


def _quoted(word: str) -> str:
    """A word that a terminal must not be sent as it is gets the shell's own escapes."""
    if one_line(word) == word:
        return shlex.quote(word)
    plain = (
        chr(byte) if 32 <= byte < 127 and chr(byte) not in "'\\" else f"\\x{byte:02x}" for byte in os.fsencode(word)
    )
    return f"$'{''.join(plain)}'"
