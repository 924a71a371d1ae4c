"""Which files are tables, and which of a folder's files is which. Nothing slow is imported to tell."""

import sys
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

from graphssl.data.tables import names
from graphssl.errors import InputError

EXCEL, PARQUET, MATRICES = (".xlsx", ".xlsm"), (".parquet", ".pq"), (".npy", ".npz", ".json")
TEXT_FILES = (".csv", ".tsv", ".tab", ".txt", ".dat", ".edgelist", ".edges", ".cites", ".content", ".smi")
_NO_DATA = {"readme", "license", "licence", "notes", "requirements", "rejected"}
_WORDS = {
    "graph-labels": {"graphlabels", "graphlabel", "graphs", "graphtargets"},
    "data": {"edges", "edge", "edgelist", "links", "cites", "relationships", "smi"},
    "features": {"features", "feature", "feats", "attributes", "embeddings"},
    "labels": {"labels", "label", "target", "targets", "classes"},
    "nodes": {"nodes", "node", "nodelist", "vertices", "content"},
}


def is_frame(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame | pandas.Series)


def suffix(path: Path) -> str:
    """Of `edges.CSV.gz`, `.csv`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def named_role(name: str) -> str | None:
    """What a file or a sheet holds, to go by its name."""
    words = names.words(name.replace("2vec", "vec").replace("nodevec", ""))
    found = {*words, *map("".join, pairwise(words))}
    return next((role for role, usual in _WORDS.items() if found & usual), None)


def table_files(folder: Path) -> list[Path]:
    return [
        path
        for path in sorted(folder.iterdir())
        if path.is_file()
        and suffix(path) in (*TEXT_FILES, *EXCEL, *PARQUET, *MATRICES)
        and not path.name.startswith((".", "~$"))
        and _NO_DATA.isdisjoint(names.words(path.name))
    ]


def is_table(path: Path) -> bool:
    """Whether it is a table, or a folder with an edge list at its top that is not part of a TU or OGB set."""
    if not path.is_dir():
        return suffix(path) in (*TEXT_FILES, *EXCEL, *PARQUET)
    found = [file for file in table_files(path) if suffix(file) not in MATRICES]
    other = any(file.name.lower().endswith("_a.txt") or "num-node-list" in file.name for file in found)
    return not other and any(named_role(file.name) == "data" for file in found)


def find_files(
    folder: Path, given: dict[str, Any], holds_data: Callable[[Path], bool]
) -> tuple[dict[str, Any], str]:
    """The file for each role that is not `given`, by its name or else by what it holds, and a note of them."""
    taken = [source for source in given.values() if isinstance(source, str)]
    paths = [path for path in table_files(folder) if str(path.resolve()) not in taken]
    found: dict[str | None, list[Path]] = {}
    for path in paths:
        found.setdefault("features" if suffix(path) in MATRICES else named_role(path.name), []).append(path)
    others = found.pop(None, [])
    if "data" not in found:
        found["data"] = others if len(others) == 1 else [path for path in others if holds_data(path)]
        others = [path for path in others if path not in found["data"]]
    if not found["data"]:
        raise InputError(
            f"Cannot tell which file of {folder} holds the edges: {names.listed(path.name for path in paths)}. "
            "Give that one as --data, and any node table as --nodes."
        )
    if "nodes" not in found and len(others) == 1:
        found["nodes"] = others
    if len(matrices := found.get("features", [])) > 1:
        found["features"] = [path for path in matrices if named_role(path.name) == "features"] or matrices
    if "labels" in found:
        second = "features" if "nodes" in found or "nodes" in given else "nodes"
        found.setdefault(second, []).extend(found.pop("labels"))

    files = {}
    for role, candidates in found.items():
        if role not in given and len(candidates) > 1:
            raise InputError(
                f"{names.listed(path.name for path in candidates)} in {folder} could each be --{role}. "
                "Name the files with --data, --nodes and --features."
            )
        if role not in given:
            files[str(role)] = candidates[0]
    note = "took " + ", ".join(
        f"{path.name} as the {role.replace('-', ' ')}" for role, path in sorted(files.items())
    )
    if unused := [path.name for path in paths if path not in files.values()]:
        note += f", and not {names.listed(unused)}"
    return files | given, note
