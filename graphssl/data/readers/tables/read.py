"""The entry to the table readers, which opens the files or frames of each role and builds a `Dataset`."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from graphssl.config.reading import PreviousRun, ReadOptions
from graphssl.data import names
from graphssl.data.dataset import Dataset
from graphssl.data.readers.tables.attribute_builder import AttributeBuilder
from graphssl.data.readers.tables.context import ReadContext
from graphssl.data.readers.tables.edges.node_sources import NodeSource, id_column, match_sources, rows_of
from graphssl.data.readers.tables.feature_files import FeatureFile
from graphssl.data.readers.tables.files.adjacency import read_adjacency
from graphssl.data.readers.tables.files.folders import is_folder_of_tables, unzipped
from graphssl.data.readers.tables.files.raw_table import RawTable
from graphssl.data.readers.tables.files.sources import display_name
from graphssl.data.readers.tables.graphs import add_rows, read_graphs
from graphssl.data.readers.tables.opening import (
    files_by_role,
    open_role,
    split_export,
    tables_named_after_ends,
    with_headers,
)
from graphssl.data.readers.tables.smiles import read_molecules, smiles_column
from graphssl.data.readers.tables.table import TEXT, Table
from graphssl.data.wording import counted
from graphssl.errors import InputError


def read_tables(source: Any, options: ReadOptions, previous: PreviousRun) -> Dataset:
    """Read an edge list, a table of SMILES or a folder of tables. A `Dataset` gets the node tables' columns."""
    context = ReadContext(options, previous.reading, previous.features, previous.format_1)
    attributes = AttributeBuilder(context)
    name = _name(source)
    source = unzipped(source) if isinstance(source, Path) else source
    files = files_by_role(source, context)
    raw = {role: open_role(file, role, context) for role, file in files.items()}
    data = source if isinstance(source, Dataset) else None
    if isinstance(first := raw.get("data"), RawTable | Table):
        data = read_adjacency(name, display_name(files["data"], "data"), first, context)
        if data is not None:
            del raw["data"]
    del first
    opened = with_headers(raw, files, context)
    del raw
    split_export(opened, context)

    main, labels = opened.pop("data", None), opened.pop("graph-labels", None)
    if is_folder_of_tables(source) and labels is None:
        role = next((role for role, each in opened.items() if _has_a_row_per_graph(each, context)), "")
        labels = opened.pop(role, None)
    if is_folder_of_tables(source) and isinstance(main, Table) and not opened and not context.format_1:
        files = tables_named_after_ends(source, main, files.values(), context)
        raw = {role: open_role(file, role, context) for role, file in files.items()}
        opened = with_headers(raw, files, context)
        del raw

    of_nodes = [opened[role] for role in ("nodes", "features") if role in opened]
    if not isinstance(main, Table):
        assert data is not None
        ids = pa.array(data.ids("node"), TEXT)
        for matched in match_sources(of_nodes, ids, context, ordered=True):
            add_rows(matched, ids, matched.graphs is not None, attributes)
    elif column := smiles_column(main, context):
        if of_nodes:
            raise InputError(
                "The atoms of molecules get their features from RDKit. Leave out `nodes=` and `features=`."
            )
        data = read_molecules(name, main, column, attributes)
    else:
        data = read_graphs(name, main, of_nodes, attributes)
    if isinstance(labels, Table):
        _add_graph_labels(data, labels, attributes)
    return attributes.build(data)


def _has_a_row_per_graph(table: Table | FeatureFile, context: ReadContext) -> bool:
    """Return whether a table lists graphs. A folder's `labels.csv` may list nodes or graphs."""
    if not isinstance(table, Table) or context.options.nodes is not None:
        return False
    found = context.named_columns(table, "graph_column") or context.with_usual_names(table, names.GRAPH)
    return bool(found) and len(table.text(found[0]).unique()) == len(table) > 1


def _name(source: Any) -> str:
    if not isinstance(source, Path):
        return "graph"
    return source.name if is_folder_of_tables(source) else source.name.partition(".")[0] or source.name


def _add_graph_labels(data: Dataset, table: Table, attributes: AttributeBuilder) -> None:
    context, ids = attributes.context, pa.array(data.ids("graph"), TEXT)
    if not data.is_collection and "graph" not in data.given_ids:
        raise InputError(
            f"{table.where} labels graphs, and the data is one graph. Name the column that says which graph a row "
            "belongs to with `graph_column=`, or give node labels as `nodes=`."
        )
    setting = "id_column" if data.smiles is not None else "graph_column"
    matched = NodeSource(table, table.ids(id_column(table, context, ids, setting)))
    rows = rows_of(matched, ids, False, context)
    if unlabelled := int(np.sum(rows < 0)):
        context.note(table, f"{counted(unlabelled, 'graph has', 'graphs have')} no row, and so no label")
    attributes.add(table.take(rows), "graph")
