"""The Planetoid format (Yang, Cohen and Salakhutdinov 2016), with its public split."""

from pathlib import PurePosixPath

import numpy as np
from scipy import sparse

from graphssl.config.reading import PreviousRun, ReadOptions
from graphssl.data.columns import Categories
from graphssl.data.dataset import Dataset
from graphssl.data.edges import make_edges
from graphssl.data.readers.archive import Archive
from graphssl.data.readers.numbers import read_numbers
from graphssl.data.readers.pickles import read_pickle
from graphssl.data.targets import Split, Target
from graphssl.errors import InputError

MARKER = ".allx"
PARTS = ("y", "allx", "ally", "tx", "ty", "graph", "test.index")
# The files hold no validation set. By convention it is the nodes that follow the training nodes.
VALIDATION_NODES = 500


def read_planetoid(archive: Archive, prefix: str, reading: ReadOptions, earlier: PreviousRun) -> Dataset:
    """Read the data set whose files are `<prefix>.allx`, `<prefix>.graph` and so on.

    Test ids that the files skip become nodes without features or a label.
    """
    where = archive.describe(prefix)
    test = read_numbers(archive, f"{prefix}.test.index", np.int64, 1)[:, 0]
    y, allx, ally, tx, ty, neighbours = (
        read_pickle(archive.read(f"{prefix}.{part}"), f"{where}.{part}") for part in PARTS[:-1]
    )
    try:
        known = allx.shape[0]
        rows = np.concatenate([np.arange(known), test])
        nodes = max(known, len(neighbours))
        if len(np.unique(rows)) < len(rows) or rows.min() < 0 or rows.max() >= nodes:
            raise ValueError("test.index repeats a node, or names one that the graph lacks")
        if (len(ally), tx.shape[0], len(ty)) != (known, len(test), len(test)) or len(y) > known:
            raise ValueError("features, labels and test.index have different numbers of rows")
        entries = sparse.vstack([sparse.csr_array(allx), sparse.csr_array(tx)]).tocoo()
        features = sparse.csr_array(
            (entries.data, (rows[entries.row], entries.col)), (nodes, entries.shape[1]), np.float32
        )
        one_hot = np.vstack([ally, ty])
        codes = np.full(nodes, -1)
        codes[rows] = np.where(one_hot.any(axis=1), one_hot.argmax(axis=1), -1)
        senders = np.repeat(list(neighbours), [len(others) for others in neighbours.values()])
        receivers = np.array([other for others in neighbours.values() for other in others])
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(
            f"The files {where}.* do not make a Planetoid data set: {error}. Get all of them again."
        ) from None

    n_node = np.array([nodes])
    edges, notes = make_edges(
        senders, receivers, None, n_node, directed=bool(reading.directed), where=f"{where}.graph"
    )
    split = Split(np.arange(len(y)), np.arange(len(y), min(len(y) + VALIDATION_NODES, known)), np.sort(test))
    target = Target.of_classes("y", Categories(codes, tuple(map(str, range(one_hot.shape[1])))), split)
    name = PurePosixPath(prefix).name.removeprefix("ind.")
    return Dataset(name, n_node, edges, {"x": features}, {"node": target}, notes=tuple(notes))
