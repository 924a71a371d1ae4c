"""GraphML, read by networkx after the file is rewritten so that networkx drops and merges nothing."""

import warnings
from typing import TYPE_CHECKING
from xml.etree import ElementTree

from graphssl.config.reading import PreviousRun, ReadOptions
from graphssl.data.dataset import Dataset
from graphssl.data.readers.archive import Archive
from graphssl.data.readers.graph_files.markup import assemble_markup
from graphssl.data.readers.graph_files.opening import damaged, format_suffix, graph_name, read_start, read_xml
from graphssl.data.readers.objects.networkx_graphs import parse_networkx
from graphssl.errors import InputError

if TYPE_CHECKING:
    import networkx as nx

_SPACE = "{http://graphml.graphdrawing.org/xmlns}"
_GRAPH, _NODE, _EDGE, _KEY = (_SPACE + tag for tag in ("graph", "node", "edge", "key"))


def read_graphml(archive: Archive, file: str, reading: ReadOptions, earlier: PreviousRun) -> Dataset | None:
    if format_suffix(file) == ".xml" and "<graphml" not in read_start(archive, file):
        return None
    where = archive.describe(file)
    parsed = parse_networkx(_parse(read_xml(archive, file, "GraphML"), where))
    parsed.name, parsed.where = graph_name(file), where
    return assemble_markup(parsed, reading, earlier)


def _parse(root: ElementTree.Element, where: str) -> "list[nx.Graph]":
    """Return a multigraph for each graph, with the keys' defaults filled in. Nested graphs are flattened."""
    import networkx as nx
    from networkx.readwrite.graphml import GraphMLReader

    try:
        for element in root.iter():  # Files typed by hand often lack the namespace.
            element.tag = element.tag if element.tag.startswith("{") else _SPACE + element.tag
        for key in root.iter(_KEY):
            key.attrib.setdefault("attr.name", key.get("id", ""))
        reader = GraphMLReader(force_multigraph=True)
        with warnings.catch_warnings(action="ignore"):  # networkx warns of ports and untyped keys.
            keys, defaults = reader.find_graphml_keys(root)
            graphs = [reader.make_graph(_flat(graph, where), keys, defaults) for graph in root.findall(_GRAPH)]
    except InputError:
        raise
    except (nx.NetworkXError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise damaged(where, "GraphML", error) from None
    if not graphs:
        raise InputError(f"{where} has no <graph> element. Export it as GraphML again.")

    for graph in graphs:
        del graph.graph["node_default"], graph.graph["edge_default"]
        rows = {"node": graph.nodes.values(), "edge": graph.edges.values(), "graph": [graph.graph]}
        for key, default in defaults.items():
            for kind in rows.keys() if keys[key]["for"] in ("all", None) else rows.keys() & {keys[key]["for"]}:
                for values in rows[kind]:
                    values.setdefault(keys[key]["name"], default)
    return graphs


def _flat(graph: ElementTree.Element, where: str) -> ElementTree.Element:
    nodes, edges = list(graph.iter(_NODE)), list(graph.iter(_EDGE))
    ids: set[str | None] = set()
    for node in nodes:
        if (name := node.get("id")) is None or name in ids:
            raise InputError(f"{where}: node {len(ids) + 1} has no id of its own ({name!r}). Give each node one.")
        ids.add(name)
        node.attrib.pop("yfiles.foldertype", None)
    # One directed edge makes the graph directed, and its undirected edges point both ways.
    default = graph.get("edgedefault") == "directed"
    arrows = [edge.attrib.pop("directed", str(default)).lower() in ("true", "1") for edge in edges]
    directed = any(arrows) if edges else default
    backward = []
    for row, (edge, arrow) in enumerate(zip(edges, arrows, strict=True)):
        source, target = edge.get("source", ""), edge.get("target", "")
        for end in (source, target):
            if end not in ids:
                raise InputError(
                    f"{where}: edge {row + 1} names node {end!r}, which is not declared. Add the node."
                )
        edge.set("id", str(row))  # Edges with one id would overwrite each other.
        if directed and not arrow:
            backward.append(ElementTree.Element(_EDGE, id=f"{row}back", source=target, target=source))
            backward[-1].extend(edge)
    flat = ElementTree.Element(_GRAPH, edgedefault="directed" if directed else "undirected")
    flat.extend([*nodes, *edges, *backward, *graph.findall(f"{_SPACE}data"), *graph.iter(f"{_SPACE}hyperedge")])
    return flat
