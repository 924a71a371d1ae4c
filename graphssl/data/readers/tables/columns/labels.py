"""The labels and the split of a table's rows."""

import numpy as np
import pyarrow as pa
from jaxtyping import Int
from pyarrow import compute as pc

from graphssl.data import names
from graphssl.data.columns import TRUTH, Categories, one_hot
from graphssl.data.readers.tables.choices import Choices
from graphssl.data.readers.tables.columns import values
from graphssl.data.readers.tables.columns.features import is_coordinate
from graphssl.data.readers.tables.columns.units import without_unit
from graphssl.data.readers.tables.columns.vectors import number_lists, word_lists
from graphssl.data.readers.tables.table import TEXT, Table, as_numpy, as_text, coded, matches
from graphssl.data.splits.parts import PARTS, part_codes
from graphssl.data.targets import Target
from graphssl.data.unlabelled import NO_CLASS_WORDS, named_values
from graphssl.data.wording import counted
from graphssl.errors import InputError

MAX_LISTED_LABELS = 10_000


def label_columns(table: Table, choices: Choices, only_labels: bool) -> list[str]:
    """Those that `--label` names or that are named so. In a table of `only_labels`, whatever else can be."""
    asked = choices.asked(table, "label")
    if choices.reading.label:
        if taken := [name for name in asked if name not in table.free]:
            raise InputError(f"{table.where}: {taken[0]!r} has another role, and cannot be `label=` too.")
        return list(dict.fromkeys(asked))
    if asked := [name for name in asked if name in table.free]:
        return asked
    usual = [name for name in choices.usual(table, names.LABEL) if not is_coordinate(table, name)]
    if len(found := [name for name in usual if not _names_its_rows(table, name)]) > 1:
        raise choices.ambiguous(table, found, "label")
    if found:
        return found
    reserved = choices.reserved(table)
    free = [name for name in table.free if name not in reserved]
    if only_labels:
        free = [name for name in free if not is_identifier(table, name)]
        free = [name for name in free if table.is_nested(name) or len(table.text(name).unique()) > 1] or free
        if len(free) == 1 or all(_is_flag(table, name) for name in free):
            return free
        choices.note(table, f"no label was chosen; `label=` takes any of {names.listed(free)}")
    elif not table.headed and free and not table.is_nested(last := free[-1]) and not _names_its_rows(table, last):
        if any(name.rpartition("..")[2] == last for name in choices.features):
            return []
        # An id and a class, or numbers and then a class in words.
        pattern = r"\d*" if len(free) == 1 else ""
        others = all(matches(table.text(name)[:20], r"[-+.,\de]*").all() for name in free[:-1][:100])
        texts = table.text(last).unique()
        if others and (matches(texts, pattern).all() or not matches(texts, r"[-+.,\de]+").any()):
            return [last]
    return []


def is_identifier(table: Table, name: str) -> bool:
    return names.is_id(name) or names.key(name) in (*names.ID, *names.ROW_NUMBER) or _names_its_rows(table, name)


def _names_its_rows(table: Table, name: str) -> bool:
    """Text that nearly every row has to itself, as in the `Label` of Gephi's node tables."""
    if table.is_nested(name):
        return False
    texts = table.text(name).unique()
    return len(texts) > max(4, 0.9 * len(table)) and matches(texts, r".*\pL\pL.*").mean() > 0.5


def _is_flag(table: Table, name: str) -> bool:
    pattern = "|".join([*TRUTH, r"[01]([.,]0*)?", values.BLANK])
    return not table.is_nested(name) and bool(matches(table.text(name).unique(), pattern).all())


def read_target(table: Table, columns: list[str], choices: Choices) -> Target:
    table.use(*columns)
    name = columns[0]
    if len(columns) == 1 and (lists := _lists(table, name, choices)) is not None:
        return _multi_label(table, name, lists)
    if len(columns) == 1 and name in choices.asked(table, "categorical"):
        return Target.of_classes(name, values.categories(table, name, choices, is_label=True))
    found = {}
    for name in columns:
        bare = None if choices.format_1 else without_unit(table, name)
        if bare is not None and matches(bare, r".*\d[.,]\d.*").any():  # `36 months` and `60 months` are classes.
            table.columns[name] = bare
        if _has_word_among_numbers(table, name, choices) and len(columns) == 1:
            return Target.of_classes(name, values.categories(table, name, choices, is_label=True))
        # Measurements with bounds among them, such as >10000, are no classes.
        texts = table.text(name).unique()
        measured = matches(texts, r"\d*[.,]\d+").any() and matches(texts, r"[<>≤≥~]=? ?[\d.,]+").any()
        numbers = values.numbers(table, name, choices, required=bool(measured))
        worded = (
            numbers is None or values.are_codes(table, name) or matches(table.text(name), "|".join(TRUTH)).any()
        )
        if worded and len(columns) == 1:
            return Target.of_classes(name, values.categories(table, name, choices, is_label=True))
        found[name] = as_numpy(table.text(name)) if numbers is None else numbers
    return Target.infer(found)


def _has_word_among_numbers(table: Table, name: str, choices: Choices) -> bool:
    """Blank the words that stand for no label among numbers, and return whether one was kept as a class."""
    if not pa.types.is_large_string(table.columns[name].type):
        return False
    asked = choices.reading.unlabelled or choices.earlier.unlabelled
    codes, texts = coded(table.text(name))
    if not (are_words := matches(texts, r".*[\pL?].*")).any():
        return False
    named = pc.is_in(pc.utf8_lower(texts), pa.array(named_values(asked), TEXT))
    words = are_words & (as_numpy(named) | (matches(texts, NO_CLASS_WORDS) & ~matches(texts, values.BLANK)))
    rest = texts.filter(~words & ~matches(texts, values.BLANK))
    if not words.any() or not len(rest) or not values.are_numbers(rest).all() or choices.format_1:
        return False
    if asked and not as_numpy(named)[words].all():
        return True
    rows = words[codes]
    choices.note(
        table, f"{texts[words.argmax()].as_py()!r} in {name!r} leaves {counted(rows.sum(), 'row')} with no label"
    )
    table.columns[name] = pc.if_else(rows, pa.scalar("", TEXT), table.text(name))
    return False


def _lists(table: Table, name: str, choices: Choices) -> pa.Array | None:
    """The column, if a cell holds several labels: as a list, or as text such as `a|b`."""
    if hasattr(table.columns[name].type, "value_type") and table.is_nested(name):
        return table.columns[name]
    texts = table.text(name)
    if not matches(texts, r".*[|;].*").any():
        return (
            None if choices.format_1 or name in choices.asked(table, "categorical") else _printed_lists(table, name)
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
    codes, distinct = coded(as_text(members))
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


def read_parts(table: Table, choices: Choices) -> Int[np.ndarray, " rows"] | None:
    """Each row's position in `PARTS`, or -1, if a column or three masks say so. Those are then no features."""
    asked = choices.one(table, "split_column") if choices.reading.split_column else None
    reserved = choices.reserved(table, ("label", "ignore", "categorical"))
    found = [name for name in table.free if name not in reserved and _holds_parts(table, name)]
    masks = {name: names.key(name).removesuffix("mask").removeprefix("is") for name in table.free}
    masks = {name: word for name, word in masks.items() if word in PARTS and name not in reserved}
    masks = {name: word for name, word in masks.items() if len(masks) > 1 and _is_flag(table, name)}
    table.use(*(unused := [*found, *masks, *choices.usual(table, ("split", "fold"))]))
    if asked or (len(found) == 1 and not choices.reading.split_column):
        name = asked or found[0]
        codes, texts = coded(table.text(name))
        classes = Categories.of(pc.if_else(matches(texts, values.BLANK), "", texts.cast(pa.string())).to_pylist())
        parts = part_codes(name, Categories(classes.codes[codes], classes.names), table.at)
        used = [name]
    elif masks and not found and not choices.reading.split_column:
        parts, used = np.full(len(table), -1), list(masks)
        for name, word in masks.items():
            rows = values.required_numbers(table, name, choices) == 1
            if (twice := np.flatnonzero(rows & (parts >= 0))).size:
                raise InputError(f"{table.at(twice[0])} is in two of {names.listed(masks)}. Keep it in one.")
            parts[rows] = PARTS[word]
    else:
        parts, used = None, []
    if unused := [name for name in dict.fromkeys(unused) if name not in used]:
        choices.note(table, f"{names.listed(unused)} not used, as a split is never a feature")
    if parts is not None and not asked and not {0, 2} <= set(np.unique(parts)):
        return None  # New rows to predict are often all marked test.
    if used:
        choices.note(table, f"the split is {names.listed(used)}")
    return parts


def _holds_parts(table: Table, name: str) -> bool:
    """`train` alone could be a vehicle, so it takes a usual name or both `train` and `test`."""
    if table.is_nested(name) or str(table.columns[name][0].as_py())[:1].isdigit():
        return False
    texts = table.text(name).unique()
    words = {text.lower() for text in texts.filter(~matches(texts, values.BLANK))[:20].to_pylist()}
    parts = {PARTS.get(word) for word in words}
    return bool(words) and None not in parts and (names.key(name) in names.SPLIT or {0, 2} <= parts)
