"""Reading an edge list's weights, types, times, split and features, and making the edges."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from graphssl.data import names
from graphssl.data.columns import Column, take_rows
from graphssl.data.edges import EdgeList, make_edges
from graphssl.data.notes import Note
from graphssl.data.readers.tables.columns.categories import parse_categories
from graphssl.data.readers.tables.columns.dates import parse_dates, parse_times
from graphssl.data.readers.tables.columns.features import read_features
from graphssl.data.readers.tables.columns.numbers import parse_numbers, required_numbers
from graphssl.data.readers.tables.columns.split_column import read_split
from graphssl.data.readers.tables.columns.time_column import time_column
from graphssl.data.readers.tables.context import ReadContext
from graphssl.data.readers.tables.table import Table, matches
from graphssl.data.splits.parts import to_split
from graphssl.data.targets import GivenLinks, HeldLinks
from graphssl.data.wording import counted
from graphssl.errors import InputError, keyword

# Without a header, whole numbers from here up are Unix times, and not weights.
_TIMES_FROM = 10**8


@dataclass(eq=False)
class EdgeAttributes:
    """The attributes of each row of an edge list. `parts` holds its part of the split."""

    weights: Float[np.ndarray, " rows"] | None
    times: Float[np.ndarray, " rows"] | None
    parts: Int[np.ndarray, " rows"] | None
    columns: dict[str, Column]
    directed: bool
    add_weights: bool


def read_edge_attributes(table: Table, context: ReadContext) -> EdgeAttributes:
    """Read all columns of an edge list that are still unassigned."""
    options = context.options
    elsewhere = any(context.named_columns(other, "label") for other in context.tables)
    if not elsewhere and (labels := [name for name in options.label if names.matching(name, table.unassigned)]):
        raise InputError(
            f"{table.where}: {keyword('label', labels[0])} is a column of the edges, and labels belong to nodes "
            "or graphs. Give them in `nodes=` or `graph_labels=`."
        )
    parts = read_split(table, context)
    weight = context.take_column(table, "weight_column", names.WEIGHT)
    time = time_column(table, context, "edge") if table.has_header else context.take_column(table, "time_column")
    kind = context.take_column(table, "type_column", names.TYPE)
    if not table.has_header:
        weight, time, kind = _by_content(table, context, weight, time, kind)
    directed = bool(options.directed)
    if (
        kind and matches(texts := table.text(kind).unique(), "(un)?directed").all()
    ):  # Gephi's `Type` is the direction.
        directed = bool(matches(texts, "directed").all()) if options.directed is None else directed
        if options.directed is None and not directed and matches(texts, "directed").any():
            text = "directions dropped, as only some edges have one; `directed=True` gives one to all"
            context.note(table, Note(text, "mixed-directions"))
        kind = None
    ignore = context.named_columns(table, "ignore")
    weight = None if weight in ignore or "weight" in options.ignore else weight
    kind = None if kind in ignore else kind
    for role, name in (("weight", weight), ("type", kind), ("time", time)):
        if name:
            context.note(table, f"{name!r} is the {role}")
    columns = read_features(table, context)
    if kind:  # The schema knows an edge's type by this name.
        columns = {
            f"{name} (other)" if names.key(name) in names.TYPE else name: part for name, part in columns.items()
        }
        columns["type"] = parse_categories(table, kind, context)
    weights = _weights(table, weight, context) if weight else None
    times = parse_times(table, time, context) if time else None
    return EdgeAttributes(weights, times, parts, columns, directed, add_weights=not context.format_1)


def _by_content(table: Table, context: ReadContext, *roles: str | None) -> list[str | None]:
    """Return the weight, time and type columns of a file without a header, as the values after its ends suggest."""
    found, reserved = list(roles), context.reserved(table)
    for name in [name for name in table.unassigned if name not in reserved] if len(table.unassigned) <= 2 else ():
        if (numbers := parse_numbers(table, name, context)) is None:
            role = 2 if parse_dates(table, name, context) is None else 1
        else:
            role = int((numbers >= _TIMES_FROM).all())
        if found[role] is None:
            found[role] = name
            table.mark_used(name)
    return found


def _weights(table: Table, name: str, context: ReadContext) -> Float[np.ndarray, " rows"]:
    weights = required_numbers(table, name, context)
    if (bad := np.flatnonzero((weights < 0) | (weights > np.finfo(np.float32).max))).size:
        raise InputError(
            f"{table.at(bad[0])}: the weight {name!r} is {weights[bad[0]]:g}. Weights must be finite and not "
            "negative: correct it, or leave them out with `ignore='weight'`."
        )
    if blanks := int(np.isnan(weights).sum()):
        context.note(table, f"{counted(blanks, 'blank weight')} taken as 1")
    return np.nan_to_num(weights, nan=1)


def make_graph(
    table: Table,
    rows: EdgeAttributes,
    ends: Int[np.ndarray, "rows 2"],
    n_node: Int[np.ndarray, " graphs"],
    notes: list[str],
) -> tuple[EdgeList, GivenLinks | None]:
    """Return the edges and the held-out links. No row between the two nodes of a held-out link is an edge."""
    weights, times, columns, links = rows.weights, rows.times, rows.columns, None
    if rows.parts is not None and (rows.parts > 0).any():
        split = to_split(np.maximum(rows.parts, 0), notes, times)
        pair = ends.min(axis=1).astype(np.int64) * n_node.sum() + ends.max(axis=1)
        open_rows, held = np.ones(len(ends), bool), []
        for part in (split.test, split.validation):
            assert part is not None
            part = part[open_rows[part] & (ends[part, 0] != ends[part, 1])]
            held.append(np.sort(part[np.unique(pair[part], return_index=True)[1]]))
            open_rows &= ~np.isin(pair, pair[part])
        kept = split.train[open_rows[split.train]]
        links = GivenLinks(HeldLinks(ends[held[1]].astype(np.int64)), HeldLinks(ends[held[0]].astype(np.int64)))
        notes.append(f"{len(held[1]):,} validation and {len(held[0]):,} test links are held out of the edges")
        if dropped := len(ends) - len(kept) - sum(map(len, held)):
            notes.append(
                f"{counted(dropped, 'row')} dropped for repeating a held-out pair or holding out a self loop"
            )
        ends, columns = ends[kept], {name: take_rows(column, kept) for name, column in columns.items()}
        weights, times = (None if array is None else array[kept] for array in (weights, times))
    edges, merged = make_edges(
        ends[:, 0],
        ends[:, 1],
        weights,
        n_node,
        columns=columns,
        times=times,
        directed=rows.directed,
        where=table.where,
        add_weights=rows.add_weights,
    )
    notes += merged
    return edges, links
