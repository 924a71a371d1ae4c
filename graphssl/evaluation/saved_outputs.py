"""The files that hold the outputs behind a run's scores. A refitted model cannot give those outputs again."""

from collections.abc import Mapping
from pathlib import Path

from graphssl.evaluation.predictions import Predictions
from graphssl.runtime import run_files

OUTPUT_FILES = {"validation": run_files.VALIDATION_OUTPUTS, "test": run_files.TEST_OUTPUTS}


def write_outputs(folder: Path, outputs: Mapping[str, Predictions]) -> None:
    for part, predictions in outputs.items():
        predictions.write(folder / OUTPUT_FILES[part])


def read_outputs(folder: Path, part: str) -> Predictions | None:
    """Return the outputs for "validation" or "test", or `None` if the folder has none, as in format 1."""
    path = folder / OUTPUT_FILES[part]
    return Predictions.read(path, "Copy the run again.") if path.is_file() else None
