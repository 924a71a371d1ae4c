"""Adjacency lists: each line holds a node and then its neighbours."""

import csv
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from graphssl.config.reading import PreviousRun, ReadOptions
from graphssl.data.dataset import Dataset
from graphssl.data.readers.archive import Archive
from graphssl.data.readers.assembly import Parts, assemble
from graphssl.data.readers.graph_files.opening import damaged, graph_name, read_text
from graphssl.data.readers.objects.networkx_graphs import networkx_parts
from graphssl.errors import InputError

_NEIGHBOURS = re.compile(r"(?i)(neighbou?r|adjacen|target|friend|connection)[a-z_]*")


def read_adjacency_list(archive: Archive, file: str, reading: ReadOptions, earlier: PreviousRun) -> Dataset:
    """Read lines such as `a b c`, `a,b,c` or `a: b, c`, or networkx's layout with a line for each neighbour."""
    where, text = archive.describe(file), read_text(archive, file)
    lines = [line for line in map(str.strip, text.split("\n")) if line and not line.startswith(("#", "%"))]
    if any(line.endswith("}") and " {" in line for line in lines[:1000]):
        parts = _multiline(lines, where)
    else:
        rows = _rows(lines)
        first = next(_rows(lines), [])
        is_header = "data" in reading.header or (len(first) > 1 and _NEIGHBOURS.fullmatch(first[1]))
        if is_header and "data" not in reading.no_header:
            next(rows, None)
        parts = neighbour_parts(rows, where)
    parts.name, parts.where, parts.directed = graph_name(file), where, None
    return assemble(parts, reading)


def neighbour_parts(rows: Iterable[Sequence[str]], where: str) -> Parts:
    """Join each row's first node to its others. Nodes are numbered in the order in which they first appear."""
    numbers: dict[str, int] = {}
    sources, targets = array("q"), array("q")
    for row in rows:
        source, *others = (numbers.setdefault(name, len(numbers)) for name in row)
        sources.extend([source] * len(others))
        targets.extend(others)
    if not numbers:
        raise InputError(f"{where} lists no node. Give a line for each node, with its neighbours.")
    ends = np.column_stack([np.array(sources, np.int64), np.array(targets, np.int64)])
    return Parts("graph", np.array([len(numbers)]), ends, ids={"node": np.array(list(numbers), str)}, where=where)


def _rows(lines: list[str]) -> Iterator[list[str]]:
    """Split the lines at the first of tab, semicolon, comma and space that is in the file."""
    if lines and all(re.match(r"[^:]+:(\s|$)", line) for line in lines):
        split = [line.partition(":") for line in lines]
        for (node, _, _), others in zip(split, _cells([rest.strip(" \t[]") for *_, rest in split]), strict=True):
            yield [node.strip(), *others]
    else:
        yield from filter(None, _cells(lines))


def _cells(lines: list[str]) -> Iterator[list[str]]:
    separator = next((mark for mark in "\t;," if any(mark in line for line in lines)), " ")
    # A line such as `a<tab>b c d` or `a,"b,c,d"` holds all the neighbours in its second cell.
    rows = [next(csv.reader([line], delimiter=separator, skipinitialspace=True), []) for line in lines[:1000]]
    in_one_cell = separator != " " and all(len(row) <= 2 for row in rows)
    spaced_names = any(" " in row[0].strip() for row in rows if row)
    for line in lines:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True)) if '"' in line else None
        cells = line.split(separator) if cells is None else cells
        if in_one_cell and len(cells) == 2:
            cells[1:] = re.split(r"[,;|]" if spaced_names else r"[\s,;|]", cells[1].strip(" []"))
        yield [name for cell in cells if (name := cell.strip().removeprefix("'").removesuffix("'"))]


def _multiline(lines: list[str], where: str) -> Parts:
    import networkx as nx

    try:
        return networkx_parts([nx.parse_multiline_adjlist(iter(lines), create_using=nx.MultiDiGraph)])
    except (TypeError, ValueError, SyntaxError, RecursionError, MemoryError) as error:
        raise damaged(where, "multiline adjacency list", error) from None
