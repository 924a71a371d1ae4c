"""Finding the file or frame for each role, and opening it as a table with a header."""

import tempfile
import zipfile
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import compute as pc

from graphssl.config.reading import FILES, ReadOptions
from graphssl.data import names
from graphssl.data.dataset import Dataset
from graphssl.data.notes import prefixed
from graphssl.data.readers.archive import AnyPath, read_bytes
from graphssl.data.readers.tables.context import ReadContext
from graphssl.data.readers.tables.edges import kinds
from graphssl.data.readers.tables.feature_files import FeatureFile, read_matrix
from graphssl.data.readers.tables.files.adjacency import read_adjacency
from graphssl.data.readers.tables.files.dialects import split_neo4j_export
from graphssl.data.readers.tables.files.folders import (
    MATRICES,
    Confidence,
    file_for,
    find_files,
    is_folder_of_tables,
    is_frame,
    suffix,
    table_files,
)
from graphssl.data.readers.tables.files.header import to_table
from graphssl.data.readers.tables.files.header_hints import HeaderHints
from graphssl.data.readers.tables.files.raw_table import RawTable
from graphssl.data.readers.tables.files.sources import display_name, open_source
from graphssl.data.readers.tables.files.workbooks import is_workbook, sheet_roles
from graphssl.data.readers.tables.smiles import has_header_above_smiles, join_titles
from graphssl.data.readers.tables.table import TEXT, Table
from graphssl.errors import InputError


def tables_named_after_ends(
    folder: AnyPath, edges: Table, taken: Collection[Any], context: ReadContext
) -> dict[str, AnyPath]:
    """Return the node tables that are named after the edges' two columns, such as `users.csv` and `movies.csv`."""
    paths = [path for path in table_files(folder) if path not in taken and suffix(path) not in MATRICES]
    ends = [name for name in list(edges.columns)[:200] if kinds.noun(name)]
    found = [path for name in ends for path in paths if kinds.is_named_after(path.name, name)]
    if len(ends) != 2 or not 0 < len(set(found)) == len(found) <= 2:
        return {}
    context.notes[0] = (
        f"took {edges.name} as the data, and {names.listed(path.name for path in found)} as its nodes"
    )
    return dict(zip(("nodes", "features"), found, strict=False))


def files_by_role(source: Any, context: ReadContext) -> dict[str, Any]:
    """Return the file or frame for each role, with the data first."""
    given = {name.replace("_", "-"): getattr(context.options, name) for name in FILES}
    given = {role: file for role, file in given.items() if file is not None}
    if is_folder_of_tables(source):
        given, note = find_files(source, given, partial(_confidence, context=context), context.format_1)
        context.notes.append(note)
    elif not isinstance(source, Dataset):
        given["data"] = source
    files = {
        role: file_for(role, Path(file) if isinstance(file, str) else file)
        if isinstance(file, str | AnyPath)
        else file
        for role, file in sorted(given.items(), key=lambda item: item[0] != "data")
    }
    book = files.get("data")
    if isinstance(book, AnyPath) and is_workbook(book) and "data" in (sheets := sheet_roles(book)):
        files = {role: book for role in ("data", "nodes", "features", "graph-labels") if role in sheets} | files
    return files


def _confidence(path: AnyPath, context: ReadContext) -> Confidence:
    """Return how surely a file of a folder holds the edges or the molecules."""
    with suppress(InputError):
        trial = ReadContext(context.options, context.previous, format_1=context.format_1)
        raw = open_source(path, "data", trial)
        if read_adjacency("", "", raw, trial) is not None:
            return Confidence.POSSIBLE
        table = with_headers({"data": raw}, {"data": path}, trial)["data"]
        assert isinstance(table, Table)
        titles = list(table.columns)[:200]
        pairs = names.end_pairs(titles) if table.has_header else []
        is_pair = not table.has_header and len(titles) == 2
        source, destination = (trial.named_columns(table, end) for end in ("source_column", "destination_column"))
        has_smiles = trial.named_columns(table, "smiles_column") or trial.with_usual_names(table, names.SMILES)
        if context.format_1:
            return Confidence.NAMED if source or has_smiles or pairs or is_pair else Confidence.NONE
        if has_smiles or (source and (destination or not context.options.destination_column)):
            return Confidence.NAMED
        if context.options.source_column:
            return Confidence.NONE
        # Numbered columns such as `q1` and `q2` far into a table are measurements more often than nodes.
        if is_pair or any(names.is_usual(first) or first in titles[:3] for first, _ in pairs):
            return Confidence.NAMED
        ids = [name for name in titles if names.is_id(name)]
        return Confidence.POSSIBLE if pairs or len(ids) > 1 else Confidence.NONE
    return Confidence.NONE


def open_role(source: Any, role: str, context: ReadContext) -> RawTable | Table | FeatureFile:
    """Open the file or frame for a role. Only `features` may be a matrix rather than a table."""
    is_table = suffix(source) not in MATRICES if isinstance(source, AnyPath) else is_frame(source)
    if role != "features" or is_table:
        return open_source(source, role, context)
    if not isinstance(source, zipfile.Path):
        return read_matrix(source)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # NumPy maps its files from disk.
        copy = Path(folder, f"features{suffix(source)}")
        copy.write_bytes(read_bytes(source))
        try:
            return replace(read_matrix(copy), name=source.name, where=str(source))
        except InputError as error:
            raise InputError(str(error).replace(str(copy), str(source))) from None


def split_export(opened: dict[str, Table | FeatureFile], context: ReadContext) -> None:
    """Replace Neo4j's one table of a whole graph by its edges and its nodes."""
    whole = opened.get("data")
    if isinstance(whole, Table) and (tables := split_neo4j_export(whole, context.named_keys())):
        if "nodes" in opened and opened.setdefault("features", opened["nodes"]) is not opened["nodes"]:
            raise InputError(f"{whole.where} holds its own table of nodes. Leave out `nodes=` or `features=`.")
        opened["data"], opened["nodes"] = tables
        context.tables[:1] = tables
        context.note(
            whole, f"of Neo4j's export, {len(tables[1]):,} rows are nodes and {len(tables[0]):,} are edges"
        )


def with_headers(
    raw: dict[str, RawTable | Table | FeatureFile], files: dict[str, Any], context: ReadContext
) -> dict[str, Table | FeatureFile]:
    """Find the header of each raw table. The ids in one file help to tell names from values in another."""
    cells = {role: _cells(each) for role, each in raw.items()} if len(raw) > 1 else {}

    def known(role: str, texts: list[str]) -> bool | None:
        others = [part for key, parts in cells.items() if key != role for part in parts]
        return any(pc.is_in(part, pa.array(texts, TEXT)).true_count for part in others) if others else None

    opened: dict[str, Table | FeatureFile] = {}
    for role, each in raw.items():
        if isinstance(each, RawTable):
            name = display_name(files[role], role)
            if role == "data" and not context.format_1:
                join_titles(each)
            header, before = (_header(role, name, each, flags) for flags in (context.options, context.previous))
            if header is None and role == "data" and not context.format_1:
                header = has_header_above_smiles(each)
            ignore = (*context.options.ignore, *context.previous.ignore)
            hints = HeaderHints(
                role, header, before, context.named_keys(), partial(known, role), ignore, context.format_1
            )
            opened[role] = table = to_table(name, each, hints)
            if role in (*context.previous.header, *context.previous.no_header) and table.has_header == before:
                setting = "header" if before else "no_header"
                context.headers[setting] = (*context.headers.get(setting, ()), role)
            context.notes += [prefixed(name, note) for note in each.notes]
        else:
            opened[role] = each
    context.tables += [each for each in opened.values() if isinstance(each, Table)]
    return opened


def _header(role: str, name: str, cells: RawTable, options: ReadOptions) -> bool | None:
    """Return whether the settings or the file's format say that there is a header, or `None` if they do not say."""
    if role in (*options.header, *options.no_header):
        return role in options.header
    if suffix(Path(name)) == ".smi" and len(cells.rows):
        return any(names.key(cell) in names.SMILES for cell in cells.rows[0].as_py())
    return None


def _cells(source: RawTable | Table | FeatureFile) -> list[pa.Array]:
    """Return the cells of a source that could be ids."""
    if isinstance(source, RawTable):
        return [source.rows[1:].flatten()]
    if isinstance(source, Table):
        return [source.text(name) for name in list(source.columns)[:20] if not source.is_nested(name)]
    return [] if source.ids is None else [source.ids]
