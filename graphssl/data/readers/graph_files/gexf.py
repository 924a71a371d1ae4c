"""GEXF 1.1 to 1.3, Gephi's format.

networkx decodes the declared attributes. Its reader of whole graphs is not used: it refuses mixed directions and
timestamps, leaves out defaults, and lets a caption overwrite an attribute called `label`.
"""

import re
from typing import Any
from xml.etree.ElementTree import Element

from graphssl.config.reading import PreviousRun, ReadOptions
from graphssl.data.dataset import Dataset
from graphssl.data.readers.archive import Archive
from graphssl.data.readers.graph_files.markup import assemble_markup
from graphssl.data.readers.graph_files.opening import damaged, format_suffix, graph_name, read_start, read_xml
from graphssl.data.readers.graph_files.records import GraphRecords, parse_records
from graphssl.errors import InputError

_SPACE = "{http://www.gexf.net/1.2draft}"
_NUMBERS = {"integer", "int", "long", "short", "byte", "float", "double", "bigdecimal", "biginteger"}


def read_gexf(archive: Archive, file: str, reading: ReadOptions, earlier: PreviousRun) -> Dataset | None:
    """Read the graph. When a node or an edge first appears is its `time`, and `viz` elements are not used."""
    import networkx as nx

    if format_suffix(file) == ".xml" and "<gexf" not in read_start(archive, file):
        return None
    where, root = archive.describe(file), read_xml(archive, file, "GEXF")
    for element in root.iter():
        element.tag = _SPACE + element.tag.rpartition("}")[2]
    if (graph := root.find(f"{_SPACE}graph")) is None:
        raise InputError(f"{where} has no <graph> element. Export it as GEXF again.")

    records, default = GraphRecords(where), graph.get("defaultedgetype", "undirected")
    try:
        of_nodes, of_edges = _Attributes(graph, "node"), _Attributes(graph, "edge")
        for node in graph.iter(f"{_SPACE}node"):
            records.add_node(node.get("id"), of_nodes.of(node))
        for edge in graph.iter(f"{_SPACE}edge"):
            values = of_edges.of(edge)
            if "weight" in edge.attrib:
                values.setdefault("weight", float(edge.attrib["weight"]))
            if "kind" in edge.attrib:
                values.setdefault("edge_type", edge.get("kind"))
            records.add_edge(
                edge.get("source"), edge.get("target"), values, edge.get("type", default) == "directed"
            )
    except InputError:
        raise
    except (nx.NetworkXError, ValueError, KeyError, TypeError) as error:
        raise damaged(where, "GEXF", error) from None

    parsed = parse_records([records], graph_name(file))
    if changing := sorted(of_nodes.changing | of_edges.changing):
        parsed.notes.append(f"of the values of {', '.join(changing)} over time, the earliest is used")
    return assemble_markup(parsed, reading, earlier, drawing=("networkx_key",))


class _Attributes:
    """The attributes that a graph declares for its nodes, or for its edges."""

    def __init__(self, graph: Element, kind: str) -> None:
        from networkx.readwrite.gexf import GEXFReader

        self.reader = GEXFReader(version="1.2draft")
        self.reader.python_type |= {"double": _number, "boolean": bool}
        self.keys: dict[str, dict[str, Any]] = {}
        self.defaults: dict[str, Any] = {}
        self.changing: set[str] = set()
        for group in graph.findall(f"{_SPACE}attributes"):
            if group.get("class") != kind:
                continue
            group.set("mode", "static")
            for key in group:
                key.attrib.setdefault("title", key.get("id", ""))
                declared = key.get("type", "").lower()
                key.set(
                    "type", "double" if declared in _NUMBERS else declared if declared == "boolean" else "string"
                )
            keys, defaults = self.reader.find_gexf_attributes(group)
            self.keys |= keys
            self.defaults |= defaults
        # Gephi writes a weight that changes over time without declaring it.
        self.keys.setdefault("weight", {"title": "weight", "type": "double", "mode": "static"})

    def of(self, element: Element) -> dict[str, Any]:
        for listed in element.findall(f"{_SPACE}attvalues"):
            for value in listed:
                value.attrib.setdefault("for", value.get("id", ""))
            keys = [value.get("for", "") for value in listed]
            if len(set(keys)) < len(keys):  # The last one listed is kept, and a later value would tell the future.
                self.changing |= {self.keys[key]["title"] for key in set(keys) if keys.count(key) > 1}
                listed[:] = sorted(listed, key=lambda value: _order(_start(value)), reverse=True)
        values = self.defaults | self.reader.decode_attr_elements(self.keys, element)
        if element.get("label") not in (None, element.get("id")):
            values.setdefault("label", element.get("label"))
        spells = [
            spell for tag in ("spells", "slices") for group in element.findall(_SPACE + tag) for spell in group
        ]
        if starts := [start for start in map(_start, [element, *spells]) if start is not None]:
            values.setdefault("time", min(starts, key=_order))
        return values


def _number(text: str | None) -> float | None:
    return None if text is None or text.strip().lower() in ("", "null", "na") else float(text)


def _start(element: Element) -> float | str | None:
    """Return the first moment of an element, as a number or as a date in ISO 8601."""
    for name in ("start", "startopen", "timestamp", "timestamps", "intervals"):
        if first := re.search(r"[^\s<\[(,;\])>]+", element.get(name, "")):
            try:
                return None if "inf" in first[0].lower() else float(first[0])
            except ValueError:
                return first[0]
    return None


def _order(start: float | str | None) -> tuple[bool, float | str]:
    return isinstance(start, str), float("-inf") if start is None else start
