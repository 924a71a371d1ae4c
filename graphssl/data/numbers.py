"""Text files of comma-separated numbers without a header."""

import io
import warnings

import numpy as np
from jaxtyping import Shaped

from graphssl.data.archive import Archive
from graphssl.errors import InputError


def read_numbers(
    archive: Archive, name: str, dtype: type, columns: int | None = None
) -> Shaped[np.ndarray, "rows columns"]:
    """The file as a matrix. Empty lines and `#` comments are passed over."""
    text = io.TextIOWrapper(io.BytesIO(archive.read(name)), encoding="utf-8-sig")
    kind = "whole numbers" if np.issubdtype(dtype, np.integer) else "numbers"
    cure = f"Each line must hold {columns or 'the same count of'} comma-separated {kind}, in UTF-8."
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # An empty file is valid.
            rows: np.ndarray = np.loadtxt(
                (line for line in text if not line.isspace()), dtype, delimiter=",", ndmin=2
            )
    except ValueError as error:
        raise InputError(f"{archive.describe(name)}: {str(error).split(';')[0].rstrip('.')}. {cure}") from None
    if columns and len(rows) and rows.shape[1] != columns:
        raise InputError(f"{archive.describe(name)} has {rows.shape[1]} columns. {cure}")
    return rows.reshape(len(rows), columns or rows.shape[1])
