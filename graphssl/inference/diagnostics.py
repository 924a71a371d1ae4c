"""Whether embeddings have collapsed, judged without labels."""

import msgspec
import numpy as np
from jaxtyping import Float, Int

MAX_ROWS = 4096
_MIN_RANK, _MAX_SIMILARITY = 1.5, 0.999


class Diagnostics(msgspec.Struct, frozen=True):
    """Label-free measures of how varied embeddings are.

    Attributes:
        effective_rank: The exponential of the entropy of the singular values (RankMe, Garrido et al. 2023).
        possible_rank: The highest rank that these many rows and columns allow.
        mean_similarity: The mean cosine between two different rows.
    """

    effective_rank: float
    possible_rank: int
    mean_similarity: float

    @property
    def collapsed(self) -> bool:
        narrow = self.effective_rank < _MIN_RANK and self.possible_rank > 2
        return narrow or self.mean_similarity > _MAX_SIMILARITY

    def __str__(self) -> str:
        return (
            f"effective rank {self.effective_rank:.1f} of {self.possible_rank}, "
            f"mean pairwise similarity {self.mean_similarity:.3f}"
        )


def sampled_rows(count: int) -> Int[np.ndarray, " rows"]:
    """Return the rows that `diagnose` looks at among `count`."""
    return np.random.default_rng(0).permutation(count)[:MAX_ROWS]


def diagnose(embeddings: Float[np.ndarray, "rows width"]) -> Diagnostics:
    """Return the diagnostics of a seeded sample of at most `MAX_ROWS` rows."""
    z = embeddings[sampled_rows(len(embeddings))].astype(np.float64)
    values = np.sqrt(np.linalg.eigvalsh(z.T @ z if len(z) >= z.shape[1] else z @ z.T).clip(0))
    shares = values[values > 0] / values.sum() if values.any() else None
    rank = 0.0 if shares is None else float(np.exp(-np.sum(shares * np.log(shares))))

    lengths = np.sqrt(np.einsum("ij,ij->i", z, z))
    total = (1 / np.where(lengths > 0, lengths, 1)) @ z  # This is the sum of the unit rows.
    similarity = (total @ total - np.count_nonzero(lengths)) / max(len(z) * (len(z) - 1), 1)
    return Diagnostics(rank, min(z.shape), float(similarity))
