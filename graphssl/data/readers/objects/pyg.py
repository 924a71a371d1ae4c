"""PyTorch Geometric's `Data`, `Batch` and data sets, recognised by their fields so that PyTorch is not imported."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from jaxtyping import Int

from graphssl.config.reading import PreviousRun, ReadOptions
from graphssl.data.columns import Categories
from graphssl.data.dataset import Dataset, Level
from graphssl.data.edges import checked_ends
from graphssl.data.readers.assembly import ParsedGraphs, assemble, named_in, require_node_count
from graphssl.data.readers.atom_codes import decode_atom_codes
from graphssl.errors import InputError, keyword

# The fields that are features, weights or times, and their names in a `Dataset`.
_ROLES = {
    "node": {"x": "x", "pos": "pos", "z": "z", "node_type": "node_type", "time": "time"},
    "edge": {"edge_attr": "edge_features", "edge_type": "edge_type", "edge_weight": "weight", "time": "time"},
    "graph": {"time": "time"},
}
_MASKS = ("train_mask", "val_mask", "test_mask")
_OF_EVENTS = {"t": "time", "msg": "edge_features"}
_STRUCTURE = ("edge_index", "num_nodes", "batch", "ptr")


def is_pyg_data(value: object) -> bool:
    """Return whether this is one `Data` or `Batch`. A data set has the same fields, but also `indices()`."""
    if callable(getattr(value, "indices", None)):
        return False
    kinds = (("src", "dst", "t"), ("node_types", "edge_types"), ("edge_index",))
    return any(all(hasattr(value, name) for name in names) for names in kinds)


def read_pyg(items: Sequence[Any], reading: ReadOptions, earlier: PreviousRun) -> Dataset:
    """Read items that are each one graph or a batch. A field without a role is used only if an option names it."""
    fields = [_fields(item, f"Data {position}") for position, item in enumerate(items)]
    if has_events := not earlier.format_1 and all(map(_holds_events, fields)):
        fields = list(map(_of_events, fields))
    of_edges = _OF_EVENTS if has_events else {} if earlier.format_1 else {"edge_time": "time"}
    all_roles = _ROLES | {"edge": _ROLES["edge"] | of_edges}
    sizes, ends, first = [], [], 0
    for position, own in enumerate(fields):
        where = f"Data {position}"
        index = own.get("edge_index", np.zeros((2, 0), int))
        if index.size and (index.ndim != 2 or len(index) != 2):
            raise InputError(f"{where}: edge_index has shape {index.shape}. Give it the shape (2, edges).")
        index = index.reshape(2, -1)
        sizes.append(_sizes(own, where))
        ends.append(checked_ends(index[0], index[1], sizes[-1], where).T + first)
        first += int(sizes[-1].sum())
    n_node = np.concatenate(sizes)
    parsed = ParsedGraphs("graphs" if len(n_node) > 1 else "graph", n_node, np.vstack(ends))

    counts = {"node": [size.sum() for size in sizes], "edge": list(map(len, ends)), "graph": list(map(len, sizes))}
    found: dict[str, dict[str, Any]] = {"node": {}, "edge": {}, "graph": {}}
    for name in dict.fromkeys(name for own in fields for name in own if name not in _STRUCTURE):
        of_events = name in _OF_EVENTS and has_events
        level, values = _joined(f"edge_{name}" if of_events else name, [own.get(name) for own in fields], counts)
        if level:
            found[level][name] = values
        elif name in (*_ROLES["node"], *all_roles["edge"], *_MASKS, "y") and name not in reading.ignore:
            raise InputError(
                f"The field {name!r} needs a row of one width for each node, edge or graph, in every Data. "
                f"Correct it, or use {keyword('ignore', name)}."
            )
        else:
            parsed.add_named(parsed.graphs, {name: None} if name not in reading.label else {}, reading)

    _add_labels_and_split(parsed, found, reading)
    smiles = found["graph"].pop("smiles", None)
    for name in ("z", "node_type"):
        if name in found["node"] and found["node"][name].size == first:
            found["node"][name] = Categories.of(found["node"][name].ravel())
    named = named_in(reading)
    for level, table in (("node", parsed.nodes), ("edge", parsed.edges), ("graph", parsed.graphs)):
        roles = {
            name: role for name, role in all_roles[level].items() if name in found[level] and name not in named
        }
        table |= {role: found[level].pop(name) for name, role in roles.items()}
        parsed.add_named(table, found[level], reading)
    # In syntax trees, as OGB gives them, `x` holds each node's type and attribute.
    decode_atom_codes(parsed, reading, earlier, are_codes=any("node_is_attributed" in own for own in fields))
    if not earlier.format_1 and not any("edge_index" in own for own in fields):
        raise InputError(
            f"No Data has an edge_index, among its fields {', '.join(list(fields[0])[:10])}. Set it; for graphs "
            "without edges, to an empty tensor of shape (2, 0)."
        )
    return replace(assemble(parsed, reading), smiles=smiles)


def _holds_events(fields: Mapping[str, np.ndarray]) -> bool:
    return "src" in fields and "dst" in fields and ("t" in fields or "edge_index" not in fields)


def _of_events(fields: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return a `TemporalData`'s fields with an `edge_index`. Its `y` labels events, and is not used."""
    fields = dict(fields)
    ends = fields.pop("src"), fields.pop("dst")
    if ends[0].shape != ends[1].shape or ends[0].ndim != 1 or {end.dtype.kind for end in ends} - set("iu"):
        raise InputError("src and dst must each hold one node number for each event. Correct them.")
    fields["edge_index"] = np.stack(ends)
    count = len(fields["x"]) if "x" in fields else int(fields["edge_index"].max(initial=-1)) + 1
    require_node_count(count, "The TemporalData")
    fields.setdefault("num_nodes", np.array([count]))
    if "y" in fields and len(fields["y"]) == len(ends[0]):
        fields["edge_y"] = fields.pop("y")
    return fields


def _fields(item: Any, where: str) -> dict[str, np.ndarray]:
    if hasattr(item, "node_types") and not hasattr(item, "edge_index"):
        raise InputError(f"{where} is a HeteroData, with features for each type. Give its to_homogeneous().")
    if hasattr(item, "to_dict"):
        fields = item.to_dict()
    else:
        fields = {name: getattr(item, name) for name in dir(item) if not name.startswith("_")}
    fields = {name: value for name, value in fields.items() if value is not None and not callable(value)}
    if "edge_index" not in fields and {"adj", "adj_t"} & set(fields):
        raise InputError(f"{where} has no edge_index. Load it without the ToSparseTensor or ToDense transform.")
    return {str(name): _array(value) for name, value in fields.items()}


def _array(value: Any) -> np.ndarray:
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        value = value.to_dense() if "sparse" in str(getattr(value, "layout", "")) else value
        value = (value.float() if "bfloat" in str(getattr(value, "dtype", "")) else value).numpy()
    try:
        return np.atleast_1d(value)
    except (TypeError, ValueError, RuntimeError):  # It is a ragged list, or a list of tensors on a GPU.
        return np.full((0, 0), None)


def _sizes(fields: Mapping[str, np.ndarray], where: str) -> Int[np.ndarray, " graphs"]:
    """Return each graph's number of nodes. It is never inferred from the edges, which would lose isolated nodes."""
    if "ptr" in fields:
        return np.diff(fields["ptr"]).astype(np.int64)
    if (batch := fields.get("batch")) is not None:
        if batch.dtype.kind not in "iu" or batch.ndim != 1 or (np.diff(batch, prepend=0) < 0).any():
            raise InputError(f"{where}: batch must number the nodes' graphs in rising order. Sort the nodes.")
        return np.bincount(batch)
    if (count := fields.get("num_nodes")) is not None and count.dtype.kind in "iu" and count.shape == (1,):
        return count.astype(np.int64)
    for name in ("x", "pos", "z", "node_type", *_MASKS):
        if name in fields:
            return np.array([len(fields[name])])
    raise InputError(f"{where} does not say how many nodes it has. Set its num_nodes.")


def _joined(name: str, arrays: Sequence[Any], counts: Mapping[str, Sequence[int]]) -> tuple[str | None, Any]:
    """Return whether a field has a row for each node, each edge or each graph, and its concatenated rows."""
    if name.startswith("edge_"):  # A graph without edges may lack the field, or give it any shape.
        pairs = [(array, count) for array, count in zip(arrays, counts["edge"], strict=True) if count]
        arrays, counts = [array for array, _ in pairs], {"edge": [count for _, count in pairs]}
        if not pairs:
            return "edge", np.zeros(0)
    if any(array is None for array in arrays):
        return None, None
    if name in ("x", "pos", "z", "node_type", *_MASKS):
        counts = {"node": counts["node"]}
    elif name in ("y", "smiles"):
        # Where every graph has one node, either would fit.
        counts = {"graph": counts["graph"], "node": counts["node"]}
    level = next((level for level, rows in counts.items() if list(map(len, arrays)) == list(rows)), None)
    if level is None and name == "y" and set(counts["graph"]) == {1} and all(array.ndim == 1 for array in arrays):
        level, arrays = "graph", [array[None] for array in arrays]
    if level is None or len({array.shape[1:] for array in arrays}) > 1:
        return None, None
    return level, np.concatenate(arrays)


def _add_labels_and_split(parsed: ParsedGraphs, found: Mapping[str, dict[str, Any]], reading: ReadOptions) -> None:
    level: Level
    for level in ("node", "graph"):
        if "y" in found[level]:
            parsed.add_labels(level, "y", found[level].pop("y"), reading.unlabelled)
    if {"train_mask", "test_mask"} <= set(found["node"]):
        masks = [found["node"].pop(name, None) for name in _MASKS]
        masks = [None if mask is None else mask.reshape(len(mask), -1).astype(bool) for mask in masks]
        parsed.add_split("node", [None if mask is None else mask[:, 0] for mask in masks], "The masks")
        if (count := max(mask.shape[1] for mask in masks if mask is not None)) > 1:
            parsed.notes.append(f"the first of {count} splits is used")
