"""Reading the columns that have no other role as features."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc
from scipy import sparse

from graphssl.config.reading import ReadOptions
from graphssl.data import names
from graphssl.data.columns import Categories, Column, IdSets
from graphssl.data.readers.tables.columns.categories import are_codes, parse_categories
from graphssl.data.readers.tables.columns.dates import are_compact_dates, parse_dates
from graphssl.data.readers.tables.columns.numbers import parse_numbers
from graphssl.data.readers.tables.columns.units import without_unit
from graphssl.data.readers.tables.columns.vectors import number_lists, word_lists
from graphssl.data.readers.tables.context import ReadContext
from graphssl.data.readers.tables.feature_files import MAX_WIDTH
from graphssl.data.readers.tables.table import TEXT, Table, as_numpy
from graphssl.data.unlabelled import missing_nines
from graphssl.data.wording import counted
from graphssl.errors import InputError, keyword

# This many numbered columns, such as w_0 to w_1432, are one matrix.
_MATRIX_FROM = 32
# Under a name with one of these words, 20240131 is a date.
_DATE_WORDS = {"date", "day", "dt", "time", "dob", "born", "birthday", "birthdate", "joined", "created", "since"}
_NEVER = (*names.LABEL, "id", "edgeid", "nodeid", "index", "unnamed0")


def read_features(table: Table, context: ReadContext) -> dict[str, Column]:
    """Return a table's unassigned columns, sorted by name so that their order in the file changes nothing."""
    table.mark_used(*context.named_columns(table, "ignore"))
    categorical = {*context.named_columns(table, "categorical"), *context.named_columns(table, "type_column")}
    kept = {*categorical, *(names.matching(name, table.unassigned) for name in context.options.keep)}
    if never := [
        name for name in table.unassigned if name not in kept and _is_never_a_feature(table, name, context.format_1)
    ]:
        context.note(table, f"{names.listed(never)} not used: a column named like an id or a label is no feature")
        table.mark_used(*never)
    columns = {
        name: parse_categories(table, name, context)
        if name in categorical or (names.is_id(name) and not table.is_nested(name) and name not in kept)
        else _feature(table, name, context)
        for name in table.unassigned
    }
    for name, column in columns.items():
        if isinstance(column, np.ndarray) and (blanks := int(np.isnan(column[:, 0]).sum())) and len(columns) < 50:
            context.note(table, f"{name!r} is missing in {counted(blanks, 'row')}")
    return dict(sorted(_with_matrices(columns).items(), key=lambda item: item[0].casefold()))


def is_coordinate(table: Table, name: str) -> bool:
    """Return whether a column is a `y` beside a scalar `x`, which is a position and not a label."""
    x = names.matching("x", table.columns) if names.key(name) == "y" else None
    return x is not None and not table.is_nested(x)


def _is_never_a_feature(table: Table, name: str, format_1: bool) -> bool:
    is_old_index = not format_1 and re.fullmatch(r"Unnamed: 0\.\d+|level_0", name) is not None
    return (is_old_index or names.key(name) in _NEVER) and not is_coordinate(table, name)


def column_of_texts(name: str, cells: Sequence[str | None], where: str) -> Column:
    """Return what a table would make of these cells: numbers, dates, vectors or categories."""
    column = pa.array([(cell or "").strip() for cell in cells], TEXT)
    table = Table(where, where, {name: column}, np.arange(1, len(cells) + 1), unit="row", separator=",")
    return _feature(table, name, ReadContext(ReadOptions(), ReadOptions()))


def _feature(table: Table, name: str, context: ReadContext) -> Column:
    if table.is_nested(name):
        return _from_lists(table, name, table.columns[name])
    if not context.format_1:
        if (lists := number_lists(table, name)) is not None:
            return _as_sets(lists) if _are_sets(lists) else _from_lists(table, name, lists)
        if (lists := word_lists(table, name)) is not None:
            return _from_lists(table, name, lists)
        if (bare := without_unit(table, name)) is not None:
            table.columns[name] = bare
    if not are_codes(table, name):
        is_date = not context.format_1 and not _DATE_WORDS.isdisjoint(names.words(name))
        found = None if is_date and are_compact_dates(table, name) else parse_numbers(table, name, context)
        if found is None and (found := parse_dates(table, name, context)) is not None:
            context.note(table, f"{name!r} holds dates, taken as numbers")
        elif found is not None and not context.format_1 and (nines := missing_nines(found)):
            context.note(table, f"{nines[0]:g} in {name!r} is a missing value")
            found = np.where(np.isin(found, nines), np.nan, found)
        if found is not None:
            return found[:, None]
    return parse_categories(table, name, context)


def _are_sets(lists: pa.Array) -> bool:
    """Return whether lists of several lengths each name different features by their numbers."""
    lengths, members = as_numpy(pc.list_value_length(lists).drop_null()), as_numpy(lists.flatten())
    if not len(lengths) or np.bincount(lengths).max() > 0.9 * len(lengths):
        return False
    return bool(((members % 1 == 0) & (members >= 0) & (members < MAX_WIDTH)).all())


def _as_sets(lists: pa.Array) -> IdSets:
    rows = np.repeat(np.arange(len(lists)), as_numpy(pc.list_value_length(lists).fill_null(0)))
    return IdSets.of(rows, as_numpy(lists.flatten()).astype(np.int64), len(lists))


def _from_lists(table: Table, name: str, column: pa.Array) -> Column:
    """Return lists of numbers as vectors, and lists of words as text."""
    kind = getattr(column.type, "value_type", None)
    if kind is not None and (pa.types.is_string(kind) or pa.types.is_large_string(kind)):
        return Categories.of(pc.binary_join(column.cast(pa.large_list(TEXT)), pa.scalar(" ", TEXT)).to_pylist())
    if kind is None or not (pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)):
        raise InputError(
            f"{table.where}: {name!r} holds {str(column.type)[:60]}, and a cell may hold one list of numbers or "
            f"words at most. Flatten it, or leave it out with {keyword('ignore', name)}."
        )
    lengths = as_numpy(pc.list_value_length(column).fill_null(0))
    width = int(np.bincount(lengths[lengths > 0], minlength=1).argmax())
    if (odd := np.flatnonzero((lengths != width) & (lengths > 0))).size:
        raise InputError(
            f"{table.at(odd[0])}: {name!r} has {lengths[odd[0]]:,} numbers, and other rows have {width:,}. "
            "Give vectors of one length."
        )
    matrix = np.full((len(table), max(width, 1)), np.nan)
    matrix[lengths > 0] = as_numpy(column.flatten().cast(pa.float64(), safe=False)).reshape(-1, max(width, 1))
    if (infinite := np.flatnonzero(np.isinf(matrix).any(axis=1))).size:
        raise InputError(f"{table.at(infinite[0])}: {name!r} is infinite. Values must be finite: correct it.")
    return matrix


def _with_matrices(columns: dict[str, Column]) -> dict[str, Column]:
    """Return the columns with each long series, such as `w_0` to `w_1432`, joined into one matrix."""
    numbered: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for name, column in columns.items():
        if (
            (match := re.fullmatch(r"(\D*)(\d{1,9})", name))
            and isinstance(column, np.ndarray)
            and column.shape[1] == 1
        ):
            numbered[match[1]].append((int(match[2]), name))
    for members in numbered.values():
        if len(members) >= _MATRIX_FROM:
            ordered = [name for _, name in sorted(members)]
            matrix = np.hstack([np.asarray(columns.pop(name)) for name in ordered])
            empty = np.count_nonzero(matrix) < matrix.size / 4 and not np.isnan(matrix).any()
            columns[f"{ordered[0]}..{ordered[-1]}"] = sparse.csr_array(matrix) if empty else matrix
    return columns
