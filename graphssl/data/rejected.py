"""Input rows that gave no graph, such as a SMILES that is no molecule."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from graphssl.errors import InputError

# Each row's position among all input rows, its id and the reason.
Rejected: TypeAlias = tuple[tuple[int, str, str], ...]


class AllRejectedError(InputError):
    """No row gave a graph. `predict` still answers with the rows and their reasons."""

    def __init__(self, message: str, rejected: Rejected = ()) -> None:
        super().__init__(message)
        self.rejected = rejected


def with_rejected(table: Mapping[str, np.ndarray], rejected: Rejected) -> dict[str, np.ndarray]:
    """Put the rejected rows back in their places, blank but for their `id` and the reason, under `rejected`."""
    if not rejected:
        return dict(table)
    places, ids, reasons = (np.array(column) for column in zip(*rejected, strict=True))
    kept = np.delete(np.arange(len(table["id"]) + len(places)), places)
    order, own = np.argsort(np.append(kept, places)), {"id": ids, "rejected": reasons}

    def blanks(column: np.ndarray) -> np.ndarray:
        is_float = column.dtype.kind == "f"
        return np.full(len(places), np.nan) if is_float else np.zeros(len(places), column.dtype)

    columns = {**table, "rejected": np.full(len(kept), "")}
    return {name: np.append(column, own.get(name, blanks(column)))[order] for name, column in columns.items()}
