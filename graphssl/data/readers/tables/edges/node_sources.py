"""Matching the rows of node tables and feature files to nodes, by their ids."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from jaxtyping import Int
from pyarrow import compute as pc

from graphssl.data import names
from graphssl.data.readers.tables.context import ReadContext
from graphssl.data.readers.tables.edges.ids import are_numbers, find_ids, plain_numbers, spelled_as
from graphssl.data.readers.tables.feature_files import FeatureFile
from graphssl.data.readers.tables.table import (
    TEXT,
    Table,
    as_numpy,
    factorize,
    factorize_ids,
    index_in,
    join_ids,
    matches,
)
from graphssl.data.wording import counted
from graphssl.errors import InputError

_RANKS = names.word_set("rank ranking order position pos place degree count score")


@dataclass(eq=False)
class NodeSource:
    """A node table or a feature file, with the node of each of its rows.

    Attributes:
        source: The table or the file.
        ids: The id of each row's node.
        graphs: The id of each row's graph, in a collection.
        column: The table's column that holds the ids.
        side: The end whose nodes it lists, if there are two kinds of node.
    """

    source: Table | FeatureFile
    ids: pa.Array
    graphs: pa.Array | None = None
    column: str | None = None
    side: int | None = None

    def keys(self, by_graph: bool) -> pa.Array:
        """Return a key for each row, which includes its graph if `by_graph`. A duplicate is refused."""
        keys = join_ids(self.graphs, self.ids) if by_graph and self.graphs is not None else self.ids
        codes, distinct = factorize_ids(keys)
        if len(distinct) < len(keys):
            row = int(np.argmax(codes != np.arange(len(codes))))
            at, first = f"{self.source.where}, row {row + 1}", f"row {codes[row] + 1}"
            if isinstance(self.source, Table):
                at, first = self.source.at(row), f"{self.source.unit} {self.source.lines[codes[row]]}"
            raise InputError(
                f"{at}: the id {self.ids[row].as_py()!r} is a duplicate of the one in {first}. "
                "Keep one row for each, or name another `id_column=`."
            )
        return keys


def match_sources(
    sources: list[Table | FeatureFile],
    wanted: pa.Array,
    context: ReadContext,
    ordered: bool = False,
    known: Mapping[Table | FeatureFile, NodeSource] = {},
) -> list[NodeSource]:
    """Give each source that is not `known` its ids. A matrix may follow `wanted` ids that are `ordered`."""
    matched: list[NodeSource] = []
    for source in sources:
        if source in known:
            matched.append(known[source])
        elif isinstance(source, Table) or source.ids is not None:
            matched.append(match_by_ids(source, wanted, context))
        elif matched and not ordered:
            ids = row_ids(source, matched[0].ids, wanted)
            matched.append(NodeSource(source, ids, matched[0].graphs, side=matched[0].side))
        else:
            matched.append(NodeSource(source, row_ids(source, wanted if ordered else None, wanted)))
    return matched


def match_by_ids(
    source: Table | FeatureFile, wanted: pa.Array, context: ReadContext, ends: tuple[str, str] | None = None
) -> NodeSource:
    """Find the ids of a source that has them. `ends` are the edges' columns, if they may hold two kinds of node."""
    if not isinstance(source, Table):
        return NodeSource(source, source.ids if context.format_1 else spelled_as(source.ids, wanted))
    graph = context.take_column(source, "graph_column", names.GRAPH)
    if (
        ends
        and not context.named_columns(source, "id_column")
        and (name := _named_like_an_end(source, ends, wanted))
    ):
        source.mark_used(name)
        context.note(source, f"{name!r} is the id")
    else:
        name = id_column(source, context, wanted)
    ids = source.ids(name)
    if not context.format_1:
        if (row := pc.index(ids, "\\N").as_py()) >= 0:
            raise InputError(f"{source.at(row)}: {name!r} is blank. Fill in the id, or remove the row.")
        ids = spelled_as(ids, wanted)
    return NodeSource(source, ids, graph_ids(source, graph, context) if graph else None, name)


def graph_ids(table: Table, name: str, context: ReadContext) -> pa.Array:
    """Return the graph of each row, with `3.0` as `3`."""
    if context.format_1:
        return table.ids(name)
    codes, distinct = factorize(table.ids(name))
    return (plain_numbers(distinct) if are_numbers(distinct) else distinct).take(codes)


def _named_like_an_end(table: Table, ends: tuple[str, str], wanted: pa.Array) -> str | None:
    """Return the table's key if it has an end's name. Another column may hold more of the ids by chance."""
    stems = {names.stem(end) for end in ends} - {""}
    for name in list(table.unassigned)[:200]:
        if names.kind_of(name) in stems and names.is_id(name) and not table.is_nested(name):
            ids = table.text(name)
            if len(ids.unique()) == len(table) and (find_ids(ids, wanted) >= 0).any():
                return name
    return None


def id_column(table: Table, context: ReadContext, wanted: pa.Array, setting: str = "id_column") -> str:
    """Return the column that holds most of the `wanted` ids. Those that are named like an id are tried first."""
    if (name := context.take_column(table, setting)) is None:
        if setting == "id_column" and len(context.tables) <= 2:
            context.require_found(setting)
        most = min(len(wanted), len(table))  # A table of labels may cover few nodes.
        sample = wanted[:: (step := max(most // 10_000, 1))]
        reserved = context.reserved(table, ("label", "time_column", "split_column", "type_column"))
        unassigned = [
            name for name in list(table.unassigned)[:200] if name not in reserved and not table.is_nested(name)
        ]
        usual = (*names.ID, *names.GRAPH)
        tiers = [
            [name for name in unassigned if names.key(name) in usual or names.is_id(name)]
            if table.has_header
            else unassigned[:1],
            [name for name in unassigned if names.key(name) not in (*names.ROW_NUMBER, *names.LABEL)],
            unassigned,
        ]
        held: dict[str, int] = {}
        for tier in filter(None, tiers):
            held |= {name: _count(sample, table.text(name), context) for name in tier if name not in held}
            if 2 * step * max(held.values()) >= most:
                break
        if not any(held.values()):
            raise InputError(
                f"No column of {table.where} holds the ids that the edges use, such as {wanted[0].as_py()!r}. "
                f"Its columns are {names.listed(table.columns)}. Write the ids alike in both, or name `id_column=`."
            )
        best = [name for name, count in held.items() if count == max(held.values())]
        best = [name for name in best if len(table.text(name).unique()) == len(table)] or best
        if 2 * (top := max(held.values())) < len(sample):  # Any small numbers are some nodes' ids.
            close = [name for name, count in held.items() if top / 2 <= count < top]
            best += [name for name in close if len(table.text(name).unique()) == len(table)]
        best = [name for name in best if names.key(name) in usual[:3]] or best
        best = [name for name in best if name == table.index != "index"] or best
        if not all(table.text(other).equals(table.text(best[0])) for other in best[1:]):
            raise context.ambiguity_error(table, best, setting)
        name = best[0] if context.format_1 else _or_the_index(table, best[0], sample, context, setting)
        table.mark_used(name)
    ids = table.text(name)
    if copies := [other for other in list(table.unassigned)[:200] if _is_copy(table, other, ids, context)]:
        table.mark_used(*copies)
    also = f" ({names.listed(copies)} is the same)" if copies else ""
    context.note(table, f"{name!r} is the id{also}")
    return name


def _count(wanted: pa.Array, cells: pa.Array, context: ReadContext) -> int:
    """Return how many of the `wanted` ids a column holds, also if it writes them as `user:1`."""
    if context.format_1:
        return int(np.sum(index_in(wanted, cells) >= 0))
    count = int(np.sum(find_ids(wanted, cells) >= 0))
    if not count and matches(cells[:100], r"\w+:.+").all():
        return int(np.sum(index_in(wanted, pc.replace_substring_regex(cells, r"^\w+:(.*)", r"\1")) >= 0))
    return count


def _or_the_index(table: Table, found: str, wanted: pa.Array, context: ReadContext, setting: str) -> str:
    """Return the column that was `found` or the pandas index, which is a better key than a rank from 1."""
    index = table.index or "index"
    if index == found or index not in table.unassigned or names.is_id(found) or names.key(found) in names.ID:
        return found
    ids, other = table.text(index), table.text(found)
    if ids.equals(other) or _count(wanted, ids, context) < _count(wanted, other, context):
        return found
    if not _RANKS.isdisjoint(names.words(found)):
        return index
    if table.index is None:
        return found
    numbers = node_numbers(ids)
    if index != "index" or (numbers is not None and (np.diff(numbers) == 1).all()):
        return index
    raise context.ambiguity_error(table, [index, found], setting)


def _is_copy(table: Table, name: str, ids: pa.Array, context: ReadContext) -> bool:
    same = not table.is_nested(name) and len(ids) > 4 and table.text(name).equals(ids)
    return same and name not in context.reserved(table) and (context.format_1 or names.key(name) not in names.TIME)


def node_numbers(ids: pa.Array) -> Int[np.ndarray, " nodes"] | None:
    """Return the ids as numbers, if all of them are written as such."""
    return as_numpy(ids.cast(pa.int64())) if matches(ids, r"0|[1-9]\d{0,17}").all() else None


def row_ids(file: FeatureFile, table_ids: pa.Array | None, edge_ids: pa.Array) -> pa.Array:
    """Return the ids for a matrix without any. They are the node table's, or else 0, 1, 2 and so on."""
    rows, cure = len(file), "Save it with its ids: numpy.savez(path, ids=ids, features=matrix)."
    numbers = node_numbers(edge_ids if table_ids is None else table_ids)
    first = int(numbers is not None and numbers.min() > 0 and numbers.max() == rows)
    counted = numbers is not None and numbers.max() < rows + first
    in_order = pa.array(np.arange(first, rows + first)).cast(TEXT)
    if table_ids is not None and len(table_ids) == rows:
        if counted and len(table_ids.unique()) == rows and not in_order.equals(table_ids):
            raise InputError(
                f"The rows of {file.where} could follow the order of the nodes or the nodes' numbers. {cure}"
            )
        return table_ids
    if table_ids is not None:
        raise InputError(f"{file.where} has {rows:,} rows for {len(table_ids):,} nodes. {cure}")
    if not counted:
        raise InputError(
            f"{file.where} has {rows:,} rows and no ids, and the nodes are not numbered 0 to {rows - 1:,}. "
            f"Give a node table in the same order as `nodes=`. Or: {cure}"
        )
    return in_order


def rows_of(matched: NodeSource, keys: pa.Array, by_graph: bool, context: ReadContext) -> Int[np.ndarray, " nodes"]:
    """Return the row for each of `keys`, or -1. A note counts the rows that no key asks for."""
    rows = (index_in if context.format_1 else find_ids)(keys, matched.keys(by_graph))
    if unused := len(matched.ids) - int(np.sum(rows >= 0)):
        if unused == len(matched.ids):
            raise InputError(
                f"{matched.source.where} has ids such as {matched.ids[0].as_py()!r}, and none is one of the "
                f"data's, such as {keys[0].as_py()!r}. Write the ids alike in both."
            )
        context.notes.append(
            f"{matched.source.name}: {counted(unused, 'row')} not used, for ids that the data lacks"
        )
    return rows
