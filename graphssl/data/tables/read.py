"""From the files or frames that the flags name to a `Dataset`."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from graphssl.data.dataset import Dataset
from graphssl.data.tables import names
from graphssl.data.tables.cells import Cells
from graphssl.data.tables.choices import Choices
from graphssl.data.tables.describe import Description
from graphssl.data.tables.folders import EXCEL, MATRICES, find_files, is_frame, suffix
from graphssl.data.tables.graphs import add_rows, key_sources, read_graphs
from graphssl.data.tables.header import Clues, to_table
from graphssl.data.tables.keys import Keyed, id_column, rows_of
from graphssl.data.tables.matrices import FeatureFile, read_matrix
from graphssl.data.tables.smiles import read_molecules, smiles_column
from graphssl.data.tables.sources import label_of, open_source, sheet_roles
from graphssl.data.tables.table import TEXT, Table
from graphssl.data.wording import counted
from graphssl.errors import InputError
from graphssl.settings.reading import FILES, Earlier, Reading


def read_tables(source: Any, reading: Reading, earlier: Earlier) -> Dataset:
    """`source` is an edge list, a table of SMILES or a folder, or a `Dataset` that gets more from tables."""
    choices = Choices(reading, earlier.reading, earlier.features, earlier.format_1)
    description = Description(choices)
    opened = _open(_files(source, choices), choices)
    main, labels = opened.pop("data", None), opened.pop("graph-labels", None)
    if isinstance(source, Path) and source.is_dir() and labels is None:
        role = next((role for role, each in opened.items() if _has_a_row_per_graph(each, choices)), "")
        labels = opened.pop(role, None)
    of_nodes = [opened[role] for role in ("nodes", "features") if role in opened]
    if not isinstance(main, Table):
        data = source
        ids = pa.array(data.ids("node"), TEXT)
        for keyed in key_sources(of_nodes, ids, choices, ordered=True):
            add_rows(keyed, ids, keyed.graphs is not None, description)
    elif column := smiles_column(main, choices):
        if of_nodes:
            raise InputError(
                "The atoms of molecules get their features from RDKit. Leave out --nodes and --features."
            )
        data = read_molecules(_name(source), main, column, description)
    else:
        data = read_graphs(_name(source), main, of_nodes, description)
    if isinstance(labels, Table):
        _add_graph_labels(data, labels, description)
    return description.applied(data)


def _has_a_row_per_graph(table: Table | FeatureFile, choices: Choices) -> bool:
    """A folder's `labels.csv` may be of nodes or of graphs."""
    if not isinstance(table, Table) or choices.reading.nodes is not None:
        return False
    found = choices.asked(table, "graph_column") or choices.usual(table, names.GRAPH)
    return bool(found) and len(table.text(found[0]).unique()) == len(table) > 1


def _name(source: Any) -> str:
    if not isinstance(source, Path):
        return "graph"
    return source.name if source.is_dir() else source.name.partition(".")[0] or source.name


def _files(source: Any, choices: Choices) -> dict[str, Any]:
    """The source for each role."""
    given = {name.replace("_", "-"): getattr(choices.reading, name) for name in FILES}
    given = {role: file for role, file in given.items() if file is not None}
    if isinstance(source, Dataset):
        return given
    if isinstance(source, Path) and source.is_dir():
        files, note = find_files(source, given, partial(_holds_data, choices=choices))
        choices.notes.append(note)
        source, given = files.pop("data"), files
    if isinstance(source, Path) and suffix(source) in EXCEL and "data" in (sheets := sheet_roles(source)):
        given = {role: source for role in ("nodes", "features", "graph-labels") if role in sheets} | given
    return {"data": source, **given}


def _holds_data(path: Path, choices: Choices) -> bool:
    """Whether a file's columns are named like those of edges or molecules."""
    with suppress(InputError):
        trial = Choices(choices.reading, choices.earlier)
        table = _open({"data": path}, trial)["data"]
        assert isinstance(table, Table)
        asked = trial.asked(table, "source_column") or trial.asked(table, "smiles_column")
        named = names.end_pairs(list(table.columns)[:200]) if table.headed else len(table.columns) == 2
        return bool(asked or named or trial.usual(table, names.SMILES))
    return False


def _open(files: dict[str, Any], choices: Choices) -> dict[str, Table | FeatureFile]:
    raw: dict[str, Cells | Table | FeatureFile] = {}
    for role, source in files.items():
        is_table = suffix(Path(source)) not in MATRICES if isinstance(source, str | Path) else is_frame(source)
        raw[role] = read_matrix(source) if role == "features" and not is_table else open_source(source, role)

    cells = {role: _cells(each) for role, each in raw.items()} if len(raw) > 1 else {}

    def known(role: str, texts: list[str]) -> bool | None:
        others = [part for key, parts in cells.items() if key != role for part in parts]
        return any(pc.is_in(part, pa.array(texts, TEXT)).true_count for part in others) if others else None

    opened: dict[str, Table | FeatureFile] = {}
    for role, each in raw.items():
        if isinstance(each, Cells):
            name = label_of(files[role], role)
            header, before = (_header(role, name, each, flags) for flags in (choices.reading, choices.earlier))
            clues = Clues(role, header, before, choices.keys(), partial(known, role))
            opened[role] = table = to_table(name, each, clues)
            if role in (*choices.earlier.header, *choices.earlier.no_header) and table.headed == before:
                setting = "header" if before else "no_header"
                choices.headers[setting] = (*choices.headers.get(setting, ()), role)
            choices.notes += [f"{name}: {note}" for note in each.notes]
        else:
            opened[role] = each
    choices.tables += [each for each in opened.values() if isinstance(each, Table)]
    return opened


def _header(role: str, name: str, cells: Cells, reading: Reading) -> bool | None:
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
            "belongs to with --graph-column, or give node labels as --nodes."
        )
    setting = "id_column" if data.smiles is not None else "graph_column"
    keyed = Keyed(table, table.ids(id_column(table, choices, ids, setting)))
    rows = rows_of(keyed, ids, False, choices)
    if unlabelled := int(np.sum(rows < 0)):
        choices.note(table, f"{counted(unlabelled, 'graph has', 'graphs have')} no row, and so no label")
    description.add(table.take(rows), "graph")
