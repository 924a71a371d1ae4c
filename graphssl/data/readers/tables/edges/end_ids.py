"""From an edge list's two columns to numbered nodes, with the node tables' ids written alike."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from jaxtyping import Bool, Int
from pyarrow import compute as pc

from graphssl.data.readers.tables.choices import Choices
from graphssl.data.readers.tables.edges import kinds
from graphssl.data.readers.tables.edges.ids import (
    are_numbers,
    in_one_case,
    plain_numbers,
    require_intact,
    respelled,
    stand_for_blanks,
)
from graphssl.data.readers.tables.edges.keys import Keyed, keyed_by_ids
from graphssl.data.readers.tables.edges.overlap import Overlap
from graphssl.data.readers.tables.edges.sides import Sides, name_features_apart
from graphssl.data.readers.tables.feature_files import FeatureFile
from graphssl.data.readers.tables.table import TEXT, Table, as_numpy, coded_ids, positions
from graphssl.data.wording import counted
from graphssl.errors import InputError


@dataclass(eq=False)
class EndIds:
    """Each row's two positions in `ids`. A row that lacks an end has its other end twice, and is no edge."""

    ends: Int[np.ndarray, "rows 2"]
    ids: pa.Array
    is_edge: Bool[np.ndarray, " rows"]
    # The sources whose rows were matched to ids on the way.
    keyed: dict[Table | FeatureFile, Keyed]
    prefixes: tuple[str, str]
    # Each id's side, if there are two kinds of node.
    sides: Bool[np.ndarray, " ids"] | None

    def side_of(self, ids: pa.Array) -> Bool[np.ndarray, " nodes"]:
        """True for the destinations' kind, also among the nodes that only a node table has."""
        assert self.sides is not None
        second = [self.ids.filter(self.sides), *(each.ids for each in self.keyed.values() if each.side == 1)]
        prefix = f"{self.prefixes[1]}:"
        return (positions(ids, pa.concat_arrays(second)) >= 0) | as_numpy(pc.starts_with(ids, prefix))


def read_end_ids(
    table: Table, columns: tuple[str, str], sources: list[Table | FeatureFile], choices: Choices
) -> EndIds:
    """Rows that have neither end leave the table."""
    ends, ids = _numbered(*map(table.text, columns))
    named = kinds.are_two_kinds(*columns)
    if not choices.format_1:
        is_one_kind = named is False and not (choices.reading.bipartite or choices.earlier.bipartite)
        require_intact(table, ids, Overlap(ids, ends).held, is_one_kind)
    plain = ids if choices.format_1 else plain_numbers(ids)
    if plain is not ids and any(are_numbers(ids.filter(held)) for held in Overlap(ids, ends).held):
        ends, ids = respelled(ends, plain)
    hint = columns if table.headed and named is not False else None
    keyed = {source: keyed_by_ids(source, ids, choices, hint) for source in sources if _has_ids(source)}
    if not choices.format_1:
        ends, ids = _without_blanks(table, columns, Overlap(ids, ends), _listed(list(keyed.values())), choices)

    evidence, sides = Sides(table, columns, Overlap(ids, ends), list(keyed.values()), choices), None
    is_old_matrix = choices.format_1 and len(keyed) < len(sources)
    if not is_old_matrix and evidence.are_two():
        if sources and not keyed and (evidence.overlap.shared.any() or evidence.stated()):
            assert isinstance(sources[0], FeatureFile)
            keyed = {sources[0]: evidence.keyed_matrix(sources[0])}
            evidence.keyed = list(keyed.values())
        ends, ids, sides, placed = evidence.apart()
        name_features_apart(placed, evidence.prefixes, choices)
        keyed = dict(zip(keyed, placed, strict=True))
    if not choices.format_1:
        cased = _cased(table, ids, sides, list(keyed.values()), choices)
        if not cased.equals(ids):
            sides = None if sides is None else sides[positions(coded_ids(cased)[1], cased)]
            ends, ids = respelled(ends, cased)
    is_edge = (ends[:, 0] >= 0) & (ends[:, 1] >= 0)
    if not is_edge.all():
        ends = np.where(ends < 0, ends[:, ::-1], ends)
    return EndIds(ends, ids, is_edge, keyed, evidence.prefixes, sides)


def _listed(keyed: list[Keyed]) -> pa.Array | None:
    return pa.concat_arrays([each.ids for each in keyed]) if keyed else None


def _cased(
    table: Table, ids: pa.Array, sides: Bool[np.ndarray, " ids"] | None, keyed: list[Keyed], choices: Choices
) -> pa.Array:
    """The ids with one spelling for each node. The user `ann` is never the film `Ann`."""
    if sides is None:
        return in_one_case(table, ids, _listed(keyed), choices)
    for side in (0, 1):
        listed, own = _listed([each for each in keyed if each.side in (side, None)]), sides == side
        ids = pc.replace_with_mask(ids, own, in_one_case(table, ids.filter(own), listed, choices))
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
    codes, ids = coded_ids(encoded.chunks[-1].dictionary.take(order))
    numbers = np.empty_like(codes)
    numbers[order] = codes
    return numbers[ends], ids


def _without_blanks(
    table: Table, columns: tuple[str, str], found: Overlap, listed: pa.Array | None, choices: Choices
) -> tuple[Int[np.ndarray, "rows 2"], pa.Array]:
    """The ends with -1 for a blank, such as the manager of the head of a firm, and the ids that are nodes."""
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
    choices.note(
        table,
        f"{counted(lacking.any(axis=1).sum(), 'row lacks an end and is', 'rows lack an end and are')} no edge, "
        f"such as {table.unit} {table.lines[row]}, where {fault}",
    )
    ends, ids = respelled(ends, pc.if_else(is_blank, pa.scalar(None, TEXT), ids))
    kept = np.flatnonzero(~lacking.all(axis=1))
    table.keep(kept)
    return ends[kept], ids
