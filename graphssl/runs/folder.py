"""The files of a run that a later command replaces, and how to tell them from a user's files of the same names."""

import json
from pathlib import Path

from graphssl.runtime import outputs, run_files

STUDY = "study.json"
# A resumed run replaces these JSON files. Each has keys that graphssl always gives it.
_OWN_KEYS = {
    run_files.ENCODER_JSON: {"format_version", "tensors_sha256"},
    run_files.HEAD_JSON: {"format_version", "tensors_sha256"},
    run_files.METRICS: {"epoch", "loss"},
    run_files.RESULTS: {"task", "metric", "rows"},
    STUDY: {"task", "metric", "rows"},
}
_CURE = "Move it out of the run's folder."


def require_own_files(folder: Path) -> None:
    """Refuse a folder in which a resumed run would replace a file that graphssl did not write."""
    outputs.require_own(folder, _OWN_KEYS, _CURE, _is_run_file)


def write_scores(folder: Path, name: str, content: bytes) -> None:
    """Write a file of a pretraining's or a study's scores, in place of its own earlier one only."""
    outputs.write_own(folder, {name: content}, _CURE, _is_run_file)


def remove_scores(folder: Path) -> None:
    """Remove the files of scores that graphssl wrote into a pretraining's folder, unless they were changed."""
    outputs.remove_own(
        folder, [run_files.RESULTS, run_files.TEST_OUTPUTS, run_files.VALIDATION_OUTPUTS], _is_run_file
    )


def _is_run_file(name: str, content: bytes) -> bool:
    """Return whether graphssl wrote this file of a run, judging by its keys."""
    if name not in _OWN_KEYS:
        return False
    try:
        # What follows the last line break of the metrics was cut off by a crash.
        values = map(json.loads, content.split(b"\n")[:-1] if name == run_files.METRICS else [content])
        return all(isinstance(value, dict) and _OWN_KEYS[name] <= value.keys() for value in values)
    except ValueError:
        return name == run_files.ENCODER_JSON  # Resuming is the cure for a damaged encoder.
