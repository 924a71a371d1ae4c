"""Finding and reading a table's labels."""

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from graphssl.data import names
from graphssl.data.columns import TRUTH, one_hot
from graphssl.data.readers.tables.columns.categories import are_codes, parse_categories
from graphssl.data.readers.tables.columns.features import is_coordinate
from graphssl.data.readers.tables.columns.numbers import BLANK, are_written_numbers, parse_numbers
from graphssl.data.readers.tables.columns.units import without_unit
from graphssl.data.readers.tables.columns.vectors import number_lists, word_lists
from graphssl.data.readers.tables.context import ReadContext
from graphssl.data.readers.tables.table import TEXT, Table, as_numpy, as_text, factorize, matches
from graphssl.data.targets import Target
from graphssl.data.unlabelled import NO_CLASS_WORDS, named_values
from graphssl.data.wording import counted
from graphssl.errors import InputError

MAX_LISTED_LABELS = 10_000


def label_columns(table: Table, context: ReadContext, only_labels: bool) -> list[str]:
    """Return the columns that `label` names or that are named like labels. With `only_labels`, any that fit are."""
    asked = context.named_columns(table, "label")
    if context.options.label:
        if taken := [name for name in asked if name not in table.unassigned]:
            raise InputError(f"{table.where}: {taken[0]!r} has another role, and cannot be `label=` too.")
        return list(dict.fromkeys(asked))
    if asked := [name for name in asked if name in table.unassigned]:
        return asked
    usual = [name for name in context.with_usual_names(table, names.LABEL) if not is_coordinate(table, name)]
    if len(found := [name for name in usual if not _names_its_rows(table, name)]) > 1:
        raise context.ambiguity_error(table, found, "label")
    if found:
        return found
    reserved = context.reserved(table)
    unassigned = [name for name in table.unassigned if name not in reserved]
    if only_labels:
        unassigned = [name for name in unassigned if not is_identifier(table, name)]
        unassigned = [
            name for name in unassigned if table.is_nested(name) or len(table.text(name).unique()) > 1
        ] or unassigned
        if len(unassigned) == 1 or all(is_boolean(table, name) for name in unassigned):
            return unassigned
        context.note(table, f"no label was chosen; `label=` takes any of {names.listed(unassigned)}")
    elif (
        not table.has_header
        and unassigned
        and not table.is_nested(last := unassigned[-1])
        and not _names_its_rows(table, last)
    ):
        if any(name.rpartition("..")[2] == last for name in context.features):
            return []
        # The row is an id and a class, or numbers and then a class in words.
        pattern = r"\d*" if len(unassigned) == 1 else ""
        others = all(matches(table.text(name)[:20], r"[-+.,\de]*").all() for name in unassigned[:-1][:100])
        texts = table.text(last).unique()
        if others and (matches(texts, pattern).all() or not matches(texts, r"[-+.,\de]+").any()):
            return [last]
    return []


def is_identifier(table: Table, name: str) -> bool:
    return names.is_id(name) or names.key(name) in (*names.ID, *names.ROW_NUMBER) or _names_its_rows(table, name)


def _names_its_rows(table: Table, name: str) -> bool:
    """Return whether a column is text that nearly every row has to itself, as Gephi's `Label` is."""
    if table.is_nested(name):
        return False
    texts = table.text(name).unique()
    return len(texts) > max(4, 0.9 * len(table)) and matches(texts, r".*\pL\pL.*").mean() > 0.5


def is_boolean(table: Table, name: str) -> bool:
    pattern = "|".join([*TRUTH, r"[01]([.,]0*)?", BLANK])
    return not table.is_nested(name) and bool(matches(table.text(name).unique(), pattern).all())


def read_target(table: Table, columns: list[str], context: ReadContext) -> Target:
    """Read these columns as the label, and mark them as used."""
    table.mark_used(*columns)
    name = columns[0]
    if len(columns) == 1 and (lists := _lists(table, name, context)) is not None:
        return _multi_label(table, name, lists)
    if len(columns) == 1 and name in context.named_columns(table, "categorical"):
        return Target.of_classes(name, parse_categories(table, name, context, is_label=True))
    found = {}
    for name in columns:
        bare = None if context.format_1 else without_unit(table, name)
        if bare is not None and matches(bare, r".*\d[.,]\d.*").any():  # `36 months` and `60 months` are classes.
            table.columns[name] = bare
        if _has_word_among_numbers(table, name, context) and len(columns) == 1:
            return Target.of_classes(name, parse_categories(table, name, context, is_label=True))
        # Measurements with bounds among them, such as >10000, are no classes.
        texts = table.text(name).unique()
        measured = matches(texts, r"\d*[.,]\d+").any() and matches(texts, r"[<>≤≥~]=? ?[\d.,]+").any()
        numbers = parse_numbers(table, name, context, required=bool(measured))
        worded = numbers is None or are_codes(table, name) or matches(table.text(name), "|".join(TRUTH)).any()
        if worded and len(columns) == 1:
            return Target.of_classes(name, parse_categories(table, name, context, is_label=True))
        found[name] = as_numpy(table.text(name)) if numbers is None else numbers
    return Target.infer(found)


def _has_word_among_numbers(table: Table, name: str, context: ReadContext) -> bool:
    """Blank the words that stand for no label among numbers, and return whether one was kept as a class."""
    if not pa.types.is_large_string(table.columns[name].type):
        return False
    asked = context.options.unlabelled or context.previous.unlabelled
    codes, texts = factorize(table.text(name))
    if not (are_words := matches(texts, r".*[\pL?].*")).any():
        return False
    named = pc.is_in(pc.utf8_lower(texts), pa.array(named_values(asked), TEXT))
    words = are_words & (as_numpy(named) | (matches(texts, NO_CLASS_WORDS) & ~matches(texts, BLANK)))
    rest = texts.filter(~words & ~matches(texts, BLANK))
    if not words.any() or not len(rest) or not are_written_numbers(rest).all() or context.format_1:
        return False
    if asked and not as_numpy(named)[words].all():
        return True
    rows = words[codes]
    context.note(
        table, f"{texts[words.argmax()].as_py()!r} in {name!r} leaves {counted(rows.sum(), 'row')} with no label"
    )
    table.columns[name] = pc.if_else(rows, pa.scalar("", TEXT), table.text(name))
    return False


def _lists(table: Table, name: str, context: ReadContext) -> pa.Array | None:
    """Return the column as lists if a cell holds several labels, in a list or in text such as `a|b`."""
    if hasattr(table.columns[name].type, "value_type") and table.is_nested(name):
        return table.columns[name]
    texts = table.text(name)
    if not matches(texts, r".*[|;].*").any():
        return (
            None
            if context.format_1 or name in context.named_columns(table, "categorical")
            else _printed_lists(table, name)
        )
    lists = pc.split_pattern_regex(pc.if_else(matches(texts, r"|\\n|null|nan|n/?a"), None, texts), r"\s*[|;]\s*")
    parts = pc.split_pattern_regex(texts.unique(), r"\s*[|;]\s*").flatten()
    return lists if len(parts.unique()) < len(parts) else None


def _printed_lists(table: Table, name: str) -> pa.Array | None:
    if (lists := number_lists(table, name)) is None:
        return word_lists(table, name)
    are_whole = not (as_numpy(lists.flatten()) % 1 != 0).any() and not matches(table.text(name), r".*\..*").any()
    return lists.cast(pa.list_(pa.int64())) if are_whole else lists


def _multi_label(table: Table, name: str, lists: pa.Array) -> Target:
    members, given = lists.flatten(), as_numpy(lists.is_valid())
    lengths = as_numpy(pc.list_value_length(lists).fill_null(0))
    if pa.types.is_nested(members.type):
        raise InputError(f"{table.where}: {name!r} holds lists of lists. Give one list of labels in each row.")
    width = int(lengths.max())
    if "string" not in str(members.type) and width > 1 and (lengths[given] == width).all():
        vectors = np.full((len(table), width), np.nan)
        vectors[given] = as_numpy(members.cast(pa.float64(), safe=False)).reshape(-1, width)
        if pa.types.is_floating(members.type) or np.isin(vectors[given], (0, 1)).all():
            found = Target.infer({f"{name}_{place}": vectors[:, place] for place in range(width)})
            return Target(name, found.kind, found.values, found.names)
    codes, distinct = factorize(as_text(members))
    if len(distinct) > MAX_LISTED_LABELS:
        raise InputError(
            f"{table.where} lists {len(distinct):,} different labels, and the limit is {MAX_LISTED_LABELS:,}. "
            "If it is a table, give every row the same number of cells."
        )
    texts = distinct.to_pylist()
    order = sorted(set(texts) - {""}, key=lambda text: (len(text) if text.isdigit() else 0, text))
    place = {text: index for index, text in enumerate(order)}
    entries = one_hot(np.array([place.get(text, -1) for text in texts], int)[codes], len(order)).tocoo()
    flags = np.zeros((len(table), len(order)))
    flags[np.repeat(np.arange(len(table)), lengths)[entries.row], entries.col] = 1
    flags[~given] = np.nan
    return Target(name, "multi-label", flags, tuple(order))
