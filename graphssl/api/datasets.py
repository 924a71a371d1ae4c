"""Opening the data of a command: for a new encoder, or as a checkpoint's own data was read."""

import logging
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from graphssl.checkpoint.manifest import Manifest
from graphssl.data.attributes import LABEL_NAMES
from graphssl.data.dataset import Dataset
from graphssl.data.load import OBJECTS, read_data, require_ignored
from graphssl.errors import InputError
from graphssl.settings.fields import build
from graphssl.settings.reading import Reading

logger = logging.getLogger(__name__)


def first_data(source: Any, given: Mapping[str, Any]) -> Dataset:
    """The data for a new encoder. `given` holds the settings that the user gave to the command."""
    reading = build(Reading, given)
    return require_ignored(read_data(source, reading), reading.ignore)


def recorded_settings(data: Dataset, given: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that load `data` again, from any working directory."""
    ignored = tuple(dict.fromkeys([*given.get("ignore", ()), *data.ignored]))
    return {**data.reading, "data": data.source or OBJECTS, "ignore": ignored, "directed": data.directed}


def data_for(manifest: Manifest, source: Any, given: Mapping[str, Any]) -> Dataset:
    """The data for a saved encoder: `source`, or if that is `None` the data that it records.

    What its run ignored is left out.
    """
    recorded, directed = manifest.data, manifest.schema.directed or None
    if directed and isinstance(source, Dataset) and not source.directed:
        logger.warning(
            "The encoder was pretrained on directed edges, and takes those of %s as pointing both ways. "
            "To keep their directions, use load_data(..., directed=True).",
            source.name,
        )
    reading = build(Reading, {"directed": directed, **(recorded.reading if source is None else {}), **given})
    ignore = [name for name in recorded.ignored if name not in (*LABEL_NAMES, *reading.label)]
    reading = replace(reading, ignore=tuple(dict.fromkeys([*ignore, *reading.ignore])))
    if source is not None:
        return read_data(source, reading)
    if recorded.source is None:
        raise InputError("This encoder was pretrained on Python objects, so give the data to use (--data).")
    try:
        return read_data(recorded.source, reading)
    except InputError as error:
        raise InputError(f"Cannot load the data that the checkpoint records; give --data. {error}") from None
