"""From the files or frames that the flags name to a `Dataset`."""

import tempfile
import zipfile
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from graphssl.config.reading import FILES, PreviousRun, ReadOptions
from graphssl.data import names
from graphssl.data.dataset import Dataset
from graphssl.data.notes import prefixed
from graphssl.data.readers.archive import AnyPath, read_bytes
from graphssl.data.readers.tables.choices import Choices
from graphssl.data.readers.tables.describe import Description
from graphssl.data.readers.tables.edges import kinds
from graphssl.data.readers.tables.edges.keys import Keyed, id_column, key_sources, rows_of
from graphssl.data.readers.tables.feature_files import FeatureFile, read_matrix
from graphssl.data.readers.tables.files.adjacency import read_adjacency
from graphssl.data.readers.tables.files.cells import Cells
from graphssl.data.readers.tables.files.dialects import split_neo4j_export
from graphssl.data.readers.tables.files.folders import (
    MATRICES,
    WORKBOOKS,
    Evidence,
    file_for,
    find_files,
    is_folder_of_tables,
    is_frame,
    suffix,
    table_files,
    unzipped,
)
from graphssl.data.readers.tables.files.header import Clues, to_table
from graphssl.data.readers.tables.files.sources import label_of, open_source
from graphssl.data.readers.tables.files.workbooks import sheet_roles
from graphssl.data.readers.tables.graphs import add_rows, read_graphs
from graphssl.data.readers.tables.smiles import has_header_above_smiles, read_molecules, smiles_column
from graphssl.data.readers.tables.table import TEXT, Table
from graphssl.data.wording import counted
from graphssl.errors import InputError


def read_tables(source: Any, reading: ReadOptions, earlier: PreviousRun) -> Dataset:
    """`source` is an edge list, a table of SMILES or a folder, or a `Dataset` that gets more from tables."""
    choices = Choices(reading, earlier.reading, earlier.features, earlier.format_1)
    description = Description(choices)
    name = _name(source)
    source = unzipped(source) if isinstance(source, Path) else source
    files = _files(source, choices)
    raw = {role: _open_file(file, role, choices) for role, file in files.items()}
    data = source if isinstance(source, Dataset) else None
    if isinstance(first := raw.get("data"), Cells | Table):
        data = read_adjacency(name, label_of(files["data"], "data"), first, choices)
        if data is not None:
            del raw["data"]
    del first
    opened = _with_headers(raw, files, choices)
    del raw
    _split_export(opened, choices)
    main, labels = opened.pop("data", None), opened.pop("graph-labels", None)
    if is_folder_of_tables(source) and labels is None:
        role = next((role for role, each in opened.items() if _has_a_row_per_graph(each, choices)), "")
        labels = opened.pop(role, None)
    if is_folder_of_tables(source) and isinstance(main, Table) and not opened and not choices.format_1:
        files = _tables_of_ends(source, main, files.values(), choices)
        opened = _with_headers(
            {role: open_source(file, role, choices) for role, file in files.items()}, files, choices
        )
    of_nodes = [opened[role] for role in ("nodes", "features") if role in opened]
    if not isinstance(main, Table):
        assert data is not None
        ids = pa.array(data.ids("node"), TEXT)
        for keyed in key_sources(of_nodes, ids, choices, ordered=True):
            add_rows(keyed, ids, keyed.graphs is not None, description)
    elif column := smiles_column(main, choices):
        if of_nodes:
            raise InputError(
                "The atoms of molecules get their features from RDKit. Leave out `nodes=` and `features=`."
            )
        data = read_molecules(name, main, column, description)
    else:
        data = read_graphs(name, main, of_nodes, description)
    if isinstance(labels, Table):
        _add_graph_labels(data, labels, description)
    return description.applied(data)


def _tables_of_ends(folder: AnyPath, edges: Table, taken: Collection[Any], choices: Choices) -> dict[str, AnyPath]:
    """Return the node tables that are named after the edges' two columns, such as `users.csv` and `movies.csv`."""
    paths = [path for path in table_files(folder) if path not in taken and suffix(path) not in MATRICES]
    ends = [name for name in list(edges.columns)[:200] if kinds.noun(name)]
    found = [path for name in ends for path in paths if kinds.is_named_after(path.name, name)]
    if len(ends) != 2 or not 0 < len(set(found)) == len(found) <= 2:
        return {}
    choices.notes[0] = (
        f"took {edges.name} as the data, and {names.listed(path.name for path in found)} as its nodes"
    )
    return dict(zip(("nodes", "features"), found, strict=False))


def _has_a_row_per_graph(table: Table | FeatureFile, choices: Choices) -> bool:
    """A folder's `labels.csv` may be of nodes or of graphs."""
    if not isinstance(table, Table) or choices.reading.nodes is not None:
        return False
    found = choices.asked(table, "graph_column") or choices.usual(table, names.GRAPH)
    return bool(found) and len(table.text(found[0]).unique()) == len(table) > 1


def _name(source: Any) -> str:
    if not isinstance(source, Path):
        return "graph"
    return source.name if is_folder_of_tables(source) else source.name.partition(".")[0] or source.name


def _files(source: Any, choices: Choices) -> dict[str, Any]:
    """The source for each role."""
    given = {name.replace("_", "-"): getattr(choices.reading, name) for name in FILES}
    given = {role: file for role, file in given.items() if file is not None}
    if is_folder_of_tables(source):
        given, note = find_files(source, given, partial(_evidence, choices=choices), choices.format_1)
        choices.notes.append(note)
    elif not isinstance(source, Dataset):
        given["data"] = source
    files = {
        role: file_for(role, Path(file) if isinstance(file, str) else file)
        if isinstance(file, str | AnyPath)
        else file
        for role, file in sorted(given.items(), key=lambda item: item[0] != "data")
    }
    book = files.get("data")
    if isinstance(book, AnyPath) and suffix(book) in WORKBOOKS and "data" in (sheets := sheet_roles(book)):
        files = {role: book for role in ("data", "nodes", "features", "graph-labels") if role in sheets} | files
    return files


def _evidence(path: AnyPath, choices: Choices) -> Evidence:
    """Return how surely a file of a folder holds the edges or the molecules."""
    with suppress(InputError):
        trial = Choices(choices.reading, choices.earlier, format_1=choices.format_1)
        raw = open_source(path, "data", trial)
        if read_adjacency("", "", raw, trial) is not None:
            return Evidence.POSSIBLE
        table = _with_headers({"data": raw}, {"data": path}, trial)["data"]
        assert isinstance(table, Table)
        titles = list(table.columns)[:200]
        pairs = names.end_pairs(titles) if table.headed else []
        is_pair = not table.headed and len(titles) == 2
        source, destination = (trial.asked(table, end) for end in ("source_column", "destination_column"))
        has_smiles = trial.asked(table, "smiles_column") or trial.usual(table, names.SMILES)
        if choices.format_1:
            return Evidence.NAMED if source or has_smiles or pairs or is_pair else Evidence.NONE
        if has_smiles or (source and (destination or not choices.reading.destination_column)):
            return Evidence.NAMED
        if choices.reading.source_column:
            return Evidence.NONE
        # Numbered columns such as `q1` and `q2` far into a table are measurements more often than nodes.
        if is_pair or any(names.is_usual(first) or first in titles[:3] for first, _ in pairs):
            return Evidence.NAMED
        ids = [name for name in titles if names.is_id(name)]
        return Evidence.POSSIBLE if pairs or len(ids) > 1 else Evidence.NONE
    return Evidence.NONE


def _open_file(source: Any, role: str, choices: Choices) -> Cells | Table | FeatureFile:
    is_table = suffix(source) not in MATRICES if isinstance(source, AnyPath) else is_frame(source)
    if role != "features" or is_table:
        return open_source(source, role, choices)
    if not isinstance(source, zipfile.Path):
        return read_matrix(source)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # NumPy maps its files from disk.
        copy = Path(folder, f"features{suffix(source)}")
        copy.write_bytes(read_bytes(source))
        try:
            return replace(read_matrix(copy), name=source.name, where=str(source))
        except InputError as error:
            raise InputError(str(error).replace(str(copy), str(source))) from None


def _split_export(opened: dict[str, Table | FeatureFile], choices: Choices) -> None:
    """Replace Neo4j's one table of a whole graph by its edges and its nodes."""
    whole = opened.get("data")
    if isinstance(whole, Table) and (tables := split_neo4j_export(whole, choices.keys())):
        if "nodes" in opened and opened.setdefault("features", opened["nodes"]) is not opened["nodes"]:
            raise InputError(f"{whole.where} holds its own table of nodes. Leave out `nodes=` or `features=`.")
        opened["data"], opened["nodes"] = tables
        choices.tables[:1] = tables
        choices.note(
            whole, f"of Neo4j's export, {len(tables[1]):,} rows are nodes and {len(tables[0]):,} are edges"
        )


def _with_headers(
    raw: dict[str, Cells | Table | FeatureFile], files: dict[str, Any], choices: Choices
) -> dict[str, Table | FeatureFile]:
    cells = {role: _cells(each) for role, each in raw.items()} if len(raw) > 1 else {}

    def known(role: str, texts: list[str]) -> bool | None:
        others = [part for key, parts in cells.items() if key != role for part in parts]
        return any(pc.is_in(part, pa.array(texts, TEXT)).true_count for part in others) if others else None

    opened: dict[str, Table | FeatureFile] = {}
    for role, each in raw.items():
        if isinstance(each, Cells):
            name = label_of(files[role], role)
            header, before = (_header(role, name, each, flags) for flags in (choices.reading, choices.earlier))
            if header is None and role == "data" and not choices.format_1:
                header = has_header_above_smiles(each)
            ignore = (*choices.reading.ignore, *choices.earlier.ignore)
            clues = Clues(role, header, before, choices.keys(), partial(known, role), ignore, choices.format_1)
            opened[role] = table = to_table(name, each, clues)
            if role in (*choices.earlier.header, *choices.earlier.no_header) and table.headed == before:
                setting = "header" if before else "no_header"
                choices.headers[setting] = (*choices.headers.get(setting, ()), role)
            choices.notes += [prefixed(name, note) for note in each.notes]
        else:
            opened[role] = each
    choices.tables += [each for each in opened.values() if isinstance(each, Table)]
    return opened


def _header(role: str, name: str, cells: Cells, reading: ReadOptions) -> bool | None:
    if role in (*reading.header, *reading.no_header):
        return role in reading.header
    if suffix(Path(name)) == ".smi" and len(cells.rows):
        return any(names.key(cell) in names.SMILES for cell in cells.rows[0].as_py())
    return None


def _cells(source: Cells | Table | FeatureFile) -> list[pa.Array]:
    """Those that could be ids."""
    if isinstance(source, Cells):
        return [source.rows[1:].flatten()]
    if isinstance(source, Table):
        return [source.text(name) for name in list(source.columns)[:20] if not source.is_nested(name)]
    return [] if source.ids is None else [source.ids]


def _add_graph_labels(data: Dataset, table: Table, description: Description) -> None:
    choices, ids = description.choices, pa.array(data.ids("graph"), TEXT)
    if not data.is_collection and "graph" not in data.given_ids:
        raise InputError(
            f"{table.where} labels graphs, and the data is one graph. Name the column that says which graph a row "
            "belongs to with `graph_column=`, or give node labels as `nodes=`."
        )
    setting = "id_column" if data.smiles is not None else "graph_column"
    keyed = Keyed(table, table.ids(id_column(table, choices, ids, setting)))
    rows = rows_of(keyed, ids, False, choices)
    if unlabelled := int(np.sum(rows < 0)):
        choices.note(table, f"{counted(unlabelled, 'graph has', 'graphs have')} no row, and so no label")
    description.add(table.take(rows), "graph")
