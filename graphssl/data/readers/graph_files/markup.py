"""The attributes in GraphML, GML, GEXF, JSON and Pajek files, read with the habits of the tools that write them."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from graphssl.config.reading import PreviousRun, ReadOptions
from graphssl.data.dataset import Dataset
from graphssl.data.readers.assembly import ParsedGraphs, assemble, named_in
from graphssl.data.readers.text_attributes import parse_texts

# What Gephi and yEd add to every node to draw it.
_DRAWING = ({"r", "g", "b", "size", "x", "y"}, {"shape_type", "x", "y"})
# Cytoscape's own numbering and state.
_BOOKKEEPING = {"id", "SUID", "selected", "shared_name", "shared name", "shared_interaction", "shared interaction"}


def assemble_markup(
    parsed: ParsedGraphs,
    reading: ReadOptions,
    earlier: PreviousRun,
    weights: Sequence[str] = ("weight",),
    drawing: Collection[str] = (),
) -> Dataset:
    """Leave out captions, ids and what serves only for drawing, and assemble the rest.

    The first of `weights` that the edges have is their weight. `drawing` names further attributes to leave out.
    """
    if len(parsed.n_node) == 1:  # Its attributes are its title and the like.
        parsed.graphs = {key: values for key, values in parsed.graphs.items() if key in reading.label}
    for table in (parsed.nodes, parsed.edges, parsed.graphs):
        table |= {key: [None if value == "" else value for value in values] for key, values in table.items()}

    own = {*drawing, *(() if earlier.format_1 else _BOOKKEEPING - set(earlier.features))}
    of_nodes = {key for keys in _DRAWING if keys <= set(parsed.nodes) for key in keys}
    for table, unwanted in ((parsed.nodes, own | of_nodes), (parsed.edges, own | {"id"})):
        spare = [key for key in table if key in unwanted or _is_not_a_feature(key, table[key])]
        parsed.add_named(table, {key: table.pop(key) for key in spare}, reading)
    parse_texts(parsed, reading, earlier)
    _take_weight(parsed, weights, (*reading.ignore, reading.time_column))

    parsed.add_weights = not earlier.format_1
    data = assemble(parsed, reading)
    if data.directed and reading.directed is None:
        note = f"directed, as the file says; without directions it has {data.adjacency().nnz // 2:,} edges"
        return replace(data, notes=(*data.notes, note))
    return data


def use_as_ids(parsed: ParsedGraphs, names: Sequence[str], reading: ReadOptions) -> None:
    """Name the nodes by the first of these attributes that differs for each, unless a setting names it."""
    for name in names:
        values = parsed.nodes.get(name, [None])
        are_names = all(isinstance(value, str | int) for value in values)
        if name not in named_in(reading) and are_names and len(set(map(str, values))) == len(values):
            parsed.ids["node"] = np.array(parsed.nodes.pop(name), str)
            parsed.notes.append(f"node ids from {name!r}")
            return


def _take_weight(parsed: ParsedGraphs, names: Sequence[str], named: Sequence[str | None]) -> None:
    """Take the first of `names` that the edges have, in any letter case, if it holds numbers."""
    found = [key for name in names for key in sorted(parsed.edges, reverse=True) if key.lower() == name]
    if not found or (found[0] != "weight" and found[0] in named):
        return
    values = [1.0 if value is None else value for value in parsed.edges[found[0]]]
    if found[0] == "weight" or all(isinstance(value, int | float) for value in values):
        parsed.notes += [f"{found[0]!r} is the edges' weight"] * (found[0] != "weight")
        del parsed.edges[found[0]]
        parsed.edges["weight"] = values


def _is_not_a_feature(name: str, values: Sequence[Any]) -> bool:
    """Tell an attribute that is all blank, a block such as GML's `graphics`, or a `label` that is a caption."""
    given = [value for value in values if value is not None]
    if name.lower() == "label" and all(isinstance(value, str) for value in given):
        return 2 * len(set(given)) > len(given) or not given
    return not given or any(isinstance(value, dict) for value in given)
