"""Matching the rows of node tables and feature files to nodes, by their ids."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from jaxtyping import Int
from pyarrow import compute as pc

from graphssl.data.tables import names
from graphssl.data.tables.choices import Choices
from graphssl.data.tables.matrices import FeatureFile
from graphssl.data.tables.table import TEXT, Table, as_numpy, as_text, coded, coded_ids, joined, matches, positions
from graphssl.data.wording import counted
from graphssl.errors import InputError


@dataclass(eq=False)
class Keyed:
    """A source of rows, with the id of each row's node and, in a collection, of its graph."""

    source: Table | FeatureFile
    ids: pa.Array
    graphs: pa.Array | None = None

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
                "Keep one row for each, or name another --id-column."
            )
        return keys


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
            held |= {
                name: int(np.sum(positions(sample, table.text(name)) >= 0)) for name in tier if name not in held
            }
            if 2 * step * max(held.values()) >= most:
                break
        if not any(held.values()):
            raise InputError(
                f"No column of {table.where} holds the ids that the edges use, such as {wanted[0].as_py()!r}. "
                f"Its columns are {names.listed(table.columns)}. Write the ids alike in both, or name --id-column."
            )
        best = [name for name, count in held.items() if count == max(held.values())]
        best = [name for name in best if len(table.text(name).unique()) == len(table)] or best
        if 2 * (top := max(held.values())) < len(sample):  # Any small numbers are some nodes' ids.
            close = [name for name, count in held.items() if top / 2 <= count < top]
            best += [name for name in close if len(table.text(name).unique()) == len(table)]
        best = [name for name in best if names.key(name) in usual[:3]] or best
        if not all(table.text(other).equals(table.text(best[0])) for other in best[1:]):
            raise choices.ambiguous(table, best, setting)
        table.use(name := best[0])
    ids = table.text(name)
    if copies := [other for other in list(table.free)[:200] if _is_copy(table, other, ids, choices)]:
        table.use(*copies)
    also = f" ({names.listed(copies)} is the same)" if copies else ""
    choices.note(table, f"{name!r} is the id{also}")
    return name


def _is_copy(table: Table, name: str, ids: pa.Array, choices: Choices) -> bool:
    same = not table.is_nested(name) and len(ids) > 4 and table.text(name).equals(ids)
    return same and name not in choices.reserved(table)


def note_doubtful_ids(table: Table, ids: pa.Array, choices: Choices) -> None:
    """Ids are text, but pandas writes 2 as `2.0`, and R writes 100000 as `1e+05` and a blank as `NA`."""
    if not pc.ascii_is_decimal(ids).false_count:
        return
    plain = pc.utf8_lower(ids)
    if len(blanks := ids.filter(pc.is_in(plain, pa.array(["na", "n/a", "#n/a", "nan", "null", "none"], TEXT)))):
        choices.note(table, f"{blanks[0].as_py()!r} is a node; if it stands for a blank, remove its rows")
    floats = matches(plain, r"\d{1,15}\.0|\d(\.\d+)?e\+\d\d")
    codes, _ = coded(pc.if_else(floats, as_text(pc.if_else(floats, plain, None).cast(pa.float64())), plain))
    if (alike := np.flatnonzero(codes != np.arange(len(codes)))).size:
        both = " and ".join(repr(ids[row].as_py()[:40]) for row in (codes[alike[0]], alike[0]))
        choices.note(table, f"ids such as {both} are different nodes; if they are one, write them alike")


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
            f"Give a node table in the same order as --nodes. Or: {cure}"
        )
    return in_order


def rows_of(keyed: Keyed, keys: pa.Array, by_graph: bool, choices: Choices) -> Int[np.ndarray, " nodes"]:
    """The row for each of `keys`, or -1. Rows that no key asks for are counted."""
    rows = positions(keys, keyed.keys(by_graph))
    if unused := len(keyed.ids) - int(np.sum(rows >= 0)):
        if unused == len(keyed.ids):
            raise InputError(
                f"{keyed.source.where} has ids such as {keyed.ids[0].as_py()!r}, and none is one of the data's, "
                f"such as {keys[0].as_py()!r}. Write the ids alike in both."
            )
        choices.notes.append(f"{keyed.source.name}: {counted(unused, 'row')} not used, for ids that the data lacks")
    return rows
