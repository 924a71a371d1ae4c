"""Matrix Market files, as SuiteSparse, SciPy, R's Matrix and the Network Repository write them."""

import io
import re
from dataclasses import replace

import numpy as np
from scipy import sparse

from graphssl.config.reading import PreviousRun, ReadOptions
from graphssl.data.dataset import Dataset
from graphssl.data.readers.archive import Archive
from graphssl.data.readers.assembly import require_node_count
from graphssl.data.readers.graph_files.opening import damaged, graph_name, read_text
from graphssl.data.readers.objects.matrices import read_matrices
from graphssl.errors import InputError

_FORM = "Matrix Market"
_NUMBER = r"[+-]?(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d+)?"


def read_matrix_market(archive: Archive, file: str, reading: ReadOptions, earlier: PreviousRun) -> Dataset:
    """Read an adjacency matrix. Nodes are numbered from 1, as in the file."""
    where, text = archive.describe(file), read_text(archive, file).replace(",", " ")
    banner = re.match(r"(?i)\s*%+\s*MatrixMarket(.*)", text)
    words = set(banner[1].lower().split()) if banner else set()
    if "complex" in words:
        raise InputError(f"{where} holds complex numbers. Give real ones.")
    sizes, body = _sizes_and_body(text, "array" in words, where)
    del text
    symmetry = next(iter(words & {"symmetric", "skew-symmetric"}), "general")
    if symmetry != "general" and sizes[0] != sizes[1]:
        raise damaged(where, _FORM, f"a {symmetry} matrix must be square")
    require_node_count(sizes[0] if sizes[0] == sizes[1] else sizes[0] + sizes[1], where)
    matrix = (
        _dense(sizes, body, symmetry, where) if "array" in words else _coordinates(sizes, body, symmetry, where)
    )
    if (matrix.data < 0).any() and "weight" not in reading.ignore:
        raise InputError(f"{where} holds negative values, which no weight can be. Use `ignore='weight'`.")
    data = read_matrices([matrix], reading, graph_name(file), first_id=1)
    return data if data.given_ids else replace(data, given_ids={"node": np.arange(1, data.num_nodes + 1)})


def _sizes_and_body(text: str, is_dense: bool, where: str) -> tuple[list[int], str]:
    """Return the line of sizes and the lines after it. The Network Repository may put the sizes in a comment."""
    first = re.search(r"(?m)^[ \t]*[^%\s].*", text)
    cells, start = (first[0].split(), first.start()) if first else ([], len(text))
    commented = re.search(r"(?m)^%+[ \t]*(\d+)[ \t]+(\d+)[ \t]+(\d+)\s*\Z", text[:start])
    body = text[start:]
    if re.search(r"%|\n\s*\n", body):
        body = "\n".join(line for line in body.split("\n") if line.strip() and not line.lstrip().startswith("%"))
    body = body.strip()
    if commented and not is_dense and commented[3] == str(body.count("\n") + 1):
        return list(map(int, commented.groups())), body
    if len(cells) != 3 - is_dense or not all(cell.isdecimal() and len(cell) < 19 for cell in cells):
        cause = "its first line is not the matrix's sizes; give an edge list the suffix .txt"
        raise damaged(where, _FORM, cause)
    return list(map(int, cells)), body.partition("\n")[2]


def _coordinates(sizes: list[int], body: str, symmetry: str, where: str) -> sparse.csr_array:
    """Read a sparse matrix by its entries, since the banner often misstates their values or their symmetry."""
    if (count := body.count("\n") + bool(body)) != sizes[2]:
        raise damaged(where, _FORM, f"it states {sizes[2]:,} entries and has {count:,}")
    width = len(body[: body.find("\n") % (len(body) + 1)].split())
    if width > 3:
        raise damaged(where, _FORM, f"an entry has {width} numbers; give an edge list the suffix .txt")
    # SciPy reads as much of a line as it can, and passes over the rest.
    entry = r"[ \t]*\d+[ \t]+\d+" + rf"[ \t]+{_NUMBER}" * (width == 3) + r"[ \t]*$"
    if count and (strange := re.search(rf"(?m)^(?!{entry}).+", body)):
        raise damaged(where, _FORM, f"{strange[0][:60]!r} is not a row and a column{' and a value' * (width == 3)}")
    field = "real" if width == 3 else "pattern"
    matrix = _parse(f"coordinate {field} general", sizes, body, where)
    if field == "pattern":
        matrix.data[:] = 1
    if symmetry == "general":
        return matrix
    return matrix + (matrix.T - matrix.T.multiply(matrix != 0)) * (1 if symmetry == "symmetric" else -1)


def _dense(sizes: list[int], body: str, symmetry: str, where: str) -> sparse.csr_array:
    rows, columns = sizes
    stated = {"general": rows * columns, "symmetric": rows * (rows + 1) // 2}.get(symmetry, rows * (rows - 1) // 2)
    if len(cells := body.split()) != stated:
        raise damaged(where, _FORM, f"it states {stated:,} entries and has {len(cells):,}")
    if strange := re.search(rf"(?<!\S)(?!{_NUMBER}(?!\S))\S+", body):
        raise damaged(where, _FORM, f"{strange[0][:60]!r} is not a number")
    return _parse(f"array real {symmetry}", sizes, "\n".join(cells), where)


def _parse(kind: str, sizes: list[int], body: str, where: str) -> sparse.csr_array:
    from scipy.io import mmread

    content = f"%%MatrixMarket matrix {kind}\n{' '.join(map(str, sizes))}\n{body}\n".encode()
    try:
        return sparse.csr_array(mmread(io.BytesIO(content)))
    except (ValueError, OverflowError) as error:
        raise damaged(
            where, _FORM, re.sub(r"Line (\d+)", lambda line: f"entry {int(line[1]) - 2}", str(error))
        ) from None
