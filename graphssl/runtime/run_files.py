"""The names of the files in a run's folder."""

import os
from pathlib import Path

from graphssl.errors import InputError

CONFIG = "config.yaml"
ENCODER_JSON = "encoder.json"
ENCODER_TENSORS = "encoder.safetensors"
FINGERPRINT = "data.sha256"  # In the folder `STATE`.
HEAD_JSON = "head.json"
HEAD_TENSORS = "head.safetensors"
METRICS = "metrics.jsonl"
RESULTS = "results.json"
STATE = "state"
TEST_OUTPUTS = "test-outputs.npz"
VALIDATION_OUTPUTS = "validation-outputs.npz"
VERSION = "format"  # In the folder `STATE`. A run that began in format 1 has none.


def require_no_run(folder: Path, cure: str = "Choose another folder.") -> None:
    """Refuse a folder in which a run would overwrite something."""
    for path in (folder, *folder.parents):
        if path.is_file():
            raise InputError(f"{path} is a file, and a run needs a folder. Choose another name.")
    model = ENCODER_JSON, ENCODER_TENSORS, HEAD_JSON, HEAD_TENSORS
    for name in (CONFIG, *model, METRICS, RESULTS, STATE, TEST_OUTPUTS, VALIDATION_OUTPUTS):
        if os.path.lexists(folder / name):
            raise InputError(f"{folder} already holds a run ({name}), which is never overwritten. {cure}")
