"""Whether one row of the table beats another, by a paired interval over test items and seeds.

Both rows are scored on the same resamples of the test items. To the variance of their difference is added that
of its mean over seeds, and Student's t, with Satterthwaite's degrees of freedom, gives the interval.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from jaxtyping import Float
from scipy.special import stdtrit

from graphssl.evaluation.metrics import Metric, Outputs, mean_defined
from graphssl.evaluation.problems import EvalSet

CONFIDENCE = 0.95
DRAWS = 400
# With fewer test items a bootstrap understates the uncertainty too much.
LEAST_ITEMS = 20
_WEIGHTS_PER_BLOCK = 2**22
# Past this many test items, half the draws are enough.
_MANY_ITEMS = 50_000

Outcome: TypeAlias = Literal["helped", "hurt", "no clear difference"]


class Answered(NamedTuple):
    """One split's test questions, and each row's outputs."""

    seed: int
    questions: EvalSet
    outputs: Mapping[str, Outputs]


@dataclass(frozen=True)
class Difference:
    """The first row's test score less a baseline's. It has no interval if there are too few test items."""

    mean: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Verdict:
    """The first row against one `baseline`. The interval `covers` these sources of luck.

    If the `question` is "pretraining", the baseline is the same encoder without it. Where the table cannot answer
    that, the question is "baselines", and the baseline is the strongest one.
    """

    outcome: Outcome
    baseline: str
    covers: list[str]
    test_items: int
    question: Literal["pretraining", "baselines"] = "baselines"


@dataclass(frozen=True)
class Best:
    """The `row` that is best on validation data, and how the first row tests against the strongest `baseline`."""

    row: str
    baseline: str
    outcome: Literal["better", "worse", "no clear difference"]


def differences(
    answered: Sequence[Answered],
    values: Mapping[str, Sequence[float]],
    subject: str,
    metric: Metric,
    on_draws: Callable[[int, int], None] | None = None,
) -> tuple[dict[str, Difference], int]:
    """Against each other row, and the number of different test items. `values` has a score for each seed."""
    items = np.unique(np.concatenate([part.questions.items for part in answered]))
    resampled = _resampled(answered, items, metric, on_draws) if len(items) >= LEAST_ITEMS else None
    found = {}
    for name in values.keys() - {subject}:
        by_seed = np.subtract(values[subject], values[name])
        mean, seeds = float(by_seed.mean()), len(by_seed)
        if resampled is None:
            found[name] = Difference(mean, None, None)
            continue
        of_items = np.nanvar(resampled[subject] - resampled[name], ddof=1)
        of_seeds = by_seed.var(ddof=1) / seeds if seeds > 1 else 0.0
        shares = np.array([of_items, of_seeds]) / max(of_items + of_seeds, 1e-300)
        freedom = 1 / max(np.sum(shares**2 / [len(items) - 1, max(seeds - 1, 1)]), 1e-9)
        reach = float(stdtrit(freedom, (1 + CONFIDENCE) / 2) * np.sqrt(of_items + of_seeds))
        found[name] = Difference(mean, mean - reach, mean + reach)
    return {name: found[name] for name in values if name != subject}, len(items)


def _resampled(
    answered: Sequence[Answered], items: np.ndarray, metric: Metric, on_draws: Callable[[int, int], None] | None
) -> dict[str, Float[np.ndarray, " draws"]]:
    """Each row's mean score over the splits. An item has one Poisson weight in a draw, wherever it is tested."""
    rng, draws = np.random.default_rng(0), DRAWS // (2 if len(items) > _MANY_ITEMS else 1)
    places = [np.searchsorted(items, part.questions.items) for part in answered]
    blocks: dict[str, list[np.ndarray]] = {name: [] for name in answered[0].outputs}
    for block in np.array_split(np.arange(draws), min(-(-draws * len(items) // _WEIGHTS_PER_BLOCK), draws)):
        if on_draws:
            on_draws(int(block[0]), draws)
        weights = rng.poisson(1, (len(block), len(items))).astype(np.float64)
        scored: dict[int, np.ndarray] = {}  # A row that no seed changes repeats its outputs.
        for name, found in blocks.items():
            for part, place in zip(answered, places, strict=True):
                if id(outputs := part.outputs[name]) not in scored:
                    scored[id(outputs)] = metric.weighted(part.questions.truth, outputs, weights[:, place])
            found.append(mean_defined(np.array([scored[id(part.outputs[name])] for part in answered])))
    return {name: np.concatenate(found) for name, found in blocks.items()}


def outcome_of(difference: Difference, metric: Metric) -> Outcome:
    if difference.low is None or difference.high is None or difference.low <= 0 <= difference.high:
        return "no clear difference"
    return "helped" if metric.sign * difference.mean > 0 else "hurt"
