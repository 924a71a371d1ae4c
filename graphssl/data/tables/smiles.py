"""A table with a molecule in each row."""

import hashlib

import numpy as np

from graphssl.data.cache import cache_home
from graphssl.data.dataset import Dataset
from graphssl.data.molecules import parse_molecules
from graphssl.data.tables import names
from graphssl.data.tables.choices import Choices
from graphssl.data.tables.describe import Description
from graphssl.data.tables.table import Table, as_numpy
from graphssl.spreadsheet import write_csv


def smiles_column(table: Table, choices: Choices) -> str | None:
    reading = choices.reading
    if reading.source_column and reading.destination_column and not reading.smiles_column:
        return None
    if name := choices.one(table, "smiles_column"):
        return name
    choices.require_found("smiles_column")
    found = choices.usual(table, names.SMILES[:1]) or choices.usual(table, names.SMILES)
    found = found or [name for name in table.free if "smiles" in names.words(name)]
    if not table.headed and ".smi" in table.name.lower():
        found = list(table.free)[:1]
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
    molecules = parse_molecules(smiles)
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
    for name in free[:1] if not table.headed and ".smi" in table.name.lower() else named:
        if len(set(table.text(name).to_pylist()) - {""}) >= 0.75 * len(table):
            return name
    return None


def _record_rejects(table: Table, rejects: tuple[tuple[int, str], ...], ids: np.ndarray, smiles: np.ndarray) -> str:
    """Write them to the user's cache, under a name that only the same rejects get, and say so."""
    rows, reasons = np.array([row for row, _ in rejects]), [reason for _, reason in rejects]
    columns = {table.unit: table.lines[rows], "id": ids[rows], "smiles": smiles[rows], "reason": np.array(reasons)}
    digest = hashlib.sha256(repr([table.where, *(part.tolist() for part in columns.values())]).encode()).hexdigest()
    path = cache_home() / f"rejected-{table.name.partition('.')[0]}-{digest[:12]}.csv"
    note = (
        f"{len(rows):,} of {len(table):,} rows rejected, such as {table.unit} {table.lines[rows[0]]} ({reasons[0]})"
    )
    try:
        if not path.exists():
            write_csv(path, columns)
    except OSError as error:
        return f"{note}, and their list cannot be written to {path}: {error.strerror}"
    return f"{note}, and listed in {path}"
