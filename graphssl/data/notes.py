"""The warnings among a data set's notes.

A note that only states a fact, such as which column is the label, is plain text. A warning is a `Note`, whose
kind and path let code act on it without reading its words.
"""

import logging
from collections.abc import Iterable
from typing import Literal, TypeAlias

logger = logging.getLogger(__name__)

NoteKind: TypeAlias = Literal[
    "rejected-rows",  # Input rows gave no graph.
    "mixed-directions",  # Only some edges have a direction, so the graph was read as undirected.
    "label-copy",  # A feature was left out because it gives the label away.
]


class Note(str):
    """A warning about data. It prints, joins and compares as its text.

    Attributes:
        kind: What happened.
        path: A file that the text points to, such as the list of rejected rows.
    """

    kind: NoteKind
    path: str | None

    def __new__(cls, text: str, kind: NoteKind, path: str | None = None) -> "Note":
        note = super().__new__(cls, text)
        note.kind, note.path = kind, path
        return note

    def __reduce__(self) -> tuple[type["Note"], tuple[str, NoteKind, str | None]]:
        return Note, (str(self), self.kind, self.path)


def prefixed(prefix: str, note: str) -> str:
    """Return the note with `prefix`, such as a file's name, before its text. A warning stays a warning."""
    text = f"{prefix}: {note}"
    return Note(text, note.kind, note.path) if isinstance(note, Note) else text


def log_warnings(notes: Iterable[str]) -> None:
    """Log each distinct warning among `notes`. The log record holds it in the attribute `note`."""
    for note in dict.fromkeys(note for note in notes if isinstance(note, Note)):
        logger.warning("%s", note, extra={"note": note})
