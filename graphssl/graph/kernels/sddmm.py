"""The sampled dense-dense matrix product (SDDMM): some entries of the product of two dense matrices."""

from jax import Array
from jaxtyping import Float, Int

from graphssl.graph.kernels.backends import dispatch


def sddmm(
    a: Float[Array, "rows width"],
    b: Float[Array, "columns width"],
    rows: Int[Array, " pairs"],
    columns: Int[Array, " pairs"],
) -> Float[Array, " pairs"]:
    """Return `(a @ b.T)[rows, columns]`. If rows are wider than 32, no array of pairs by width is stored."""
    return dispatch("sddmm", a, b, rows, columns)
