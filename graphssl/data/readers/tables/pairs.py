"""Reading pairs of nodes to score. They are read as an edge list is, but keep their order and their repeats."""

from typing import Any

import numpy as np
import pyarrow as pa
from jaxtyping import Int

from graphssl.config.reading import ReadOptions
from graphssl.data import names
from graphssl.data.dataset import Dataset
from graphssl.data.readers.tables.context import ReadContext
from graphssl.data.readers.tables.edges.end_columns import end_columns
from graphssl.data.readers.tables.files.header import to_table
from graphssl.data.readers.tables.files.header_hints import HeaderHints
from graphssl.data.readers.tables.files.raw_table import RawTable
from graphssl.data.readers.tables.files.sources import display_name, open_source
from graphssl.data.readers.tables.node_index import NodeIndex
from graphssl.data.readers.tables.table import TEXT
from graphssl.errors import InputError


def read_pair_table(source: Any, data: Dataset, previous: ReadOptions) -> Int[np.ndarray, "pairs 2"]:
    """Return the node numbers of the pairs in a file or a frame. `previous` is how the model's edges were read."""
    context = ReadContext(ReadOptions(), previous)
    index = NodeIndex(data)

    def known(texts: list[str]) -> bool:
        return any((index.find(pa.array(texts, TEXT), side) >= 0).any() for side in (0, 1))

    table = open_source(source, "data")
    if isinstance(table, RawTable):
        first = table.rows[0].as_py()[:2] if len(table.rows) else []
        header = False if first and all(known([cell]) for cell in first) else None
        table = to_table(
            display_name(source, "pairs"), table, HeaderHints("data", header, None, context.named_keys(), known)
        )
    try:
        columns = index.named_columns(table) or end_columns(table, context, are_pairs=True)
    except InputError:
        raise InputError(
            f"Cannot tell which columns of {table.where} are the pairs' two nodes. Its columns are "
            f"{names.listed(table.columns)}. Name two of them source and destination."
        ) from None
    sides = index.sides_of(columns)
    pairs = np.column_stack([index.find(table.ids(name), side) for name, side in zip(columns, sides, strict=True)])
    if (unknown := np.argwhere(pairs < 0)).size:
        row, side = unknown[0]
        raise InputError(
            f"{table.at(row)}: {data.name} has no node {table.ids(columns[side])[row].as_py()!r}. "
            f"Its ids are like {index.ids[0].as_py()!r}. Correct the id, or give `data=` a graph that has it."
        )
    return pairs
