"""An edge list, with any node table and features, to the nodes and edges of one graph or a collection."""

import numpy as np
import pyarrow as pa
from jaxtyping import Bool, Int

from graphssl.data import names
from graphssl.data.dataset import Dataset, Level
from graphssl.data.readers.tables.choices import Choices
from graphssl.data.readers.tables.describe import Description
from graphssl.data.readers.tables.edges.edge_table import make_graph, read_rows
from graphssl.data.readers.tables.edges.end_ids import EndIds, read_end_ids
from graphssl.data.readers.tables.edges.ends import drop_other_names, end_columns
from graphssl.data.readers.tables.edges.keys import Keyed, graph_ids, key_sources, rows_of
from graphssl.data.readers.tables.feature_files import NAME, FeatureFile
from graphssl.data.readers.tables.table import Table, as_numpy, coded_ids, joined, positions
from graphssl.data.wording import counted
from graphssl.errors import InputError


def read_graphs(name: str, table: Table, sources: list[Table | FeatureFile], description: Description) -> Dataset:
    """Nodes come in the order of the first of `sources`, or else of the edges, and graph after graph."""
    choices = description.choices
    choices.edges = table
    graph_column = choices.one(table, "graph_column", names.GRAPH)
    columns = end_columns(table, choices)
    found = read_end_ids(table, columns, sources, choices)
    codes, ids = found.ends.ravel(), found.ids
    keyed = key_sources(sources, ids, choices, known=found.keyed)
    graphs, keys = None, ids
    # Nodes are numbered within their graphs if the edges say which, unless a node table knows no graphs.
    by_graph = graph_column is not None and (not keyed or keyed[0].graphs is not None)
    if graph_column:
        choices.note(table, f"{graph_column!r} is the graph")
        of_ends = graph_ids(table, graph_column, choices).take(np.arange(len(codes)) // 2)
        if by_graph:
            ids = ids.take(codes)
            codes, keys = coded_ids(joined(of_ends, ids))
        first = np.unique(codes, return_index=True)[1]
        ids, graphs = ids.take(first) if by_graph else ids, of_ends.take(first)

    if keyed:
        place, missing = _places(
            table, codes, ids, keys, keyed[0], by_graph, _of_other_side(ids, keyed[0], found), choices
        )
        if graphs is None and keyed[0].graphs is not None and len(missing):
            raise InputError(
                f"The node {ids[missing[0]].as_py()!r} is in no graph. Add it to {keyed[0].source.where}."
            )
        if keyed[0].graphs is not None:
            graphs = pa.concat_arrays([keyed[0].graphs, *([] if graphs is None else [graphs.take(missing)])])
        elif graphs is not None:
            graphs = _graphs_from_edges(graphs, place, keyed[0], len(missing))
        keys = pa.concat_arrays([keyed[0].keys(by_graph), keys.take(missing)])
        ids, codes = pa.concat_arrays([keyed[0].ids, ids.take(missing)]), place[codes]
        if graphs is None and {each.side for each in keyed} == {0, 1} and not choices.format_1:
            without_edges = keyed[1].ids.filter(positions(keyed[1].ids, ids) < 0)
            keys = ids = pa.concat_arrays([ids, without_edges])

    n_node, given_ids = np.array([len(ids)]), dict[Level, np.ndarray]()
    if graphs is not None:
        graph_of_node, graph_names = coded_ids(graphs)
        _require_one_graph(table, graph_of_node[codes].reshape(-1, 2), graph_names, graph_column, choices)
        order = np.argsort(graph_of_node, kind="stable")
        codes, ids, keys = np.argsort(order)[codes], ids.take(order), keys.take(order)
        n_node, given_ids["graph"] = np.bincount(graph_of_node), as_numpy(graph_names)
    given_ids["node"] = as_numpy(ids if not by_graph or len(ids.unique()) == len(ids) else keys)
    for each in keyed:
        own = keys if by_graph and each.graphs is not None else ids
        add_rows(each, own, by_graph, description, _of_other_side(ids, each, found))

    ends, notes = codes.reshape(-1, 2), list[str]()
    if not found.is_edge.all():
        table.keep(np.flatnonzero(found.is_edge))
        ends = ends[found.is_edge]
    if not choices.format_1:
        drop_other_names(table, columns, choices)
    pa.default_memory_pool().release_unused()  # Arrow would keep its freed memory while NumPy sorts the edges.
    edges, links = make_graph(table, read_rows(table, choices), ends, n_node, notes)
    sides = None
    if len(n_node) == 1:
        sides = _sides(ends, len(ids)) if found.sides is None else found.side_of(ids)
    if sides is not None:
        notes.append(f"no node is in both {columns[0]!r} and {columns[1]!r}, so the graph has two sides")
    return Dataset(name, n_node, edges, {}, {}, given_ids, tuple(notes), links=links, sides=sides)


def _of_other_side(ids: pa.Array, keyed: Keyed, found: EndIds) -> Bool[np.ndarray, " ids"]:
    """The nodes that a table for one side has nothing to say about."""
    return np.zeros(len(ids), bool) if keyed.side is None else found.side_of(ids) != keyed.side


def _places(
    table: Table,
    codes: np.ndarray,
    ids: pa.Array,
    keys: pa.Array,
    nodes: Keyed,
    by_graph: bool,
    exempt: Bool[np.ndarray, " ids"],
    choices: Choices,
) -> tuple[Int[np.ndarray, " ids"], Int[np.ndarray, " missing"]]:
    """The number of each node that the edges name, and those that come after the node table's."""
    place = positions(keys, nodes.keys(by_graph)).astype(np.int64)
    missing, lacking = np.flatnonzero(place < 0), np.flatnonzero((place < 0) & ~exempt)
    if lacking.size and not (choices.reading.add_missing_nodes or choices.earlier.add_missing_nodes):
        raise InputError(
            f"{table.at(np.argmax(codes == lacking[0]) // 2)}: the node {ids[lacking[0]].as_py()!r} is not in "
            f"{nodes.source.where}, which lacks {len(lacking):,} of the edges' {np.sum(~exempt):,} nodes. "
            "Add them, check `id_column=`, or give `add_missing_nodes=True` to leave their values blank."
        )
    place[missing] = len(nodes.ids) + np.arange(len(missing))
    return place, missing


def _graphs_from_edges(graphs: pa.Array, place: np.ndarray, nodes: Keyed, added: int) -> pa.Array:
    source = np.full(len(nodes.ids) + added, -1)
    source[place] = np.arange(len(place))
    if (alone := np.flatnonzero(source < 0)).size:
        raise InputError(
            f"{nodes.source.where}: the node {nodes.ids[alone[0]].as_py()!r} has no edge, so its graph is not "
            "known. Give a node table with the graph column."
        )
    return graphs.take(source)


def _require_one_graph(
    table: Table, graphs: Int[np.ndarray, "rows 2"], ids: pa.Array, column: str | None, choices: Choices
) -> None:
    stated = positions(graph_ids(table, column, choices), ids) if column else graphs[:, 0]
    if (across := np.flatnonzero((graphs != stated[:, None]).any(axis=1))).size:
        raise InputError(
            f"{table.at(across[0])}: the edge joins nodes of different graphs. Correct it, or if each graph "
            "numbers its own nodes, give the graph column in both the edge list and the node table."
        )


def add_rows(
    keyed: Keyed,
    keys: pa.Array,
    by_graph: bool,
    description: Description,
    exempt: Bool[np.ndarray, " nodes"] | None = None,
) -> None:
    """Give the nodes that have these `keys` the values of a source, which may lack the `exempt` ones."""
    choices, source = description.choices, keyed.source
    rows = rows_of(keyed, keys, by_graph, choices)
    if (missing := np.flatnonzero(rows < 0 if exempt is None else (rows < 0) & ~exempt)).size:
        allowed = choices.reading.add_missing_nodes or choices.earlier.add_missing_nodes
        if isinstance(source, FeatureFile) and not allowed:
            raise InputError(
                f"{source.where} lacks {counted(len(missing), 'node')}, such as {keys[missing[0]].as_py()!r}. "
                "Add them, or give `add_missing_nodes=True` to leave their features blank."
            )
        lacking = counted(len(missing), "node has no row, so its", "nodes have no row, so their")
        choices.notes.append(f"{source.name}: {lacking} values are blank")
    if isinstance(source, Table):
        description.add(source.take(rows), "node")
    else:
        description.add_feature(NAME, source.take(rows), source.where)


def _sides(ends: Int[np.ndarray, "rows 2"], nodes: int) -> Bool[np.ndarray, " nodes"] | None:
    """True for the destinations, if none of them is also a source. A star is no such graph."""
    sides = np.zeros(nodes, bool)
    sides[ends[:, 1]] = True
    several = sides.sum() > 1 and (ends[:, 0] != ends[0, 0]).any()
    return sides if several and not sides[ends[:, 0]].any() else None
