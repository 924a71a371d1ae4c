"""Counts in notes and messages."""


def counted(count: float, noun: str, plural: str | None = None) -> str:
    """Return a count with its noun, such as `1 edge` or `1,200 edges`. `plural` gives an irregular plural."""
    return f"{count:,.0f} {noun if count == 1 else plural or noun + ('es' if noun.endswith('s') else 's')}"
