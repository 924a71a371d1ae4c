"""Fitting the first predictor once more, on all labels or links, after it was scored on a split that hid some."""

import numpy as np

from graphssl.evaluation.evaluator import Evaluator, TrialResults
from graphssl.evaluation.predictors.base import FittedPredictor
from graphssl.evaluation.tasks.base import Task

# This name stands for the fold in the training that only chooses the number of epochs.
SELECTION_FOLD = "choosing"


def refit_on_everything(evaluator: Evaluator, results: TrialResults) -> tuple[Task, FittedPredictor]:
    """Return the task that hides nothing, and the first predictor's fit to it.

    The fit takes the strength or the epochs that the scored fits chose, unless the task wants them chosen again.
    """
    predictor, best, selected = evaluator.subject, results.best, results.selected
    evaluator.progress("refitting")(0, 1)
    whole, selection_task = best.task.without_holdout(), best.task.for_model_selection()
    if selection_task is not None:
        fitted = evaluator.fit(predictor, selection_task, best.seed, SELECTION_FOLD)
        if not np.isnan(fitted.validation):
            if not predictor.trains:  # It has learned from the rows that it validated on too.
                return whole, fitted
            # Of two numbers of epochs a refit takes the larger. Training on few rows often stops too early.
            selected = [best.fitted.selected, fitted.selected]
    return whole, evaluator.refit(predictor, whole, selected, best.seed)
