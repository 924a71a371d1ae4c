"""Text files of comma-separated numbers without a header."""

import io
import re
import warnings
from array import array
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np
from jaxtyping import Float, Int, Shaped

from graphssl.data.readers.archive import Archive
from graphssl.data.readers.encoding import decode_text
from graphssl.errors import InputError

_ASCII_START_BYTES = 2**16


@contextmanager
def open_numbers(archive: Archive, name: str) -> Iterator[Iterable[str]]:
    """Yield the file's lines, decoded as a table's are.

    A file that begins with a long stretch of plain ASCII is streamed, since OGB's have gigabytes. Numbers are
    the same in every encoding that such a file can have.
    """
    with archive.open(name) as stream:
        start = stream.read(_ASCII_START_BYTES)
        if len(start) == _ASCII_START_BYTES and start.isascii():
            stream.seek(0)
            yield io.TextIOWrapper(stream, encoding="utf-8", errors="replace")
        else:
            yield io.StringIO(decode_text(start + stream.read(), archive.describe(name)), newline=None)


def read_numbers(
    archive: Archive, name: str, dtype: type, columns: int | None = None, blanks: bool = False
) -> Shaped[np.ndarray, "rows columns"]:
    """Return the file as a matrix. Empty lines and `# ` comments are skipped, but not a spreadsheet's `#N/A`.

    A whole number may be written as `1.0` or `1e+00`, as `numpy.savetxt` does. With `blanks`, an empty cell
    is NaN.
    """
    where, line_number = archive.describe(name), 0
    whole = np.issubdtype(dtype, np.integer)
    kind = "whole numbers" if whole else "numbers"
    cure = f"Each line must hold {columns or 'the same count of'} comma-separated {kind}."

    def lines(text: Iterable[str]) -> Iterator[str]:
        nonlocal line_number
        for line in text:
            line_number += 1
            if not (line.isspace() or line.startswith(("# ", "#\n"))):
                yield line

    convert = (lambda cell: float(cell.strip() or "nan")) if blanks else None
    # An empty file is valid.
    with open_numbers(archive, name) as text, warnings.catch_warnings(action="ignore", category=UserWarning):
        try:
            rows = np.loadtxt(lines(text), delimiter=",", comments=None, quotechar='"', ndmin=2, converters=convert)
        except ValueError as error:
            # NumPy's own row number leaves out empty lines, and starts at 0 or 1 according to the fault.
            cause = re.sub(r"( to float64)? at row \d+.*", "", str(error))
            raise InputError(f"{where}, line {line_number}: {cause}. {cure}") from None
    if columns and len(rows) and rows.shape[1] != columns:
        raise InputError(f"{where} has {rows.shape[1]} columns. {cure}")
    if whole and (others := rows[(rows != np.floor(rows)) | (np.abs(rows) >= 2**53)]).size:
        raise InputError(f"{where} holds {others[0]}, which is not a whole number below 2^53. {cure}")
    return rows.reshape(len(rows), columns or rows.shape[1]).astype(dtype, copy=False)


def read_ragged(archive: Archive, name: str) -> tuple[Float[np.ndarray, " numbers"], Int[np.ndarray, " rows"]]:
    """Return the numbers of a file whose lines differ in length, in one array, and each line's count."""
    numbers, lengths = array("d"), array("q")
    with open_numbers(archive, name) as text:
        for line_number, line in enumerate(text, 1):
            if line.isspace() or line.startswith(("# ", "#\n")):
                continue
            try:
                numbers.extend(float(cell.strip().strip('"')) for cell in line.split(","))
            except ValueError as error:
                where = archive.describe(name)
                raise InputError(f"{where}, line {line_number}: {error}. Give comma-separated numbers.") from None
            lengths.append(line.count(",") + 1)
    return np.array(numbers, np.float64), np.array(lengths, np.int64)
