"""Reading the split that a table gives in a column or in masks."""

import numpy as np
import pyarrow as pa
from jaxtyping import Int
from pyarrow import compute as pc

from graphssl.data import names
from graphssl.data.columns import Categories
from graphssl.data.readers.tables.columns.labels import is_boolean
from graphssl.data.readers.tables.columns.numbers import BLANK, required_numbers
from graphssl.data.readers.tables.context import ReadContext
from graphssl.data.readers.tables.table import Table, factorize, matches
from graphssl.data.splits.parts import PARTS, part_codes
from graphssl.errors import InputError


def read_split(table: Table, context: ReadContext) -> Int[np.ndarray, " rows"] | None:
    """Return each row's position in `PARTS`, or -1, if a column or masks give a split, and mark them as used."""
    asked = context.take_column(table, "split_column") if context.options.split_column else None
    reserved = context.reserved(table, ("label", "ignore", "categorical"))
    found = [name for name in table.unassigned if name not in reserved and _holds_parts(table, name)]
    masks = {name: names.key(name).removesuffix("mask").removeprefix("is") for name in table.unassigned}
    masks = {name: word for name, word in masks.items() if word in PARTS and name not in reserved}
    masks = {name: word for name, word in masks.items() if len(masks) > 1 and is_boolean(table, name)}
    table.mark_used(*(unused := [*found, *masks, *context.with_usual_names(table, ("split", "fold"))]))
    if asked or (len(found) == 1 and not context.options.split_column):
        name = asked or found[0]
        codes, texts = factorize(table.text(name))
        classes = Categories.of(pc.if_else(matches(texts, BLANK), "", texts.cast(pa.string())).to_pylist())
        parts = part_codes(name, Categories(classes.codes[codes], classes.names), table.at)
        used = [name]
    elif masks and not found and not context.options.split_column:
        parts, used = np.full(len(table), -1), list(masks)
        for name, word in masks.items():
            rows = required_numbers(table, name, context) == 1
            if (twice := np.flatnonzero(rows & (parts >= 0))).size:
                raise InputError(f"{table.at(twice[0])} is in two of {names.listed(masks)}. Keep it in one.")
            parts[rows] = PARTS[word]
    else:
        parts, used = None, []
    if unused := [name for name in dict.fromkeys(unused) if name not in used]:
        context.note(table, f"{names.listed(unused)} not used, as a split is never a feature")
    if parts is not None and not asked and not {0, 2} <= set(np.unique(parts)):
        return None  # New rows to predict are often all marked test.
    if used:
        context.note(table, f"the split is {names.listed(used)}")
    return parts


def _holds_parts(table: Table, name: str) -> bool:
    """Return whether a column is a split. `train` could be a vehicle, so it needs a usual name or `test` too."""
    if table.is_nested(name) or str(table.columns[name][0].as_py())[:1].isdigit():
        return False
    texts = table.text(name).unique()
    words = {text.lower() for text in texts.filter(~matches(texts, BLANK))[:20].to_pylist()}
    parts = {PARTS.get(word) for word in words}
    return bool(words) and None not in parts and (names.key(name) in names.SPLIT or {0, 2} <= parts)
