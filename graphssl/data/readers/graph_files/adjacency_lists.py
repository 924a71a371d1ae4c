"""Adjacency lists: each line holds a node and then its neighbours."""

import csv
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from graphssl.config.reading import PreviousRun, ReadOptions
from graphssl.data.dataset import Dataset
from graphssl.data.readers.archive import Archive
from graphssl.data.readers.assembly import ParsedGraphs, assemble
from graphssl.data.readers.graph_files.opening import damaged, graph_name, read_text
from graphssl.data.readers.objects.networkx_graphs import parse_networkx
from graphssl.errors import InputError

_NEIGHBOURS = re.compile(r"(?i)(neighbou?r|adjacen|target|friend|connection)[a-z_]*")
# The start of a line such as `a: b c`, `a -> b c` or `1:2,3`.
_HEADS = tuple(map(re.compile, (r"^([^:]+):(?:\s|$)", r"^(.+?)\s*(?:--?>|=>|→)", r"^(\d+):(?=[^:]*$)")))
_WEIGHTED = re.compile(r"(.+)[:(](\d+(?:\.\d*)?(?:[eE][+-]?\d+)?)\)?")
_WHOLE = re.compile(r"\d+(\.0)?")
_SAMPLED_LINES = 1000


def read_adjacency_list(archive: Archive, file: str, reading: ReadOptions, earlier: PreviousRun) -> Dataset:
    """Read lines such as `a b c`, `a,b,c` or `a: b, c`, or networkx's layout with a line for each neighbour."""
    where, text = archive.describe(file), read_text(archive, file)
    lines = [line for line in map(str.strip, text.split("\n")) if line and not line.startswith(("#", "%"))]
    if any(line.endswith("}") and " {" in line for line in lines[:_SAMPLED_LINES]):
        parsed = _multiline(lines, where)
    else:
        first = next(_rows(lines[:_SAMPLED_LINES]), [])
        is_header = "data" in reading.header or (len(first) > 1 and _NEIGHBOURS.fullmatch(first[1]))
        lines = lines[1:] if is_header and "data" not in reading.no_header else lines
        parsed = _weighted(lines, where) or parse_neighbours(_whole_numbers(lines), where)
    parsed.name, parsed.where, parsed.directed = graph_name(file), where, None
    return assemble(parsed, reading)


def parse_neighbours(rows: Iterable[Sequence[str]], where: str) -> ParsedGraphs:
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
    return ParsedGraphs(
        "graph", np.array([len(numbers)]), ends, ids={"node": np.array(list(numbers), str)}, where=where
    )


def _whole_numbers(lines: list[str]) -> Iterator[list[str]]:
    """Yield the rows with `2` for `2.0`, which is how pandas writes numbered nodes in a column with blanks."""
    if not any(".0" in line for line in lines) or not all(
        _WHOLE.fullmatch(name) for row in _rows(lines) for name in row
    ):
        return _rows(lines)
    return ([name.removesuffix(".0") for name in row] for row in _rows(lines))


def _weighted(lines: list[str], where: str) -> ParsedGraphs | None:
    """Read lines such as `a b:2 c:0.5`, or return `None` unless only the neighbours, and all, have a weight."""
    rows, weights = [], []
    for node, *others in _rows(lines):
        matches = [match for name in others if (match := _WEIGHTED.fullmatch(name))]
        if len(matches) < len(others) or _WEIGHTED.fullmatch(node):
            return None
        rows.append([node, *(match[1] for match in matches)])
        weights += [float(match[2]) for match in matches]
    # Ids such as GO:0005634 look the same, but what stands before their colon is no node.
    if {row[0] for row in rows}.isdisjoint(name for row in rows for name in row[1:]):
        return None
    parsed = parse_neighbours(rows, where)
    parsed.edges["weight"], parsed.add_weights = weights, True
    return parsed


def _rows(lines: list[str]) -> Iterator[list[str]]:
    """Yield each line's node and neighbours. A colon or an arrow may follow the node on every line."""
    if (head := next((head for head in _HEADS if all(map(head.match, lines))), None)) is None:
        yield from filter(None, _cells(lines))
        return
    split = [head.split(line, maxsplit=1)[1:] for line in lines]
    for (node, _), others in zip(split, _cells([rest.strip(" \t[]") for _, rest in split]), strict=True):
        yield [node.strip(), *others]


def _cells(lines: list[str]) -> Iterator[list[str]]:
    separator = next((mark for mark in "\t;," if any(mark in line for line in lines)), " ")
    # A line such as `a<tab>b c d` or `a,"b,c,d"` holds all the neighbours in its second cell.
    rows = [
        next(csv.reader([line], delimiter=separator, skipinitialspace=True), []) for line in lines[:_SAMPLED_LINES]
    ]
    in_one_cell = separator != " " and all(len(row) <= 2 for row in rows)
    spaced_names = any(" " in row[0].strip() for row in rows if row)
    for line in lines:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True)) if '"' in line else None
        cells = line.split(separator) if cells is None else cells
        if in_one_cell and len(cells) == 2:
            cells[1:] = re.split(r"[,;|]" if spaced_names else r"[\s,;|]", cells[1].strip(" []"))
        yield [name for cell in cells if (name := cell.strip().removeprefix("'").removesuffix("'"))]


def _multiline(lines: list[str], where: str) -> ParsedGraphs:
    import networkx as nx

    try:
        return parse_networkx([nx.parse_multiline_adjlist(iter(lines), create_using=nx.MultiDiGraph)])
    except (TypeError, ValueError, SyntaxError, RecursionError, MemoryError) as error:
        raise damaged(where, "multiline adjacency list", error) from None
