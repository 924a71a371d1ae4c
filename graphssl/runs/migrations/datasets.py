"""Giving a run of format 1 the data that it was made from, which today's readers may read otherwise.

The older rules apply only if they reproduce the fingerprint that the run recorded, or if the run is resumed.
"""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from graphssl.config.reading import FILES, PreviousRun, ReadOptions, ReadRequest
from graphssl.data.dataset import Dataset
from graphssl.data.readers.load import read_data
from graphssl.errors import InputError

if TYPE_CHECKING:  # It needs JAX, and inspecting data does not.
    from graphssl.runs.checkpoint.manifest import Manifest

# This is `read_data`, which follows the current rules, or `read_as_format_1`.
Reader: TypeAlias = Callable[[Any, ReadOptions, PreviousRun | None], Dataset]


def read_as_format_1(source: Any, reading: ReadOptions, previous: PreviousRun | None = None) -> Dataset:
    """Read data by the rules of format 1, and mark it so that it is also split and encoded by them."""
    previous = (previous or PreviousRun())._replace(format_1=True)
    return dataclasses.replace(read_data(source, reading, previous), format_1=True)


def read_for_format_1_encoder(
    manifest: "Manifest",
    source: Any,
    request: ReadRequest,
    read: Callable[[Any, ReadRequest, Reader], Dataset],
    *,
    to_train: bool,
) -> Dataset:
    """Return the encoder's own data as the encoder saw it, and any other data by the current rules.

    Data that is to train a new model is always read by the current rules, and is refused if format 1 misread it.
    """
    read_current = partial(read, source, request, read_data)
    if isinstance(source, Dataset) and source.source and not source.format_1:  # Its files are read again.
        tables = {name: source.reading.get(name) for name in FILES if name not in request.explicit}
        source, request = source.source, request.updated(**tables)
    try:
        original = read(source, request, read_as_format_1)
        is_own = manifest.was_trained_on(original)
    except InputError:
        is_own = False
    if not is_own:
        return read_current()
    return _require_same_graph(original, read_current) if to_train else original


def _require_same_graph(original: Dataset, read_current: Callable[[], Dataset]) -> Dataset:
    """Return the data under the current rules, unless format 1 misread its nodes or edges."""
    try:
        data = read_current()
        if all(map(np.array_equal, _structure(original), _structure(data))):
            return data
        found = f"It is now read as {data!r}."
    except InputError as error:
        found = str(error)
    raise InputError(
        f"The release that made this checkpoint read its data as {original!r}, which may be wrong. The checkpoint "
        f"still embeds and predicts as it did, but a new model would inherit that. Pretrain again. {found}"
    )


def _structure(data: Dataset) -> tuple[np.ndarray, ...]:
    """Return the graphs' sizes and the ends of their edges, without directions."""
    plain = data.narrowed([], [], False)
    return plain.n_node, plain.edges.senders, plain.edges.receivers
