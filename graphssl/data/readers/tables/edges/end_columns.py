"""Finding the source and destination columns. A guess needs support from their names or their values."""

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from graphssl.data import names
from graphssl.data.readers.tables.context import ReadContext
from graphssl.data.readers.tables.edges import kinds
from graphssl.data.readers.tables.edges.ids import NO_ID, find_ids, plain_numbers
from graphssl.data.readers.tables.edges.neighbour_lists import expand_lists
from graphssl.data.readers.tables.edges.overlap import IdOverlap
from graphssl.data.readers.tables.table import Table, factorize, matches
from graphssl.errors import InputError

_MOST_UNNAMED, _SAMPLE_ROWS = 4, 100_000
# Fewer rows than this may all differ by chance.
_FEWEST_OF_A_KEY = 5
_MOMENT = r"\d{4}[-/]\d\d?[-/]\d\d?([ T].*)?|\d\d?[-/.]\d\d?[-/.]\d{4}( .*)?|\d+:\d\d(:\d\d)?([.,]\d+)?( ?[ap]m)?"
_FRACTION = r"[+-]?\d*[.,]\d+(e[+-]?\d+)?|\p{Sc} ?[\d.,]+|[\d.,]+ ?[%\p{Sc}]"
_ARROW = r"<?(-+|=)>|--+|→"
_MEASURES = names.word_set(
    """age height width length size price cost amount total count score rating value income salary revenue
    sales quantity qty temperature temp pressure speed distance duration lat latitude lon lng longitude year
    month day hour degree rank points population frequency percent rate mass gender sex"""
)
_SURNAMES = ("lastname", "surname", "familyname")
_CURE = "Choose with `source_column=` and `destination_column=`, or for molecules `smiles_column=`."


def end_columns(table: Table, context: ReadContext, are_pairs: bool = False) -> tuple[str, str]:
    """Return the source and the destination column, and mark them as used.

    Columns that `are_pairs` of known nodes need no other support, since each id is looked up.
    """
    asked = [context.take_column(table, setting) for setting in ("source_column", "destination_column")]
    context.require_found("source_column", "destination_column")
    rest, is_named = _candidates(table, asked, context)
    if len(rest) != asked.count(None) and None in asked:
        cure = f"{_CURE} For a matrix, give `layout='adjacency-matrix'`."
        if len(table.columns) < 2:
            cure = "An edge list has two, separated by commas, semicolons, tabs or spaces."
        raise _no_ends_error(table, "", cure)
    source, destination = (name or rest.pop(0) for name in asked)
    if not context.format_1:
        expand_lists(table, source, destination, context)
    recorded = (context.options, context.previous)
    is_recorded = any(
        {source, destination} in map(set, (each.bipartite_ends, each.unipartite_ends)) for each in recorded
    )
    is_guess = not (any(asked) or context.format_1 or is_recorded or are_pairs)
    if is_guess and (objection := _objection(table, source, destination, is_named)):
        raise _no_ends_error(
            table, f", and {objection}", f"{_CURE} Give a table of nodes as `nodes=`, beside its edges."
        )
    table.mark_used(source, destination)
    context.note(table, f"edges go from {source!r} to {destination!r}")
    return source, destination


def _no_ends_error(table: Table, found: str, cure: str) -> InputError:
    return InputError(
        f"Cannot tell which columns of {table.where} are an edge's two nodes. "
        f"Its columns are {names.listed(table.columns)}{found}. {cure}"
    )


def _candidates(table: Table, asked: list[str | None], context: ReadContext) -> tuple[list[str], bool]:
    """Return the columns that could be the ends which no setting names, and whether they are named like a pair."""
    reserved = context.reserved(table, ("weight_column", "type_column", "time_column", "split_column"))
    unassigned = [name for name in table.unassigned if name not in reserved]
    roles = (*names.WEIGHT, *names.TYPE, *names.TIME, *names.GRAPH, *names.SPLIT, "index", "unnamed0", "label")
    rest = [name for name in unassigned if names.key(name) not in roles]
    pairs = names.end_pairs([*filter(None, asked), *unassigned][:200]) if table.has_header else []
    pairs = [pair for pair in pairs if all(name in (None, end) for name, end in zip(asked, pair, strict=True))]
    open_ends = asked.count(None)
    if len(pairs) > 1 and not context.format_1:  # `start` and `end` may be dates, beside `from` and `to`.
        pairs = [pair for pair in pairs if not any(_mostly(table, name, _MOMENT) for name in pair)]
    if len(pairs) == 1:
        return [name for name in pairs[0] if name not in asked], True
    if not table.has_header:
        if len(rest) > 2 and not context.format_1 and _mostly(table, rest[1], _ARROW):
            table.mark_used(rest.pop(1))
        if len(rest) > _MOST_UNNAMED and open_ends == 2:  # It may well be a node table or a matrix.
            rest = []
        rest = [rest[0], rest[2]] if open_ends == 2 and _are_triples(table, rest) else rest[:open_ends]
    elif len(rest) > open_ends:
        spoken_for = context.reserved(table, ("ignore", "categorical"))
        rest = [name for name in rest if name not in spoken_for]
    if len(rest) > open_ends:
        ids = [name for name in rest if names.is_id(name) and names.stem(name) not in ("", "edge")]
        if len(ids) == 1 and open_ends == 2 and kinds.is_relation(ids[0]):  # A `parent_id` points to the `id`.
            ids = [*(name for name in rest if names.key(name) == "id"), *ids]
        # Beside measurements only, `author` and `paper` are the ends without being called ids.
        others = [name for name in rest[:200] if not _is_measured(table, name)] if len(ids) < open_ends else []
        leading = [name for name in rest[:3] if kinds.is_end_name(name)]
        rest = others if len(others) == open_ends and all(map(kinds.names_nodes, others)) else ids
        if len(rest) != open_ends == 2 and not pairs and leading == list(table.columns)[:2]:
            rest = rest if kinds.are_synonyms(*leading) else leading
    return rest, False


def _are_triples(table: Table, columns: list[str]) -> bool:
    """Return whether the columns are head, relation and tail: the outer two share ids, and the middle has words."""
    if len(columns) < 3:
        return False
    head, middle, tail = (_distinct(table, name) for name in columns[:3])
    worded = matches(middle, r".*\pL.*").all()
    return bool(worded and pc.is_in(tail, head).true_count and not pc.is_in(middle, head).true_count)


def _distinct(table: Table, name: str) -> pa.Array:
    return table.head(name, _SAMPLE_ROWS).unique()


def _mostly(table: Table, name: str, pattern: str) -> bool:
    """Return whether most of the distinct values in a column's first rows match `pattern`."""
    if table.is_nested(name):
        return False
    texts = plain_numbers(table.head(name, 1000).unique())
    return bool(matches(texts, pattern).sum() > np.sum(~matches(texts, NO_ID)) / 2)


def _is_measured(table: Table, name: str) -> bool:
    return _is_named_like_a_measure(name) or _mostly(table, name, f"{_MOMENT}|{_FRACTION}")


def _is_named_like_a_measure(name: str) -> bool:
    return names.key(name) in _SURNAMES or not (names.is_id(name) or _MEASURES.isdisjoint(names.words(name)))


def _agree_by_chance(table: Table, first: str, second: str) -> bool:
    """Return whether rows have one value twice about as often as two independent columns would."""
    codes, distinct = factorize(pa.concat_arrays([table.head(name, _SAMPLE_ROWS) for name in (first, second)]))
    overlap = IdOverlap(distinct, codes.reshape(2, -1).T)
    return overlap.loops >= max(2, overlap.expected_loops / 3)


def _are_labels(table: Table, ids: list[pa.Array]) -> bool:
    """Return whether each row has its own id and then one of a few classes. `ids` has each column's values."""
    if not len(ids[0]) == len(table) >= 10:
        return False
    are_words = 1 < len(ids[1]) <= len(table) / 5 and matches(ids[1], r"\pL\D*").all()
    return bool(matches(ids[1], r"-?[01]").all() or (are_words and matches(ids[0], r"\d+").all()))


def _objection(table: Table, first: str, second: str, is_named: bool) -> str | None:
    """Return what speaks against these two columns as the ends, as a clause for a message, or `None`."""
    ids = [_distinct(table, name) for name in (first, second)]
    shared = ids[0].filter(pc.is_in(*ids))
    shared = shared.filter(~matches(shared, NO_ID))
    says_ids = is_named and all(map(kinds.names_nodes, (first, second)))
    # Sections such as 1.1 and 1.10 recur in both columns, and measurements hardly do.
    do_recur = len(shared) >= 0.4 * min(map(len, ids))
    for name in (first, second):
        example = table.head(name, 1)[0].as_py()[:40]
        if _mostly(table, name, _MOMENT):
            return f"{name!r} holds dates or times, such as {example!r}"
        are_numbers = len(table) >= _FEWEST_OF_A_KEY and _mostly(table, name, r"-?\d+")
        is_position = names.key(name) in ("x", "y", "start", "end")
        is_fraction = _mostly(table, name, _FRACTION)
        looks_measured = (is_fraction or are_numbers) if is_position else is_fraction and not says_ids
        if _is_named_like_a_measure(name) or (
            looks_measured and (not do_recur or (is_fraction and _agree_by_chance(table, first, second)))
        ):
            return f"{name!r} holds measurements or attributes, such as {example!r}"
    if not table.has_header and not len(shared) and _are_labels(table, ids):
        return f"each row has its own {first!r} and then a class, as in a table of labels"
    if not table.has_header or says_ids or matches(shared, r".*\pL.*").any():
        return None
    if is_named:
        is_series = names.words(second)[-1] == "2" and second.replace("2", "3") in table.columns
        if not is_series or names.key(first) in ("v1", "x1"):
            return None
        could_be_ends = first == next(iter(table.columns)) and not _agree_by_chance(table, first, second)
        return None if could_be_ends else f"{first!r} and {second!r} only begin a series of columns"
    return _as_node_table(table, first, second, ids)


def _as_node_table(table: Table, first: str, second: str, ids: list[pa.Array]) -> str | None:
    """Return why the table seems to list nodes, or `None`.

    Such a table has a key, which its other columns describe.
    """
    rows, do_meet = min(len(table), _SAMPLE_ROWS), (find_ids(*ids) >= 0).any()
    for key, other, distinct in ((first, second, ids[0]), (second, first, ids[1])):
        is_plain = names.key(key) in names.ID
        if len(distinct) < rows or (rows < _FEWEST_OF_A_KEY and not is_plain):
            continue
        if kinds.is_relation(other) and (not is_plain or do_meet):
            continue
        points_to_nodes = kinds.names_nodes(other) and names.key(other) not in names.ID
        has_captions = any(names.key(name) in ("name", "title") for name in table.columns if name != key)
        is_own = is_plain and not (names.is_id(other) and (do_meet or len(table.columns) == 2))
        if is_own or has_captions or (key == first and not points_to_nodes and not do_meet):
            return f"each row has its own {key!r}, as in a table of nodes"
    return None


def drop_other_names(table: Table, columns: tuple[str, str], context: ReadContext) -> None:
    """Leave out the columns that name an end again, as `node1` does beside `node1_string_id`."""
    spoken_for = context.reserved(table) | {*context.features, *context.options.keep}
    copies = []
    for end, other in (columns, columns[::-1]):
        marks = set(names.words(end)) - set(names.words(other))
        for name in [
            name for name in table.unassigned if marks & set(names.words(name)) and name not in spoken_for
        ]:
            if table.is_nested(name) or (_mostly(table, name, r"[-+.,\de]+") and not names.is_id(name)):
                continue
            codes = [factorize(table.head(each, _SAMPLE_ROWS))[0] for each in (name, end)]
            if np.array_equal(codes[0], codes[1]):
                copies.append(name)
    if copies:
        table.mark_used(*copies)
        context.note(table, f"{names.listed(copies)} not used: another name for an edge's node is no feature")
