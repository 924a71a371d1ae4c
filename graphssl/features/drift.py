"""Finding where new data is unlike the data that a model was trained on.

A feature has drifted if most of its rows are odd, and a sample of the training data of that size would hardly
ever have so many. Fewer odd rows are only marked.
"""

import logging
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Shaped
from scipy.special import betaln, gammaln, logsumexp

from graphssl.data.columns import dense
from graphssl.data.dataset import Dataset, Level
from graphssl.data.names import listed, matching
from graphssl.errors import InputError
from graphssl.features.input_features import InputFeature, Numbers, OneHot, Words
from graphssl.features.profile import TAIL, WEIGHTS, FeatureProfile, find_missing_rows, sampled
from graphssl.features.schema import Schema
from graphssl.runtime import memmap

logger = logging.getLogger(__name__)

_CHANCE = 1e-6
# No sample is quite independent, so more rows than this, in training or in new data, are no more evidence.
_MOST_EVIDENCE = 200
# The nodes of one small graph are alike, so this many rows of a collection count as one.
_ROWS_PER_DRAW = 50
# The share of odd rows from which an encoder cannot read a feature at all.
_WHOLLY = 0.9
# Dates as years, as 20240131, and as seconds, milliseconds, microseconds and nanoseconds since 1970.
_DATES = np.array([(1900, 2100), (1.9e7, 2.1e7), *((5e8 * unit, 4e9 * unit) for unit in (1, 1e3, 1e6, 1e9))])


class Drift(NamedTuple):
    """A feature that is unlike in training, with the share of its rows that are odd and what was found."""

    part: InputFeature
    share: float
    finding: str

    def message(self, data: Dataset) -> str:
        return (
            f"The {self.part.on} feature {self.part.name!r} of {data.name} is unlike in training: {self.finding}."
        )

    def error(self, data: Dataset) -> InputError:
        return InputError(
            f"{self.message(data)} Give it in the units and spellings of the training data, train on data like "
            f"this, or go on with `allow_drift={self.part.name!r}`."
        )


def check_drift(schema: Schema, data: Dataset, level: Level) -> Shaped[np.ndarray, " rows"]:
    """Return text for each node or graph that says which of its features are odd, or empty text.

    Raises:
        InputError: A feature is mostly unseen, blank or out of range, and `allow_drift` does not name it.
    """
    for drift in _drifts(schema, data):
        raise drift.error(data)
    texts, codes = [""], np.zeros(data.count(level), np.int64)
    for part, profile in _profiled(schema, data):
        for word, odd in _odd_rows(part, profile, data):
            if odd.any():
                rows = _items_with(odd, part, data, level)
                before, which = np.unique(codes[rows], return_inverse=True)
                codes[rows] = len(texts) + which
                texts += [f"{texts[code]}; {part.name} {word}".removeprefix("; ") for code in before]
    return np.array(texts)[codes]


def check_transfer(schema: Schema, data: Dataset, may_refuse: bool = True) -> None:
    """Refuse a feature that the encoder cannot read at all, and warn of one that has drifted less."""
    for drift in _drifts(schema, data):
        if may_refuse and drift.share >= _WHOLLY:
            raise drift.error(data)
        logger.warning("%s", drift.message(data))


def _profiled(schema: Schema, data: Dataset) -> Iterator[tuple[InputFeature, FeatureProfile]]:
    profiles = {(profile.on, profile.name): profile for profile in schema.profile}
    for part in schema.input_features:
        if part.on == "node" or data.num_edges:
            yield part, profiles.get((part.on, part.name)) or _implied_profile(part)
    if (weights := profiles.get((WEIGHTS.on, WEIGHTS.name))) and data.edges.is_weighted:
        yield WEIGHTS, weights


def _implied_profile(part: InputFeature) -> FeatureProfile:
    """Return what the encoding itself tells of the training data, for a schema that holds no profile."""
    if not isinstance(part, Numbers):
        few = isinstance(part, OneHot) and part.width <= 50
        others = () if isinstance(part, OneHot) else None
        return FeatureProfile(part.name, part.on, _MOST_EVIDENCE, 0.8, 0 if few else 0.7, others)
    centre, scale = np.array(part.centre), np.array(part.scale)
    # Few values are a hundredth of the mean unless the spread is much larger than the mean.
    small = np.where(scale < 2.5 * np.abs(centre), np.abs(centre) / 100, 0)
    bounds = centre - 3 * scale, centre + 3 * scale, small, np.zeros_like(small)
    low, high, least, most = (tuple(each.tolist()) for each in bounds)
    return FeatureProfile(
        part.name, part.on, _MOST_EVIDENCE, float(bool(part.blanks)), 0, (), low, high, least, most
    )


def _drifts(schema: Schema, data: Dataset) -> Iterator[Drift]:
    if data.smiles is not None:  # Their features are computed, so they have no other units or spellings.
        return
    for part, profile in _profiled(schema, data):
        if matching(part.name, data.reading.get("allow_drift", ())):
            continue
        blank, unseen = find_missing_rows(part, data)
        if _is_mostly(blank, profile.blank, profile, data):
            yield Drift(part, blank.mean(), f"{blank.mean():.0%} of its rows are blank")
        elif _is_mostly(new := unseen[~blank], profile.unseen, profile, data):
            yield Drift(part, new.mean(), f"{new.mean():.0%} of its values {_unseen(part, unseen, data)}")
        elif isinstance(part, Numbers):
            yield from _drifted_numbers(part, profile, data)


def _unseen(part: InputFeature, unseen: Bool[np.ndarray, " rows"], data: Dataset) -> str:
    if not isinstance(part, OneHot | Words):
        return "hold only numbers that training did not have"
    column = part.categories(data)
    examples = listed(column.names[code] for code in np.unique(column.codes[unseen])[:3])
    if isinstance(part, Words):
        return f"hold no word that training had, such as {examples}"
    return f"are unseen categories, such as {examples}, where training had {listed(part.values[:5])}"


def _drifted_numbers(part: Numbers, profile: FeatureProfile, data: Dataset) -> Iterator[Drift]:
    values = sampled(part.matrix(data, len(part.centre)))
    low, high, small, large = map(np.array, (profile.low, profile.high, profile.small, profile.large))
    given, size = ~np.isnan(values), np.abs(values)
    # A zero is the same in every unit, so it is evidence only where training had hardly any.
    had_few_zeros = np.array(profile.zeros) <= TAIL if profile.zeros else (low > 0) | (high < 0)
    sized = given & ((values != 0) | had_few_zeros)
    tests = (
        (_beyond(values, profile, 0.5), given, 0.0),
        (size < small, sized, TAIL),
        ((size > large) & (large > 0), sized, TAIL),
    )
    for odd, counted, usual in tests:
        for place in np.flatnonzero(2 * np.sum(odd & counted, axis=0) > counted.sum(axis=0)):
            rows = odd[counted[:, place], place]
            if _is_mostly(rows, usual, profile, data, trials=len(low)):
                found = values[given[:, place], place]
                where = f"in column {place}, " * (len(low) > 1)
                finding = (
                    f"{where}{rows.mean():.0%} of its values are far out of range. They run from "
                    f"{found.min():.4g} to {found.max():.4g}, where training had about {low[place]:.4g} to "
                    f"{high[place]:.4g}"
                )
                yield Drift(part, rows.mean(), finding)
                return


def _beyond(
    values: Float[np.ndarray, "rows width"], profile: FeatureProfile, ranges: float
) -> Bool[np.ndarray, "rows width"]:
    """Return which values lie outside training's range by so many times its length. Later dates do not."""
    low, high = np.array(profile.low), np.array(profile.high)
    margin = ranges * np.where(high > low, high - low, np.maximum(np.abs(high), 1))
    is_date = (_DATES[:, :1] <= (low + high) / 2) & (high <= _DATES[:, 1:])
    latest = np.where(is_date, _DATES[:, 1:], -np.inf).max(axis=0)
    return (values < low - margin) | (values > np.maximum(high + margin, latest))


def _is_mostly(
    odd: Bool[np.ndarray, " rows"], usual: float, profile: FeatureProfile, data: Dataset, trials: int = 1
) -> bool:
    """Return whether far more rows are odd than the `usual` share, by a beta-binomial test."""
    if not len(odd) or (share := odd.mean()) <= (1 + usual) / 2:
        return False
    draws = min(len(odd), _MOST_EVIDENCE)
    if data.is_collection or profile.graphs > 1:
        draws = min(draws, max(data.num_graphs, len(odd) // _ROWS_PER_DRAW))
    seen = min(profile.rows, _MOST_EVIDENCE)
    a, b, counts = usual * seen + 1, (1 - usual) * seen + 1, np.arange(int(share * draws), draws + 1)
    choices = gammaln(draws + 1) - gammaln(counts + 1) - gammaln(draws - counts + 1)
    return bool(
        logsumexp(choices + betaln(counts + a, draws - counts + b)) - betaln(a, b) < np.log(_CHANCE / trials)
    )


def _odd_rows(
    part: InputFeature, profile: FeatureProfile, data: Dataset
) -> Iterator[tuple[str, Bool[np.ndarray, " rows"]]]:
    """Yield the rows of a kind that training had none of."""
    blank, unseen = find_missing_rows(part, data)
    if not profile.blank:
        yield "blank", blank
    if isinstance(part, OneHot) and profile.others:
        column = part.categories(data)
        unseen = unseen & ~np.append(np.isin(column.names, profile.others), False)[column.codes]
    if profile.others is not None:
        yield "unseen", unseen
    if isinstance(part, Numbers):
        values, far = dense(part.matrix(data, len(part.centre))), np.zeros_like(blank)
        # Of numbers that were never near 0, a thousandth, 0 or -1 is far even though the difference is small.
        low, high = np.array(profile.low), np.array(profile.high)
        floor = np.where(low > 0, low / np.maximum(10, np.sqrt(np.abs(high / np.where(low > 0, low, 1)))), 0)
        for block in memmap.sweep(values):
            each = values[block]
            far[block] = (_beyond(each, profile, 1) | ((low >= 0) & (each < floor))).any(axis=1)
        yield "out of range", far


def _items_with(odd: Bool[np.ndarray, " rows"], part: InputFeature, data: Dataset, level: Level) -> np.ndarray:
    """Return the nodes or graphs that have these rows. An edge belongs to both of its ends."""
    if part.on == "node":
        nodes = np.flatnonzero(odd)
    else:
        nodes = data.edges.receivers[odd if part is WEIGHTS else odd[data.edges.row]]
    return np.unique(nodes if level == "node" else data.graph_of_node[nodes])
