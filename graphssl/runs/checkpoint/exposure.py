"""What shaped an encoder's weights, item by item, and which items of other data are among it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import msgspec
import numpy as np
from jaxtyping import Bool, Int

from graphssl.data.dataset import Dataset, Level
from graphssl.data.recognition.hashing import graph_hashes
from graphssl.data.recognition.matching import Match
from graphssl.data.recognition.sketch import Sketch
from graphssl.data.subsets import pair_keys
from graphssl.data.targets import Target
from graphssl.features.schema import Schema
from graphssl.runs.checkpoint.saved_split import SavedSplit, unpacked
from graphssl.runs.checkpoint.seen_items import SeenGraphs, SeenNodes
from graphssl.runs.checkpoint.seen_labels import SeenLabels
from graphssl.runs.checkpoint.stored_array import StoredArray

# Smaller graphs of a collection are recognised whole, unless the run treated their nodes or links one by one.
_LEAST_MEAN_NODES = 200


class Format1Sample(msgspec.Struct, frozen=True):
    """All that format 1 kept of the data: a sketch of the part that was seen, and which labels were learned."""

    sketch: Sketch | None = None
    labels: tuple[str, ...] = ()
    level: Literal["node", "graph"] | None = None
    rows: bytes = b""


class Exposure(msgspec.Struct, frozen=True):
    """One data set that shaped the weights. It is recorded whole, with the items that they did not see."""

    fingerprint: str
    nodes: SeenNodes | None = None
    graphs: SeenGraphs | None = None
    # It says what `hidden` numbers: nodes, graphs, or links by their `pair_keys`.
    hidden_kind: Literal["node", "link", "graph"] | None = None
    hidden: StoredArray | None = None
    # These links chose the epoch of a fine-tuning.
    validated: StoredArray | None = None
    labels: SeenLabels | None = None
    sample: Format1Sample | None = None

    @classmethod
    def of(
        cls,
        schema: Schema,
        data: Dataset,
        held_out: SavedSplit | None = None,
        *,
        labels: SeenLabels | None = None,
        validated: Int[np.ndarray, "pairs 2"] | None = None,
    ) -> "Exposure":
        """Record that the weights saw all of `data` but the test part of `held_out`, and its validation links."""
        data, kind, hidden = schema.narrow(data), held_out.task if held_out else None, None
        if held_out and kind == "link":
            parts = [unpacked(held_out.parts[part], data.num_nodes, 2) for part in ("validation", "test")]
            hidden = StoredArray(pair_keys(np.concatenate(parts).reshape(-1, 2)))
        elif held_out:
            hidden = StoredArray(held_out.rows(data).test.astype(np.uint32))
        hashes = graph_hashes(data) if data.is_collection else None
        is_by_node = kind in ("node", "link") or (labels is not None and labels.level == "node")
        are_large = data.num_nodes >= _LEAST_MEAN_NODES * data.num_graphs
        has_nodes = hashes is None or (kind != "graph" and (is_by_node or are_large))
        return cls(
            data.fingerprint(),
            SeenNodes.of(data, hashes and hashes.nodes) if has_nodes else None,
            hashes and SeenGraphs.of(data, hashes.graphs),
            kind,
            hidden,
            None if validated is None else StoredArray(pair_keys(validated)),
            labels,
        )


@dataclass(frozen=True, eq=False)
class ExposureOverlap:
    """What an exposure has in common with `data`, which is narrowed to the encoder's features."""

    exposure: Exposure
    data: Dataset

    @cached_property
    def is_identical(self) -> bool:
        return self.exposure.fingerprint == self.data.fingerprint()

    @cached_property
    def _nodes(self) -> Match:
        nodes = self.exposure.nodes
        return np.full(self.data.num_nodes, -1) if nodes is None else nodes.match(self.data)

    @cached_property
    def _graphs(self) -> Match:
        graphs = self.exposure.graphs
        return np.full(self.data.num_graphs, -1) if graphs is None else graphs.match(self.data)

    def match(self, level: Level) -> Match:
        """Return the recorded number of each node or graph, or -1."""
        if self.is_identical:
            return np.arange(self.data.count(level))
        return self._nodes if level == "node" else self._graphs

    def recorded_count(self, level: Level) -> int:
        items = self.exposure.nodes if level == "node" else self.exposure.graphs
        return len(items.ids.values) if items else 0

    def _hidden(self, kind: str) -> Int[np.ndarray, " hidden"]:
        hidden = self.exposure.hidden
        return hidden.values if hidden and self.exposure.hidden_kind == kind else np.zeros(0, np.int64)

    def saw(self, level: Level) -> Bool[np.ndarray, " rows"]:
        """Return whether the weights saw each node or graph."""
        data, exposure = self.data, self.exposure
        by_graph = exposure.graphs is not None if level == "graph" else exposure.nodes is None
        recorded: Level = "graph" if by_graph else "node"
        match = self.match(recorded)
        seen = (match >= 0) & ~np.isin(match, self._hidden(recorded))
        if recorded == level:
            return seen
        return seen[data.graph_of_node] if by_graph else np.add.reduceat(seen, data.first_node) > data.n_node / 2

    def saw_links(self, pairs: Int[np.ndarray, "pairs 2"], *, or_validated: bool) -> Bool[np.ndarray, " pairs"]:
        """Return whether the weights saw each pair as a link, in either direction."""
        exposure = self.exposure
        if exposure.nodes is None:
            return self.saw("node")[pairs].all(axis=1)
        ends = self.match("node")[pairs]
        seen = exposure.nodes.links.contains(ends.T) & ~np.isin(pair_keys(ends), self._hidden("link"))
        seen &= ~np.isin(ends, self._hidden("node")).any(axis=1)
        if or_validated and exposure.validated:
            seen |= np.isin(pair_keys(ends), exposure.validated.values)
        return seen

    def knows_labels(self, level: Level, target: Target) -> Bool[np.ndarray, " rows"]:
        """Return whether the weights were trained or validated on this label of each node or graph."""
        labels = self.exposure.labels
        if labels is None or labels.level != level:
            return np.zeros(self.data.count(level), bool)
        return labels.known(target, self.match(level))

    def is_mostly_shared(self) -> bool:
        """Return whether over half of either data set is in the other."""
        by_node = self.exposure.graphs is None or (self.exposure.nodes and not self.data.is_collection)
        level: Level = "node" if by_node else "graph"
        shared = np.sum(self.match(level) >= 0)
        return bool(2 * shared > min(self.data.count(level), self.recorded_count(level)))
