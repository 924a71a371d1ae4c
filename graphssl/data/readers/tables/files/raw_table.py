"""Splitting text into rows of cells. Every cell stays text, and every row knows its line."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import dropwhile, islice

import numpy as np
import pyarrow as pa
from jaxtyping import Bool, Int, UInt8
from pyarrow import compute as pc

from graphssl.data.readers.archive import AnyPath, packed_size, read_bytes, require_unpackable
from graphssl.data.readers.encoding import decode_text
from graphssl.data.readers.tables.table import TEXT, as_numpy, matches, require_width
from graphssl.data.wording import counted
from graphssl.errors import InputError

SAMPLE_ROWS = 200
ROWS = pa.large_list(TEXT)
_SPACE = " \t\r\0\xa0\u3000\ufeff"
# This finds a quoted cell that holds line breaks, which may go on past the sample.
_SPANNING_CELL = re.compile(r'(?<![^\n,;|\t])"(?:[^"\n]|"")*+\n(?:[^"]|"")*+(?:"(?![^\n,;|\t])|\Z)')
# Database clients and Markdown draw a rule below the header, the clients count the rows, and DOS marks the end.
_DECORATION = r"[-+|:=,;\s]*(---|===)[-+|:=,;\s]*|\(\d+ rows?( affected)?\)\s*|\d+ rows selected\.\s*|\x1a"
# The first line of a KONECT file says whether its graph is bipartite.
_KONECT = re.compile(r"%+\s*(bip|sym|asym)\b", re.IGNORECASE)


@dataclass(eq=False)
class RawTable:
    """The rows of a text file or a worksheet, before its header is found.

    Attributes:
        where: What errors call the file.
        rows: A list of texts for each row.
        lines: The line of the file, or the row of the sheet, that each row came from.
        unit: The word for those numbers in a message.
        separator: What separated the cells, if the file is text.
        comment: The cells of the last comment above the rows, where SNAP and `numpy.savetxt` put the names.
        notes: What the user is told about the file.
        has_header: Whether the first row is a header, if the file's format says so.
        bipartite: Whether there are two kinds of node, if the file's format says so.
        partitions: For a folder of part files, the first line of each part and the columns that its path gives it.
        has_formulas: Whether some cells stand for formulas that have no stored value.
    """

    where: str
    rows: pa.Array
    lines: Int[np.ndarray, " rows"]
    unit: str = "line"
    separator: str = ""
    comment: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    has_header: bool | None = None
    bipartite: bool | None = None
    partitions: list[tuple[int, dict[str, str]]] = field(default_factory=list)
    has_formulas: bool = False


def require_size(path: AnyPath, unpacked: int) -> None:
    require_unpackable(str(path), packed_size(path), unpacked, "If that is right, save it without compression.")


def read_text(path: AnyPath) -> str:
    return decode_text(read_bytes(path), str(path))


def read_lines(path: AnyPath, notes: list[str], format_1: bool = False) -> pa.Array:
    """Return a file's lines. The CR of a CRLF may stay for `tidy` to trim, which saves a copy of the text."""
    content = read_bytes(path)
    if re.match(rb"\0?([^\0]\0){4}", content) and not format_1:  # SQL Server's bcp writes UTF-16 without a mark.
        content = (codecs.BOM_UTF16_LE if content[0] else codecs.BOM_UTF16_BE) + content
    text = decode_text(content, str(path), notes)
    del content
    if "\r" in text and (text.count("\r") > text.count("\r\n") or '"' in text):
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return pc.split_pattern(pa.array([text], TEXT), "\n").values


def split_lines(where: str, lines: pa.Array, notes: list[str], format_1: bool = False) -> RawTable:
    """Split lines into cells, without comments and empty lines."""
    comments = _comments(lines)
    kept = np.flatnonzero(~comments & (as_numpy(pc.binary_length(_trimmed(lines))) > 0))
    if not format_1:
        outer = np.unique(np.append(kept[:5], kept[-3:]))
        if len(drawn := outer[matches(lines.take(outer), _DECORATION)]):
            kept = np.delete(kept, np.searchsorted(kept, drawn))
            notes = [*notes, f"{counted(len(drawn), 'line')} with only a rule or a count of rows skipped"]
    sample = lines.take(kept[:SAMPLE_ROWS]).to_pylist()
    separator = _separator(where, sample)
    above = np.flatnonzero(comments[: kept[0] if len(kept) else 0])
    comment = lines[above[-1]].as_py().lstrip("#% \t") if len(above) else ""

    konect = _KONECT.match(lines[above[0]].as_py()) if len(above) else None

    has_quotes = separator not in ("::", "\x01") and (_bytes(lines) == ord('"')).any()
    if has_quotes and (quoted := _quoted(where, lines, kept, separator)):
        rows, kept = quoted
    else:
        lines = lines.take(kept)
        if separator == " ":
            rows = pc.ascii_split_whitespace(_trimmed(lines))
        else:
            rows = pc.split_pattern(lines, separator)
    del lines
    if skipped := int(comments.sum()) - len(above):
        notes = [*notes, f"{counted(skipped, 'comment line')} among the rows skipped"]
    cells = RawTable(where, rows, kept + 1, "line", separator, [*map(str.strip, _split(comment, separator))], notes)
    cells.bipartite = konect[1].lower() == "bip" if konect else None
    return tidy(cells)


def tidy(cells: RawTable) -> RawTable:
    """Trim the space around the cells and drop the rows that hold nothing, in place."""
    starts = as_numpy(cells.rows.offsets).astype(np.int64)
    values = _trimmed(cells.rows.values)
    cells.rows = pa.LargeListArray.from_arrays(starts, values)
    if pc.index(values, "").as_py() >= 0 or not np.diff(starts).all():
        filled = np.append(0, np.cumsum(as_numpy(pc.not_equal(values, ""))))
        kept = np.flatnonzero(np.diff(filled[starts]))
        cells.rows, cells.lines = cells.rows.take(kept), cells.lines[kept]
    return cells


def _trimmed(texts: pa.Array) -> pa.Array:
    if _bytes(texts).max(initial=0) < 128:  # Trimming ASCII is several times as fast.
        return pc.ascii_trim(texts, _SPACE[:4])
    return pc.utf8_trim(texts, _SPACE)


def _bytes(texts: pa.Array) -> UInt8[np.ndarray, " bytes"]:
    return np.frombuffer(texts.buffers()[2] or b"", np.uint8)


def _comments(lines: pa.Array) -> Bool[np.ndarray, " lines"]:
    """Return which lines start with `#`, `% ` or a code fence.

    Ids that start with `#`, as hashtags do, are kept.
    """
    marked = np.flatnonzero(sum(as_numpy(pc.starts_with(lines, mark)) for mark in "#%`"))
    comments, texts = np.zeros(len(lines), bool), lines.take(marked)
    comments[marked] = matches(texts, r"(#|%[\s%]|%$|```).*") & ~matches(texts, r"#[,;].*|#N/A.*")
    if len(tags := marked[matches(texts, r"#[^#\s].*")]):
        elsewhere = pc.match_substring_regex(
            lines, r"[,;|\t]\s*\x22?#[\pL\d_]+\x22?\s*($|[,;|\t])|^\S+ #\pL\S*\s*$"
        )
        most = len(tags) > max(2, pc.greater(pc.binary_length(lines), 0).true_count / 2)
        comments[tags] &= not (most or elsewhere.true_count)
    return comments


def _split(line: str, separator: str) -> list[str]:
    line = re.sub(r'"[^"]*"', "quoted", line) if line.count('"') else line
    return line.split() if separator == " " else line.split(separator)


def _separator(where: str, sample: list[str]) -> str:
    """Return the separator that divides the most lines, and most evenly. A space is the last resort."""
    sample = _SPANNING_CELL.sub("quoted", "\n".join(sample)).split("\n") if sample else []
    sample = [re.sub(r"\s\{.*\}\s*$", " {}", line) for line in sample]  # networkx appends a dict.

    def score(separator: str) -> float:
        widths = Counter(len(_split(line, separator)) for line in sample)
        even = max((count for width, count in widths.items() if width > 1), default=0)
        return (len(sample) - widths[1] + even) / max(len(sample), 1)

    if wide := [max(map(line.count, "\t;,| ")) for line in sample if len(line) > 2**17]:
        require_width(where, max(wide) // 2)
    if score("\x01") > 1.9:  # Hive separates by this character by default.
        return "\x01"
    best = max("\t;,|", key=score)
    # MovieLens separates by `::`, which also occurs inside ids such as `std::map` and `2001::1`.
    if score("::") > 1.9:
        numbered = all(re.match(r"\d+::", line) for line in sample[1:])
        has_rival = max(score(best), score(" ")) >= score("::")
        if (numbered and ".dat" in where[-8:].lower()) or (
            not has_rival and (numbered or sample[0].count("::") > 1)
        ):
            return "::"
    if score(best) > 1:  # A title has spaces, whatever separates the cells below it.
        sample = list(dropwhile(lambda line: best not in line and not line.lstrip()[0].isdigit(), sample))
    if score(best) <= 1 or (best == "\t" and score(" ") > score(best)):
        one_column = sample and len(sample[0].split()) == 1 and score(" ") < 1.5
        return " " if score(" ") > max(score(best), 1) and not one_column else best if score(best) else "\t"
    return best


def _quoted(
    where: str, lines: pa.Array, kept: Int[np.ndarray, " kept"], separator: str, escape: str | None = None
) -> tuple[pa.Array, Int[np.ndarray, " rows"]] | None:
    """Return the rows and their first lines, or `None` for tab-separated text whose quotes are part of the text."""
    plain = rf'[^"\t{separator}]*'
    if separator != " " and matches(lines.take(kept), rf'(("{plain}"|{plain})([{separator}]|$))*').all():
        return pc.split_pattern(pc.replace_substring(lines.take(kept), '"', ""), separator), kept
    begins_row = np.zeros(len(lines), bool)
    begins_row[kept] = True
    starts: list[int] = []
    done = 0

    def feed() -> Iterator[str]:
        for start in range(0, len(lines), 2**16):
            for number, line in enumerate(lines[start : start + 2**16].to_pylist(), start):
                if len(starts) == done:  # Inside quotes, any line belongs to the cell.
                    if not begins_row[number]:
                        continue
                    starts.append(number)
                yield (line.replace("\t", " ").strip() if separator == " " else line.rstrip(" ")) + "\n"

    def rows() -> Iterator[list[str]]:
        nonlocal done
        for row in csv.reader(feed(), delimiter=separator, escapechar=escape, skipinitialspace=True, strict=True):
            done += 1
            yield row

    parts, source, limit = [], rows(), csv.field_size_limit(2**30)
    try:
        while batch := list(islice(source, 2**14)):
            parts.append(pa.array(batch, ROWS))
    except csv.Error:
        if separator == "\t":
            return None
        if escape is None and pc.match_substring(lines, '\\"').true_count:  # Spark and MySQL use backslashes.
            return _quoted(where, lines, kept, separator, "\\")
        raise InputError(
            f"{where}, line {starts[-1] + 1}: a quote is not closed at the end of its cell. "
            'Close it, and write a quote inside a cell as "".'
        ) from None
    finally:
        csv.field_size_limit(limit)
    return pa.concat_arrays(parts or [pa.array([], ROWS)]), np.array(starts, np.int64)
