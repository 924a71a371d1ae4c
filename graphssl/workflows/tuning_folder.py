"""A fine-tuning's folder. While it runs, `state/` holds a journal for each row, seed and fold that trains."""

import hashlib
import json
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jax
import numpy as np
from flax import nnx

from graphssl.config.fields import fields_of, read_settings
from graphssl.config.finetuning import GROUPS
from graphssl.data.dataset import Dataset
from graphssl.errors import InputError
from graphssl.evaluation.refitting import CHOOSING
from graphssl.evaluation.results import Results
from graphssl.evaluation.saved_outputs import write_outputs
from graphssl.evaluation.trials import Plan
from graphssl.nn.encoder import Encoder
from graphssl.runs.folder import claimed, continued
from graphssl.runtime import files
from graphssl.training.state_files import remove_states


def resumed_settings(folder: Path | None, given: Mapping[str, Any]) -> dict[str, Any]:
    if folder is not None and (folder / files.RESULTS).is_file():
        raise InputError(f"The run in {folder} has finished, so there is nothing to resume. Start a new one.")
    free = ("save_every", "checkpoint", "memory", "devices", "no_refit")
    return continued(folder, given, _saved_settings, free)


def _saved_settings(path: Path) -> dict[str, Any]:
    """A run that trains and names no sampler began on the whole graph."""
    saved = read_settings({}, path, fields_of(GROUPS))
    return {"sampler": "full", **saved} if "epochs" in saved else saved


def run_fingerprint(data: Dataset, plan: Plan, pretrained: Encoder | None) -> str:
    """Of all that a resumed run must find unchanged: the data, its labels and splits, and the encoder."""
    digest = hashlib.sha256(data.fingerprint().encode())
    arrays = [plan.target.values] if plan.target else []
    arrays += [
        plan.trials[0].problem.questions("test").items,
        *(jax.tree.leaves(nnx.state(pretrained)) if pretrained else []),
    ]
    for array in arrays:
        digest.update(np.ascontiguousarray(array).tobytes())
    return digest.hexdigest()


@contextmanager
def resumable(folder: Path, config: bytes, fingerprint: str, resume: bool, data: Dataset) -> Iterator[None]:
    with claimed(folder, fingerprint, resume=resume):
        files.write_atomically(folder / files.CONFIG, config)
        try:
            yield
        except KeyboardInterrupt:
            how = f"graphssl finetune --resume --out {shlex.quote(str(folder))}"
            how = how if data.source else f"graphssl.finetune(encoder, data, out={str(folder)!r}, resume=True)"
            raise KeyboardInterrupt(f"To go on: {how}") from None


def finish(folder: Path, results: Results) -> None:
    """`results.json` comes last but for clearing up, and marks the run as finished."""
    lines = []
    for path in sorted((folder / files.STATE).glob(f"*/{files.METRICS}")):
        row, seed, fold = path.parent.name.split("-")
        if fold == CHOOSING:
            continue
        trial = {"row": row, "seed": int(seed), "fold": int(fold) if fold.isdecimal() else None}
        lines += [json.dumps(trial | json.loads(line)) + "\n" for line in path.read_bytes().splitlines()]
    if lines:
        files.write_atomically(folder / files.METRICS, "".join(lines).encode())
    write_outputs(folder, results.outputs)
    if results.model:
        results.model.write(folder)
    files.write_atomically(folder / files.RESULTS, results.to_json().encode())
    remove_states(folder / files.STATE)
