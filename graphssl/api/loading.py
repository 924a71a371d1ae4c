"""`graphssl.load_data`. It imports no JAX."""

from typing import Any, Unpack

from graphssl.config.keywords import LoadKeywords, Names
from graphssl.config.reading import ReadRequest
from graphssl.data.dataset import Dataset
from graphssl.data.readers import digits
from graphssl.data.readers.load import read_data, require_ignored, split_column
from graphssl.errors import InputError, keyword


def load_data(
    source: Any = digits.NAME,
    *,
    nodes: Any = None,
    features: Any = None,
    graph_labels: Any = None,
    label: Names | None = None,
    ignore: Names = (),
    directed: bool | None = None,
    id_column: str | None = None,
    source_column: str | None = None,
    destination_column: str | None = None,
    split: str | None = None,
    **reading: Unpack[LoadKeywords],
) -> Dataset:
    """Read and check one graph or a collection of graphs.

    Args:
        source: A known name such as "cora", which is downloaded once; the path of an edge list, a table of
            SMILES, or a file or folder in another format; a pandas frame of edges or SMILES; a networkx graph,
            a `jraph.GraphsTuple` or a PyG `Data`, or a list of them; or a SciPy matrix. A path that exists
            wins over a name, unless it holds a run. Default: the built-in digits.
        nodes: A table with a row for each node: its id, features and label. It is a path or a pandas frame.
        features: Node features, as the path of a .npy, .npz or JSON file or of a table, or a frame, array or dict.
        graph_labels: A table with a row for each graph of a collection: its id and label.
        label: The columns or attributes to predict. Default: `label`, `labels` or `y`.
        ignore: Node or edge features to leave out, or the edges' `weight`.
        directed: Whether an edge points from its first node to its second. Default: as a networkx graph or
            a `Dataset` says, and otherwise not.
        id_column: The column with the ids of nodes or molecules. Default: the one that the edges refer to.
        source_column: The column with an edge's first node. Default: source, from, src or the like.
        destination_column: The column with an edge's second node. Default: target, to, dst or the like.
        split: "column:NAME" names a column that says train, validation or test.
        **reading: Any other flag of reading, with underscores for dashes, such as `time_column="date"`.

    Returns:
        The data, which every other function takes. Its `notes` say what reading chose, merged or dropped.

    Raises:
        InputError: The data is missing, damaged or inconsistent, or can be read in more than one way.

    Example:
        ```python
        data = graphssl.load_data("edges.csv", nodes="nodes.csv", label="fraud", ignore=["email"])
        print(data.num_nodes, data.num_edges, *data.notes)
        ```
    """
    named = {
        "nodes": nodes,
        "features": features,
        "graph_labels": graph_labels,
        "label": label,
        "ignore": ignore if isinstance(ignore, str | None) else list(ignore),
        "directed": directed,
        "id_column": id_column,
        "source_column": source_column,
        "destination_column": destination_column,
    }
    keywords = {**named, **reading}
    if split is not None:
        if (column := split_column(split)) is None:
            raise InputError(
                "load_data takes `split='column:NAME'` only. "
                f"Give {keyword('split', split)} to pretrain or finetune."
            )
        keywords["split_column"] = column
    options = ReadRequest.parse(keywords).reading
    return require_ignored(read_data(source, options), options.ignore)
