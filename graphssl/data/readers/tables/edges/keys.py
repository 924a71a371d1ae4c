"""Matching the rows of node tables and feature files to nodes, by their ids."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from jaxtyping import Int
from pyarrow import compute as pc

from graphssl.data import names
from graphssl.data.readers.tables.choices import Choices
from graphssl.data.readers.tables.edges.ids import are_numbers, find_ids, plain_numbers, spelled_as
from graphssl.data.readers.tables.feature_files import FeatureFile
from graphssl.data.readers.tables.table import TEXT, Table, as_numpy, coded, coded_ids, joined, matches, positions
from graphssl.data.wording import counted
from graphssl.errors import InputError

_RANKS = names.word_set("rank ranking order position pos place degree count score")


@dataclass(eq=False)
class Keyed:
    """A source of rows, with the id of each row's node and, in a collection, of its graph."""

    source: Table | FeatureFile
    ids: pa.Array
    graphs: pa.Array | None = None
    column: str | None = None  # That of the ids, in a table.
    side: int | None = None  # Among two kinds of node, the end whose nodes it lists.

    def keys(self, by_graph: bool) -> pa.Array:
        """One for each row, and all different."""
        keys = joined(self.graphs, self.ids) if by_graph and self.graphs is not None else self.ids
        codes, distinct = coded_ids(keys)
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


def key_sources(
    sources: list[Table | FeatureFile],
    wanted: pa.Array,
    choices: Choices,
    ordered: bool = False,
    known: Mapping[Table | FeatureFile, Keyed] = {},
) -> list[Keyed]:
    """Give each source that is not `known` its ids. A matrix may follow `wanted` ids that are `ordered`."""
    keyed: list[Keyed] = []
    for source in sources:
        if source in known:
            keyed.append(known[source])
        elif isinstance(source, Table) or source.ids is not None:
            keyed.append(keyed_by_ids(source, wanted, choices))
        elif keyed and not ordered:
            ids = row_ids(source, keyed[0].ids, wanted)
            keyed.append(Keyed(source, ids, keyed[0].graphs, side=keyed[0].side))
        else:
            keyed.append(Keyed(source, row_ids(source, wanted if ordered else None, wanted)))
    return keyed


def keyed_by_ids(
    source: Table | FeatureFile, wanted: pa.Array, choices: Choices, ends: tuple[str, str] | None = None
) -> Keyed:
    """The rows of a source that has ids. `ends` are the edges' columns, if they may hold two kinds of node."""
    if not isinstance(source, Table):
        return Keyed(source, source.ids if choices.format_1 else spelled_as(source.ids, wanted))
    graph = choices.one(source, "graph_column", names.GRAPH)
    if ends and not choices.asked(source, "id_column") and (name := _named_like_an_end(source, ends, wanted)):
        source.use(name)
        choices.note(source, f"{name!r} is the id")
    else:
        name = id_column(source, choices, wanted)
    ids = source.ids(name)
    if not choices.format_1:
        if (row := pc.index(ids, "\\N").as_py()) >= 0:
            raise InputError(f"{source.at(row)}: {name!r} is blank. Fill in the id, or remove the row.")
        ids = spelled_as(ids, wanted)
    return Keyed(source, ids, graph_ids(source, graph, choices) if graph else None, name)


def graph_ids(table: Table, name: str, choices: Choices) -> pa.Array:
    """The graph of each row, with `3.0` as `3`."""
    if choices.format_1:
        return table.ids(name)
    codes, distinct = coded(table.ids(name))
    return (plain_numbers(distinct) if are_numbers(distinct) else distinct).take(codes)


def _named_like_an_end(table: Table, ends: tuple[str, str], wanted: pa.Array) -> str | None:
    """The table's key, if it has an end's very name. The most ids may be in another column by chance."""
    stems = {names.stem(end) for end in ends} - {""}
    for name in list(table.free)[:200]:
        if names.kind_of(name) in stems and names.is_id(name) and not table.is_nested(name):
            ids = table.text(name)
            if len(ids.unique()) == len(table) and (find_ids(ids, wanted) >= 0).any():
                return name
    return None


def id_column(table: Table, choices: Choices, wanted: pa.Array, setting: str = "id_column") -> str:
    """The column that holds most of the `wanted` ids. One that is named like an id is tried first."""
    if (name := choices.one(table, setting)) is None:
        if setting == "id_column" and len(choices.tables) <= 2:
            choices.require_found(setting)
        most = min(len(wanted), len(table))  # A table of labels may cover few nodes.
        sample = wanted[:: (step := max(most // 10_000, 1))]
        reserved = choices.reserved(table, ("label", "time_column", "split_column", "type_column"))
        free = [name for name in list(table.free)[:200] if name not in reserved and not table.is_nested(name)]
        usual = (*names.ID, *names.GRAPH)
        tiers = [
            [name for name in free if names.key(name) in usual or names.is_id(name)] if table.headed else free[:1],
            [name for name in free if names.key(name) not in (*names.ROW_NUMBER, *names.LABEL)],
            free,
        ]
        held: dict[str, int] = {}
        for tier in filter(None, tiers):
            held |= {name: _count(sample, table.text(name), choices) for name in tier if name not in held}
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
            raise choices.ambiguous(table, best, setting)
        name = best[0] if choices.format_1 else _or_the_index(table, best[0], sample, choices, setting)
        table.use(name)
    ids = table.text(name)
    if copies := [other for other in list(table.free)[:200] if _is_copy(table, other, ids, choices)]:
        table.use(*copies)
    also = f" ({names.listed(copies)} is the same)" if copies else ""
    choices.note(table, f"{name!r} is the id{also}")
    return name


def _count(wanted: pa.Array, cells: pa.Array, choices: Choices) -> int:
    """How many of the `wanted` ids a column holds, also if it writes them as `user:1`."""
    if choices.format_1:
        return int(np.sum(positions(wanted, cells) >= 0))
    count = int(np.sum(find_ids(wanted, cells) >= 0))
    if not count and matches(cells[:100], r"\w+:.+").all():
        return int(np.sum(positions(wanted, pc.replace_substring_regex(cells, r"^\w+:(.*)", r"\1")) >= 0))
    return count


def _or_the_index(table: Table, found: str, wanted: pa.Array, choices: Choices, setting: str) -> str:
    """A rank holds the numbers from 1 too, so a pandas index that holds as many ids may be the better key."""
    index = table.index or "index"
    if index == found or index not in table.free or names.is_id(found) or names.key(found) in names.ID:
        return found
    ids, other = table.text(index), table.text(found)
    if ids.equals(other) or _count(wanted, ids, choices) < _count(wanted, other, choices):
        return found
    if not _RANKS.isdisjoint(names.words(found)):
        return index
    if table.index is None:
        return found
    numbers = node_numbers(ids)
    if index != "index" or (numbers is not None and (np.diff(numbers) == 1).all()):
        return index
    raise choices.ambiguous(table, [index, found], setting)


def _is_copy(table: Table, name: str, ids: pa.Array, choices: Choices) -> bool:
    same = not table.is_nested(name) and len(ids) > 4 and table.text(name).equals(ids)
    return same and name not in choices.reserved(table) and (choices.format_1 or names.key(name) not in names.TIME)


def node_numbers(ids: pa.Array) -> Int[np.ndarray, " nodes"] | None:
    """The ids as numbers, if all of them are written as such."""
    return as_numpy(ids.cast(pa.int64())) if matches(ids, r"0|[1-9]\d{0,17}").all() else None


def row_ids(file: FeatureFile, table_ids: pa.Array | None, edge_ids: pa.Array) -> pa.Array:
    """Whose rows those of a matrix without ids are: the node table's, or those of the nodes 0, 1, 2 and so on."""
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


def rows_of(keyed: Keyed, keys: pa.Array, by_graph: bool, choices: Choices) -> Int[np.ndarray, " nodes"]:
    """The row for each of `keys`, or -1. Rows that no key asks for are counted."""
    rows = (positions if choices.format_1 else find_ids)(keys, keyed.keys(by_graph))
    if unused := len(keyed.ids) - int(np.sum(rows >= 0)):
        if unused == len(keyed.ids):
            raise InputError(
                f"{keyed.source.where} has ids such as {keyed.ids[0].as_py()!r}, and none is one of the data's, "
                f"such as {keys[0].as_py()!r}. Write the ids alike in both."
            )
        choices.notes.append(f"{keyed.source.name}: {counted(unused, 'row')} not used, for ids that the data lacks")
    return rows
