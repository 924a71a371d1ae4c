"""Edge lists whose destination cells each list several nodes, such as `2;5;9` or `['a', 'b']`."""

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from graphssl.data.readers.tables.context import ReadContext
from graphssl.data.readers.tables.table import TEXT, Table, as_numpy, as_text, index_in, matches

_SAMPLE_ROWS = 100_000
_SEPARATORS = r"""['"]?\s*[,;|]\s*['"]?"""


def expand_lists(table: Table, source: str, destination: str, context: ReadContext) -> None:
    """Give each listed destination a row of its own, in place. A row with an empty list keeps a blank one."""
    if table.is_nested(source) or (lists := _lists(table, source, destination)) is None:
        return
    lengths = as_numpy(pc.list_value_length(lists).fill_null(0))
    rows = np.repeat(np.arange(len(table)), np.maximum(lengths, 1))
    is_filled = lengths[rows] > 0
    members = as_text(lists.flatten()).take(pa.array(np.cumsum(is_filled) - 1, mask=~is_filled))
    table.columns[destination] = table.columns[source]  # The lists must not be copied for each of their members.
    table.keep(rows)
    table.columns[destination] = members
    context.note(table, f"{destination!r} holds lists of nodes, and each gives an edge")


def _lists(table: Table, source: str, destination: str) -> pa.Array | None:
    """Return the destinations as lists, or `None` if they are single ids, which may be like `Doe, Jane`."""
    column = table.columns[destination]
    if table.is_nested(destination):
        is_flat = hasattr(column.type, "value_type") and not pa.types.is_nested(column.type.value_type)
        return column if is_flat else None
    if not pc.match_substring_regex(table.head(destination, 1000), r"[,;|\[]").true_count:
        return None
    cells, sources = (table.head(name, _SAMPLE_ROWS).unique() for name in (destination, source))
    cells = cells.filter(matches(cells, r".*[,;|].*") & ~matches(cells, r"-?\d+,0+|\d{1,3}(,\d{3})+"))
    if not len(cells) or (index_in(cells, sources) >= 0).any():
        return None
    members = _split(cells).flatten()
    are_printed = matches(cells, r"\[.*\]").all()
    # Numbers that always come in the same count, as in `12|7`, are the parts of one id.
    are_numbers = matches(members, r"\d+").all() and len(pc.list_value_length(_split(cells)).unique()) > 1
    is_known = (index_in(members, sources) >= 0).mean() >= 0.6
    return _split(table.text(destination)) if are_printed or are_numbers or is_known else None


def _split(cells: pa.Array) -> pa.Array:
    inner = pc.replace_substring_regex(cells, r"""^[\[{]\s*['"]?|['"]?\s*[\]}]$""", "")
    return pc.split_pattern_regex(inner.cast(TEXT), _SEPARATORS)
