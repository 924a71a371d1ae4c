"""The entry to the readers: resolving a name or a path, and reading it through the parse cache."""

import os
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import structs

from graphssl.config.reading import FILES, PreviousRun, ReadOptions
from graphssl.data.dataset import Dataset
from graphssl.data.label_copies import without_dimensions
from graphssl.data.notes import log_warnings
from graphssl.data.readers import digits
from graphssl.data.readers.detection import files_of, read_source
from graphssl.data.readers.options import require_labels, with_ignore_and_direction, with_split
from graphssl.data.readers.tables.files import folders
from graphssl.data.storage import download
from graphssl.data.storage.parse_cache import cached_only, cached_parse
from graphssl.data.unlabelled import without_unlabelled
from graphssl.errors import InputError, keyword, unknown
from graphssl.runtime import run_files

# A config holds this in place of the name or path of data that was given as Python objects.
OBJECTS = "(Python objects)"


def split_column(split: Any) -> str | None:
    """Return the name in the rule `column:NAME`, or `None` for any other rule."""
    kind, _, name = str(split).partition(":")
    return name.strip() if kind.strip().lower() == "column" and name.strip() else None


def require_ignored(data: Dataset, ignore: Sequence[str]) -> Dataset:
    """Return the data, after checking that it had every feature that was to be ignored."""
    for name in ignore:
        if name not in data.ignored:
            raise unknown("column to ignore", name, [*data.columns, *data.edges.columns, "weight"])
    return data


def read_data(source: Any, reading: ReadOptions, earlier: PreviousRun | None = None) -> Dataset:
    """Read any source and log its warnings. `ignore` may name features that the data lacks."""
    data = _cached_or_parsed(source, reading, earlier or PreviousRun())
    logged = source.notes if isinstance(source, Dataset) else ()
    log_warnings(note for note in data.warnings if note not in logged)
    return data


def _cached_or_parsed(source: Any, reading: ReadOptions, earlier: PreviousRun) -> Dataset:
    files = {name: _found(name, file) for name in FILES if (file := getattr(reading, name)) is not None}
    reading = structs.replace(reading, **files)
    name = canonical_source(os.fspath(source)) if isinstance(source, str | os.PathLike) else None
    parse = partial(_parsed, source, name, reading, earlier)
    if name is None or name == digits.NAME or not all(isinstance(file, str) for file in files.values()):
        return parse()
    path = _path(name)

    def paths() -> list[Path]:
        found = [path, *files_of(path), *map(Path, files.values())]
        return list(dict.fromkeys(part for each in found for part in folders.part_files(each) or [each]))

    # A resumed run's config says `directed=False` where its first command left that to the data.
    if reading.directed is False:
        data = cached_only(path, paths, (name, structs.replace(reading, directed=None), earlier))
        if (
            data is not None
            and not data.directed
            and all(note.kind != "mixed-directions" for note in data.warnings)
        ):
            return data
    return cached_parse(path, paths, (name, reading, earlier), parse)


def _path(name: str) -> Path:
    return download.fetch(name) if download.known(name) else Path(name)


def _parsed(source: Any, name: str | None, reading: ReadOptions, earlier: PreviousRun) -> Dataset:
    files = {key: file for key in FILES if (file := getattr(reading, key)) is not None}
    if isinstance(source, Dataset) and files:
        data = replace(read_source(source, reading, earlier), source=None, reading={})
    elif isinstance(source, Dataset):
        require_labels(source, reading)
        data = with_split(source, reading.split_column)
    else:
        found = source if name is None else digits.read_digits() if name == digits.NAME else _path(name)
        data = read_source(found, reading, earlier)
        own = all(isinstance(file, str) for file in files.values())
        chosen = {key: value for key, value in structs.asdict(reading).items() if own or key not in FILES}
        chosen = {key: value for key, value in chosen.items() if value and key not in ("ignore", "directed")}
        data = replace(data, source=name if own else None, reading={**data.reading, **chosen})
    if not earlier.format_1 and (reading.unlabelled or not isinstance(source, Dataset) or files):
        data = without_unlabelled(data, reading.unlabelled or earlier.reading.unlabelled)
    if allowed := {name: value for name in ("keep", "allow_drift") if (value := getattr(reading, name))}:
        data = replace(data, reading={**data.reading, **allowed})  # These apply to a `Dataset` too.
    return without_dimensions(with_ignore_and_direction(data, reading), reading.ignore)


def _found(name: str, file: Any) -> Any:
    """Return the absolute path of a file that an option names, and any other value as it is."""
    if not isinstance(file, str | os.PathLike):
        return file
    if file == OBJECTS:
        raise InputError(f"These settings are those of a run on Python objects, so give {keyword(name)} too.")
    if not (path := Path(file).expanduser()).is_file() and not folders.part_files(path):
        raise InputError(f"There is no file {os.fspath(file)!r} for {keyword(name)}. Check the path.")
    return str(path.resolve())


def canonical_source(source: str) -> str:
    """Return the spelling of a name or path that finds the same data from any working directory."""
    if source == OBJECTS:
        raise InputError("These settings are those of a run on Python objects, so give the data to use (`data=`).")
    path, names = Path(source).expanduser(), [digits.NAME, *download.KNOWN]
    holds_run = any((path / name).exists() for name in (run_files.ENCODER_JSON, run_files.STATE, run_files.RESULTS))
    name = digits.NAME if source.lower() == digits.NAME else download.known(source)
    if name and (holds_run or not path.exists()):
        return name
    if source and path.exists():
        return str(path.resolve())
    close = get_close_matches(source.lower(), names, n=1)
    hint = f"Did you mean {close[0]!r}?" if close else f"Check the path, or use a name like {download.EXAMPLES}."
    raise InputError(f"There is no file, folder or known data set {source!r}. {hint}")
