"""Whether linked nodes have alike labels."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float
from scipy import sparse

from graphssl.analysis.summary.layout import percent
from graphssl.data.dataset import Dataset
from graphssl.data.targets import Target
from graphssl.data.wording import counted

_ALIKE_FROM = 0.3


@dataclass(frozen=True)
class Homophily:
    """The homophily of the `pairs` of linked nodes that both have a label. `adjusted` is 0 by chance, at most 1.

    For classes, `same` is the share of pairs of one class, `chance` that share if edges joined their ends at
    random, and `adjusted` is Newman's assortativity. For other labels it is the mean over their columns of the
    correlation between an edge's two ends.
    """

    pairs: int
    adjusted: float
    same: float | None = None
    chance: float | None = None

    @property
    def alike(self) -> bool:
        return self.adjusted >= _ALIKE_FROM

    def __str__(self) -> str:
        pairs = counted(self.pairs, "linked pair")
        if self.same is None or self.chance is None:
            return f"Homophily: the labels of {pairs} correlate at {self.adjusted:.2f}, against 0 by chance."
        return (
            f"Homophily: {percent(self.same)} of {pairs} share a class, against {percent(self.chance)} by chance "
            f"(adjusted: {self.adjusted:.2f})."
        )


def homophily(data: Dataset, target: Target, among: Bool[np.ndarray, " nodes"] | None = None) -> Homophily | None:
    """Measure the homophily of all labelled nodes, or of those `among` them.

    Return `None` if no edge joins two of them, or if all have the same label.
    """
    nodes = np.flatnonzero(target.labelled if among is None else target.labelled & among)
    adjacency, values = data.adjacency()[nodes][:, nodes], target.values[nodes]
    pairs = adjacency.nnz // 2
    if target.kind != "classes":
        found = [value for column in values.T if (value := _correlation(adjacency, column)) is not None]
        return Homophily(pairs, float(np.mean(found))) if found else None
    one, other = (values[end] for end in adjacency.nonzero())
    if not pairs or (one == one[0]).all():
        return None
    same, chance = float(np.mean(one == other)), float(np.sum((np.bincount(one) / len(one)) ** 2))
    return Homophily(pairs, (same - chance) / (1 - chance), same, chance)


def _correlation(adjacency: sparse.csr_array, values: Float[np.ndarray, " nodes"]) -> float | None:
    known = ~np.isnan(values)
    ends = (adjacency @ known.astype(np.float64)) * known
    if not ends.any() or np.ptp(values[ends > 0]) == 0:
        return None
    centred = np.where(known, values - np.average(values[known], weights=ends[known]), 0)
    return float(centred @ (adjacency @ centred) / (ends @ centred**2))
