"""The implementations of the sparse primitives, and the one place that chooses among them.

A backend has no gradients of its own to write: those of `spmm` and `pool` are made of the same primitives.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.experimental.sparse import BCSR
from jaxtyping import Float, Int

from graphssl.graph.dense import EXACT


class Pattern(NamedTuple):
    """The sparsity pattern of a matrix: where it has entries, in row order.

    Entries past `row_starts[-1]` are padding, and their values must be zero. The CSR kernel does not check
    `columns`: one out of range reads foreign memory.
    """

    rows: Any  # int32 [entries]
    columns: Any  # int32 [entries]
    row_starts: Any  # int32 [rows + 1]


def _spmm_by_segments(
    pattern: Pattern, values: Float[Array, " entries"], x: Float[Array, "columns width"]
) -> Float[Array, "rows width"]:
    return jax.ops.segment_sum(values[:, None] * x[pattern.columns], pattern.rows, len(pattern.row_starts) - 1)


def _spmm_by_csr(
    pattern: Pattern, values: Float[Array, " entries"], x: Float[Array, "columns width"]
) -> Float[Array, "rows width"]:
    return BCSR((values, pattern.columns, pattern.row_starts), shape=(len(pattern.row_starts) - 1, len(x))) @ x


def _sddmm_by_lanes(
    a: Float[Array, "rows width"],
    b: Float[Array, "columns width"],
    rows: Int[Array, " pairs"],
    columns: Int[Array, " pairs"],
) -> Float[Array, " pairs"]:
    """Sum each dot product in parts of up to 32 terms, which XLA fuses. It would store a longer sum's terms."""
    lanes = 32 * -(-a.shape[1] // 1024) if a.shape[1] > 32 else a.shape[1]
    a, b = (jnp.pad(x, ((0, 0), (0, -x.shape[1] % lanes))).reshape(len(x), -1, lanes) for x in (a, b))
    return jnp.matmul((a[rows] * b[columns]).sum(axis=1), jnp.ones(lanes, a.dtype), precision=EXACT)


def _softmax_by_scatter(
    rows: Int[Array, " entries"], logits: Float[Array, "entries heads"], diagonal: Float[Array, "rows heads"]
) -> tuple[Float[Array, "entries heads"], Float[Array, "rows heads"]]:
    highest = jax.lax.stop_gradient(diagonal).at[rows].max(jax.lax.stop_gradient(logits))
    entries, diagonal = jnp.exp(logits - highest[rows]), jnp.exp(diagonal - highest)
    total = diagonal.at[rows].add(entries)
    return entries / total[rows], diagonal / total


# For each primitive, its implementation by platform. "default" runs on any, and is the reference for the others.
BACKENDS: dict[str, dict[str, Callable[..., Any]]] = {
    "spmm": {"cpu": _spmm_by_csr, "default": _spmm_by_segments},
    "sddmm": {"default": _sddmm_by_lanes},
    "softmax": {"default": _softmax_by_scatter},
}


def dispatch(primitive: str, *arguments: Any) -> Any:
    """Run a primitive with the backend of whichever platform the program is compiled for."""
    backends = BACKENDS[primitive]
    if len(backends) == 1:
        return backends["default"](*arguments)
    return jax.lax.platform_dependent(*arguments, **backends)
