"""GML, as networkx, igraph, Gephi, yEd and Newman's collection write it."""

import re
from typing import TYPE_CHECKING

from msgspec import structs

from graphssl.config.reading import PreviousRun, ReadOptions
from graphssl.data.dataset import Dataset
from graphssl.data.readers.archive import Archive
from graphssl.data.readers.assembly import named_in
from graphssl.data.readers.attributes import LABEL_NAMES
from graphssl.data.readers.graph_files.markup import assemble_markup, use_as_ids
from graphssl.data.readers.graph_files.opening import MAX_NESTING, damaged, graph_name, read_text, too_deep
from graphssl.data.readers.objects.networkx_graphs import parse_networkx
from graphssl.errors import InputError

if TYPE_CHECKING:
    import networkx as nx

_TOKENS = re.compile(
    r'"[^"]*"|#.*|\bgraph\s*\[|[\[\]]|(?<![\w.])\d+(?=[eE][+-]?\d)'
    r"|(?<=\s)(?P<special>[+-]?(?:NaN|nan|NA|Inf|inf))(?=[ \t]*(?:\n|\])|[ \t]+[A-Za-z])"
)


def read_gml(archive: Archive, file: str, reading: ReadOptions, earlier: PreviousRun) -> Dataset:
    where = archive.describe(file)
    parsed = parse_networkx([_parse(read_text(archive, file), where)])
    parsed.name, parsed.where = graph_name(file), where
    # igraph numbers its nodes, and keeps what the user called them in `name`.
    use_as_ids(parsed, ["label"] if earlier.format_1 else ["label", "name"], reading)
    # In Newman's collection, and the many GML files that follow it, a node's class is its `value`.
    labels = {name for name in LABEL_NAMES if _holds_classes(parsed.nodes.get(name, []))}
    unnamed = {*labels, *({"value"} & set(parsed.nodes))} - set(named_in(reading))
    if not reading.label and unnamed == {"value"}:
        reading = structs.replace(reading, label=("value",))
    return assemble_markup(parsed, reading, earlier, weights=("weight", "value"))


def _holds_classes(values: list[object]) -> bool:
    """Tell a label from captions, which are texts that mostly differ."""
    given = [value for value in values if value not in (None, "")]
    return any(not isinstance(value, str) for value in given) or 0 < 2 * len(set(given)) <= len(given)


def _parse(text: str, where: str) -> "nx.Graph":
    import networkx as nx

    depth = 0

    def mended(match: re.Match[str]) -> str:
        """Rewrite a token for networkx, which refuses repeated edges, `NaN` and line breaks, and misreads 1e-05."""
        nonlocal depth
        token = match[0]
        if match["special"]:
            return token.upper() if "nf" in token else "NAN"
        if token[0] in '"#':
            return re.sub(r"\s+", _on_one_line, token) if token[0] == '"' else ""
        if token[0].isdigit():
            return f"{token}.0"
        depth += -1 if token == "]" else 1
        if depth > MAX_NESTING:
            raise too_deep(where)
        return f"{token} multigraph 1 " if depth == 1 and len(token) > 1 else token

    try:
        return nx.parse_gml(_TOKENS.sub(mended, text).split("\n"), label=None)
    except InputError:
        raise
    except (nx.NetworkXError, ValueError, TypeError, AttributeError) as error:
        raise damaged(where, "GML", error) from None


def _on_one_line(space: re.Match[str]) -> str:
    return " " if "\n" in space[0] else space[0]
