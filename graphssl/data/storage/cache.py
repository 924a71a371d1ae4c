"""Arrays that are slow to compute, kept on disk under a hash of all that they depend on."""

import hashlib
import json
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from graphssl.runtime.files import replacing
from graphssl.runtime.memmap import cache_home

logger = logging.getLogger(__name__)

Arrays = dict[str, np.ndarray]


def cached(kind: str, key: Sequence[str], compute: Callable[[], Arrays]) -> Arrays:
    """Return the stored result of `compute` for this kind and key.

    A missing or damaged one is computed and stored.
    """
    digest = hashlib.sha256(json.dumps(list(key)).encode()).hexdigest()
    path = cache_home() / f"{kind}-{digest}.npz"
    # A damaged zip can raise nearly anything. Its checksums cover the arrays, and `names` that none is lost.
    with suppress(Exception), path.open("rb") as stream, np.load(stream, allow_pickle=False) as stored:
        return {str(name): stored[name] for name in stored["names"]}
    arrays = compute()
    try:
        with replacing(path) as target:
            np.savez_compressed(target, names=list(arrays), **arrays)  # type: ignore[arg-type]
    except OSError as error:
        logger.warning(
            "The %s are not kept for the next run (%s). Set GRAPHSSL_CACHE to a writable folder.", kind, error
        )
    return arrays
