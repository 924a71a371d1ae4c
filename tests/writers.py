"""Seeded graphs, written in each format without graphssl's help."""

import gzip
import io
import json
import pickle
import shutil
import sys
import types
import zipfile
from collections import OrderedDict
from unittest import mock

import networkx as nx
import numpy as np


def sample(seed, nodes=None, directed=False):
    """A weighted graph with features `x` and classes `y`. Its last node is isolated."""
    rng = np.random.default_rng(seed)
    nodes = nodes or int(rng.integers(6, 20))
    graph = nx.gnp_random_graph(nodes - 1, 0.4, seed=seed, directed=directed)
    graph.add_edge(0, 1)
    graph.add_node(nodes - 1)
    for values in graph.edges.values():
        values["weight"] = float(rng.integers(1, 40)) / 4
    return graph, rng.normal(size=(nodes, 3)).round(3), rng.permutation(nodes) % 3


def weights_of(data):
    """The dense matrix of a `Dataset`, from sender to receiver."""
    matrix, edges = np.zeros((data.num_nodes,) * 2), data.edges
    slots = edges.forward if data.directed else slice(None)
    matrix[edges.senders[slots], edges.receivers[slots]] = edges.weights[slots]
    return matrix


def names_of(column):
    return [column.names[code] if code >= 0 else None for code in column.codes]


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = "".join(",".join(map(str, np.atleast_1d(row))) + "\n" for row in rows).replace("nan", "")
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())


def write_ogb(folder, graphs, suffix=".csv.gz", split=None, **raw):
    """Each keyword is a file in `raw/`."""
    raw = {
        "edge": [edge for graph in graphs for edge in graph.edges],
        "num-node-list": [len(graph) for graph in graphs],
        "num-edge-list": [graph.size() for graph in graphs],
        **{name.replace("_feat", "-feat").replace("_label", "-label"): rows for name, rows in raw.items()},
    }
    for name, rows in raw.items():
        write_rows(folder / "raw" / f"{name}{suffix}", rows)
    for name, rows in zip(("train", "valid", "test"), split or (), strict=False):
        write_rows(folder / "split" / "time" / f"{name}{suffix}", rows)
    return folder


def write_ppi(folder, samples, labels):
    """The last two graphs are for validation and testing."""
    folder.mkdir()
    for part, chosen in (("train", slice(-2)), ("valid", slice(-2, -1)), ("test", slice(-1, None))):
        graphs = [graph for graph, _, _ in samples[chosen]]
        whole = nx.disjoint_union_all(graphs).to_directed()
        links = [{"source": source, "target": target} for source, target in whole.edges]
        content = {"directed": False, "nodes": [{"id": node} for node in whole], "links": links}
        (folder / f"{part}_graph.json").write_text(json.dumps(content))
        np.save(folder / f"{part}_feats.npy", np.vstack([x for _, x, _ in samples[chosen]]))
        np.save(folder / f"{part}_labels.npy", np.vstack(labels[chosen]))
        np.save(folder / f"{part}_graph_id.npy", np.repeat(np.arange(len(graphs)) + 21, list(map(len, graphs))))
    return folder


def zip_of(folder, target):
    return shutil.make_archive(target.with_suffix(""), "zip", folder.parent, folder.name)


class Stored:
    """A tensor as `torch.save` describes it: a view of a storage. By default it is transposed, at an offset."""

    def __init__(self, array, offset=1):
        array = np.asarray(array, np.int64)
        self.storage = np.append(99, array.T)
        self.view = offset, array.shape, tuple(step // 8 for step in np.asfortranarray(array).strides)

    def __reduce__(self):
        return sys.modules["torch._utils"]._rebuild_tensor_v2, (("storage", self), *self.view, False, OrderedDict())


def torch_save(path, value, zipped):
    torch, utils, storages = types.ModuleType("torch"), types.ModuleType("torch._utils"), {}
    torch.LongStorage = type("LongStorage", (), {"__module__": "torch"})
    utils._rebuild_tensor_v2 = type("_rebuild_tensor_v2", (), {"__module__": "torch._utils"})

    class Pickler(pickle.Pickler):
        def persistent_id(self, item):
            if type(item) is not tuple or len(item) != 2 or not isinstance(item[1], Stored):
                return None
            storage = storages[key := str(len(storages))] = item[1].storage
            return ("storage", torch.LongStorage, key, "cpu", len(storage), *([] if zipped else [None]))

    with mock.patch.dict(sys.modules, {"torch": torch, "torch._utils": utils}):
        Pickler(stream := io.BytesIO(), 2).dump(value)
    path.parent.mkdir(parents=True, exist_ok=True)
    if zipped:
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("archive/data.pkl", stream.getvalue())
            for key, storage in storages.items():
                archive.writestr(f"archive/data/{key}", storage.tobytes())
        return
    header = [pickle.dumps(part, 2) for part in (0x1950A86A20F9469CFC6C, 1001, {"little_endian": True})]
    rest = [len(storage).to_bytes(8, "little") + storage.tobytes() for storage in storages.values()]
    path.write_bytes(b"".join([*header, stream.getvalue(), pickle.dumps(list(storages), 2), *rest]))
