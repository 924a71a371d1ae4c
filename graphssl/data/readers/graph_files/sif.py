"""Cytoscape's simple interaction format: each line holds a node, a kind of interaction and its targets."""

import re

import numpy as np

from graphssl.config.reading import PreviousRun, ReadOptions
from graphssl.data.columns import Categories
from graphssl.data.dataset import Dataset
from graphssl.data.readers.archive import Archive
from graphssl.data.readers.assembly import assemble
from graphssl.data.readers.graph_files.adjacency_lists import parse_neighbours
from graphssl.data.readers.graph_files.opening import graph_name, read_text
from graphssl.errors import InputError

_HEADER = re.compile(
    r"(?i)(source|from|participant|node|gene|protein)[ _]?(a|1|node|id)?\s+(interaction|relation|type|edge)"
)


def read_sif(archive: Archive, file: str, reading: ReadOptions, earlier: PreviousRun) -> Dataset:
    """Read the graph. If the file has a tab anywhere, only tabs separate names."""
    where, text = archive.describe(file), read_text(archive, file).lstrip("\n")
    separator = "\t" if "\t" in text else None
    has_header = "data" in reading.header or ("data" not in reading.no_header and bool(_HEADER.match(text)))
    # Under a header, as in Pathway Commons, further columns are notes, and an empty line ends the edges.
    lines = (text.partition("\n\n")[0] if has_header else text).split("\n")
    rows, kinds = [], []
    for number, line in enumerate(lines[has_header:], 1 + has_header):
        cells = [name for cell in line.split(separator) if (name := cell.strip())][: 3 if has_header else None]
        if not cells or cells[0].startswith("#"):
            continue
        if len(cells) == 2:
            raise InputError(
                f"{where}, line {number}: {line[:60]!r} has two names. Give a node alone, or a node, an "
                "interaction and its targets; give an edge list the suffix .txt."
            )
        rows.append([cells[0], *cells[2:]])
        kinds += cells[1:2] * (len(cells) - 2)
    parsed = parse_neighbours(rows, where)
    parsed.name = graph_name(file)
    if kinds:
        parsed.edges["edge_type"] = Categories.of(np.array(kinds, object))
    return assemble(parsed, reading)
