"""Counts in notes and messages."""

from graphssl.data.notes import Note

SOME_DIRECTED = Note(
    "directions dropped, as only some edges have one; `directed=True` gives one to all", "mixed-directions"
)


def counted(count: float, noun: str, plural: str | None = None) -> str:
    """Such as `1 edge` and `1,200 edges`. `plural` is for a form that takes more than an s."""
    return f"{count:,.0f} {noun if count == 1 else plural or noun + ('es' if noun.endswith('s') else 's')}"
