"""Finding the numbers of the nodes that a user names by their ids."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Int

from graphssl.config.fields import build_group, convert_all, fields_of
from graphssl.config.reading import ReadOptions
from graphssl.data.dataset import Dataset
from graphssl.data.readers.tables.files.folders import is_frame
from graphssl.errors import InputError


def node_numbers(ids: Sequence[Any], data: Dataset) -> Int[np.ndarray, " nodes"]:
    """Return the number of each different node, in order. Among two kinds, a bare id is a source's."""
    numbers = _numbers(list(map(str, ids)), data, 0)
    return numbers[np.sort(np.unique(numbers, return_index=True)[1])]


def _numbers(ids: list[str], data: Dataset, side: int) -> Int[np.ndarray, " ids"]:
    from graphssl.data.readers.tables.node_index import NodeIndex  # Arrow is slow to import.

    numbers = NodeIndex(data).find(ids, side)
    if missing := [name for name, number in zip(ids, numbers, strict=True) if number < 0]:
        raise InputError(
            f"{data.name} has no node {missing[0]!r} (unknown: {len(set(missing)):,}). Correct the ids, or give "
            "`data=` a graph that has them."
        )
    return numbers


def read_pairs(pairs: Any, data: Dataset, recorded: Mapping[str, Any]) -> Int[np.ndarray, "pairs 2"]:
    """Return the pairs in a table's file, a data frame or any sequence, in their order and with their repeats."""
    if isinstance(pairs, str | os.PathLike) or is_frame(pairs):
        from graphssl.data.readers.tables.pairs import read_pair_table  # Arrow is slow to import.

        source = pairs if is_frame(pairs) else Path(pairs).expanduser()
        return read_pair_table(
            source, data, build_group(ReadOptions, convert_all(recorded, fields_of([ReadOptions])))
        )
    rows = list(pairs)
    if not rows or any(isinstance(row, str) or not hasattr(row, "__len__") or len(row) != 2 for row in rows):
        raise InputError("`pairs=` must hold at least one row, and two node ids in each.")
    return np.column_stack(
        [_numbers(list(map(str, ids)), data, side) for side, ids in enumerate(zip(*rows, strict=True))]
    )
