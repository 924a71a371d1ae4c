"""Running the snapshot of a `Head` on embeddings, in chunks of bounded size."""

from collections.abc import Callable, Iterator

import jax
import numpy as np
from jax import Array
from jaxtyping import Float, Int
from scipy.special import expit, softmax

from graphssl.data.splits.link_candidates import LinkCandidates
from graphssl.nn.snapshot import Snapshot
from graphssl.runtime import memmap

PAIRS_PER_CHUNK = 2**14
# Proposing links holds about this many scores at once, or one node's if those are more.
SCORES_PER_BLOCK = 2**21
_CANDIDATES_PER_CHUNK = 2**12

Embeddings = Float[np.ndarray, "rows width"]


@jax.jit
def _row_outputs(snapshot: Snapshot, z: Array) -> Array:
    head = snapshot.module()
    return head(head.prepare(z))


@jax.jit
def _ends(snapshot: Snapshot, z: Array) -> tuple[Array, Array]:
    head = snapshot.module()
    return head.ends(head.prepare(z))


@jax.jit
def _pair_outputs(snapshot: Snapshot, ends: tuple[Array, Array], pairs: Array) -> Array:
    return snapshot.module().join(ends[0][pairs[:, 0]], ends[1][pairs[:, 1]])


@jax.jit
def _all_pair_scores(snapshot: Snapshot, ends: tuple[Array, Array], firsts: Array, seconds: Array) -> Array:
    return snapshot.module().join_all(ends[0][firsts], ends[1][seconds])


def _chunks(rows: np.ndarray, most: int) -> Iterator[np.ndarray]:
    """Yield chunks of one size, a power of two, so that few programs are compiled. Zeros fill up the last."""
    size = min(most, 1 << max(len(rows) - 1, 63).bit_length())
    for start in range(0, max(len(rows), 1), size):
        chunk = rows[start : start + size]
        yield np.concatenate([chunk, np.zeros((size - len(chunk), *rows.shape[1:]), rows.dtype)])


def _collect(head: Snapshot, chunks: Iterator[Array], count: int, kind: str) -> Float[np.ndarray, "rows outputs"]:
    """Join the chunks into probabilities or values, in float64 so that confident probabilities do not tie."""
    targets = {name: np.asarray(values) for name, values in head.stats["targets"].items()}
    finished, done = memmap.zeros((count, len(targets["scale"])), np.float64), 0
    for chunk in chunks:
        outputs = np.asarray(chunk, np.float64)[: count - done]
        if kind == "regression":
            outputs = outputs * targets["scale"] + targets["centre"]
        elif len(outputs):
            outputs = softmax(outputs, axis=1) if kind == "classes" else expit(outputs)
        finished[done : done + len(outputs)], done = outputs, done + len(outputs)
    return finished


def predict_rows(head: Snapshot, z: Embeddings, kind: str) -> Float[np.ndarray, "rows outputs"]:
    """Return the probabilities or the values for each row of `z`."""
    return _collect(head, (_row_outputs(head, chunk) for chunk in _chunks(z, PAIRS_PER_CHUNK)), len(z), kind)


def predict_pairs(
    head: Snapshot, z: Embeddings, pairs: Int[np.ndarray, "pairs 2"], kind: str
) -> Float[np.ndarray, "pairs outputs"]:
    """Return the probability of a link, or of each of its types, for each pair of rows of `z`."""
    ends = _ends(head, z)
    chunks = (_pair_outputs(head, ends, chunk) for chunk in _chunks(pairs.astype(np.int32), PAIRS_PER_CHUNK))
    return _collect(head, chunks, len(pairs), kind)


def best_new_links(
    head: Snapshot,
    z: Embeddings,
    candidates: LinkCandidates,
    sources: Int[np.ndarray, " sources"],
    count: int,
    on_sources: Callable[[int, int], None] | None = None,
) -> tuple[Int[np.ndarray, "links 2"], Float[np.ndarray, " links"]]:
    """Return each source's `count` likeliest links that are not known yet, best first, and their scores."""
    ends, linked = _ends(head, z), candidates.linked()
    size = int(np.clip(SCORES_PER_BLOCK // len(z), 1, 256))
    found = []
    for start in range(0, len(sources), size):
        if on_sources:
            on_sources(start, len(sources))
        block = sources[start : start + size]
        others = np.flatnonzero(np.isin(candidates.group, candidates.wanted[block])).astype(np.int32)
        firsts = np.resize(block, size).astype(np.int32)
        parts = [_all_pair_scores(head, ends, firsts, chunk) for chunk in _chunks(others, _CANDIDATES_PER_CHUNK)]
        scores = np.concatenate(parts, axis=1)[: len(block), : len(others)]
        barred = (candidates.wanted[block, None] != candidates.group[others]) | (block[:, None] == others)
        scores[barred | linked[block][:, others].toarray()] = -np.inf
        best = np.argpartition(-scores, min(count, len(others)) - 1, axis=1)[:, :count]
        best = np.take_along_axis(best, np.argsort(-np.take_along_axis(scores, best, 1), axis=1), 1)
        logits = np.take_along_axis(scores, best, 1)
        row, place = np.nonzero(logits > -np.inf)
        found.append((np.column_stack([block[row], others[best[row, place]]]), logits[row, place]))
    pairs, logits = map(np.concatenate, zip(*found, strict=True))
    return pairs, expit(logits.astype(np.float64))
