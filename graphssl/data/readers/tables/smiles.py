"""A table with a molecule in each row."""

import hashlib
import re
from contextlib import suppress

import numpy as np
from pyarrow import compute as pc

from graphssl.data import names
from graphssl.data.dataset import Dataset
from graphssl.data.molecules import parse_molecules
from graphssl.data.notes import Note
from graphssl.data.readers.tables.choices import Choices
from graphssl.data.readers.tables.describe import Description
from graphssl.data.readers.tables.files.cells import SAMPLE_ROWS, Cells
from graphssl.data.readers.tables.table import Table, as_numpy, matches
from graphssl.data.rejected import AllRejectedError
from graphssl.data.storage.cache import cache_home
from graphssl.errors import InputError, keyword
from graphssl.runtime.spreadsheet import write_csv

_ATOM = r"\[[^\]]+\]|Br|Cl|[BCNOPSFIbcnops*]"
_SMILES = re.compile(rf"({_ATOM})({_ATOM}|[-=#$:/\\().%\d])*")
# Of a column's sampled cells. Real tables have a few that are no molecule.
_LEAST_SHARE = 0.7


def are_smiles(texts: list[str]) -> bool:
    """Whether most of these cells are molecules. Codes such as `C`, `NO` and `P12` are not enough."""
    texts = [text for text in texts if text]
    written = [text for text in texts if _SMILES.fullmatch(text)]
    longer = [text for text in written if len(re.findall(_ATOM, text)) > 2 and "c" in text.lower()]
    if not longer or len(written) < _LEAST_SHARE * len(texts) or 3 * len(longer) < len(texts):
        return False
    try:
        from rdkit import Chem, rdBase
    except ImportError:  # The reader of molecules says how to install it.
        return True
    with rdBase.BlockLogs():
        return sum(Chem.MolFromSmiles(text) is not None for text in written) >= _LEAST_SHARE * len(texts)


def has_header_above_smiles(cells: Cells) -> bool | None:
    """Whether a table with a column of SMILES has a header, or `None` if the rest of its first row must tell."""
    rows = pc.list_slice(cells.rows[:50], 0, 5).to_pylist()
    for place in range(len(rows[-1]) if rows else 0):
        column = [row[place] if len(row) > place else "" for row in rows]
        top = next((line for line, cell in enumerate(column) if _SMILES.fullmatch(cell)), len(rows))
        if not are_smiles(column[top:]):
            continue
        is_word = [bool(re.fullmatch(r"[^\W\d][\w ]*", cell)) and not re.search("CC|cc", cell) for cell in column]
        if top == 1 and is_word[0] and len(rows[0]) == len(rows[1]) and all(rows[0]):
            return True
        # A title fills one cell, and a row whose molecule is mistyped has no word in its place.
        are_titles = [len(rows[-1]) > 1 and sum(map(bool, row)) == 1 for row in rows[:top]]
        may_name = any(is_word[line] and not are_titles[line] for line in range(top))
        says_smiles = "smiles" in " ".join([*cells.comment, *(cell for row in rows[:top] for cell in row)]).lower()
        return None if may_name or says_smiles else False
    return None


def _column_by_content(table: Table, choices: Choices) -> list[str]:
    """Return the one column that holds SMILES, unless the table could as well be edges from molecules."""
    reading = choices.reading
    if choices.format_1 or "edge-list" in (reading.layout, choices.earlier.layout) or reading.bipartite:
        return []
    has_ends = choices.asked(table, "source_column") or choices.asked(table, "destination_column")
    usual = [name for name in list(table.free)[:200] if names.is_usual(name)]
    if (
        has_ends
        or (table.headed and names.end_pairs(usual))
        or len(choices.tables) > 1 + bool(reading.graph_labels)
    ):
        return []
    sample = table.take(np.arange(min(len(table), SAMPLE_ROWS)))
    texts = {name: sample.text(name) for name in list(table.free)[:50] if not table.is_nested(name)}
    found = [name for name, cells in texts.items() if are_smiles(cells[:50].to_pylist())]
    if len(found) != 1:
        return []
    others = [cells for name, cells in texts.items() if name != found[0]]
    has_names = any(not matches(cells, r"[-+\d.,e]*").all() for cells in others)
    if has_names and 4 * len(texts[found[0]].unique()) < 3 * len(sample):
        raise InputError(
            f"{table.where} repeats SMILES in {found[0]!r} beside other names. If each row is a molecule, give "
            f"{keyword('smiles_column', found[0])}, and if it is an edge, `layout='edge-list'`."
        )
    return found


def smiles_column(table: Table, choices: Choices) -> str | None:
    reading = choices.reading
    is_edge_list = reading.layout == "edge-list" or (reading.source_column and reading.destination_column)
    if is_edge_list and not reading.smiles_column:
        return None
    if name := choices.one(table, "smiles_column"):
        return name
    choices.require_found("smiles_column")
    found = choices.usual(table, names.SMILES[:1]) or choices.usual(table, names.SMILES)
    found = found or [name for name in table.free if "smiles" in names.words(name)]
    if not table.headed and ".smi" in table.name.lower():
        found = list(table.free)[:1]
    found = found or _column_by_content(table, choices)
    if len(found) > 1:
        raise choices.ambiguous(table, found, "smiles_column")
    table.use(*found)
    return found[0] if found else None


def read_molecules(name: str, table: Table, column: str, description: Description) -> Dataset:
    """A graph for each row that RDKit accepts. Its id is that of an id column, or else its SMILES."""
    choices = description.choices
    named = choices.one(table, "id_column") or _own_ids(table, choices)
    choices.require_found("id_column", "label", "time_column", "split_column")
    table.use(named)
    choices.note(table, f"{column!r} holds the molecules" + (f", and {named!r} their ids" if named else ""))
    smiles = as_numpy(table.text(column))
    ids = as_numpy(table.text(named or column))
    ids = np.where(ids == "", smiles, ids)
    try:
        molecules = parse_molecules(smiles)
    except AllRejectedError as error:
        error.rejected = tuple((row, str(ids[row]), reason) for row, _, reason in error.rejected)
        raise
    if molecules.rejects:
        choices.note(table, _record_rejects(table, molecules.rejects, ids, smiles))
    description.add(table.take(molecules.kept), "graph")
    return Dataset(
        name,
        molecules.n_node,
        molecules.edges,
        molecules.columns,
        given_ids={"graph": ids[molecules.kept]},
        notes=molecules.notes,
        smiles=smiles[molecules.kept],
        rejected=tuple((row, str(ids[row]), reason) for row, reason in molecules.rejects),
    )


def _own_ids(table: Table, choices: Choices) -> str | None:
    """The first column that is named like an id and differs in nearly every row."""
    reserved = choices.reserved(table)
    free = [name for name in table.free if name not in reserved and not table.is_nested(name)]
    named = [name for name in free if names.is_id(name)] + [
        name for name in free if names.key(name) in ("name", "num")
    ]
    if not table.headed:  # Beside SMILES, a fraction is a value. So is a whole number, except in a .smi file.
        is_smi = ".smi" in table.name.lower()
        number = r"-?\d*[.,]\d+(e.*)?" if is_smi else r"[-+]?[\d.,]+(e.*)?"
        named = [
            name
            for name in free[:1]
            if (is_smi if choices.format_1 else not matches(table.text(name), number).any())
        ]
    for name in named:
        if len(set(table.text(name).to_pylist()) - {""}) >= 0.75 * len(table):
            return name
    return None


def _record_rejects(
    table: Table, rejects: tuple[tuple[int, str], ...], ids: np.ndarray, smiles: np.ndarray
) -> Note:
    """Write them to the user's cache, under a name that only the same rejects get, and say so."""
    rows, reasons = np.array([row for row, _ in rejects]), [reason for _, reason in rejects]
    columns = {table.unit: table.lines[rows], "id": ids[rows], "smiles": smiles[rows], "reason": np.array(reasons)}
    digest = hashlib.sha256(repr([table.where, *(part.tolist() for part in columns.values())]).encode()).hexdigest()
    path = cache_home() / f"rejected-{table.name.partition('.')[0]}-{digest[:12]}.csv"
    note = (
        f"{len(rows):,} of {len(table):,} rows rejected, such as {table.unit} {table.lines[rows[0]]} ({reasons[0]})"
    )
    try:
        with suppress(FileExistsError):
            write_csv(path, columns)
    except OSError as error:
        return Note(f"{note}, and their list cannot be written to {path}: {error.strerror}", "rejected-rows")
    return Note(f"{note}, and listed in {path}", "rejected-rows", str(path))
