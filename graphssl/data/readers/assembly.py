"""Assembling a `Dataset` from the arrays and attributes that a reader found, according to the reading options."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from jaxtyping import Int, Shaped
from msgspec import structs

from graphssl.config.reading import ReadOptions
from graphssl.data.columns import Categories
from graphssl.data.dataset import Dataset, Level
from graphssl.data.edges import make_edges
from graphssl.data.readers.attributes import columns_and_targets, edge_columns, pop_times
from graphssl.data.targets import Split, Target
from graphssl.errors import InputError, unknown

MAX_NODES = 200_000_000


@dataclass(eq=False)
class ParsedGraphs:
    """What a reader found in its source, before the reading options are applied.

    `nodes`, `edges` and `graphs` map each attribute's name to a list, an array or `Categories`. The edge
    attribute `weight` is the edges' weight. `targets` are the labels that the format itself names. `splits` apply
    to them, and also to a label that the user chooses.
    """

    name: str
    n_node: Int[np.ndarray, " graphs"]
    ends: Shaped[np.ndarray, "edges 2"]
    nodes: dict[str, Any] = field(default_factory=dict)
    edges: dict[str, Any] = field(default_factory=dict)
    graphs: dict[str, Any] = field(default_factory=dict)
    targets: dict[Level, Target] = field(default_factory=dict)
    splits: dict[Level, Split] = field(default_factory=dict)
    ids: dict[Level, np.ndarray] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    directed: bool | None = None
    where: str = ""
    # If true, rows of one edge that differ in weight are parallel edges, whose weights add up.
    add_weights: bool = False

    def add_named(self, table: dict[str, Any], spare: Mapping[str, Any], reading: ReadOptions) -> None:
        """Add to `table` those of `spare` that a setting names. The rest are no features, and a note says so."""
        named = named_in(reading)
        table |= {name: values for name, values in spare.items() if name in named}
        if unused := [name for name in spare if name not in named]:
            self.notes.append(f"{', '.join(unused)} not used")

    def add_labels(
        self, level: Level, name: str, values: np.ndarray, unlabelled: Sequence[str], names: Sequence[str] = ()
    ) -> None:
        """Add one column of classes or measurements, or a column for each of `names`."""
        values = values[:, None] if values.ndim == 1 else values
        if values.ndim != 2 or not values.size or (values.shape[1] > 1 and values.dtype.kind not in "biuf"):
            raise InputError(f"{self.name}: the labels {name!r} must be one column, or several of numbers.")
        if values.shape[1] > 1:
            values = values.astype(np.float64)
            flags = ((values == 0) | (values == 1) | np.isnan(values)).all()
            names = names or [f"{name}_{place}" for place in range(values.shape[1])]
            self.targets[level] = Target(name, "multi-label" if flags else "regression", values, tuple(names))
            return
        column = values[:, 0]
        if column.dtype.kind == "f" and ((column == np.floor(column)) & (np.abs(column) < 2**53)).all():
            column = column.astype(np.int64)
        target = Target.infer({name: column})
        # These formats number their classes from 0.
        if target.kind == "classes" and target.names[:2] == ("-1", "0") and "none" not in unlabelled:
            self.notes.append(f"{np.sum(target.values == 0):,} {level}s of class -1 taken as unlabelled")
            target = replace(target, values=np.maximum(target.values - 1, -1), names=target.names[1:])
        self.targets[level] = target

    def add_split(self, level: Level, rows: Sequence[np.ndarray | None], where: str) -> None:
        """Add a split, given the row numbers or masks of its training, validation and test parts."""
        count = int(self.n_node.sum()) if level == "node" else len(self.n_node)
        parts: list[Any] = []
        for part in rows:
            if part is not None and part.dtype == bool and part.shape == (count,):
                part = np.flatnonzero(part)
            if part is not None and (
                part.ndim != 1 or part.dtype.kind not in "iu" or ((part < 0) | (part >= count)).any()
            ):
                raise InputError(
                    f"{where}: each part of the split must be a mask of the {count:,} {level}s, or numbers from 0 "
                    f"to {count - 1}. Correct it, or remove the split."
                )
            parts.append(None if part is None else part.astype(np.int64))
        uses = np.bincount(np.concatenate([part for part in parts if part is not None]))
        if (twice := np.flatnonzero(uses > 1)).size:
            raise InputError(f"{where}: {level} {twice[0]} is in the split twice. Put it in one part only.")
        self.splits[level] = Split(*parts)


def named_in(reading: ReadOptions) -> tuple[str | None, ...]:
    """Return the attributes that the reading options name, whether to use them or to leave them out."""
    return (*reading.label, *reading.ignore, *reading.categorical, reading.time_column, reading.split_column)


def require_node_count(count: float, where: str) -> None:
    """Refuse a stated number of nodes that is past the limit, before anything of that size is allocated."""
    if count > MAX_NODES:
        raise InputError(f"{where} has {count:,.0f} nodes, and the limit is {MAX_NODES:,}. Use a part of it.")


def assemble(parsed: ParsedGraphs, reading: ReadOptions) -> Dataset:
    """Return the `Dataset`. Every attribute is a feature, except labels, times, weights and ignored ones."""
    own = [name for target in parsed.targets.values() for name in target.columns]
    names = [*parsed.nodes, *parsed.graphs, *own]
    if strange := [name for name in reading.label if name not in names]:
        raise unknown("label", strange[0], names)
    whole = [target.name for target in parsed.targets.values()]
    known = (*parsed.nodes, *parsed.graphs, *parsed.edges, *whole)
    ignored = tuple(name for name in reading.ignore if name in known)
    weights = None if "weight" in reading.ignore else _weights(parsed)

    ready, of_nodes = _separate_categories(parsed.nodes, reading)
    ready_edges, of_edges = _separate_categories(parsed.edges, reading)
    attributes: dict[Level, dict[str, Any]] = {"node": of_nodes, "graph": dict(parsed.graphs)}
    others = structs.replace(reading, label=tuple(name for name in reading.label if name not in own))
    times = pop_times(attributes, of_edges, others)
    columns, targets, notes = columns_and_targets(attributes, others)
    for level, target in parsed.targets.items():
        chosen = [name for name in reading.label if name in target.columns]
        if chosen and level in targets:
            raise InputError(f"{chosen[0]!r} and {targets[level].name!r} cannot be predicted together. Choose one.")
        if level not in targets and target.name not in ignored:
            targets[level] = _narrowed(target, chosen)
    targets = {level: replace(target, split=parsed.splits.get(level)) for level, target in targets.items()}

    edges, merged = make_edges(
        parsed.ends[:, 0],
        parsed.ends[:, 1],
        weights,
        parsed.n_node,
        columns=ready_edges | edge_columns(of_edges if len(parsed.ends) else {}, reading.ignore),
        times=times.pop("edge", None),
        directed=bool(reading.directed if parsed.directed is None else parsed.directed),
        where=parsed.where or parsed.name,
        add_weights=parsed.add_weights,
    )
    said = (*parsed.notes, *notes, *merged)
    return Dataset(
        parsed.name, parsed.n_node, edges, ready | columns, targets, parsed.ids, said, ignored=ignored, times=times
    )


def _separate_categories(table: Mapping[str, Any], reading: ReadOptions) -> tuple[dict[str, Any], dict[str, Any]]:
    """Separate the features that are `Categories` already from the attributes that still need converting."""
    ready, rest = {}, {}
    for name, values in table.items():
        if not isinstance(values, Categories):
            rest[name] = values
        elif name in reading.label:
            rest[name] = np.array([*values.names, ""])[values.codes]
        elif name not in reading.ignore:
            ready[name] = values
    return ready, rest


def _weights(parsed: ParsedGraphs) -> np.ndarray | None:
    if "weight" not in parsed.edges:
        return None
    try:
        return np.array(parsed.edges["weight"], np.float64).reshape(len(parsed.ends))
    except (TypeError, ValueError):
        raise InputError(
            f"{parsed.where or parsed.name}: an edge's weight is not a number. "
            "Correct it, or use `ignore='weight'`."
        ) from None


def _narrowed(target: Target, chosen: Sequence[str]) -> Target:
    if not chosen or target.name in chosen:
        return target
    values = target.values[:, [target.names.index(name) for name in chosen]]
    target = replace(target, name=", ".join(chosen), values=values, names=tuple(chosen))
    if len(chosen) == 1 and target.kind == "multi-label":
        return replace(target.recast("classes"), metric=target.metric)
    return target
