"""The one container for a single graph or a collection."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped
from scipy import sparse

from graphssl.data.columns import Categories, Column, Matrix, first_infinite
from graphssl.data.edges import EdgeList
from graphssl.data.notes import Note
from graphssl.data.targets import GivenLinks, Target
from graphssl.data.wording import counted
from graphssl.errors import InputError, unknown
from graphssl.runtime import memmap

Level: TypeAlias = Literal["node", "graph"]


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """One graph or a collection of graphs, validated. Make one with `graphssl.load_data`.

    Nodes are numbered across the collection, graph after graph. Supported attributes: `name`, `num_graphs`,
    `num_nodes`, `num_edges`, `directed`, `ids()` and `labels()`.
    """

    name: str
    n_node: Int[np.ndarray, " graphs"]
    edges: EdgeList
    columns: Mapping[str, Column]
    targets: Mapping[Level, Target] = field(default_factory=dict)
    given_ids: Mapping[Level, Shaped[np.ndarray, " rows"]] = field(default_factory=dict)
    # What reading chose, merged or dropped. Plain text states a fact, and a `Note` is a warning.
    notes: tuple[str, ...] = ()
    # The name or absolute path that loads this data again. Python objects have none.
    source: str | None = None
    # The features of that source which were left out.
    ignored: tuple[str, ...] = ()
    # The `ReadOptions`, except `ignore` and `directed`, with which `source` gives this data again.
    reading: Mapping[str, Any] = field(default_factory=dict)
    # When each node or graph appeared, in any unit, and NaN where that is unknown. Edges have their own.
    times: Mapping[Level, Float[np.ndarray, " rows"]] = field(default_factory=dict)
    links: GivenLinks | None = None
    # Each node's side, if the source says that every edge joins two sides.
    sides: Bool[np.ndarray, " nodes"] | None = None
    # Each graph's SMILES, if the graphs are molecules.
    smiles: Shaped[np.ndarray, " graphs"] | None = None
    # The input rows that gave no graph: each one's position among all rows, its id and the reason.
    rejected: tuple[tuple[int, str, str], ...] = ()
    # If true, the data is read, split and encoded by the rules of format 1, to reproduce a run of that format.
    format_1: bool = False

    def __post_init__(self) -> None:
        if self.num_graphs == 0:
            raise InputError(f"{self.name} holds no graph. Give at least one.")
        if (empty := np.flatnonzero(self.n_node < 1)).size:
            raise InputError(f"{self.name}: graph {self.ids('graph')[empty[0]]} has no nodes. Remove it.")
        for name, column in self.columns.items():
            self._check_rows(f"feature {name!r}", column, "node")
            if not isinstance(column, Categories):
                self._check_finite(name, column)
        for level, target in self.targets.items():
            self._check_rows(f"label {target.name!r}", target.values, level)

    def _check_rows(self, what: str, column: Column, level: Level) -> None:
        rows = len(column.codes) if isinstance(column, Categories) else column.shape[0]
        if rows != self.count(level):
            raise InputError(
                f"{self.name}: {what} has {rows:,} rows for {self.count(level):,} {level}s. "
                f"Give one row for each {level}."
            )

    def _check_finite(self, name: str, matrix: Matrix) -> None:
        """Refuse infinite values. NaN stands for a missing number, which only a dense matrix may have."""
        if isinstance(matrix, np.ndarray):
            place = first_infinite(matrix)
        elif (bad := np.flatnonzero(~np.isfinite(matrix.data))).size:
            place = np.searchsorted(matrix.indptr, bad[0], "right") - 1, matrix.indices[bad[0]]
        else:
            place = None
        if place is not None:
            raise InputError(
                f"{self.name}: feature {name!r} of node {self.ids('node')[place[0]]} is {matrix[place]}. "
                "Features must be finite: fill in or correct the value."
            )

    @property
    def num_graphs(self) -> int:
        return len(self.n_node)

    @property
    def num_nodes(self) -> int:
        return int(self.n_node.sum())

    @property
    def num_edges(self) -> int:
        """The number of distinct edges, without self loops. An undirected edge counts once."""
        return len(self.edges.senders) // 2

    @property
    def directed(self) -> bool:
        return self.edges.directed

    @property
    def warnings(self) -> tuple[Note, ...]:
        return tuple(note for note in self.notes if isinstance(note, Note))

    @property
    def is_collection(self) -> bool:
        return self.num_graphs > 1

    @property
    def default_level(self) -> Level:
        return "graph" if self.is_collection or self.smiles is not None else "node"

    def level(self, level: Level | None) -> Level:
        """Return `level` if it is valid, and the default level for `None`."""
        if level not in (None, "node", "graph"):
            raise unknown("level", level, ["node", "graph"])
        return level or self.default_level

    def count(self, level: Level) -> int:
        return self.num_nodes if level == "node" else self.num_graphs

    def ids(self, level: Level | None = None) -> Shaped[np.ndarray, " rows"]:
        """Return the ids of the nodes or graphs as text, in input order, which is the order of `embed`'s rows."""
        level = self.level(level)
        return self.given_ids.get(level, np.arange(self.count(level))).astype(str)

    def labels(self, level: Level | None = None) -> Shaped[np.ndarray, " rows"]:
        """Return the class names of the nodes or graphs, in input order, with empty text for an unlabelled one.

        Multi-label and regression targets come as a matrix, with NaN for a blank.
        """
        return self.target(self.level(level)).shown()

    def target(self, level: Level) -> Target:
        if level not in self.targets:
            others = " or ".join(f"`task='{other}'`" for other in self.targets)
            cure = f"Use {others}." if others else "Give labelled data, and name the label with `label=`."
            raise InputError(f"{self.name} has no {level} labels. {cure}")
        return self.targets[level]

    @cached_property
    def degrees(self) -> Int[np.ndarray, " nodes"]:
        degrees = np.zeros(self.num_nodes, np.int64)
        for block in memmap.sweep(self.edges.receivers):
            np.add.at(degrees, self.edges.receivers[block], 1)
        return degrees

    @cached_property
    def row_starts(self) -> Int[np.ndarray, " nodes+1"]:
        """The position of each node's first incoming slot, followed by the number of slots, as in a CSR matrix."""
        return np.concatenate([np.zeros(1, np.int64), np.cumsum(self.degrees)])

    @cached_property
    def weighted_degrees(self) -> Float[np.ndarray, "nodes ways"]:
        """The total weight of each node's incoming slots. A directed graph has a column for each direction."""
        edges, ways = self.edges, 1 + self.directed
        totals, forward = np.zeros(self.num_nodes * ways), [] if edges.forward is None else [edges.forward]
        for block in memmap.sweep(edges.receivers, edges.weights, *forward):
            places = edges.receivers[block].astype(np.int64) * ways + (~forward[0][block] if forward else 0)
            np.add.at(totals, places, edges.weights[block].astype(np.float64))
        return totals.reshape(-1, ways).astype(np.float32)

    @cached_property
    def n_edge(self) -> Int[np.ndarray, " graphs"]:
        """The number of edge slots in each graph."""
        return np.add.reduceat(self.degrees, self.first_node)

    @cached_property
    def graph_of_node(self) -> Int[np.ndarray, " nodes"]:
        return np.repeat(np.arange(self.num_graphs), self.n_node)

    @cached_property
    def first_node(self) -> Int[np.ndarray, " graphs"]:
        return np.cumsum(self.n_node) - self.n_node

    def adjacency(self) -> sparse.csr_array:
        """Return a matrix with a 1 where two nodes share an edge of any weight, type or direction."""
        ends = self.edges.receivers, self.edges.senders
        return sparse.csr_array((np.ones(len(ends[0]), bool), ends), (self.num_nodes,) * 2).astype(np.float64)

    def narrowed(self, nodes: Sequence[str], edges: Sequence[str], directed: bool) -> "Dataset":
        """Return the data with only the named node and edge features, and with or without directions."""
        kept = set(nodes)
        columns = {name: column for name, column in self.columns.items() if name in kept}
        recast = self.edges.recast(self.n_node, [name for name in self.edges.columns if name in edges], directed)
        if recast is self.edges and len(columns) == len(self.columns):
            return self
        return replace(self, columns=columns, edges=recast)

    def fingerprint(self) -> str:
        """Return the SHA-256 hash of the structure and the features. Labels and ids are not part of it."""
        columns = [*self.columns.values(), *self.edges.columns.values()]
        arrays = [column.codes if isinstance(column, Categories) else column for column in columns]
        is_fixed = all(isinstance(array, np.ndarray) and not array.flags.writeable for array in arrays)
        return self._fixed_fingerprint if is_fixed else self._hashed()

    @cached_property
    def _fixed_fingerprint(self) -> str:
        return self._hashed()

    def _hashed(self) -> str:
        edges, digest = self.edges, hashlib.sha256()
        # Each array comes with the type to hash it in, or with `None` for its own type.
        arrays: list[tuple[np.ndarray, type | None]] = [(self.n_node, np.int64)]
        arrays += [(each, None) for each in (edges.senders, edges.receivers, edges.weights)]
        arrays += [] if edges.forward is None else [(edges.forward, None)]
        for name, column in (*sorted(self.columns.items()), *sorted(edges.columns.items())):
            digest.update(name.encode())
            if isinstance(column, Categories):
                digest.update(repr(column.names).encode())
                arrays.append((column.codes, np.int64))
            elif isinstance(column, np.ndarray):
                arrays.append((column, None))
            else:
                arrays += [(column.indptr, np.int64), (column.indices, np.int64), (column.data, None)]
        for array, dtype in arrays:
            for block in memmap.sweep(array):
                digest.update(np.asarray(array[block], dtype).tobytes())
        return digest.hexdigest()

    def with_notes(self) -> str:
        """Return the data's counts as text, with a line for each thing that its reader chose, merged or dropped."""
        return "\n  ".join(line.replace("\n", r"\n") for line in (repr(self), *self.notes))

    def __repr__(self) -> str:
        counts = [f"{self.num_graphs:,} graphs"] if self.is_collection else []
        counts += [counted(self.num_nodes, "node"), counted(self.num_edges, "directed " * self.directed + "edge")]
        counts += [target.describe(level) for level, target in self.targets.items()]
        return f"{self.name}: {', '.join(counts)}"
