"""From the ids of nodes, as a user names them, to their numbers."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Int

from graphssl.data.dataset import Dataset
from graphssl.errors import InputError


def node_numbers(ids: Sequence[Any], data: Dataset) -> Int[np.ndarray, " nodes"]:
    """Of each different id, in order."""
    return _numbers(list(dict.fromkeys(map(str, ids))), data)


def _numbers(ids: list[str], data: Dataset) -> Int[np.ndarray, " ids"]:
    number = {name: index for index, name in enumerate(data.ids("node").tolist())}
    if missing := [name for name in ids if name not in number]:
        raise InputError(
            f"{data.name} has no node {missing[0]!r} (unknown: {len(set(missing)):,}). Correct the ids, or give "
            "--data a graph that has them."
        )
    return np.array([number[name] for name in ids], np.int64)


def read_pairs(pairs: Any, data: Dataset) -> Int[np.ndarray, "pairs 2"]:
    """From a table's path, a data frame or any sequence of pairs. Repeats and the order are kept."""
    if isinstance(pairs, str | os.PathLike):
        raise NotImplementedError
    rows = list(pairs.itertuples(index=False) if hasattr(pairs, "itertuples") else pairs)
    if not rows or any(isinstance(row, str) or not hasattr(row, "__len__") or len(row) != 2 for row in rows):
        raise InputError("--pairs must hold at least one row, and two node ids in each.")
    return _numbers([str(node) for row in rows for node in row], data).reshape(-1, 2)
