"""Text from users' files, made safe to show: it cannot act on a terminal or disguise the text around it."""

import re

# Control characters but the line feed, line and paragraph separators, the marks that reorder a line, and
# surrogates, which stand for the bytes of a file name that are not UTF-8 and cannot be printed.
_ACTIVE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """Return text of one or more lines with its control characters escaped as in Python."""
    return _ACTIVE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def one_line(name: object) -> str:
    """Return `printable` text with line breaks escaped too, since in a table they would pass for another row."""
    return printable(name).replace("\n", r"\n")
