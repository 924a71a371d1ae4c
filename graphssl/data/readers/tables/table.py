"""A table of named Arrow columns that knows the line of each row, and operations on columns of text."""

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
    """Named columns. Readers mark each as used when they give it a role, and the rest become features.

    Attributes:
        name: What notes call the table.
        where: What errors call the table, which is usually its full path.
        columns: The values by column name.
        lines: The line of the file, or the row of the sheet or frame, that each row came from.
        unit: The word for those numbers in a message.
        has_header: Whether the columns' names came from the file.
        separator: What separated the cells, if the table was text.
        bipartite: Whether the file's format says that an edge's two columns hold different kinds of node.
        index: The column that holds a pandas index other than the default 0, 1, 2.
        unassigned: The names of the columns that have no role yet, in their order.
    """

    name: str
    where: str
    columns: dict[str, pa.Array]
    lines: Int[np.ndarray, " rows"]
    unit: str = "line"
    has_header: bool = True
    separator: str = ""
    bipartite: bool | None = None
    index: str | None = None
    unassigned: dict[str, None] = field(init=False)

    def __post_init__(self) -> None:
        require_width(self.where, len(self.columns))
        self.unassigned = dict.fromkeys(self.columns)

    def __len__(self) -> int:
        return len(self.lines)

    def at(self, row: int | np.integer) -> str:
        """Return a row's place in the file, for a message."""
        return f"{self.where}, {self.unit} {self.lines[row]}"

    def mark_used(self, *names: str | None) -> None:
        for name in names:
            self.unassigned.pop(name or "", None)

    def is_nested(self, name: str) -> bool:
        return pa.types.is_nested(self.columns[name].type)

    def text(self, name: str) -> pa.Array:
        """Return a column as it was typed, with empty text for a blank."""
        if self.is_nested(name):
            raise InputError(
                f"{self.where}: {name!r} holds lists or records. Leave it out with {keyword('ignore', name)}."
            )
        return as_text(self.columns[name])

    def head(self, name: str, rows: int) -> pa.Array:
        """Return the first rows of a column as text, without converting the others."""
        return self.text(name) if self.is_nested(name) else as_text(self.columns[name][:rows])

    def ids(self, name: str) -> pa.Array:
        """Return a column as text, and refuse a blank in it."""
        ids = self.text(name)
        if (row := pc.index(ids, "").as_py()) >= 0:
            raise InputError(f"{self.at(row)}: {name!r} is blank. Fill in the id, or remove the row.")
        return ids

    def keep(self, rows: Int[np.ndarray, " kept"]) -> None:
        """Keep only these rows, in place."""
        taken = self.take(rows)
        self.columns, self.lines = taken.columns, taken.lines

    def take(self, rows: Int[np.ndarray, " rows"]) -> "Table":
        """Return these rows, with a blank row for each -1."""
        if np.array_equal(rows, np.arange(len(self))):
            return self
        indices = pa.array(rows, mask=rows < 0)
        columns = {name: column.take(indices) for name, column in self.columns.items()}
        taken = replace(self, columns=columns, lines=np.append(self.lines, 0)[rows])
        taken.unassigned = dict(self.unassigned)
        return taken


def require_width(where: str, width: int) -> None:
    if width > MAX_COLUMNS:
        raise InputError(
            f"{where} has {width:,} columns, and the limit is {MAX_COLUMNS:,}. Give a matrix as `features=`."
        )


def as_text(column: pa.Array) -> pa.Array:
    """Return a column of any flat type as text, with empty text for a blank and `12.0` as `12`."""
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
    """Return which texts match a regular expression as a whole, in any letter case."""
    return as_numpy(pc.match_substring_regex(texts, f"(?is)^(?:{pattern})$"))


def index_in(texts: pa.Array, among: pa.Array) -> Int[np.ndarray, " rows"]:
    """Return where each text first occurs in `among`, or -1."""
    return as_numpy(pc.index_in(_decomposed(texts), _decomposed(among)).fill_null(-1))


def _decomposed(texts: pa.Array) -> pa.Array:
    """Return texts in Unicode's decomposed form. macOS saves an accented letter as two characters."""
    return texts if pc.string_is_ascii(texts).false_count == 0 else pc.utf8_normalize(texts, "NFD")


def factorize(texts: pa.Array) -> tuple[Int[np.ndarray, " rows"], pa.Array]:
    """Return each row's position among the distinct texts, and those texts in the order of their first rows."""
    encoded = texts.dictionary_encode()
    return as_numpy(encoded.indices), encoded.dictionary


def factorize_ids(ids: pa.Array) -> tuple[Int[np.ndarray, " rows"], pa.Array]:
    """Factorize ids, of which those that differ only in how their accents are stored are one."""
    codes, distinct = factorize(ids)
    if (plain := _decomposed(distinct)) is distinct:
        return codes, distinct
    same, _ = factorize(plain)
    return same[codes], distinct.take(np.unique(same, return_index=True)[1])


def join_ids(first: Any, second: Any) -> pa.Array:
    """Return ids such as `graph:node` from their two parts, each of which is a text or a column."""
    parts = [pa.scalar(part, TEXT) if isinstance(part, str) else part for part in (first, second, ":")]
    return pc.binary_join_element_wise(*parts)
