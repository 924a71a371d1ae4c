"""Looking up a data set's nodes by their ids, as a user writes them."""

import numpy as np
import pyarrow as pa
from jaxtyping import Int
from pyarrow import compute as pc

from graphssl.data import names
from graphssl.data.dataset import Dataset
from graphssl.data.readers.tables.edges import kinds
from graphssl.data.readers.tables.edges.ids import find_ids, plain_numbers
from graphssl.data.readers.tables.table import TEXT, Table, index_in, join_ids


class NodeIndex:
    """Finds nodes by id. It accepts `12.0` for `12` and, among two kinds of node, a user's `1` for `user:1`."""

    def __init__(self, data: Dataset) -> None:
        self.ids = pa.array(data.ids("node"), TEXT)
        self.ignores_case = data.reading.get("id_case") == "ignore"
        self.prefixes: list[str] = []
        if data.sides is not None:
            parts = [self.ids[np.argmax(data.sides == side)].as_py().partition(":") for side in (False, True)]
            self.prefixes = [prefix for prefix, _, _ in parts] if all(colon for _, colon, _ in parts) else []

    def find(self, ids: pa.Array | list[str], side: int) -> Int[np.ndarray, " ids"]:
        """Return each id's node, or -1. `side` says of which kind an id without a prefix is."""
        texts = pa.array(ids, TEXT)
        spellings = [texts]
        if self.prefixes:
            spellings += [join_ids(self.prefixes[side], each) for each in (texts, plain_numbers(texts))]
        found = np.full(len(texts), -1, np.int64)
        for spelled in spellings:
            found = np.where(found < 0, find_ids(spelled, self.ids), found)
            if self.ignores_case:
                found = np.where(found < 0, index_in(pc.utf8_lower(spelled), pc.utf8_lower(self.ids)), found)
            if (found >= 0).all():
                break
        return found

    def named_columns(self, table: Table) -> tuple[str, str] | None:
        """Return the two columns that are named after the two kinds of node, with the sources' first."""
        found = [[name for name in table.columns if names.kind_of(name) == prefix] for prefix in self.prefixes]
        return (found[0][0], found[1][0]) if [*map(len, found)] == [1, 1] else None

    def sides_of(self, columns: tuple[str, str]) -> tuple[int, int]:
        """Return the side of each column's ids. `movie,user` may be the pairs of a graph of `user,movie`."""
        if not self.prefixes:
            return 0, 1
        named = [kinds.side_named(name, (self.prefixes[0], self.prefixes[1])) for name in columns]
        is_reversed = named[0] == 1 or named[1] == 0
        return (1, 0) if is_reversed and not set(self.prefixes) <= {"source", "destination"} else (0, 1)
