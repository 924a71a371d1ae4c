"""Fitting the first row once more, on all labels or links, after it was scored on a split that hid some."""

from dataclasses import replace

import numpy as np

from graphssl.data.targets import GivenLinks, HeldLinks, Split
from graphssl.evaluation.comparison import Comparison
from graphssl.evaluation.fitting import Fit
from graphssl.evaluation.problems import LabelProblem, Problem
from graphssl.evaluation.rows import Evaluator

# The name that stands for the fold in the training that only chooses the number of epochs.
CHOOSING = "choosing"
# A validation part of this many rows makes a choice that can be trusted.
_PLENTY_OF_VALIDATION = 1000


def refit_on_everything(evaluator: Evaluator, comparison: Comparison) -> tuple[Problem, Fit]:
    """Return a problem that hides nothing, and the first row's fit to it.

    It takes the strength or the epochs that the scored fits chose. What ten labels chose need not suit a hundred,
    so after a split with few labels for training and validation, they are chosen again among all labels.
    """
    name, (seed, scored, _, _), fits = next(iter(comparison.rows)), comparison.kept, comparison.fits
    evaluator.progress("refitting")(0, 1)
    if not isinstance(scored, LabelProblem):
        nothing = HeldLinks(np.zeros((0, 2), np.int64), np.zeros((0, 2), np.int64))
        whole = replace(scored, links=GivenLinks(nothing, nothing))
        return whole, evaluator.refit(name, whole, fits, seed)

    labelled, validation = np.flatnonzero(scored.target.labelled), scored.split.validation
    problem = replace(scored, split=Split(labelled, None, labelled[:0]), inductive=False)
    is_sure = validation is None or len(validation) >= _PLENTY_OF_VALIDATION
    if not is_sure and 2 * len(scored.split.train) < len(labelled):
        # Without a validation part, a fit takes its own out of the training rows. Its test outputs go unused.
        choosing = replace(problem, split=Split(labelled, None, labelled[:1]))
        if not np.isnan((chosen := evaluator.fit(name, choosing, seed, CHOOSING)).validation):
            if not evaluator.is_trained(name):
                return problem, chosen
            fits = [comparison.kept.fit, chosen]  # The longer of the two, since few rows often stop too early.
    return problem, evaluator.refit(name, problem, fits, seed)
