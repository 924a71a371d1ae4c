"""The two questions that a table answers apart: did pretraining help this encoder, and what is the best model?"""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from graphssl.evaluation.metrics import Metric, Outputs, Truth
from graphssl.evaluation.verdict import Answered, Best, Difference, Outcome, differences, outcome_of

# From the worst for the first row to the best.
STANDINGS: dict[Outcome, Literal["better", "worse", "no clear difference"]] = {
    "hurt": "worse",
    "no clear difference": "no clear difference",
    "helped": "better",
}


def best_model(validation: Mapping[str, float], found: Mapping[str, Difference], metric: Metric) -> Best:
    """Choose among the rows of `validation`. `found` has the first row's difference to each baseline.

    The best of many epochs flatters a trained row's validation score. So if the strongest baseline is trained
    from scratch, the first row also meets the strongest frozen one, and the worse result stands.
    """
    ranked = sorted(validation, key=lambda name: -np.nan_to_num(metric.sign * validation[name], nan=-np.inf))
    baselines = [name for name in ranked if name in found]
    frozen = [name for name in baselines if not name.startswith("scratch")]
    outcomes = {name: outcome_of(found[name], metric) for name in (baselines[0], *frozen[:1])}
    hardest = min(outcomes, key=lambda name: list(STANDINGS).index(outcomes[name]))
    return Best(ranked[0], hardest, STANDINGS[outcomes[hardest]])


def effect_of_pretraining(
    answered: Sequence[Answered], subject: str, difference: Difference, metric: Metric
) -> Outcome:
    """Judge the `difference` between the pretrained row and the same encoder without pretraining.

    Where labels are noise, a row that overfits less wins although it has learned nothing. So "helped" also needs
    a win over a constant guess.
    """
    outcome = outcome_of(difference, metric)
    if outcome != "helped" or metric.kind == "links":
        return outcome
    paired, scores = [], {name: dict[int, list[float]]() for name in ("row", "guess")}
    for seed, questions, outputs in answered:
        both = {"row": outputs[subject], "guess": _constant_guess(questions.truth, outputs[subject], metric)}
        paired.append(Answered(seed, questions, both))
        for name, each in both.items():
            scores[name].setdefault(seed, []).append(metric(questions.truth, each))
    values = {name: [float(np.mean(folds)) for folds in by_seed.values()] for name, by_seed in scores.items()}
    over_guess = differences(paired, values, "row", metric)[0]["guess"]
    return "helped" if outcome_of(over_guess, metric) == "helped" else "no clear difference"


def _constant_guess(truth: Truth, like: Outputs, metric: Metric) -> Outputs:
    """Give every row the classes' shares, or each column's mean or, for MAE, its median."""
    if metric.kind == "classes":
        guess = np.bincount(truth, minlength=like.shape[1]) / len(truth)
    else:
        middle = np.ma.median if metric.name == "mae" else np.ma.mean
        guess = middle(np.ma.masked_invalid(truth), axis=0).filled(0)
    return np.tile(guess, (len(like), 1))
