"""The settings that a run records so that its data can be read again, from any working directory."""

from typing import Any, TypeVar

from graphssl.config.reading import FILES, ReadRequest
from graphssl.data.dataset import Dataset
from graphssl.data.readers.load import OBJECTS

R = TypeVar("R", bound=ReadRequest)


def reading_settings(data: Dataset) -> dict[str, Any]:
    """Return the keywords that read `data` again."""
    return {**data.reading, "data": data.source or OBJECTS, "ignore": data.ignored, "directed": data.directed}


def with_recorded_reading(request: R, data: Dataset) -> R:
    """Return `request` with the settings that read `data` again. Frames and arrays become a placeholder."""
    tables = {name: OBJECTS for name in FILES if getattr(request.reading, name) is not None}
    ignore = tuple(dict.fromkeys([*request.reading.ignore, *data.ignored]))
    return request.updated(**tables).updated(**reading_settings(data)).updated(ignore=ignore)
