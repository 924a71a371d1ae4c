"""Numbering the nodes of an edge list's two columns, and writing the node tables' ids in the same way."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from jaxtyping import Bool, Int
from pyarrow import compute as pc

from graphssl.data import names
from graphssl.data.readers.tables.context import ReadContext
from graphssl.data.readers.tables.edges import kinds
from graphssl.data.readers.tables.edges.ids import (
    are_numbers,
    in_one_case,
    plain_numbers,
    require_intact,
    respelled,
    stand_for_blanks,
)
from graphssl.data.readers.tables.edges.node_sources import NodeSource, match_by_ids
from graphssl.data.readers.tables.edges.overlap import IdOverlap
from graphssl.data.readers.tables.edges.sides import SideResolver
from graphssl.data.readers.tables.feature_files import FeatureFile
from graphssl.data.readers.tables.table import TEXT, Table, as_numpy, factorize_ids, index_in
from graphssl.data.wording import counted
from graphssl.errors import InputError


@dataclass(eq=False)
class Endpoints:
    """The two nodes of each row of an edge list.

    Attributes:
        ends: Each row's two positions in `ids`. A row that lacks an end has its other end twice.
        ids: The distinct ids, in the order that the rows name them.
        is_edge: Whether each row has both its ends.
        matched: The node tables and feature files whose rows were already matched to ids.
        prefixes: What goes before the ids of each side, if they have to be told apart.
        sides: Whether each id is of the destinations' kind, if there are two kinds of node.
    """

    ends: Int[np.ndarray, "rows 2"]
    ids: pa.Array
    is_edge: Bool[np.ndarray, " rows"]
    matched: dict[Table | FeatureFile, NodeSource]
    prefixes: tuple[str, str]
    sides: Bool[np.ndarray, " ids"] | None

    def side_of(self, ids: pa.Array) -> Bool[np.ndarray, " nodes"]:
        """Return which nodes are of the destinations' kind, also among those that only a node table has."""
        assert self.sides is not None
        second = [self.ids.filter(self.sides), *(each.ids for each in self.matched.values() if each.side == 1)]
        prefix = f"{self.prefixes[1]}:"
        return (index_in(ids, pa.concat_arrays(second)) >= 0) | as_numpy(pc.starts_with(ids, prefix))


def read_endpoints(
    table: Table, columns: tuple[str, str], sources: list[Table | FeatureFile], context: ReadContext
) -> Endpoints:
    """Return the numbered ends of an edge list. Rows that have neither end are removed from the table."""
    ends, ids = _numbered(*map(table.text, columns))
    named = kinds.are_two_kinds(*columns)
    if not context.format_1:
        is_one_kind = named is False and not (context.options.bipartite or context.previous.bipartite)
        require_intact(table, ids, IdOverlap(ids, ends).in_column, is_one_kind)
    plain = ids if context.format_1 else plain_numbers(ids)
    if plain is not ids and any(are_numbers(ids.filter(held)) for held in IdOverlap(ids, ends).in_column):
        ends, ids = respelled(ends, plain)
    hint = columns if table.has_header and named is not False else None
    matched = {source: match_by_ids(source, ids, context, hint) for source in sources if _has_ids(source)}
    if not context.format_1:
        ends, ids = _without_blanks(table, columns, IdOverlap(ids, ends), _listed(list(matched.values())), context)

    resolver, sides = SideResolver(table, columns, IdOverlap(ids, ends), list(matched.values()), context), None
    is_old_matrix = context.format_1 and len(matched) < len(sources)
    if not is_old_matrix and resolver.are_two_kinds():
        if sources and not matched and (resolver.overlap.shared.any() or resolver.stated_two_kinds()):
            assert isinstance(sources[0], FeatureFile)
            matched = {sources[0]: resolver.match_matrix(sources[0])}
            resolver.matched = list(matched.values())
        ends, ids, sides, placed = resolver.with_prefixes()
        _name_features_apart(placed, resolver.prefixes, context)
        matched = dict(zip(matched, placed, strict=True))
    if not context.format_1:
        cased = _in_one_case_by_side(table, ids, sides, list(matched.values()), context)
        if not cased.equals(ids):
            sides = None if sides is None else sides[index_in(factorize_ids(cased)[1], cased)]
            ends, ids = respelled(ends, cased)
    is_edge = (ends[:, 0] >= 0) & (ends[:, 1] >= 0)
    if not is_edge.all():
        ends = np.where(ends < 0, ends[:, ::-1], ends)
    return Endpoints(ends, ids, is_edge, matched, resolver.prefixes, sides)


def _listed(matched: list[NodeSource]) -> pa.Array | None:
    return pa.concat_arrays([each.ids for each in matched]) if matched else None


def _in_one_case_by_side(
    table: Table,
    ids: pa.Array,
    sides: Bool[np.ndarray, " ids"] | None,
    matched: list[NodeSource],
    context: ReadContext,
) -> pa.Array:
    """Return the ids with one spelling for each node. The user `ann` is never the film `Ann`."""
    if sides is None:
        return in_one_case(table, ids, _listed(matched), context)
    for side in (0, 1):
        listed, own = _listed([each for each in matched if each.side in (side, None)]), sides == side
        ids = pc.replace_with_mask(ids, own, in_one_case(table, ids.filter(own), listed, context))
    return ids


def _has_ids(source: Table | FeatureFile) -> bool:
    return isinstance(source, Table) or source.ids is not None


def _numbered(first: pa.Array, second: pa.Array) -> tuple[Int[np.ndarray, "rows 2"], pa.Array]:
    """Return each cell's position among the distinct ids, and those ids in the order that the rows name them.

    The columns are hashed where they lie, because a copy of their text would be the peak of the reader's memory.
    """
    encoded = pa.chunked_array([first, second]).dictionary_encode()
    ends = np.column_stack([as_numpy(chunk.indices) for chunk in encoded.chunks])
    order = as_numpy(pa.array(ends.ravel()).unique())
    codes, ids = factorize_ids(encoded.chunks[-1].dictionary.take(order))
    numbers = np.empty_like(codes)
    numbers[order] = codes
    return numbers[ends], ids


def _without_blanks(
    table: Table, columns: tuple[str, str], found: IdOverlap, listed: pa.Array | None, context: ReadContext
) -> tuple[Int[np.ndarray, "rows 2"], pa.Array]:
    """Return the ends with -1 for a blank, such as the manager of a firm's head, and the ids that are nodes."""
    ends, ids = found.ends, found.ids
    has_root = any(map(kinds.is_relation, columns))
    if not (is_blank := stand_for_blanks(ids, found.degrees, listed, has_root)).any():
        return ends, ids
    lacking = is_blank[ends]
    row, side = divmod(int(lacking.argmax()), 2)
    typed = ids[ends[row, side]].as_py()
    fault = f"{columns[side]!r} is {repr(typed) if typed else 'blank'}"
    # A spreadsheet's merged cells hold each source once, above blanks that mean the same again.
    is_merged = not typed and side == 0 and row > 0 and found.degrees[0, ~is_blank].max() == 1
    if (is_merged and not lacking[:, 1].any()) or lacking.any(axis=1).all():
        raise InputError(f"{table.at(row)}: {fault}. Fill in the id, or remove the row.")
    context.note(
        table,
        f"{counted(lacking.any(axis=1).sum(), 'row lacks an end and is', 'rows lack an end and are')} no edge, "
        f"such as {table.unit} {table.lines[row]}, where {fault}",
    )
    ends, ids = respelled(ends, pc.if_else(is_blank, pa.scalar(None, TEXT), ids))
    kept = np.flatnonzero(~lacking.all(axis=1))
    table.keep(kept)
    return ends[kept], ids


def _name_features_apart(matched: list[NodeSource], prefixes: tuple[str, str], context: ReadContext) -> None:
    """Rename the features that both sides' tables have, so that `name` becomes `driver name` and `race name`."""
    tables = {each.side: each.source for each in matched if isinstance(each.source, Table)}
    if set(tables) != {0, 1}:
        return
    for table in tables.values():
        table.mark_used(*context.named_columns(table, "ignore"))
    roles = (*names.LABEL, *names.TIME, *names.SPLIT, "id", "index")
    both = {name for name in tables[0].unassigned if name in tables[1].unassigned and names.key(name) not in roles}
    for side, prefix in enumerate(prefixes):
        table = tables[side]
        new = {name: f"{prefix} {name}" for name in both - context.reserved(table)}
        table.columns = {new.get(name, name): column for name, column in table.columns.items()}
        table.unassigned = dict.fromkeys(new.get(name, name) for name in table.unassigned)
