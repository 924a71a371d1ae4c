"""Reading the data of a command: for a new encoder, or as a checkpoint's own data was read."""

import logging
import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from graphssl.config.reading import FILES, PreviousRun, ReadOptions, ReadRequest
from graphssl.data.dataset import Dataset
from graphssl.data.label_copies import without_label_copies
from graphssl.data.names import matching
from graphssl.data.readers.attributes import LABEL_NAMES
from graphssl.data.readers.load import canonical_source, read_data, require_ignored, split_column
from graphssl.data.splits.rules import SplitRule
from graphssl.errors import InputError
from graphssl.features.input_features import OneHot, Words
from graphssl.runs.migrations.datasets import Reader, read_as_format_1, read_for_format_1_encoder

if TYPE_CHECKING:  # It needs JAX, and inspecting data does not.
    from graphssl.runs.checkpoint.manifest import Manifest

logger = logging.getLogger(__name__)
# These settings can be applied to a `Dataset` that is already read.
_AFTER_READING = {"ignore", "directed", "keep", "allow_drift", "unlabelled"}


def with_split(request: ReadRequest, split: str | None) -> ReadRequest:
    """Check the text of a split before any data is read, and have its column read if it names one."""
    if split is not None:
        SplitRule.parse(split)
    return request.updated(split_column=column) if (column := split_column(split)) else request


def read_training_data(
    source: Any, request: ReadRequest, split: str | None = None, *, format_1: bool = False
) -> Dataset:
    """Return the data for a new encoder, or for a resumed run, which may have begun in `format_1`."""
    request = with_split(request, split)
    if isinstance(source, Dataset):
        request = _without_applied(request, source)
    reading = request.applied_to(ReadOptions())
    if format_1 or (isinstance(source, Dataset) and source.format_1):
        return read_as_format_1(source, reading)
    return without_label_copies(require_ignored(read_data(source, reading), reading.ignore))


def _without_applied(request: ReadRequest, data: Dataset) -> ReadRequest:
    """Leave out the options that `data` was read with, which a config repeats, if the rest need no new reading."""
    applied = ReadRequest.parse(data.reading)
    new = {name for name in request.read_overrides if not _is_same(request.value(name), applied.value(name))}
    return ReadRequest().inheriting(request, new) if new <= _AFTER_READING else request


def _is_same(value: Any, recorded: Any) -> bool:
    """Compare a setting with its recorded value. A table that is a Python object is never recorded."""
    return isinstance(value, str | bool | int | tuple) and value == recorded


def read_for_encoder(
    manifest: "Manifest",
    source: Any,
    request: ReadRequest | None = None,
    *,
    to_train: bool = False,
    format_1: bool = False,
) -> Dataset:
    """Return the data for a saved encoder.

    What its run ignored is left out, and its choices of columns hold in new tables that have those columns.

    Args:
        manifest: The encoder's manifest.
        source: The data, or `None` for the data that the manifest records.
        request: The reading options that the user gave, which win over the recorded ones.
        to_train: Whether a new model is to be trained on the data.
        format_1: Whether that model's run is resumed, and began in format 1.
    """
    request, read = request or ReadRequest(), partial(_read_like_recorded, manifest)
    if manifest.schema.directed and isinstance(source, Dataset) and not source.directed:
        logger.warning(
            "The encoder was pretrained on directed edges, and takes those of %s as pointing both ways. "
            "To keep their directions, use load_data(..., directed=True).",
            source.name,
        )
    if format_1:
        return read(source, request, read_as_format_1)
    if manifest.data.format_1:
        return read_for_format_1_encoder(manifest, source, request, read, to_train=to_train)
    return read(source, request, read_data)


def _read_like_recorded(manifest: "Manifest", source: Any, request: ReadRequest, read: Reader) -> Dataset:
    recorded = manifest.data
    if source is None and recorded.source is None:
        raise InputError("This encoder was pretrained on Python objects, so give the data to use (`data=`).")
    reading, previous = _reading_options(manifest, source, request)
    try:
        data = read(recorded.source if source is None else source, reading, previous)
    except InputError as error:
        if source is not None or (request.read_overrides and Path(recorded.source or "").exists()):
            raise
        raise InputError(f"Cannot load the data that the checkpoint records; give `data=`. {error}") from None
    for feature in manifest.schema.input_features:
        if feature.on == "node" and matching(feature.name, reading.label):
            feature.require(data)
    return data


def _reading_options(manifest: "Manifest", source: Any, request: ReadRequest) -> tuple[ReadOptions, PreviousRun]:
    """Return the options for `source`, and the recorded ones that apply only where its tables allow them."""
    recorded = ReadRequest.parse(manifest.data.reading).reading
    is_own_source = source is None or (
        isinstance(source, str | os.PathLike) and canonical_source(os.fspath(source)) == manifest.data.source
    )
    if is_own_source and set(FILES).isdisjoint(request.read_overrides):
        inherited, previous = recorded, PreviousRun()
    else:  # A new table need not have the old one's columns.
        inherited = ReadOptions(**{name: getattr(recorded, name) for name in FILES if is_own_source})
        previous = _previous_run(manifest, recorded)
    reading = request.applied_to(replace(inherited, directed=manifest.schema.directed or None))
    # A column that was the label or the split is still no feature.
    former_labels = recorded.label if request.reading.label else ()
    labels = (*LABEL_NAMES, *reading.label)
    ignore = [name for name in (*manifest.data.ignored, *former_labels) if not matching(name, labels)]
    return replace(reading, ignore=tuple(dict.fromkeys([*ignore, *reading.ignore]))), previous


def _previous_run(manifest: "Manifest", recorded: ReadOptions) -> PreviousRun:
    """Name the encoder's text features as categories, since a few new rows may look like numbers or dates."""
    features = manifest.schema.input_features
    texts = [feature.name for feature in features if isinstance(feature, OneHot | Words)]
    reading = replace(recorded, categorical=(*recorded.categorical, *texts))
    return PreviousRun(reading, tuple(feature.name for feature in features))
