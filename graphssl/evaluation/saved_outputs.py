"""The outputs from which a run's first row got its scores. A refitted model cannot give them again."""

from collections.abc import Mapping
from pathlib import Path

from graphssl.evaluation.answers import FoldPredictions, Predictions
from graphssl.evaluation.comparison import Comparison
from graphssl.runtime import files

OUTPUT_FILES = {"validation": files.VALIDATION_OUTPUTS, "test": files.TEST_OUTPUTS}


def scored_outputs(comparison: Comparison) -> dict[str, Predictions]:
    """Take the kept seed's test outputs, over all its folds, and any validation outputs of the kept fit."""
    name, (_, problem, fit, _) = next(iter(comparison.rows)), comparison.kept
    sheets = [FoldPredictions(asked.truth, asked.items, outputs[name]) for _, asked, outputs in comparison.answered]
    found = {"test": Predictions(fit.validation, sheets)}
    if fit.validation_outputs is not None:
        truth, items, _ = problem.questions("validation")
        found["validation"] = Predictions(fit.validation, [FoldPredictions(truth, items, fit.validation_outputs)])
    return found


def write_outputs(folder: Path, outputs: Mapping[str, Predictions]) -> None:
    for part, answers in outputs.items():
        answers.write(folder / OUTPUT_FILES[part])


def read_outputs(folder: Path, part: str) -> Predictions | None:
    """Return `None` if the folder has none, as in format 1."""
    path = folder / OUTPUT_FILES[part]
    return Predictions.read(path, "Copy the run again.") if path.is_file() else None
