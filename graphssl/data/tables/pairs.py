"""A table of pairs of nodes to score. It is read as an edge list is, but keeps its order and its repeats."""

from typing import Any

import numpy as np
import pyarrow as pa
from jaxtyping import Int

from graphssl.data.dataset import Dataset
from graphssl.data.tables import names
from graphssl.data.tables.cells import Cells
from graphssl.data.tables.choices import Choices
from graphssl.data.tables.edge_table import end_columns
from graphssl.data.tables.header import Clues, to_table
from graphssl.data.tables.sources import label_of, open_source
from graphssl.data.tables.table import TEXT, joined, positions
from graphssl.errors import InputError
from graphssl.settings.reading import Reading


def read_pair_table(source: Any, data: Dataset, earlier: Reading) -> Int[np.ndarray, "pairs 2"]:
    """`source` is a path or a frame, and `earlier` how the model's own edges were read."""
    ids, choices = pa.array(data.ids("node"), TEXT), Choices(Reading(), earlier)

    def known(texts: list[str]) -> bool:
        return bool((positions(pa.array(texts, TEXT), ids) >= 0).any())

    table = open_source(source, "data")
    if isinstance(table, Cells):
        first = table.rows[0].as_py()[:2] if len(table.rows) else []
        header = False if first and all(known([cell]) for cell in first) else None
        table = to_table(label_of(source, "pairs"), table, Clues("data", header, None, choices.keys(), known))
    try:
        columns = end_columns(table, choices)
    except InputError:
        raise InputError(
            f"Cannot tell which columns of {table.where} are the pairs' two nodes. Its columns are "
            f"{names.listed(table.columns)}. Name two of them source and destination."
        ) from None
    pairs = np.column_stack([positions(table.ids(name), ids) for name in columns])
    kinds = names.two_kinds(*columns)
    if kinds is None and earlier.bipartite and data.sides is not None:
        first, second = (ids[np.argmax(data.sides == side)].as_py().partition(":")[0] for side in (False, True))
        kinds = first, second
    if (pairs < 0).all() and kinds:  # The edges' ids became `user:1` and `item:1`.
        ends = [joined(kind, table.ids(name)) for kind, name in zip(kinds, columns, strict=True)]
        pairs = np.column_stack([positions(end, ids) for end in ends])
    if (unknown := np.argwhere(pairs < 0)).size:
        row, side = unknown[0]
        raise InputError(
            f"{table.at(row)}: {data.name} has no node {table.ids(columns[side])[row].as_py()!r}. "
            f"Its ids are like {ids[0].as_py()!r}. Correct the id, or give --data a graph that has it."
        )
    return pairs
