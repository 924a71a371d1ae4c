"""Attributes that a tool wrote as text, although they hold numbers, vectors or blanks."""

import re
from collections.abc import Sequence
from typing import Any

from graphssl.data.assembly import Parts
from graphssl.data.attributes import LABEL_NAMES, TIME_NAMES, TYPE_NAMES
from graphssl.settings.reading import Earlier, Reading

_ALWAYS_BLANK = {"", "\\n", "#n/a", "<na>"}
_BLANK_AMONG_NUMBERS = {"na", "n/a", "nan", "null", "none", "?", "-"}
# A leading zero marks a code, such as a postcode.
_NUMBER = re.compile(r"[+-]?((0|[1-9]\d{0,14})(\.\d*)?|\.\d+)([eE][+-]?\d+)?|nan")


def parse_texts(parts: Parts, reading: Reading, earlier: Earlier) -> None:
    """Replace each feature's texts by what they spell, if all spell numbers or vectors of one length."""
    if earlier.format_1:
        return
    texts = (*reading.categorical, *earlier.reading.categorical, *TYPE_NAMES, reading.split_column)
    others = (*(reading.label or LABEL_NAMES[:2]), *TIME_NAMES, reading.time_column)
    for table in (parts.nodes, parts.edges):
        for name, values in table.items():
            if isinstance(values, list) and name not in others and any(isinstance(each, str) for each in values):
                values = [None if _is_among(value, _ALWAYS_BLANK) else value for value in values]
                table[name] = values if name in texts else _spelled(values)


def _is_among(value: Any, words: set[str]) -> bool:
    return isinstance(value, str) and value.strip().lower() in words


def _spelled(values: list[Any]) -> list[Any]:
    meanings: dict[str, Any] = {}
    for text in {value for value in values if isinstance(value, str)}:
        if _is_among(text, _BLANK_AMONG_NUMBERS):
            meanings[text] = None
        elif numbers := _numbers(text):
            meanings[text] = numbers if len(numbers) > 1 else numbers[0]
        else:
            return values
    spelled = [meanings[value] if isinstance(value, str) else value for value in values]
    widths = {len(value) if isinstance(value, Sequence) else 1 for value in spelled if value is not None}
    return spelled if len(widths) == 1 else values


def _numbers(text: str) -> list[float]:
    """Return the numbers of `3.5`, `[1, 2]` or `0.1 0.2`, and none for other text."""
    inner = text.strip().strip("[](){}").strip()
    if re.fullmatch(r"[+-]?\d+,\d+|[+-]?\d{1,3}(,\d{3})+(\.\d+)?", text.strip()):  # One number, with a comma.
        return []
    cells = re.split(r"[\s,;|]+", inner)
    return list(map(float, cells)) if all(map(_NUMBER.fullmatch, cells)) else []
