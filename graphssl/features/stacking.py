"""Stacking encoded features side by side in one float32 matrix, which is memory-mapped if it is large."""

from itertools import groupby

import numpy as np
from jaxtyping import Float
from scipy import sparse

from graphssl.data.columns import Matrix, dense
from graphssl.runtime import memmap


def hstack_dense(parts: list[Matrix]) -> Float[np.ndarray, "rows width"]:
    """Stack the parts in a dense matrix. It starts at a multiple of 64 bytes, so JAX on a CPU needs no copy."""
    first = parts[0]
    if len(parts) == 1 and isinstance(first, np.ndarray) and first.flags.carray and first.ctypes.data % 64 == 0:
        return first
    joined = memmap.zeros_anywhere((first.shape[0], sum(part.shape[1] for part in parts)))
    hstack_into(joined, parts)
    return joined


def hstack_into(joined: Float[np.ndarray, "rows width"], parts: list[Matrix]) -> None:
    runs: list[Matrix] = []
    for is_sparse, group in groupby(parts, sparse.issparse):
        alike = list(group)
        runs += [sparse.hstack(alike, format="csr")] if is_sparse else alike
    for block in memmap.sweep(joined, *(run for run in runs if isinstance(run, np.ndarray))):
        np.concatenate([dense(run[block]) for run in runs], axis=1, out=joined[block])


def hstack_sparse(parts: list[sparse.csr_array]) -> sparse.csr_array:
    rows, entries = parts[0].shape[0], sum(part.nnz for part in parts)
    if 4 * entries <= memmap.MOST_BYTES_IN_MEMORY:
        return sparse.hstack(parts, format="csr")
    starts = np.zeros(rows + 1, np.int32 if entries < 2**31 else np.int64)
    for part in parts:
        starts += part.indptr
    values, columns = memmap.zeros_anywhere((entries,)), memmap.zeros_anywhere((entries,), starts.dtype)
    step = max(memmap.BLOCK_ITEMS * rows // entries, 1)
    for first in range(0, rows, step):
        block = sparse.hstack([part[first : first + step] for part in parts], format="csr")
        for whole, piece in ((values, block.data), (columns, block.indices)):
            whole[starts[first] : starts[first] + block.nnz] = piece
            memmap.release(whole)
    return sparse.csr_array((values, columns, starts), (rows, sum(part.shape[1] for part in parts)))
