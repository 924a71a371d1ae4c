"""Reading pickled arrays without running anything that the file names."""

import io
import pickle
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy import sparse

from graphssl.errors import InputError


class _SparseFields:
    """A stand-in that receives a pickled CSR matrix's fields, so that they are checked before SciPy sees them."""


def _latin1(text: str, encoding: str) -> bytes:
    """Decode bytes as pickle protocol 2 stores them, and refuse any other codec."""
    if encoding != "latin1":
        raise pickle.UnpicklingError(f"it asks for the codec {encoding}")
    return text.encode("latin1")


def _no_bytes() -> bytes:
    return b""


def _empty_array(*_: Any) -> np.ndarray:
    return np.empty(0)


_STAND_INS = {
    ("numpy.core.multiarray", "_reconstruct"): _empty_array,
    ("numpy._core.multiarray", "_reconstruct"): _empty_array,
    ("_codecs", "encode"): _latin1,
    ("__builtin__", "bytes"): _no_bytes,
    ("numpy", "ndarray"): None,
    ("numpy", "dtype"): np.dtype,
    ("scipy.sparse.csr", "csr_matrix"): _SparseFields,
    ("scipy.sparse._csr", "csr_matrix"): _SparseFields,
    ("collections", "defaultdict"): defaultdict,
    ("__builtin__", "list"): list,
    ("builtins", "list"): list,
}


class ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _STAND_INS:
            raise pickle.UnpicklingError(f"it asks to run {module}.{name}, and only arrays are read")
        return _STAND_INS[module, name]


@contextmanager
def unpickling(where: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # A damaged pickle can raise nearly anything.
        raise InputError(
            f"{where} is cut off or is not a pickle of arrays ({error}). Delete it and download or copy it again."
        ) from None


def read_pickle(content: bytes, where: str) -> Any:
    """Return the NumPy array, CSR matrix or plain containers in a pickle of Python 2 or 3."""
    with unpickling(where):
        value = ArrayUnpickler(io.BytesIO(content), encoding="latin1").load()
        if isinstance(value, _SparseFields):
            parts = vars(value)
            value = sparse.csr_array((parts["data"], parts["indices"], parts["indptr"]), parts["_shape"])
            value.check_format(full_check=True)
    return value
