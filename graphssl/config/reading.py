"""How files and objects are read. Every command that reads data takes these too."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias

from msgspec import Meta
from msgspec.structs import replace

from graphssl.config.fields import Group
from graphssl.config.request import Request

Role: TypeAlias = Literal["data", "nodes", "features", "graph-labels"]
# These settings hold a path or, in Python, a frame or an array.
FILES = ("nodes", "features", "graph_labels")


class ReadOptions(Group, frozen=True):
    nodes: Annotated[Any, Meta(description="A table with a row for each node: its id, features and label.")] = None
    features: Annotated[
        Any, Meta(description="Node features in a .npy, .npz or JSON file, or in a second table with ids.")
    ] = None
    graph_labels: Annotated[Any, Meta(description="A table with a row for each graph: its id and label.")] = None
    label: Annotated[
        tuple[str, ...],
        Meta(
            description="The column or columns to predict. Default: label, labels, y, or a table's class or target."
        ),
    ] = ()
    ignore: Annotated[tuple[str, ...], Meta(description="Node or edge features to leave out.")] = ()
    keep: Annotated[
        tuple[str, ...], Meta(description="Features to use although they look like an id or a copy of the label.")
    ] = ()
    allow_drift: Annotated[
        tuple[str, ...], Meta(description="Features that may be unlike those that the model was trained on.")
    ] = ()
    directed: Annotated[bool | None, Meta(description="An edge points from its first node to its second.")] = None
    bipartite: Annotated[
        bool, Meta(description="An edge list's two columns hold different nodes, even where their ids are equal.")
    ] = False
    unipartite: Annotated[
        bool,
        Meta(description="An id that is in both of an edge list's columns is one node, whatever they are called."),
    ] = False
    bipartite_ends: Annotated[
        tuple[str, ...], Meta(description="As --bipartite, but only where these two columns are an edge's ends.")
    ] = ()
    unipartite_ends: Annotated[
        tuple[str, ...], Meta(description="As --unipartite, but only where these two columns are an edge's ends.")
    ] = ()
    id_case: Annotated[
        Literal["keep", "ignore"] | None,
        Meta(description="Whether ids such as Bob and bob are two nodes (keep) or one (ignore)."),
    ] = None
    layout: Annotated[
        Literal["edge-list", "adjacency-matrix", "adjacency-list"] | None,
        Meta(description="What the rows of --data are, where that cannot be told."),
    ] = None
    unlabelled: Annotated[
        tuple[str, ...],
        Meta(
            description="The values of a label that mean no label, such as -1 or unknown. none keeps every value, "
            "and value:none is that word."
        ),
    ] = ()
    id_column: Annotated[
        str | None, Meta(description="The ids of nodes or molecules. Default: the column that the edges refer to.")
    ] = None
    source_column: Annotated[
        str | None, Meta(description="An edge's first node. Default: source, from, src or the like.")
    ] = None
    destination_column: Annotated[
        str | None, Meta(description="An edge's second node. Default: target, to, dst or the like.")
    ] = None
    weight_column: Annotated[str | None, Meta(description="An edge's weight. Default: weight.")] = None
    type_column: Annotated[
        str | None, Meta(description="An edge's or a node's type. Default: type, edge_type or relation.")
    ] = None
    time_column: Annotated[
        str | None, Meta(description="When each edge, node or graph appeared. Default: time or timestamp.")
    ] = None
    graph_column: Annotated[
        str | None,
        Meta(description="The graph that a row belongs to, in a collection. Default: graph_id or graph."),
    ] = None
    smiles_column: Annotated[str | None, Meta(description="A molecule in each row. Default: smiles.")] = None
    split_column: Annotated[
        str | None, Meta(description="A column that says train, validation or test. --split column:NAME sets it.")
    ] = None
    categorical: Annotated[
        tuple[str, ...], Meta(description="Columns that hold categories, even if they look like numbers.")
    ] = ()
    add_missing_nodes: Annotated[
        bool, Meta(description="Accept nodes that the node table or the features lack, with blank values.")
    ] = False
    header: Annotated[
        tuple[Role, ...], Meta(description="Files that begin with column names, where that cannot be told.")
    ] = ()
    no_header: Annotated[tuple[Role, ...], Meta(description="Files that have no column names.")] = ()
    decimal: Annotated[
        Literal["point", "comma"] | None, Meta(description="The decimal mark, where 1,234 could mean either.")
    ] = None
    date_order: Annotated[
        Literal["day-first", "month-first"] | None, Meta(description="How to read a date such as 01/02/2024.")
    ] = None


@dataclass(frozen=True, kw_only=True)
class ReadRequest(Request):
    """How the user asked for data to be read. What is unset may come from the run that made an encoder."""

    reading: ReadOptions = field(default_factory=ReadOptions)

    @property
    def read_overrides(self) -> list[str]:
        """The names of the reading options that are set. An empty list, as a config holds it, sets nothing."""
        values = {name: getattr(self.reading, name) for name in self.explicit_in(ReadOptions)}
        return [name for name, value in values.items() if value is not None and (name in FILES or value != ())]

    def applied_to(self, reading: ReadOptions) -> ReadOptions:
        """Return `reading` with the options that this request sets."""
        return replace(reading, **{name: getattr(self.reading, name) for name in self.read_overrides})


class PreviousRun(NamedTuple):
    """How an encoder's own data was read, and its features. Both apply to new tables that have those columns."""

    reading: ReadOptions = ReadOptions()
    features: tuple[str, ...] = ()
    # A run of format 1 was made from these very files, so the nodes, edges and features that it saw must come back.
    format_1: bool = False
