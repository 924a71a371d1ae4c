"""Whether embeddings have collapsed, judged without labels."""

import msgspec
import numpy as np
from jaxtyping import Float, Int

MOST_ROWS = 4096
_LEAST_RANK, _MOST_SIMILARITY = 1.5, 0.999


class Diagnostics(msgspec.Struct, frozen=True):
    """`effective_rank` is the exponential of the entropy of the singular values (RankMe, Garrido et al. 2023),
    out of `possible_rank`. `mean_similarity` is the mean cosine between two different rows.
    """

    effective_rank: float
    possible_rank: int
    mean_similarity: float

    @property
    def collapsed(self) -> bool:
        narrow = self.effective_rank < _LEAST_RANK and self.possible_rank > 2
        return narrow or self.mean_similarity > _MOST_SIMILARITY

    def __str__(self) -> str:
        return (
            f"effective rank {self.effective_rank:.1f} of {self.possible_rank}, "
            f"mean pairwise similarity {self.mean_similarity:.3f}"
        )


def sampled_rows(count: int) -> Int[np.ndarray, " rows"]:
    return np.random.default_rng(0).permutation(count)[:MOST_ROWS]


def diagnose(embeddings: Float[np.ndarray, "rows width"]) -> Diagnostics:
    """Of a seeded sample of at most `MOST_ROWS` rows."""
    z = embeddings[sampled_rows(len(embeddings))].astype(np.float64)
    values = np.sqrt(np.linalg.eigvalsh(z.T @ z if len(z) >= z.shape[1] else z @ z.T).clip(0))
    shares = values[values > 0] / values.sum() if values.any() else None
    rank = 0.0 if shares is None else float(np.exp(-np.sum(shares * np.log(shares))))

    lengths = np.sqrt(np.einsum("ij,ij->i", z, z))
    total = (1 / np.where(lengths > 0, lengths, 1)) @ z  # The sum of the unit rows.
    similarity = (total @ total - np.count_nonzero(lengths)) / max(len(z) * (len(z) - 1), 1)
    return Diagnostics(rank, min(z.shape), float(similarity))
