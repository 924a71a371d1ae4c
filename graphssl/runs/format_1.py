"""Giving a run of format 1 the data that it was made from, which today's readers may read otherwise.

The older rules apply only if they reproduce the fingerprint that the run recorded, or if the run is resumed.
"""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from graphssl.data.dataset import Dataset
from graphssl.errors import InputError
from graphssl.runtime import files

if TYPE_CHECKING:
    from graphssl.runs.manifest import Manifest


def began_in_format_1(folder: Path | None) -> bool:
    """Return whether the run in `folder` was begun by a release that wrote format 1."""
    state = folder and folder / files.STATE
    return bool(state and (state / files.FINGERPRINT).is_file() and not (state / files.VERSION).is_file())


def own_data(manifest: "Manifest", read_as_format_1: Callable[[], Dataset]) -> Dataset | None:
    """Return the data under the rules of format 1, if it is then the very data that the manifest records."""
    with suppress(InputError):
        data = read_as_format_1()
        if manifest.schema.narrow(data).fingerprint() == manifest.data.fingerprint:
            return data
    return None


def require_same_graph(then: Dataset, read_now: Callable[[], Dataset]) -> Dataset:
    """Return the data under today's rules, unless format 1 misread its nodes or edges."""
    try:
        now = read_now()
        ends = [(data.n_node, data.edges.senders, data.edges.receivers) for data in (_bare(then), _bare(now))]
        if all(map(np.array_equal, *ends)):
            return now
        found = f"It is now read as {now!r}."
    except InputError as error:
        found = str(error)
    raise InputError(
        f"The release that made this checkpoint read its data as {then!r}, which may be wrong. The checkpoint "
        f"still embeds and predicts as it did, but a new model would inherit that. Pretrain again. {found}"
    )


def _bare(data: Dataset) -> Dataset:
    return data.narrowed([], [], False)
