"""Whether one row of the table beats another, by a paired interval over test items and seeds.

Both rows are scored on the same resamples of the test items. To the variance of their difference is added that
of its mean over seeds, and Student's t, with Satterthwaite's degrees of freedom, gives the interval.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from jaxtyping import Float, Int
from scipy.special import stdtrit

from graphssl.errors import InputError
from graphssl.evaluation.metrics import Metric, mean_defined
from graphssl.evaluation.predictions import FoldPredictions, PredictionTable

CONFIDENCE = 0.95
DRAWS = 400
# With fewer test items a bootstrap understates the uncertainty too much.
MIN_TEST_ITEMS = 20
_WEIGHTS_PER_BLOCK = 2**22
# Past this many test items, half the draws are enough.
_MANY_ITEMS = 50_000

Effect: TypeAlias = Literal["helped", "hurt", "no clear difference"]
Standing: TypeAlias = Literal["better", "worse", "no clear difference"]
# A row is a pretrained encoder, the same encoder trained from scratch or left untrained, or another baseline.
Role: TypeAlias = Literal["pretrained", "scratch", "untrained", "baseline"]
# Items that are copies of each other share a group, and are resampled together. `None` means that there are none.
Groups: TypeAlias = Int[np.ndarray, " items"] | None
# The arguments are the number of bootstrap draws done and their total.
OnDraws: TypeAlias = Callable[[int, int], None]


@dataclass(frozen=True)
class Difference:
    """The first row's test score less a baseline's. It has no interval if there are too few test items."""

    mean: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Verdict:
    """The first row against one `baseline`. `covers` lists the sources of luck that the interval allows for.

    If the `question` is "pretraining", the baseline is the same encoder without it. Where the table cannot answer
    that, the question is "baselines", and the baseline is the strongest one.
    """

    outcome: Effect
    baseline: str
    covers: list[str]
    test_items: int
    question: Literal["pretraining", "baselines"] = "baselines"


@dataclass(frozen=True)
class BestModel:
    """The `row` that is best on validation data, and how the first row tests against the strongest `baseline`."""

    row: str
    baseline: str
    outcome: Standing


def outcome_of(difference: Difference, metric: Metric) -> Effect:
    """Return whether the interval lies wholly on the good or on the bad side of zero."""
    if difference.low is None or difference.high is None or difference.low <= 0 <= difference.high:
        return "no clear difference"
    return "helped" if metric.sign * difference.mean > 0 else "hurt"


def paired_differences(
    table: PredictionTable, subject: str, metric: Metric, groups: Groups = None, on_draws: OnDraws | None = None
) -> tuple[dict[str, Difference], int]:
    """Return the difference of the row `subject` to each other row, and the number of different test items.

    Raises:
        InputError: Two rows were tested on different items under one seed.
    """
    seeds = list(table[subject])
    _require_same_items(table, subject)
    folds = {name: [fold for seed in seeds for fold in row[seed].folds] for name, row in table.items()}
    scores = {name: [row[seed].score(metric) for seed in seeds] for name, row in table.items()}
    items = np.unique(np.concatenate([fold.items for fold in folds[subject]]))
    units, unit_of_item = np.unique(items if groups is None else groups[items], return_inverse=True)
    places = [unit_of_item[np.searchsorted(items, fold.items)] for fold in folds[subject]]
    resampled = _bootstrap(folds, places, len(units), metric, on_draws) if len(units) >= MIN_TEST_ITEMS else None
    differences = {}
    for name in (name for name in table if name != subject):
        by_seed = np.subtract(scores[subject], scores[name])
        mean = float(by_seed.mean())
        if resampled is None:
            differences[name] = Difference(mean, None, None)
            continue
        item_variance = np.nanvar(resampled[subject] - resampled[name], ddof=1)
        seed_variance = by_seed.var(ddof=1) / len(seeds) if len(seeds) > 1 else 0.0
        shares = np.array([item_variance, seed_variance]) / max(item_variance + seed_variance, 1e-300)
        freedom = 1 / max(np.sum(shares**2 / [len(units) - 1, max(len(seeds) - 1, 1)]), 1e-9)
        margin = float(stdtrit(freedom, (1 + CONFIDENCE) / 2) * np.sqrt(item_variance + seed_variance))
        differences[name] = Difference(mean, mean - margin, mean + margin)
    return differences, len(units)


def _require_same_items(table: PredictionTable, subject: str) -> None:
    for seed, expected in table[subject].items():
        for row in table.values():
            pairs = zip(row[seed].folds, expected.folds, strict=True)
            if not all(np.array_equal(one.items, other.items) for one, other in pairs):
                raise InputError(
                    f"The saved scores of seed {seed} are of different splits, as another NumPy may draw them. "
                    "Start a new study."
                )


def _bootstrap(
    folds: Mapping[str, Sequence[FoldPredictions]],
    places: Sequence[np.ndarray],
    units: int,
    metric: Metric,
    on_draws: OnDraws | None,
) -> dict[str, Float[np.ndarray, " draws"]]:
    """Return each row's mean score over its folds in each draw.

    Each of the `units`, an item or a group, has one Poisson weight in a draw, wherever it is tested. `places` gives
    the unit of each item of each fold.
    """
    rng, draws = np.random.default_rng(0), DRAWS // (2 if units > _MANY_ITEMS else 1)
    means: dict[str, list[np.ndarray]] = {name: [] for name in folds}
    for block in np.array_split(np.arange(draws), min(-(-draws * units // _WEIGHTS_PER_BLOCK), draws)):
        if on_draws:
            on_draws(int(block[0]), draws)
        weights = rng.poisson(1, (len(block), units)).astype(np.float64)
        scored: dict[int, np.ndarray] = {}  # A row that no seed changes repeats its outputs.
        for name, row in folds.items():
            for fold, place in zip(row, places, strict=True):
                if id(fold.outputs) not in scored:
                    scored[id(fold.outputs)] = metric.weighted(fold.truth, fold.outputs, weights[:, place])
            means[name].append(mean_defined(np.array([scored[id(fold.outputs)] for fold in row])))
    return {name: np.concatenate(blocks) for name, blocks in means.items()}
