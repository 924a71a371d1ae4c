"""GraphML and GML files, read through networkx with the habits of the tools that write them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

import networkx as nx
import numpy as np
from msgspec import structs

from graphssl.data.archive import Archive
from graphssl.data.assembly import Parts, assemble, named_in
from graphssl.data.attributes import LABEL_NAMES
from graphssl.data.dataset import Dataset
from graphssl.data.graphml import MAX_NESTING, parse_graphml
from graphssl.data.networkx_graphs import networkx_parts
from graphssl.errors import InputError
from graphssl.settings.reading import Reading

MAX_BYTES = 2**30
# What Gephi and yEd add to every node to draw it.
_DRAWING = ({"r", "g", "b", "size", "x", "y"}, {"shape_type", "x", "y"})
_GML_TOKENS = re.compile(r'"[^"]*"|#.*|\bgraph\s*\[|[\[\]]|(?<![\w.])\d+(?=[eE][+-]?\d)')


def read_markup(archive: Archive, file: str, reading: Reading) -> Dataset:
    where, name = archive.describe(file), PurePosixPath(re.sub(r"(?i)\.gz$", "", file))
    with archive.open(file) as stream:
        content = stream.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"{where} is over {MAX_BYTES // 2**30} GiB, the limit for its format. Give an edge list.")
    gml = name.suffix.lower() == ".gml"
    graphs = [_parse_gml(content, where)] if gml else parse_graphml(content, where)
    parts = networkx_parts(graphs)
    parts.name, parts.where = name.stem, where
    if len(graphs) == 1:  # Its attributes are its title and the like.
        parts.graphs = {key: values for key, values in parts.graphs.items() if key in reading.label}
    for table in (parts.nodes, parts.edges, parts.graphs):
        table |= {key: [None if value == "" else value for value in values] for key, values in table.items()}

    named = named_in(reading)
    _take_weight(parts, ["weight", "value"] if gml else ["weight"], (*reading.ignore, reading.time_column))
    if gml and "label" not in named and _are_ids(parts.nodes.get("label", [None])):
        parts.ids["node"] = np.array(parts.nodes.pop("label"), str)
        parts.notes.append("node ids from 'label'")
    drawing = {key for keys in _DRAWING if keys <= set(parts.nodes) for key in keys}
    for table, unwanted in ((parts.nodes, drawing), (parts.edges, {"id"})):
        spare = [key for key in table if key in unwanted or _is_no_data(key, table[key])]
        parts.add_named(table, {key: table.pop(key) for key in spare}, reading)

    # In Newman's collection, and the many GML files that follow it, a node's class is its `value`.
    if gml and not reading.label and {*LABEL_NAMES, "value"} & set(parts.nodes) - set(named) == {"value"}:
        reading = structs.replace(reading, label=("value",))
    data = assemble(parts, reading)
    if data.directed and reading.directed is None:
        note = f"directed, as the file says; without directions it has {data.adjacency().nnz // 2:,} edges"
        return replace(data, notes=(*data.notes, note))
    return data


def _take_weight(parts: Parts, names: Sequence[str], named: Sequence[str | None]) -> None:
    """The first of `names` that the edges have, in any letter case, if it holds numbers."""
    found = [key for name in names for key in sorted(parts.edges, reverse=True) if key.lower() == name]
    if not found or (found[0] != "weight" and found[0] in named):
        return
    values = [1.0 if value is None else value for value in parts.edges[found[0]]]
    if found[0] == "weight" or all(isinstance(value, int | float) for value in values):
        parts.notes += [f"{found[0]!r} is the edges' weight"] * (found[0] != "weight")
        del parts.edges[found[0]]
        parts.edges["weight"] = values


def _are_ids(values: Sequence[Any]) -> bool:
    return all(isinstance(value, str | int) for value in values) and len(set(map(str, values))) == len(values)


def _is_no_data(name: str, values: Sequence[Any]) -> bool:
    """Blank throughout, a block such as GML's `graphics`, or a `label` that is a caption and not a class."""
    given = [value for value in values if value is not None]
    if name.lower() == "label" and all(isinstance(value, str) for value in given):
        return 2 * len(set(given)) > len(given) or not given
    return not given or any(isinstance(value, dict) for value in given)


def _parse_gml(content: bytes, where: str) -> nx.Graph:
    depth = 0

    def mended(match: re.Match[str]) -> str:
        """networkx refuses repeated edges and line breaks in text, and reads 1e-05 as the number 1."""
        nonlocal depth
        token = match[0]
        if token[0] in '"#':
            return re.sub(r"\s*[\r\n]\s*", " ", token) if token[0] == '"' else ""
        if token[0].isdigit():
            return f"{token}.0"
        depth += -1 if token == "]" else 1
        if depth > MAX_NESTING:
            raise InputError(f"{where} nests lists over {MAX_NESTING} deep, which is the limit. Flatten it.")
        return f"{token} multigraph 1 " if depth == 1 and len(token) > 1 else token

    try:
        return nx.parse_gml(_GML_TOKENS.sub(mended, content.decode("utf-8-sig")), label=None)
    except InputError:
        raise
    except (nx.NetworkXError, ValueError, TypeError, AttributeError) as error:
        cause = str(error)[:200]
        raise InputError(
            f"{where} is cut off or is not GML in UTF-8 ({cause}). Correct it or export it again."
        ) from None
