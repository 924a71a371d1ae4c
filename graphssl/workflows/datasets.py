"""Opening the data of a command: for a new encoder, or as a checkpoint's own data was read."""

import dataclasses
import logging
import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from graphssl.config.fields import build, convert_all, fields_of
from graphssl.config.reading import FILES, PreviousRun, ReadOptions
from graphssl.data.dataset import Dataset
from graphssl.data.label_copies import without_label_copies
from graphssl.data.names import matching
from graphssl.data.readers.attributes import LABEL_NAMES
from graphssl.data.readers.load import OBJECTS, canonical_source, read_data, require_ignored, split_column
from graphssl.errors import InputError
from graphssl.features.input_features import OneHot, Words
from graphssl.runs.format_1 import own_data, require_same_graph

if TYPE_CHECKING:  # It needs JAX, and inspecting data does not.
    from graphssl.runs.manifest import Manifest

logger = logging.getLogger(__name__)
# The settings that can be applied to a `Dataset` that is already read.
_AFTER_READING = {"ignore", "directed", "keep", "allow_drift", "unlabelled"}


def _chosen(given: Mapping[str, Any]) -> dict[str, Any]:
    """The settings of `ReadOptions` among `given`, which holds all that the user gave to the command."""
    chosen = {name: value for name, value in given.items() if name in ReadOptions.__struct_fields__}
    if column := split_column(given.get("split")):
        chosen["split_column"] = column
    return {name: value for name, value in chosen.items() if value is not None and (name in FILES or value != ())}


def _is_same(value: Any, recorded: Any) -> bool:
    """A table that is a Python object is never recorded."""
    return isinstance(value, str | bool | int | tuple) and value == recorded


def first_data(source: Any, given: Mapping[str, Any], *, format_1: bool = False) -> Dataset:
    """Return the data for a new encoder, or for a resumed run, which may have begun in `format_1`.

    `given` holds the settings that the user gave to the command.
    """
    chosen = _chosen(given)
    if isinstance(source, Dataset):  # A config repeats the flags that it was read with.
        applied = build(ReadOptions, convert_all(source.reading, fields_of([ReadOptions])))
        others = {name: value for name, value in chosen.items() if not _is_same(value, getattr(applied, name))}
        chosen = others if others.keys() <= _AFTER_READING else chosen
    reading = build(ReadOptions, chosen)
    if format_1 or (isinstance(source, Dataset) and source.format_1):
        return dataclasses.replace(read_data(source, reading, PreviousRun(format_1=True)), format_1=True)
    return without_label_copies(require_ignored(read_data(source, reading), reading.ignore))


def recorded_settings(data: Dataset, given: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that load `data` again, from any working directory."""
    ignored = tuple(dict.fromkeys([*given.get("ignore", ()), *data.ignored]))
    objects = {name: OBJECTS for name in FILES if given.get(name) is not None}
    return objects | {**data.reading, "data": data.source or OBJECTS, "ignore": ignored, "directed": data.directed}


def data_for(manifest: "Manifest", source: Any, given: Mapping[str, Any], *, to_train: bool = False) -> Dataset:
    """Return the data for a saved encoder: `source`, or if that is `None` the data that it records.

    What its run ignored is left out, and its choices of columns hold in new tables that have those columns.
    A run of format 1 gets its own data back as it saw it, unless a new model is to be trained on that data.
    """
    read_now = partial(read_for, manifest, source, given)
    if not manifest.data.format_1:
        return read_now()
    if isinstance(source, Dataset) and source.source and not source.format_1:  # Its files are read again.
        source, given = source.source, {name: source.reading.get(name) for name in FILES} | dict(given)
    then = own_data(manifest, partial(read_for, manifest, source, given, format_1=True))
    if then is None:
        return read_now()
    return require_same_graph(then, read_now) if to_train else then


def read_for(manifest: "Manifest", source: Any, given: Mapping[str, Any], *, format_1: bool = False) -> Dataset:
    """Read `source` for a saved encoder, by today's rules or by those of `format_1`."""
    recorded, directed = manifest.data, manifest.schema.directed or None
    if directed and isinstance(source, Dataset) and not source.directed:
        logger.warning(
            "The encoder was pretrained on directed edges, and takes those of %s as pointing both ways. "
            "To keep their directions, use load_data(..., directed=True).",
            source.name,
        )
    chosen, before = _chosen(given), convert_all(recorded.reading, fields_of([ReadOptions]))
    is_same = source is None or (
        isinstance(source, str | os.PathLike) and canonical_source(os.fspath(source)) == recorded.source
    )
    inherited = before if is_same else {}
    if is_same and any(name in chosen for name in FILES):  # A new table need not have the old one's columns.
        is_same, inherited = False, {name: before[name] for name in FILES if name in before}
    reading = build(ReadOptions, {"directed": directed, **inherited, **chosen})
    # A column that was the label or the split is still no feature.
    replaced = [name for name in before.get("label", ()) if "label" in chosen]
    ignore = [name for name in (*recorded.ignored, *replaced) if not matching(name, (*LABEL_NAMES, *reading.label))]
    reading = replace(reading, ignore=tuple(dict.fromkeys([*ignore, *reading.ignore])))
    if source is None and recorded.source is None:
        raise InputError("This encoder was pretrained on Python objects, so give the data to use (`data=`).")
    try:
        earlier = (PreviousRun() if is_same else _earlier(manifest, before))._replace(format_1=format_1)
        data = read_data(recorded.source if source is None else source, reading, earlier)
    except InputError as error:
        if source is not None or (chosen and Path(recorded.source or "").exists()):
            raise
        raise InputError(f"Cannot load the data that the checkpoint records; give `data=`. {error}") from None
    for part in manifest.schema.given:
        if part.on == "node" and matching(part.name, reading.label):
            part.require(data)
    return dataclasses.replace(data, format_1=True) if format_1 else data


def _earlier(manifest: "Manifest", before: Mapping[str, Any]) -> PreviousRun:
    """A few new rows may look like numbers or dates where the encoder's own were text, so those are named."""
    given = manifest.schema.given
    texts = [part.name for part in given if isinstance(part, OneHot | Words)]
    reading = build(ReadOptions, {**before, "categorical": (*before.get("categorical", ()), *texts)})
    return PreviousRun(reading, tuple(part.name for part in given))
