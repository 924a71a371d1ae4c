"""Pajek's `.net` and `.paj` files.

networkx's reader is not used: it merges nodes with the same caption, and takes a second section for an edge.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from graphssl.config.reading import PreviousRun, ReadOptions
from graphssl.data.dataset import Dataset
from graphssl.data.readers.archive import Archive
from graphssl.data.readers.assembly import ParsedGraphs, require_node_count
from graphssl.data.readers.graph_files.markup import assemble_markup, use_as_ids
from graphssl.data.readers.graph_files.opening import damaged, graph_name, read_start, read_text
from graphssl.data.readers.graph_files.records import by_name
from graphssl.errors import InputError

_CELLS = re.compile(r'"([^"]*)"|(\S+)')
_EDGE_SECTIONS = ("*arcs", "*edges", "*arcslist", "*edgeslist", "*matrix")


def read_pajek(archive: Archive, file: str, reading: ReadOptions, earlier: PreviousRun) -> Dataset | None:
    """Read the file's one network. Its captions are the ids if all differ, and two modes are two sides."""
    if not re.search(r"(?m)^\s*\*(vertices|network)", read_start(archive, file)):
        return None
    where, sections = archive.describe(file), _sections(read_text(archive, file))
    if sum(head[0].lower() == "*network" for head, _ in sections) > 1:
        raise InputError(f"{where} holds several networks. Save one as a .net file.")
    names = [head[0].lower() for head, _ in sections]
    try:
        head, vertices = sections[names.index("*vertices", names.index("*network") if "*network" in names else 0)]
        count, first_side = int(head[1]), int(head[2]) if len(head) > 2 else 0
        require_node_count(count, where)
        captions = {int(row[0]): row[1] for row in vertices if len(row) > 1}
        edges = [edge for head, rows in sections for edge in _edges(head, rows, first_side)]
        ends = np.array([edge[:2] for edge in edges], np.int64).reshape(-1, 2)
    except InputError:
        raise
    except (ValueError, IndexError, OverflowError) as error:
        raise damaged(where, "Pajek", error) from None
    if (outside := ends[(ends < 1) | (ends > count)]).size or count < 1:
        raise damaged(where, "Pajek", f"it has {count:,} vertices, and its edges name {outside[:3].tolist()}")

    weights, arrows, kinds = ([edge[place] for edge in edges] for place in (2, 3, 4))
    backward = [row for row, arrow in enumerate(arrows) if not arrow] if any(arrows) else []
    parsed = ParsedGraphs(
        graph_name(file), np.array([count]), np.vstack([ends, ends[backward, ::-1]]) - 1, where=where
    )
    parsed.directed, parsed.ids["node"] = any(arrows) or None, np.arange(1, count + 1)
    parsed.edges["weight"] = [*weights, *(weights[row] for row in backward)]
    if any(kinds):
        parsed.edges["edge_type"] = [*kinds, *(kinds[row] for row in backward)]
    if len(captions) == count:
        parsed.nodes["name"] = [captions.get(node) for node in range(1, count + 1)]
        use_as_ids(parsed, ["name"], reading)
    parsed.nodes |= (attributes := _attributes(vertices, count))
    if unused := sorted(set(names) - {"*network", "*vertices", *_EDGE_SECTIONS}):
        parsed.notes.append(f"{', '.join(unused)} not used")
    data = assemble_markup(parsed, reading, earlier, drawing=("name", *attributes))
    return replace(data, sides=np.arange(count) >= first_side) if 0 < first_side < count else data


def _attributes(vertices: list[list[str]], count: int) -> dict[str, list[str | None]]:
    """Return the pairs of a name and a value that follow a vertex's position and shape, as networkx writes them."""
    found: dict[int, dict[str, str]] = {}
    for row in vertices:
        if len(row) > 6 and row[4].isalpha():
            found[int(row[0])] = dict(zip(row[5::2], row[6::2], strict=False))
    return by_name([found.get(node, {}) for node in range(1, count + 1)]) if found else {}


def _sections(text: str) -> list[tuple[list[str], list[list[str]]]]:
    """Return the cells of each line that begins with a star, with those of the lines under it."""
    sections: list[tuple[list[str], list[list[str]]]] = []
    for line in map(str.strip, text.split("\n")):
        cells = [quoted or bare for quoted, bare in _CELLS.findall(line)] if '"' in line else line.split()
        if line.startswith("*"):
            sections.append((cells, []))
        elif line and sections and not line.startswith("%"):
            sections[-1][1].append(cells)
    return sections


def _edges(head: list[str], rows: list[list[str]], first_side: int) -> Iterator[tuple[int, int, float, bool, str]]:
    """Yield each edge's two nodes and weight, whether it is directed, and its relation."""
    section = head[0].lower()
    arrow, kind = section.startswith("*arcs"), head[-1] if len(head) > 1 and head[1].startswith(":") else ""
    for number, row in enumerate(rows if section in _EDGE_SECTIONS else (), 1):
        if section == "*matrix":
            weights = enumerate(map(float, row), first_side + 1)
            yield from ((number, other, weight, not first_side, kind) for other, weight in weights if weight)
        elif section.endswith("list"):
            yield from ((int(row[0]), int(other), 1.0, arrow, kind) for other in row[1:])
        else:
            is_weighted = len(row) > 2 and row[2][:1] in "+-.0123456789"
            yield int(row[0]), int(row[1]), float(row[2]) if is_weighted else 1.0, arrow, kind
