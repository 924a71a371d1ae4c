"""Named columns in Arrow, with the line of its file that each row came from."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
from jaxtyping import Bool, Int
from pyarrow import compute as pc

from graphssl.errors import InputError, keyword

MAX_COLUMNS = 100_000
TEXT = pa.large_string()


@dataclass(eq=False)
class Table:
    """Readers take columns out of `free` as they give them a role, and what stays becomes features."""

    name: str
    where: str
    columns: dict[str, pa.Array]
    lines: Int[np.ndarray, " rows"]
    unit: str = "line"
    headed: bool = True
    separator: str = ""
    # Whether the file's own format says that an edge's two columns hold different kinds of node, or one kind.
    bipartite: bool | None = None
    # The column that holds a pandas index other than the default 0, 1, 2.
    index: str | None = None
    free: dict[str, None] = field(init=False)

    def __post_init__(self) -> None:
        require_width(self.where, len(self.columns))
        self.free = dict.fromkeys(self.columns)

    def __len__(self) -> int:
        return len(self.lines)

    def at(self, row: int | np.integer) -> str:
        return f"{self.where}, {self.unit} {self.lines[row]}"

    def use(self, *names: str | None) -> None:
        for name in names:
            self.free.pop(name or "", None)

    def is_nested(self, name: str) -> bool:
        return pa.types.is_nested(self.columns[name].type)

    def text(self, name: str) -> pa.Array:
        """A column as it was typed, with empty text for a blank."""
        if self.is_nested(name):
            raise InputError(
                f"{self.where}: {name!r} holds lists or records. Leave it out with {keyword('ignore', name)}."
            )
        return as_text(self.columns[name])

    def head(self, name: str, rows: int) -> pa.Array:
        """The first rows of a column as text, without converting the others."""
        return self.text(name) if self.is_nested(name) else as_text(self.columns[name][:rows])

    def ids(self, name: str) -> pa.Array:
        ids = self.text(name)
        if (row := pc.index(ids, "").as_py()) >= 0:
            raise InputError(f"{self.at(row)}: {name!r} is blank. Fill in the id, or remove the row.")
        return ids

    def keep(self, rows: Int[np.ndarray, " kept"]) -> None:
        """Drop all other rows, in place."""
        taken = self.take(rows)
        self.columns, self.lines = taken.columns, taken.lines

    def take(self, rows: Int[np.ndarray, " rows"]) -> "Table":
        """These rows, and a blank one for each -1."""
        if np.array_equal(rows, np.arange(len(self))):
            return self
        indices = pa.array(rows, mask=rows < 0)
        columns = {name: column.take(indices) for name, column in self.columns.items()}
        taken = replace(self, columns=columns, lines=np.append(self.lines, 0)[rows])
        taken.free = dict(self.free)
        return taken


def require_width(where: str, width: int) -> None:
    if width > MAX_COLUMNS:
        raise InputError(
            f"{where} has {width:,} columns, and the limit is {MAX_COLUMNS:,}. Give a matrix as `features=`."
        )


def as_text(column: pa.Array) -> pa.Array:
    if pa.types.is_boolean(column.type):
        column = pc.if_else(column, "True", "False")
    elif pa.types.is_floating(column.type):  # pandas makes floats of whole numbers if one is blank.
        column = pc.if_else(pc.is_nan(column), None, column)
        whole = pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 2.0**63))
        column = pc.if_else(whole, column.cast(pa.int64(), safe=False).cast(TEXT), column.cast(TEXT))
    column = column.cast(TEXT)
    return column.fill_null("") if column.null_count else column


def as_numpy(array: pa.Array) -> Any:
    return array.to_numpy(zero_copy_only=False)


def matches(texts: pa.Array, pattern: str) -> Bool[np.ndarray, " rows"]:
    """Which texts match as a whole, in any case."""
    return as_numpy(pc.match_substring_regex(texts, f"(?is)^(?:{pattern})$"))


def positions(texts: pa.Array, among: pa.Array) -> Int[np.ndarray, " rows"]:
    """Where each text first occurs in `among`, or -1."""
    return as_numpy(pc.index_in(_decomposed(texts), _decomposed(among)).fill_null(-1))


def _decomposed(texts: pa.Array) -> pa.Array:
    """An accented letter may be one character or, as macOS saves it, two."""
    return texts if pc.string_is_ascii(texts).false_count == 0 else pc.utf8_normalize(texts, "NFD")


def coded(texts: pa.Array) -> tuple[Int[np.ndarray, " rows"], pa.Array]:
    """Each row's position among the distinct texts, and those in the order of their first rows."""
    encoded = texts.dictionary_encode()
    return as_numpy(encoded.indices), encoded.dictionary


def coded_ids(ids: pa.Array) -> tuple[Int[np.ndarray, " rows"], pa.Array]:
    """`coded`, but ids that differ only in how their accents are stored are one, written as it first was."""
    codes, distinct = coded(ids)
    if (plain := _decomposed(distinct)) is distinct:
        return codes, distinct
    same, _ = coded(plain)
    return same[codes], distinct.take(np.unique(same, return_index=True)[1])


def joined(first: Any, second: Any) -> pa.Array:
    """Ids such as `graph:node`."""
    parts = [pa.scalar(part, TEXT) if isinstance(part, str) else part for part in (first, second, ":")]
    return pc.binary_join_element_wise(*parts)
