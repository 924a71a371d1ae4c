"""Conventions of particular tools: types in the header, partitions, and nodes and edges in one file."""

import re

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from graphssl.data import names
from graphssl.data.readers.tables.files.raw_table import RawTable
from graphssl.data.readers.tables.table import TEXT, Table, as_numpy, index_in
from graphssl.errors import InputError

_RECBOLE = re.compile(r"(.+):(token|token_seq|float|float_seq)")
_NEO4J_TYPE = re.compile(
    r"(.+):(int|long|short|byte|float|double|boolean|char|string|date|datetime|localdatetime)(\[\])?(\{.*\})?",
    re.IGNORECASE,
)
_NEO4J_FIELD = re.compile(r".*:(ID|START_ID|END_ID)(\(.*\))?(\{.*\})?|~(id|from|to)")
_NEO4J_NODES, _NEO4J_ENDS = ("_id", "_labels"), ("_start", "_end")


def strip_types(cells: RawTable) -> list[str]:
    """Take the types off RecBole's `age:float` and neo4j-admin's `age:int`, and return the columns of tokens."""
    first = cells.rows[0].as_py()
    is_recbole = all(map(_RECBOLE.fullmatch, first))
    if not is_recbole and not any(map(_NEO4J_FIELD.fullmatch, first[:200])):
        return []
    typed = [(_RECBOLE if is_recbole else _NEO4J_TYPE).fullmatch(cell) for cell in first]
    header = [match[1] if match else cell for match, cell in zip(typed, first, strict=True)]
    cells.rows = pa.concat_arrays([pa.array([header], cells.rows.type), cells.rows[1:]])
    cells.has_header = True
    return [match[1] for match in typed if match and match[2] == "token"]


def mark_tokens(table: Table, tokens: list[str]) -> None:
    """Make RecBole's tokens categories, even where they are numbers."""
    for name in tokens:
        if name in table.columns and not names.is_id(name) and not table.is_nested(name):
            table.columns[name] = table.columns[name].dictionary_encode()


def add_partitions(table: Table, partitions: list[tuple[int, dict[str, str]]]) -> Table:
    """Give each row the columns that the path of its part file holds."""
    titles = dict.fromkeys(name for _, values in partitions for name in values if name not in table.columns)
    for name in titles:
        part = np.searchsorted([start for start, _ in partitions], table.lines, side="right") - 1
        table.columns[name] = pa.array([values.get(name, "") for _, values in partitions], TEXT).take(part)
        table.unassigned[name] = None
    return table


def split_neo4j_export(table: Table, asked: set[str]) -> tuple[Table, Table] | None:
    """Return the edges and the nodes of the one table that APOC's `export.csv.all` writes, if this is one.

    Neo4j's labels are kinds of node, and so a feature, unless a setting names the column by a key in `asked`.
    """
    if not {*_NEO4J_NODES, *_NEO4J_ENDS} <= set(table.columns):
        return None
    is_edge = as_numpy(pc.not_equal(table.text("_start"), ""))
    if is_edge.all():
        return None
    if not is_edge.any():
        raise InputError(f"{table.where} has nodes and no relationships. Export those too.")
    edges, nodes = (_rows(table, np.flatnonzero(rows)) for rows in (is_edge, ~is_edge))
    edges.columns.pop("_id", None)
    if "_labels" in nodes.columns:
        kinds = pc.utf8_ltrim(nodes.text("_labels"), ":")
        del nodes.columns["_labels"]
        if "labels" in asked or len(kinds.unique()) > 1:
            nodes.columns["_labels" if "labels" in asked else "node_type"] = kinds
    # A property `id` is no row number, and may hold the same numbers as `_id` in another order.
    if "id" in nodes.columns and "id" not in asked and (index_in(nodes.text("id"), nodes.text("_id")) >= 0).any():
        del nodes.columns["id"]
    for each in (edges, nodes):
        each.unassigned = dict.fromkeys(each.columns)
    return edges, nodes


def _rows(table: Table, rows: np.ndarray) -> Table:
    """Return these rows, without the columns that are blank in all of them."""
    taken = table.take(rows)
    taken.columns = {
        name: column
        for name, column in taken.columns.items()
        if taken.is_nested(name) or pc.not_equal(taken.text(name), "").true_count
    }
    return taken
