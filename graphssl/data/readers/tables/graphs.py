"""Building one graph or a collection from an edge list, with any node tables and feature files."""

import numpy as np
import pyarrow as pa
from jaxtyping import Bool, Int

from graphssl.data import names
from graphssl.data.dataset import Dataset, Level
from graphssl.data.readers.tables.attribute_builder import AttributeBuilder
from graphssl.data.readers.tables.context import ReadContext
from graphssl.data.readers.tables.edges.edge_attributes import make_graph, read_edge_attributes
from graphssl.data.readers.tables.edges.end_columns import drop_other_names, end_columns
from graphssl.data.readers.tables.edges.endpoints import Endpoints, read_endpoints
from graphssl.data.readers.tables.edges.node_sources import NodeSource, graph_ids, match_sources, rows_of
from graphssl.data.readers.tables.feature_files import NAME, FeatureFile
from graphssl.data.readers.tables.table import Table, as_numpy, factorize_ids, index_in, join_ids
from graphssl.data.wording import counted
from graphssl.errors import InputError


def read_graphs(
    name: str, table: Table, sources: list[Table | FeatureFile], attributes: AttributeBuilder
) -> Dataset:
    """Return the graphs of an edge list.

    Nodes come graph after graph, in the order of the first of `sources` or else in that of the edges.
    """
    context = attributes.context
    context.edges = table
    graph_column = context.take_column(table, "graph_column", names.GRAPH)
    columns = end_columns(table, context)
    found = read_endpoints(table, columns, sources, context)
    codes, ids = found.ends.ravel(), found.ids
    matched = match_sources(sources, ids, context, known=found.matched)
    graphs, keys = None, ids
    # Nodes are numbered within their graphs if the edges say which, unless a node table knows no graphs.
    by_graph = graph_column is not None and (not matched or matched[0].graphs is not None)
    if graph_column:
        context.note(table, f"{graph_column!r} is the graph")
        of_ends = graph_ids(table, graph_column, context).take(np.arange(len(codes)) // 2)
        if by_graph:
            ids = ids.take(codes)
            codes, keys = factorize_ids(join_ids(of_ends, ids))
        first = np.unique(codes, return_index=True)[1]
        ids, graphs = ids.take(first) if by_graph else ids, of_ends.take(first)

    if matched:
        place, missing = _places(
            table, codes, ids, keys, matched[0], by_graph, _of_other_side(ids, matched[0], found), context
        )
        if graphs is None and matched[0].graphs is not None and len(missing):
            raise InputError(
                f"The node {ids[missing[0]].as_py()!r} is in no graph. Add it to {matched[0].source.where}."
            )
        if matched[0].graphs is not None:
            graphs = pa.concat_arrays([matched[0].graphs, *([] if graphs is None else [graphs.take(missing)])])
        elif graphs is not None:
            graphs = _graphs_from_edges(graphs, place, matched[0], len(missing))
        keys = pa.concat_arrays([matched[0].keys(by_graph), keys.take(missing)])
        ids, codes = pa.concat_arrays([matched[0].ids, ids.take(missing)]), place[codes]
        if graphs is None and {each.side for each in matched} == {0, 1} and not context.format_1:
            without_edges = matched[1].ids.filter(index_in(matched[1].ids, ids) < 0)
            keys = ids = pa.concat_arrays([ids, without_edges])

    n_node, given_ids = np.array([len(ids)]), dict[Level, np.ndarray]()
    if graphs is not None:
        graph_of_node, graph_names = factorize_ids(graphs)
        _require_one_graph(table, graph_of_node[codes].reshape(-1, 2), graph_names, graph_column, context)
        order = np.argsort(graph_of_node, kind="stable")
        codes, ids, keys = np.argsort(order)[codes], ids.take(order), keys.take(order)
        n_node, given_ids["graph"] = np.bincount(graph_of_node), as_numpy(graph_names)
    given_ids["node"] = as_numpy(ids if not by_graph or len(ids.unique()) == len(ids) else keys)
    for each in matched:
        own = keys if by_graph and each.graphs is not None else ids
        add_rows(each, own, by_graph, attributes, _of_other_side(ids, each, found))

    ends, notes = codes.reshape(-1, 2), list[str]()
    if not found.is_edge.all():
        table.keep(np.flatnonzero(found.is_edge))
        ends = ends[found.is_edge]
    if not context.format_1:
        drop_other_names(table, columns, context)
    pa.default_memory_pool().release_unused()  # Arrow would keep its freed memory while NumPy sorts the edges.
    edges, links = make_graph(table, read_edge_attributes(table, context), ends, n_node, notes)
    sides = None
    if len(n_node) == 1:
        sides = _sides(ends, len(ids)) if found.sides is None else found.side_of(ids)
    if sides is not None:
        notes.append(f"no node is in both {columns[0]!r} and {columns[1]!r}, so the graph has two sides")
    return Dataset(name, n_node, edges, {}, {}, given_ids, tuple(notes), links=links, sides=sides)


def _of_other_side(ids: pa.Array, matched: NodeSource, found: Endpoints) -> Bool[np.ndarray, " ids"]:
    """Return which nodes are not of the side that a table lists."""
    return np.zeros(len(ids), bool) if matched.side is None else found.side_of(ids) != matched.side


def _places(
    table: Table,
    codes: np.ndarray,
    ids: pa.Array,
    keys: pa.Array,
    nodes: NodeSource,
    by_graph: bool,
    exempt: Bool[np.ndarray, " ids"],
    context: ReadContext,
) -> tuple[Int[np.ndarray, " ids"], Int[np.ndarray, " missing"]]:
    """Return the number of each node that the edges name, and which of them the node table lacks.

    Those are numbered after the table's own. They are refused unless they are `exempt` or a setting allows them.
    """
    place = index_in(keys, nodes.keys(by_graph)).astype(np.int64)
    missing, lacking = np.flatnonzero(place < 0), np.flatnonzero((place < 0) & ~exempt)
    if lacking.size and not (context.options.add_missing_nodes or context.previous.add_missing_nodes):
        raise InputError(
            f"{table.at(np.argmax(codes == lacking[0]) // 2)}: the node {ids[lacking[0]].as_py()!r} is not in "
            f"{nodes.source.where}, which lacks {len(lacking):,} of the edges' {np.sum(~exempt):,} nodes. "
            "Add them, check `id_column=`, or give `add_missing_nodes=True` to leave their values blank."
        )
    place[missing] = len(nodes.ids) + np.arange(len(missing))
    return place, missing


def _graphs_from_edges(graphs: pa.Array, place: np.ndarray, nodes: NodeSource, added: int) -> pa.Array:
    """Return each node's graph, where only the edge list has a graph column."""
    source = np.full(len(nodes.ids) + added, -1)
    source[place] = np.arange(len(place))
    if (alone := np.flatnonzero(source < 0)).size:
        raise InputError(
            f"{nodes.source.where}: the node {nodes.ids[alone[0]].as_py()!r} has no edge, so its graph is not "
            "known. Give a node table with the graph column."
        )
    return graphs.take(source)


def _require_one_graph(
    table: Table, graphs: Int[np.ndarray, "rows 2"], ids: pa.Array, column: str | None, context: ReadContext
) -> None:
    stated = index_in(graph_ids(table, column, context), ids) if column else graphs[:, 0]
    if (across := np.flatnonzero((graphs != stated[:, None]).any(axis=1))).size:
        raise InputError(
            f"{table.at(across[0])}: the edge joins nodes of different graphs. Correct it, or if each graph "
            "numbers its own nodes, give the graph column in both the edge list and the node table."
        )


def add_rows(
    matched: NodeSource,
    keys: pa.Array,
    by_graph: bool,
    attributes: AttributeBuilder,
    exempt: Bool[np.ndarray, " nodes"] | None = None,
) -> None:
    """Give the nodes that have these `keys` the values of a source, which may lack the `exempt` ones."""
    context, source = attributes.context, matched.source
    rows = rows_of(matched, keys, by_graph, context)
    if (missing := np.flatnonzero(rows < 0 if exempt is None else (rows < 0) & ~exempt)).size:
        allowed = context.options.add_missing_nodes or context.previous.add_missing_nodes
        if isinstance(source, FeatureFile) and not allowed:
            raise InputError(
                f"{source.where} lacks {counted(len(missing), 'node')}, such as {keys[missing[0]].as_py()!r}. "
                "Add them, or give `add_missing_nodes=True` to leave their features blank."
            )
        lacking = counted(len(missing), "node has no row, so its", "nodes have no row, so their")
        context.notes.append(f"{source.name}: {lacking} values are blank")
    if isinstance(source, Table):
        attributes.add(source.take(rows), "node")
    else:
        attributes.add_feature(NAME, source.take(rows), source.where)


def _sides(ends: Int[np.ndarray, "rows 2"], nodes: int) -> Bool[np.ndarray, " nodes"] | None:
    """Return which nodes are destinations, if none of those is also a source.

    A star does not count as two sides.
    """
    sides = np.zeros(nodes, bool)
    sides[ends[:, 1]] = True
    several = sides.sum() > 1 and (ends[:, 0] != ends[0, 0]).any()
    return sides if several and not sides[ends[:, 0]].any() else None
