"""GraphML to networkx graphs, without what networkx would drop or merge in silence."""

import warnings
from xml.etree import ElementTree
from xml.parsers import expat

import networkx as nx
from networkx.readwrite.graphml import GraphMLReader

from graphssl.errors import InputError

MAX_NESTING = 64
_SPACE = f"{{{GraphMLReader.NS_GRAPHML}}}"
_GRAPH, _NODE, _EDGE, _KEY = (_SPACE + tag for tag in ("graph", "node", "edge", "key"))


def parse_graphml(content: bytes, where: str) -> list[nx.Graph]:
    """A multigraph for each graph of the file, with the keys' defaults filled in. Nested graphs are flattened."""
    try:
        _check_limits(content, where)
        root = ElementTree.fromstring(content)
        for element in root.iter():  # Files typed by hand often lack the namespace.
            element.tag = element.tag if element.tag.startswith("{") else _SPACE + element.tag
        for key in root.iter(_KEY):
            key.attrib.setdefault("attr.name", key.get("id", ""))
        reader = GraphMLReader(force_multigraph=True)
        with warnings.catch_warnings(action="ignore"):  # About ports, and keys without a type.
            keys, defaults = reader.find_graphml_keys(root)
            graphs = [reader.make_graph(_flat(graph, where), keys, defaults) for graph in root.findall(_GRAPH)]
    except InputError:
        raise
    except (
        expat.ExpatError,
        SyntaxError,
        nx.NetworkXError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
    ) as error:
        raise InputError(
            f"{where} is cut off or is not valid GraphML ({error}). Correct it or export it again."
        ) from None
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


def _check_limits(content: bytes, where: str) -> None:
    """Before a tree is built. Entities could expand without bound, or name other files."""
    depth = 0

    def enter(*_: object) -> None:
        nonlocal depth
        depth += 1
        if depth > MAX_NESTING:
            raise InputError(f"{where} nests elements over {MAX_NESTING} deep, which is the limit. Flatten it.")

    def leave(_: str) -> None:
        nonlocal depth
        depth -= 1

    def refuse(name: str, *_: object) -> None:
        raise InputError(f"{where} declares the XML entity {name!r}, and none is allowed. Write its text out.")

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler, parser.EntityDeclHandler = enter, leave, refuse
    parser.Parse(content, True)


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
