"""Recognising an unfinished run of format 1, and reading its `config.yaml` as it was meant."""

from pathlib import Path
from typing import TypeVar

from graphssl.config.finetuning import FinetuneRequest
from graphssl.config.request import Request
from graphssl.runtime import run_files

R = TypeVar("R", bound=Request)


def began_in_format_1(folder: Path) -> bool:
    """Return whether the run in `folder` was begun by a release that wrote format 1."""
    state = folder / run_files.STATE
    return (state / run_files.FINGERPRINT).is_file() and not (state / run_files.VERSION).is_file()


def migrated_request(saved: R) -> R:
    """Return a run's saved settings with the values that its release used for settings that it did not have."""
    if isinstance(saved, FinetuneRequest) and "epochs" in saved.explicit and "sampler" not in saved.explicit:
        return saved.updated(sampler="full")  # Fine-tuning once always trained on the whole graph.
    return saved
