"""Telling which files are tables, and which role each file of a folder has. This module imports nothing slow."""

import re
import sys
from collections.abc import Callable
from enum import IntEnum
from itertools import pairwise
from pathlib import Path
from typing import Any

from graphssl.data import names
from graphssl.data.readers.archive import COMPRESSED, AnyPath, open_zip
from graphssl.errors import InputError, keyword

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET, MATRICES = (".parquet", ".pq"), (".npy", ".npz", ".json")
TEXT_FILES = (".csv", ".tsv", ".tab", ".txt", ".dat", ".edgelist", ".edges", ".cites", ".content", ".smi")
# RecBole's files tell their roles by their suffixes.
_RECBOLE = {".inter": "data", ".user": "nodes", ".item": "nodes"}
_TABLES = (*TEXT_FILES, *WORKBOOKS, *PARQUET, *_RECBOLE)
# A folder's reader passed over these files when runs were saved in format 1.
_UNSEEN_IN_FORMAT_1 = (".xlsb", ".xls", ".ods", ".zip", ".bz2", ".xz", *_RECBOLE)
# Spark, Hadoop, Dask, Hive, DuckDB, Arrow, Redshift and Snowflake name the parts of one table like this.
_PART = re.compile(
    r"(part|data)[-._]([mr]-)?\d{5,}.*|part[-.]\d+\..*|\d+\.part"
    r"|\d{6}_\d+.*|[0-9a-f]{32}-\d+\..*|\d{4}_part_\d\d.*|data_\d+_\d+_\d+\..*"
)
# BigQuery and Beam put a table's own name before the number of each part.
_NAMED_PART = re.compile(r"(.*?)(0{8}\d{4}|\d{5}-of-\d{5})(\..*)?")
_NO_DATA = {"readme", "license", "licence", "notes", "requirements", "rejected"}
_WORDS = {
    "graph-labels": {"graphlabels", "graphlabel", "graphs", "graphtargets"},
    "data": {"edges", "edge", "edgelist", "links", "cites", "relationships", "smi"},
    "features": {"features", "feature", "feats", "attributes", "embeddings"},
    "labels": {"labels", "label", "target", "targets", "classes"},
    "nodes": {"nodes", "node", "nodelist", "vertices", "content"},
}


class Confidence(IntEnum):
    """The confidence that a table's columns are those of edges or molecules."""

    NONE = 0
    POSSIBLE = 1  # It may have two columns of ids, as any table of a database does.
    NAMED = 2


def is_frame(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame | pandas.Series)


def suffix(path: AnyPath) -> str:
    """Return the suffix of a file's content, which is `.csv` for `edges.CSV.gz` and for `edges.csv.zip`."""
    name = Path(path.name.lower())
    is_packed = name.suffix in COMPRESSED or (name.suffix == ".zip" and Path(name.stem).suffix in _TABLES)
    return Path(name.stem).suffix if is_packed else name.suffix


def named_role(name: str) -> str | None:
    """Return the role that the name of a file or a sheet suggests."""
    words = names.words(name.replace("2vec", "vec").replace("nodevec", ""))
    found = {*words, *map("".join, pairwise(words))}
    return next((role for role, usual in _WORDS.items() if found & usual), None)


def _role(path: AnyPath) -> str | None:
    if suffix(path) in MATRICES:
        return "features"
    return "data" if _is_konect(path) else _RECBOLE.get(suffix(path)) or named_role(path.name)


def _is_konect(path: AnyPath) -> bool:
    if not path.name.startswith("out.") or suffix(path) in (*_TABLES, *MATRICES) or not path.is_file():
        return False
    with path.open("rb") as stream:
        return stream.read(1) == b"%"


def _entries(folder: AnyPath) -> list[Any]:
    """Return a folder's entries in order, without what macOS, Office and Hadoop leave behind."""
    entries = [path for path in folder.iterdir() if not path.name.startswith((".", "~$", "__MACOSX"))]
    return sorted(entries, key=lambda path: path.name)


def part_files(folder: AnyPath) -> list[Any]:
    """Return the files of a folder that is one table in parts, as Spark writes, and none for any other path."""
    if not folder.is_dir():
        return []
    entries = [path for path in _entries(folder) if not path.name.startswith("_")]
    files = [path for path in entries if not path.is_dir()]
    partitions = [path for path in entries if path.is_dir() and "=" in path.name]
    is_marked = (folder / "_SUCCESS").exists() or suffix(folder) in PARQUET or "=" in folder.name
    parts = [path for path in files if _PART.fullmatch(path.name)]
    others = [path for path in files if suffix(path) in _TABLES and not _PART.fullmatch(path.name)]
    stems = {match and match[1] for match in (_NAMED_PART.fullmatch(path.name) for path in files)}
    if len(stems) == 1 and None not in stems and len(files) > 1:
        parts = files
    elif is_marked and len({(suffix(path), named_role(path.name)) for path in others}) == 1 and not parts:
        parts = others
    elif any(_NO_DATA.isdisjoint(names.words(path.name)) for path in others):
        return []
    return parts + [part for partition in partitions for part in part_files(partition)]


def table_files(folder: AnyPath) -> list[Any]:
    """Return a folder's tables and feature files. A packed copy of one of them is left out."""
    entries = [path for path in _entries(folder) if _NO_DATA.isdisjoint(names.words(path.name))]

    def is_wanted(path: AnyPath) -> bool:
        if path.is_dir():
            return "=" not in path.name and bool(part_files(path))
        name = Path(path.name)
        if name.suffix.lower() in (".zip", ".bz2", ".xz") and (folder / name.stem).exists():
            return False
        return suffix(path) in (*_TABLES, *MATRICES) or _is_konect(path)

    return [path for path in entries if path.exists() and is_wanted(path)]


def is_table(path: Path) -> bool:
    """Return whether a path is a table, or a folder with an edge list at its top that is no TU or OGB set."""
    if not path.is_dir():
        return suffix(path) in _TABLES or _is_konect(path)
    found = [file for file in table_files(path) if suffix(file) not in MATRICES]
    other = any(file.name.lower().endswith("_a.txt") or "num-node-list" in file.name for file in found)
    return bool(part_files(path)) or (not other and any(_role(file) == "data" for file in found))


def is_folder_of_tables(source: Any) -> bool:
    return isinstance(source, AnyPath) and source.is_dir() and not part_files(source)


def unzipped(path: AnyPath) -> AnyPath:
    """Return the only table of a zip, or its folder of tables. Any other path is returned as it is."""
    if not isinstance(path, Path) or path.suffix.lower() != ".zip" or path.is_dir():
        return path
    folder = open_zip(path)
    while not part_files(folder):
        if found := table_files(folder):
            return found[0] if len(found) == 1 else folder
        entries = [entry for entry in _entries(folder) if _NO_DATA.isdisjoint(names.words(entry.name))]
        if len(entries) != 1:
            held = names.listed(entry.name for entry in entries)
            raise InputError(f"{path} holds no data set that graphssl reads, only {held}. Give one table of it.")
        if not (folder := entries[0]).is_dir():
            break
    return folder


def file_for(role: str, source: AnyPath) -> AnyPath:
    """Return the table that a setting means by this path, which in a zip is the one named for the role."""
    if not is_folder_of_tables(source := unzipped(source)):
        return source
    paths = table_files(source)
    if len(found := [path for path in paths if _role(path) == role]) != 1:
        raise InputError(
            f"Cannot tell which file of {source} is {role_keyword(role)}: "
            f"{names.listed(path.name for path in paths)}. Give that one alone."
        )
    return found[0]


def find_files(
    folder: AnyPath, given: dict[str, Any], confidence: Callable[[AnyPath], Confidence], format_1: bool
) -> tuple[dict[str, Any], str]:
    """Return the file for each role, and a note of them. Those not `given` are found by name or by content."""
    taken = [source for source in given.values() if isinstance(source, str)]
    paths = [path for path in table_files(folder) if not isinstance(path, Path) or str(path.resolve()) not in taken]
    if format_1:
        paths = [path for path in paths if path.is_file() and not path.name.lower().endswith(_UNSEEN_IN_FORMAT_1)]
    found: dict[str | None, list[AnyPath]] = {}
    for path in paths:
        found.setdefault(_role(path), []).append(path)
    others = found.pop(None, [])
    if "data" not in found:
        found["data"] = others if len(others) == 1 else _likeliest(others, confidence)
        others = [path for path in others if path not in found["data"]]
    elif others and not format_1 and "links" in names.words(found["data"][0].name):
        # A database's `links` may link to other sites' ids, as MovieLens's does, beside the real edges.
        is_doubtful = confidence(found["data"][0]) < Confidence.NAMED
        found["data"] += [path for path in others if is_doubtful and confidence(path) == Confidence.NAMED]
    if not found["data"]:
        raise InputError(
            f"Cannot tell which file of {folder} holds the edges: {names.listed(path.name for path in paths)}. "
            "Give that one as `data=`, and any node table as `nodes=`."
        )
    if len(found["data"]) > 1:
        raise InputError(
            f"{names.listed(path.name for path in found['data'])} in {folder} could each be `data=`. Give the one "
            "that holds the edges as `data=`, its two nodes as `source_column=` and `destination_column=`, and any "
            "node table as `nodes=`."
        )
    if "nodes" not in found and len(others) == 1:
        found["nodes"] = others
    if [suffix(path) for path in found.get("nodes", [])] == [".item", ".user"]:
        found.setdefault("features", []).append(found["nodes"].pop(0))
    if len(matrices := found.get("features", [])) > 1:
        found["features"] = [path for path in matrices if named_role(path.name) == "features"] or matrices
    if "labels" in found:
        second = "features" if "nodes" in found or "nodes" in given else "nodes"
        found.setdefault(second, []).extend(found.pop("labels"))

    files = {}
    for role, candidates in found.items():
        if role not in given and len(candidates) > 1:
            raise InputError(
                f"{names.listed(path.name for path in candidates)} in {folder} could each be "
                f"{role_keyword(str(role))}. Name the files with `data=`, `nodes=` and `features=`."
            )
        if role not in given:
            files[str(role)] = candidates[0]
    note = "took " + ", ".join(f"{files[role].name} as the {role.replace('-', ' ')}" for role in sorted(files))
    if unused := [path.name for path in paths if path not in files.values()]:
        note += f", and not {names.listed(unused)}"
    return files | given, note


def _likeliest(paths: list[AnyPath], confidence: Callable[[AnyPath], Confidence]) -> list[AnyPath]:
    levels = [confidence(path) for path in paths]
    return [path for path, level in zip(paths, levels, strict=True) if level == max(*levels, Confidence.POSSIBLE)]


def role_keyword(role: str) -> str:
    """Return the setting that gives the file for a role, as a message names it."""
    return keyword(role.replace("-", "_"))
