"""`graphssl.inspect`. It imports no JAX."""

from typing import Any, Unpack

from graphssl.analysis.inspection import summarise
from graphssl.analysis.summary.summary import Summary
from graphssl.config.fields import convert_all, fields_of
from graphssl.config.groups import DataSettings
from graphssl.config.keywords import LoadKeywords, Names
from graphssl.config.reading import ReadRequest
from graphssl.data.readers import digits


def inspect(
    data: Any = digits.NAME,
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
) -> Summary:
    """Describe a data set, say how its columns will be treated, and suggest a first pretraining command.

    Args:
        data: Anything that `graphssl.load_data` takes. Default: the built-in digits.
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
        split: The split whose parts are counted, such as "per-class:20". Default: the one that scoring would use.
        **reading: Any other keyword of `graphssl.load_data`.

    Returns:
        A summary, which prints as a report. Its figures are in `structure`, `centrality`, `labels` and `columns`,
        and `suggestion.settings` holds keywords for `graphssl.pretrain`.

    Raises:
        InputError: The data is missing, damaged or inconsistent, or cannot be split as asked.

    Example:
        ```python
        graph = networkx.karate_club_graph()
        summary = graphssl.inspect(graph, label="club")
        print(summary)
        encoder = graphssl.pretrain(graph, **summary.suggestion.settings)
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
    checked = convert_all({"split": split}, fields_of([DataSettings]))
    return summarise(data, ReadRequest.parse({**named, **reading}), checked.get("split"))
