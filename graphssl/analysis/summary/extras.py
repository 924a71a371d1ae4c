"""What only some data sets have: times, two sides, and held-out links."""

import numpy as np
from jaxtyping import Float

from graphssl.data.dataset import Dataset
from graphssl.data.targets import HeldLinks
from graphssl.data.wording import counted


def extras(data: Dataset) -> dict[str, str]:
    """Return a line about each of these that the data has, by its title."""
    times = {f"{level} times": values for level, values in data.times.items()}
    if data.edges.times is not None:
        times["edge times"] = data.edges.times[data.edges.listed()]
    lines = {title: _span(values) for title, values in times.items()}
    if data.sides is not None:
        lines["sides"] = f"every edge joins one of {np.sum(~data.sides):,} nodes to one of {np.sum(data.sides):,}"
    if data.links is not None:
        lines |= {"validation links": _held(data.links.validation), "test links": _held(data.links.test)}
        if data.links.metric:
            lines["link metric"] = data.links.metric
    return lines


def _span(times: Float[np.ndarray, " rows"]) -> str:
    known = times[~np.isnan(times)]
    if not known.size:
        return "all blank"
    blanks = f", {len(times) - len(known):,} blank" if len(known) < len(times) else ""
    return f"{_moment(known.min())} to {_moment(known.max())}, {len(np.unique(known)):,} distinct{blanks}"


def _moment(time: float) -> str:
    """Format a time, which has no unit. If it would be a recent date in Unix seconds, add that date."""
    date = f" ({np.datetime64(int(time), 's').astype('datetime64[D]')})" if 1e8 <= time < 4e9 else ""
    return np.format_float_positional(time, trim="-") + date


def _held(links: HeldLinks) -> str:
    text = f"{len(links.pairs):,} held out"
    if links.ranking_negatives is not None:
        return f"{text}, each against {counted(links.ranking_negatives.shape[1], 'negative')} of its own"
    return text if links.negatives is None else f"{text}, against {counted(len(links.negatives), 'negative')}"
