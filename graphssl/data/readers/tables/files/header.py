"""Rows of cells to a table: finding the header below any title."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from graphssl.data import names
from graphssl.data.readers.tables.columns.values import BLANK
from graphssl.data.readers.tables.edges import kinds
from graphssl.data.readers.tables.files.cells import SAMPLE_ROWS, Cells
from graphssl.data.readers.tables.files.dialects import add_partitions, mark_tokens, strip_types
from graphssl.data.readers.tables.files.rows import read_attribute_dicts, read_label_lists, split_columns
from graphssl.data.readers.tables.files.workbooks import require_values
from graphssl.data.readers.tables.table import TEXT, Table, as_numpy
from graphssl.data.wording import counted
from graphssl.errors import InputError

MAX_TITLE_ROWS = 30
_BLANK = re.compile(BLANK, re.IGNORECASE)
_NUMBER = re.compile(r"[+\-\u2212]?[\d.,]*\d[\d.,]*(e[+-]?\d+)?|\d+[-/]\d+[-/]\d+([ T].*)?", re.IGNORECASE)


@dataclass(frozen=True)
class Clues:
    """What is known of a file before it is read."""

    role: str
    # What the flags say, and what they said of the encoder's own file.
    header: bool | None
    header_before: bool | None
    # Keys of the column names that flags give.
    asked: Collection[str]
    # Whether some of these cells are ids in another of the files, or `None` if there is no other.
    known: Callable[[list[str]], bool | None]
    ignore: Collection[str] = ()
    format_1: bool = False  # As in `PreviousRun`.


def to_table(name: str, cells: Cells, clues: Clues) -> Table:
    if not len(cells.rows):
        raise InputError(f"{cells.where} holds no rows. Check that it was saved in full.")
    tokens = [] if clues.format_1 or clues.header is False else strip_types(cells)
    table = _table(name, cells, replace(clues, header=cells.headed) if clues.header is None else clues)
    if cells.has_formulas:
        require_values(table, clues.ignore)
    mark_tokens(table, tokens)
    table.bipartite = None if clues.format_1 else cells.bipartite
    return add_partitions(table, cells.partitions)


def _table(name: str, cells: Cells, clues: Clues) -> Table:
    sample = cells.rows[:SAMPLE_ROWS].to_pylist()
    if cells.separator == " " and all(re.fullmatch(r"\{.*\}", " ".join(row[2:])) for row in sample):
        return read_attribute_dicts(name, cells)
    if (
        cells.separator == " "
        and clues.role != "data"
        and clues.known([" ".join(row) for row in sample if row[1:]])
    ):
        ids = pc.binary_join(cells.rows, pa.scalar(" ", TEXT))  # One column of ids that have spaces.
        cells.rows = pa.LargeListArray.from_arrays(np.arange(len(ids) + 1), ids)
        sample = cells.rows[:SAMPLE_ROWS].to_pylist()
    if cells.separator in (" ", "\t") and _has_row_names(sample):
        sample[0].insert(0, "")
        cells.rows = pa.concat_arrays([pa.array(sample[:1], cells.rows.type), cells.rows[1:]])
    if top := _title_rows(sample, clues) or _is_title_of_ids(cells, sample, clues):
        title = " ".join(sample[0]).strip()[:40]
        cells.notes.append(f"{counted(top, 'line')} above the table skipped, from {title!r}")
        cells.rows, cells.lines, sample = cells.rows[top:], cells.lines[top:], sample[top:]
    if clues.header is None and not clues.format_1 and (what := _preamble(cells, sample, clues)):
        cells.notes.append(f"{cells.unit} {cells.lines[0]} skipped, as it {what}")
        cells.rows, cells.lines, sample = cells.rows[1:], cells.lines[1:], sample[1:]
        clues = replace(clues, header=False)
    header = sample[0] if _has_header(cells, sample, clues) else None
    if header:
        cells.rows, cells.lines = cells.rows[1:], cells.lines[1:]
    elif clues.header is None and len(cells.comment) == len(sample[0]) > 1 and _is_header_comment(cells, clues):
        header = None if _has_numbers(cells.comment) or ":" in cells.comment[0] else cells.comment
    if not len(cells.rows):
        raise InputError(f"{cells.where} has a header and no rows. Check that it was saved in full.")
    _drop_totals(cells, clues)

    if clues.role != "data" and (table := read_label_lists(name, cells, header)):
        return table
    arrays = split_columns(cells, len(header or sample[0]), bool(header))
    if header and clues.role == "data" and header[1:2] == header[:1] and names.is_id(header[0]):
        header = [f"{header[0]}_1", f"{header[0]}_2", *header[2:]]  # LDBC writes `Person.id|Person.id`.
    columns = {}
    for place, (title, array) in enumerate(zip(header or [""] * len(arrays), arrays, strict=True)):
        if title in columns:
            raise InputError(f"{cells.where} has two columns named {title!r}. Rename one of them.")
        if title or pc.not_equal(array, "").true_count:
            columns[title or ("index" if header and not place else f"column_{place + 1}")] = array
    return Table(name, cells.where, columns, cells.lines, cells.unit, bool(header), cells.separator)


def _preamble(cells: Cells, sample: list[list[str]], clues: Clues) -> str | None:
    """Return what a first row of numbers does if it is no data, as the end of a sentence."""
    first, body = sample[0], sample[1:]
    if len(body) < 2 or not all(cell.isdecimal() for cell in first):
        return None
    if len(first) > 1 and first == [str(place) for place in range(len(first))]:
        # Among numbered nodes, `0,1` and `0,1,2` are usual edges.
        is_above_text = not any(_NUMBER.fullmatch(row[0]) for row in body)
        is_wide = len(first) > 4 and all(len(row) == len(first) for row in body)
        return "only numbers the columns, as pandas does" if is_above_text or is_wide else None
    if clues.role != "data" or len(first) != 2 or first[1] != str(len(cells.rows) - 1):
        return None
    ids = pc.list_slice(cells.rows[1:], 0, 2).flatten().unique()
    if pc.match_substring_regex(ids, r"^\d{1,15}$").false_count:
        return None
    largest = pc.max(ids.cast(pa.int64())).as_py()
    is_count = int(first[0]) in (largest, largest + 1) and (int(first[1]) > largest + 1 or len(cells.rows) > 20)
    return "counts the nodes and the edges" if is_count else None


def _is_header_comment(cells: Cells, clues: Clues) -> bool:
    """STRING, BioGRID and `numpy.savetxt` write the columns' names as a comment."""
    is_wide = len(cells.comment) > 4 and cells.separator != " "
    has_ends = bool(names.end_pairs(cells.comment[:SAMPLE_ROWS]))
    return _is_named(cells.comment, clues) or (not clues.format_1 and (is_wide or has_ends))


def _has_row_names(sample: list[list[str]]) -> bool:
    """R's `write.table` numbers the rows, and leaves that column out of the header."""
    first, *body = sample
    fits = all(len(row) == len(first) + 1 and row[0] == str(place) for place, row in enumerate(body, 1))
    named = len(first) > 1 and all(first) and not _has_numbers(first) and any(map(names.is_usual, first))
    return fits and named and any(row[-1] for row in body)


def _is_named(row: list[str], clues: Clues) -> bool:
    """Whether a cell is a name that no value is likely to be, or most cells are usual names."""
    cells = [cell for cell in row[:SAMPLE_ROWS] if cell]
    usual = [cell for cell in cells if names.is_usual(cell) or names.key(cell) in clues.asked]
    telling = any(names.is_telling(cell) or names.key(cell) in clues.asked for cell in usual)
    return telling or len(set(usual)) > max(len(cells) / 2, 1)


def _has_numbers(row: list[str]) -> bool:
    return any(map(_NUMBER.fullmatch, row))


def _title_rows(sample: list[list[str]], clues: Clues) -> int:
    """How many rows stand above the table."""
    width = Counter(map(len, reversed(sample))).most_common(1)[0][0]
    # pandas gives its index no name.
    filled = [sum(map(bool, row)) + (len(row) == width and not row[0] and all(row[1:])) for row in sample]
    usual = sorted(filled)[2 * len(filled) // 3]
    top = None
    for place, row in enumerate(sample[:MAX_TITLE_ROWS]):
        is_full = len(row) == width and filled[place] >= max(usual, width - 1)
        # Details such as `Source,ERP` can be as wide as a table, so below them it takes only usual names.
        is_header = filled[place] >= min(width, 2) and all(map(names.is_usual, filter(None, row)))
        is_header = is_header or (
            width > 1 and "smiles" in map(names.key, row[:SAMPLE_ROWS]) and not clues.format_1
        )
        is_first = top is None and width > 2 and _is_named(row, clues) and not _has_numbers(row[:2])
        if is_full and (is_header or is_first):
            recurs = any(set(row[:2]) & set(other) for other in sample[place + 1 :] if other != row)
            return top if top is not None and (recurs or place > top + 5) else place
        fits = len(row) == width and (filled[place] >= usual or (filled[place] > 1 and _has_numbers(row)))
        if len(row) == width and filled[place] > 1 and _is_named(row, clues) and place + 1 < len(sample):
            fits = fits or (
                filled[place + 1] >= usual and not _is_named(sample[place + 1], clues)
            )  # Unnamed columns.
        if top is None and (fits or is_header or _NUMBER.fullmatch(row[0])):
            top = place
    if not top or _is_named(sample[top], clues):
        return top or 0
    # Without a sure header, rows that are like those below may be data, such as the first of some label lists.
    above, below = ({cell for row in part for cell in row} - {""} for part in (sample[:top], sample[top:]))
    is_even = all(len(row) == width for row in sample[top:])
    is_bare_id = any(len(row) == width and " " not in row[0] for row in sample[:top])
    is_like = above & below or ((is_bare_id or _has_numbers(list(above))) and _has_numbers(sample[top]))
    return top if is_even and not is_like else 0


def _is_title_of_ids(cells: Cells, sample: list[list[str]], clues: Clues) -> bool:
    """Above one column of ids, two rows that no edge names are a title and a header, or a header and a node."""
    if clues.role == "data" or len(sample) < 3 or max(map(len, sample)) > 1:
        return False
    first, second, *rest = (row[0] for row in sample)
    if _is_named([first], clues) or re.search(r"\d", second) or clues.known([first, second]) is not False:
        return False
    if cells.lines[1] > cells.lines[0] + 1 or all(re.search(r"\d", cell) for cell in rest):
        return True
    if clues.header is None and clues.header_before is None:
        raise InputError(
            f"{cells.where}, {cells.unit} {cells.lines[1]} ({second!r}) could be a column's name below a title, "
            f"or a node without edges. Name the column id, or if it is a node, give `header='{clues.role}'`."
        )
    return False


def _has_header(cells: Cells, sample: list[list[str]], clues: Clues) -> bool:
    """Names do not recur among the values, and stand above numbers."""
    first, body = sample[0], sample[1:]
    is_named = _is_named(first, clues)
    if is_named or clues.header:
        _drop_repeats(cells, first)
    if clues.header is not None:
        return clues.header
    if not is_named and (not first[0] or _has_numbers(first)):
        return not first[0]

    def is_above_numbers(place: int) -> bool:
        below = [row[place] for row in body if len(row) > place and not _BLANK.fullmatch(row[place])]
        is_text = not _NUMBER.fullmatch(first[place]) and not _BLANK.fullmatch(first[place])
        return is_text and bool(below) and all(map(_NUMBER.fullmatch, below))

    texts = [cell for cell in first[:SAMPLE_ROWS] if cell]
    if len(texts) == 1 < len(first):  # An id whose values are all blank.
        return is_named
    if any(map(is_above_numbers, range(min(len(first), SAMPLE_ROWS)))):
        return True
    below = cells.rows[1:].flatten()
    recurring = set(below.filter(pc.is_in(below, pa.array(texts, TEXT))).unique().to_pylist())
    if is_named and _is_named([cell for cell in texts if cell not in recurring], clues):
        return True
    # `node1,node2` is a usual header, and among ids like `node7` also an edge.
    is_either = (
        clues.role == "data" and len(recurring) > 1 and names.end_pairs(first) and len(min(texts, key=len)) > 1
    )
    if not is_either:
        if recurring or not body or _has_numbers(first) or (known := clues.known(texts)):
            return False
        has_digits = [any(map(str.isdigit, "".join(row[:2]))) for row in sample]
        is_unlike = (names.end_pairs(first) and not _are_alike(first[0], body[0][0])) or (
            len(body) > 1 and all(has_digits[1:]) and not has_digits[0]
        )
        if is_unlike or known is not None or all(map(kinds.is_end_name, first[:2])):
            return True
    if clues.header_before is None:
        raise InputError(
            f"{cells.where}, {cells.unit} {cells.lines[0]} ({names.listed(first)}) could be column names or "
            f"values. Say which with `header='{clues.role}'` or `no_header='{clues.role}'`."
        )
    return clues.header_before


def _are_alike(one: str, other: str) -> bool:
    """As `node_1` and `node_7` are, or `a` and `c`."""
    return other.startswith(one[:-1]) and (len(one) > 1 or len(other) == 1)


def _drop_repeats(cells: Cells, header: list[str]) -> None:
    """Files that were joined end to end have their header again."""
    found = np.flatnonzero(as_numpy(pc.equal(pc.list_element(cells.rows, 0), header[0])))[1:]
    if repeats := [row for row in found[:10_000] if cells.rows[row].as_py() == header]:
        kept = np.delete(np.arange(len(cells.rows)), repeats)
        cells.rows, cells.lines = cells.rows.take(kept), cells.lines[kept]
        cells.notes.append(f"{counted(len(repeats), 'repeat')} of the header skipped")


def _drop_totals(cells: Cells, clues: Clues) -> None:
    word = next(cell for cell in cells.rows[-1].as_py() if cell)
    if names.key(word) in ("total", "totals", "grandtotal", "sum") and not clues.known([word]):
        has_gap = "" in cells.rows[-1].as_py() or clues.role != "data"
        if has_gap and len(cells.rows) > 1 and pc.index(cells.rows[:-1].flatten(), word).as_py() < 0:
            cells.notes.append(f"the row of totals in {cells.unit} {cells.lines[-1]} skipped")
            cells.rows, cells.lines = cells.rows[:-1], cells.lines[:-1]
