"""Graphs in JSON: the node-link layout of networkx and d3, and its kin in Cytoscape, graphology and vis.js."""

from collections.abc import Mapping
from typing import Any

from graphssl.config.reading import PreviousRun, ReadOptions
from graphssl.data.dataset import Dataset
from graphssl.data.readers.archive import Archive
from graphssl.data.readers.assembly import named_in
from graphssl.data.readers.graph_files.markup import assemble_markup, use_as_ids
from graphssl.data.readers.graph_files.neo4j_json import as_node_link, load_json
from graphssl.data.readers.graph_files.opening import (
    MAX_NESTING,
    damaged,
    graph_name,
    is_one_file,
    read_text,
    too_deep,
)
from graphssl.data.readers.graph_files.records import GraphRecords, parse_records
from graphssl.errors import InputError

_EDGES = ("edges", "links")
_ENDS = (("source", "target"), ("from", "to"), ("src", "dst"), ("Source", "Target"), ("From", "To"))
# What d3's force layout, and what sigma.js or vis.js, add to every node to draw it.
_DRAWING = (
    {"index", "x", "y", "vx", "vy"},
    {"index", "x", "y", "px", "py"},
    {"x", "y", "size", "color"},
    {"color", "shape"},
)


def read_json(archive: Archive, file: str, reading: ReadOptions, earlier: PreviousRun) -> Dataset | None:
    """Read a graph or a list of graphs. Other JSON is an error only if the user named this very file."""
    where, text = archive.describe(file), read_text(archive, file)
    if not is_one_file(archive) and not any(f'"{key}"' in text for key in ("nodes", "elements")):
        return None
    try:
        content = load_json(text)
    except RecursionError:
        raise too_deep(where) from None
    except ValueError as error:
        raise damaged(where, "JSON", error) from None
    del text
    _check_depth(content, where)
    try:
        content = as_node_link(content)
    except (TypeError, KeyError) as error:
        raise damaged(where, "JSON from Neo4j", repr(error)) from None
    if not (graphs := _graphs(content, is_one_file(archive)) or (is_one_file(archive) and _bare_graph(content))):
        if not is_one_file(archive):
            return None
        raise InputError(
            f"{where} holds no graph. Give JSON with a list of 'nodes', and one of 'edges' or 'links' that each "
            "have a 'source' and a 'target'."
        )
    try:
        parsed = parse_records([_records(graph, where) for graph in graphs], graph_name(file))
    except (TypeError, AttributeError, KeyError) as error:
        raise damaged(where, "node-link JSON", repr(error)) from None
    if "SUID" in parsed.nodes:  # Cytoscape numbers the nodes anew in every session.
        use_as_ids(parsed, ["name"], reading)
        parsed.edges.pop("name", None)
    drawing = {key for keys in _DRAWING if keys <= set(parsed.nodes) for key in keys}
    drawing |= {"fx", "fy"} if drawing else set()
    ids = parsed.ids["node"].tolist()
    for name in ("name", "value"):  # networkx's layout for Cytoscape repeats the id in both.
        if name not in named_in(reading) and list(map(_name, parsed.nodes.get(name, ()))) == ids:
            del parsed.nodes[name]
    # Lists of names or of objects are no vectors, so they are left out too.
    for table in (parsed.nodes, parsed.edges):
        drawing |= {name for name, values in table.items() if any(map(_is_list_of_others, values))}
    return assemble_markup(parsed, reading, earlier, weights=("weight", "value"), drawing=drawing)


def _is_list_of_others(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, str | dict) for item in value[:1])


def _check_depth(content: Any, where: str) -> None:
    level = [content] if isinstance(content, dict | list) else []
    for _ in range(MAX_NESTING):
        inner = (item for each in level for item in (each.values() if isinstance(each, dict) else each))
        level = [item for item in inner if isinstance(item, dict | list)]
    if level:
        raise too_deep(where)


def _graphs(content: Any, may_lack_nodes: bool) -> list[dict[str, Any]]:
    """Return the objects that hold a graph's nodes and edges, without what is wrapped around them."""
    if isinstance(content, list) and content and all(isinstance(item, dict) for item in content):
        if all("data" in item and "nodes" not in item for item in content):  # Cytoscape lists them so.
            nodes = [item for item in content if "source" not in _flat(item) or "target" not in _flat(item)]
            edges = [item for item in content if "source" in _flat(item) and "target" in _flat(item)]
            return [{"nodes": nodes, "edges": edges}] if edges else []
        if may_lack_nodes and _end_keys(content[0]):
            return [{"edges": content}]
        found = [_graphs(item, False) for item in content]
        return [graph for graphs in found for graph in graphs] if all(found) else []
    if not isinstance(content, dict):
        return []
    has_edges = any(isinstance(content.get(key), list) for key in (*_EDGES, "adjacency"))
    if has_edges and (may_lack_nodes or isinstance(content.get("nodes"), list | dict)):
        return [content]
    for key in ("elements", "graph", "graphs"):
        if graphs := _graphs(content.get(key), may_lack_nodes):
            return [{"directed": content.get("directed"), **graph} for graph in graphs]
    return []


def _bare_graph(content: Any) -> list[dict[str, Any]]:
    """Return the graph in a list of pairs, or in networkx's dict of lists or of dicts, if it is one."""
    if isinstance(content, list):
        are_pairs = all(isinstance(edge, list) and len(edge) == 2 for edge in content)
        ends = [end for edge in content for end in edge] if are_pairs else []
        return [{"edges": content}] if ends and all(type(end) in (str, int) for end in ends) else []
    if not isinstance(content, dict) or not all(isinstance(others, list | dict) for others in content.values()):
        return []
    edges: list[list[Any]] = [
        [node, other, others[other] if isinstance(others, dict) else {}]
        for node, others in content.items()
        for other in others
    ]
    # Feature lists and records have this shape too, but do not consist of the keys.
    is_graph = edges and all(type(other) in (str, int) and str(other) in content for _, other, _ in edges)
    return [{"nodes": list(content), "edges": edges}] if is_graph else []


def _end_keys(edge: Mapping[str, Any]) -> tuple[str, str] | None:
    return next((pair for pair in _ENDS if pair[0] in edge and pair[1] in edge), None)


def _flat(item: dict[str, Any]) -> dict[str, Any]:
    """Return the attributes, which several libraries keep one level down."""
    flat = dict(item)
    for key in ("attributes", "metadata", "properties", "data"):
        if isinstance(flat.get(key), dict):
            inner = flat.pop(key)
            flat = inner if key == "data" and "id" not in flat and not _end_keys(flat) else inner | flat
    return flat


def _name(node: Any) -> str | None:
    """Return a node's id as text. d3's layout replaces an edge's ends by the nodes themselves."""
    if isinstance(node, dict):
        node = next((node[key] for key in ("id", "name", "index") if key in node), None)
    if isinstance(node, float) and node.is_integer():
        node = int(node)
    return None if node is None else str(tuple(node) if isinstance(node, list) else node)


def _records(graph: dict[str, Any], where: str) -> GraphRecords:
    own = graph.get("graph")
    records = GraphRecords(where, own if isinstance(own, dict) else {})
    listed = graph.get("nodes") or []
    if isinstance(listed, dict):
        listed = [{**values, "id": name} for name, values in listed.items()]
    nodes = [_flat(node) if isinstance(node, dict) else {"id": node} for node in listed]
    edges = _edges(graph, nodes, where)

    ends = dict.fromkeys(_name(end) for source, target, _ in edges for end in (source, target))
    key = _id_key(nodes, set(ends))
    for position, node in enumerate(nodes):
        records.add_node(str(position) if key is None else _name(node.pop(key, None)), node)
    for name in () if nodes else ends:
        records.add_node(name, {})
    # In d3 and in networkx 1, an edge holds its nodes' positions in the list.
    names = list(records.numbers)
    by_position = dict(enumerate(names)) if records.numbers.keys().isdisjoint(ends) else {}

    directed = graph.get("directed") or (graph.get("options") or {}).get("type") in ("directed", "mixed")
    for source, target, values in edges:
        arrow = bool(values.pop("directed", directed)) and not values.pop("undirected", False)
        values.pop("key", None)
        first, second = (by_position.get(end) if type(end) is int else None for end in (source, target))
        records.add_edge(first or _name(source), second or _name(target), values, arrow)
    return records


def _id_key(nodes: list[dict[str, Any]], ends: set[str | None]) -> str | None:
    """Return the attribute that the edges refer to, or else one that names every node."""
    unique = {}
    for key in ("id", "key", "name", "label", "Id", "ID", "Name", "Label"):
        if len(names := {_name(node.get(key)) for node in nodes} - {None}) == len(nodes):
            unique[key] = names
    referred_to = next((key for key, names in unique.items() if ends <= names), None)
    if referred_to is None and any("id" in node for node in nodes):
        return "id"
    return referred_to or next(iter(unique), None)


def _edges(graph: dict[str, Any], nodes: list[dict[str, Any]], where: str) -> list[tuple[Any, Any, dict[str, Any]]]:
    """Return each edge's source, target and attributes."""
    listed: list[Any] = next((graph[key] for key in _EDGES if graph.get(key)), [])
    if not listed and "adjacency" in graph:
        if len(graph["adjacency"]) != len(nodes):
            raise InputError(f"{where} needs a list in 'adjacency' for each node. Export it again.")
        pairs = zip(nodes, graph["adjacency"], strict=True)
        return [(node["id"], other.pop("id"), other) for node, others in pairs for other in others]
    edges = []
    for row, edge in enumerate(listed, 1):
        if isinstance(edge, list) and len(edge) in (2, 3):
            rest = edge[2] if len(edge) == 3 else {}
            edges.append((edge[0], edge[1], rest if isinstance(rest, dict) else {"weight": rest}))
        elif isinstance(edge, dict) and (keys := _end_keys(edge := _flat(edge))):
            edges.append((edge.pop(keys[0]), edge.pop(keys[1]), edge))
        else:
            raise InputError(f"{where}: edge {row} has no 'source' and 'target'. Give every edge both.")
    return edges
