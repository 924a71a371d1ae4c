"""Reading a table that has a molecule in each row."""

import hashlib
import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from graphssl.data import names
from graphssl.data.dataset import Dataset
from graphssl.data.molecules import parse_molecules
from graphssl.data.notes import Note
from graphssl.data.readers.tables.attribute_builder import AttributeBuilder
from graphssl.data.readers.tables.context import ReadContext
from graphssl.data.readers.tables.files.raw_table import SAMPLE_ROWS, RawTable
from graphssl.data.readers.tables.table import TEXT, Table, as_numpy, matches
from graphssl.data.rejected import AllRejectedError
from graphssl.data.storage.cache import cache_home
from graphssl.errors import InputError, keyword
from graphssl.runtime.spreadsheet import write_csv

_ATOM = r"\[[^\]]+\]|Br|Cl|[BCNOPSFIbcnops*]"
_SMILES = re.compile(rf"({_ATOM})({_ATOM}|[-=#$:/\\().%\d])*")
# This share of a column's sampled cells must be molecules. Real tables have a few that are not.
_LEAST_SHARE = 0.7


def are_smiles(texts: list[str]) -> bool:
    """Return whether most of these cells are molecules. Codes such as `C`, `NO` and `P12` are not enough."""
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


def join_titles(cells: RawTable) -> None:
    """Make one cell of the words after each SMILES, in place, where spaces separate rows of several lengths.

    In a SMILES file the rest of the line is the molecule's name. Lines that end in a number or a class are kept.
    """
    if cells.separator != " " or not are_smiles(pc.list_element(cells.rows[:50], 0).to_pylist()):
        return
    first, widths = pc.list_element(cells.rows, 0), as_numpy(pc.list_value_length(cells.rows))
    has_wide_header = widths[0] > 2 and not _SMILES.fullmatch(first[0].as_py())
    last = cells.rows.flatten().take(np.cumsum(widths) - 1).filter(widths > 1)
    if widths.min() == widths.max() or has_wide_header or 2 * len(last.unique()) <= len(last):
        return
    if matches(last, r"-?\d*\.?\d+(e.*)?").mean() > _LEAST_SHARE:
        return
    titles = pc.binary_join(pc.list_slice(cells.rows, 1), pa.scalar(" ", TEXT))
    order = np.arange(2 * len(first)).reshape(2, -1).T.ravel()
    values = pa.concat_arrays([first, titles]).take(order)
    cells.rows = pa.LargeListArray.from_arrays(2 * np.arange(len(first) + 1), values)


def has_header_above_smiles(cells: RawTable) -> bool | None:
    """Return whether a table of SMILES has a header, or `None` if its other columns must tell."""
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


def _column_by_content(table: Table, context: ReadContext) -> list[str]:
    """Return the one column that holds SMILES, unless the table could as well be edges from molecules."""
    options = context.options
    if context.format_1 or "edge-list" in (options.layout, context.previous.layout) or options.bipartite:
        return []
    has_ends = context.named_columns(table, "source_column") or context.named_columns(table, "destination_column")
    usual = [name for name in list(table.unassigned)[:200] if names.is_usual(name)]
    if (
        has_ends
        or (table.has_header and names.end_pairs(usual))
        or len(context.tables) > 1 + bool(options.graph_labels)
    ):
        return []
    sample = table.take(np.arange(min(len(table), SAMPLE_ROWS)))
    texts = {name: sample.text(name) for name in list(table.unassigned)[:50] if not table.is_nested(name)}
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


def smiles_column(table: Table, context: ReadContext) -> str | None:
    """Return the column of molecules and mark it as used, or return `None` if the table is no such table."""
    options = context.options
    is_edge_list = options.layout == "edge-list" or (options.source_column and options.destination_column)
    if is_edge_list and not options.smiles_column:
        return None
    if name := context.take_column(table, "smiles_column"):
        return name
    context.require_found("smiles_column")
    found = context.with_usual_names(table, names.SMILES[:1]) or context.with_usual_names(table, names.SMILES)
    found = found or [name for name in table.unassigned if "smiles" in names.words(name)]
    if not table.has_header and ".smi" in table.name.lower():
        found = list(table.unassigned)[:1]
    found = found or _column_by_content(table, context)
    if len(found) > 1:
        raise context.ambiguity_error(table, found, "smiles_column")
    table.mark_used(*found)
    return found[0] if found else None


def read_molecules(name: str, table: Table, column: str, attributes: AttributeBuilder) -> Dataset:
    """Return a graph for each row that RDKit accepts. Its id is that of an id column, or else its SMILES."""
    context = attributes.context
    named = context.take_column(table, "id_column") or _own_ids(table, context)
    context.require_found("id_column", "label", "time_column", "split_column")
    table.mark_used(named)
    context.note(table, f"{column!r} holds the molecules" + (f", and {named!r} their ids" if named else ""))
    smiles = as_numpy(table.text(column))
    ids = as_numpy(table.text(named or column))
    ids = np.where(ids == "", smiles, ids)
    try:
        molecules = parse_molecules(smiles)
    except AllRejectedError as error:
        error.rejected = tuple((row, str(ids[row]), reason) for row, _, reason in error.rejected)
        raise
    if molecules.rejects:
        context.note(table, _record_rejects(table, molecules.rejects, ids, smiles))
    attributes.add(table.take(molecules.kept), "graph")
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


def _own_ids(table: Table, context: ReadContext) -> str | None:
    """Return the first column that is named like an id and differs in nearly every row."""
    reserved = context.reserved(table)
    unassigned = [name for name in table.unassigned if name not in reserved and not table.is_nested(name)]
    named = [name for name in unassigned if names.is_id(name)] + [
        name for name in unassigned if names.key(name) in ("name", "num")
    ]
    if not table.has_header:  # Beside SMILES, a fraction is a value. So is a whole number, except in a .smi file.
        is_smi = ".smi" in table.name.lower()
        number = r"-?\d*[.,]\d+(e.*)?" if is_smi else r"[-+]?[\d.,]+(e.*)?"
        named = [
            name
            for name in unassigned[:1]
            if (is_smi if context.format_1 else not matches(table.text(name), number).any())
        ]
    for name in named:
        if len(set(table.text(name).to_pylist()) - {""}) >= 0.75 * len(table):
            return name
    return None


def _record_rejects(
    table: Table, rejects: tuple[tuple[int, str], ...], ids: np.ndarray, smiles: np.ndarray
) -> Note:
    """Write the rejected rows to the user's cache, under a name made from their content, and return a warning."""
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
