"""The files of a fine-tuning. While it runs, `state/` has a folder for each row, seed and fold that trains."""

import hashlib
import json
from pathlib import Path

import jax
import numpy as np
from flax import nnx

from graphssl.evaluation.plan import EvaluationPlan
from graphssl.evaluation.refitting import SELECTION_FOLD
from graphssl.evaluation.results import Results
from graphssl.evaluation.saved_outputs import write_outputs
from graphssl.nn.encoder import Encoder
from graphssl.runtime import files, run_files


def run_fingerprint(plan: EvaluationPlan, pretrained: Encoder | None) -> str:
    """Return a digest of all that a resumed run must find unchanged: data, labels, test items and weights."""
    labels = [plan.target.values] if plan.target else []
    weights = jax.tree.leaves(nnx.state(pretrained)) if pretrained else []
    digest = hashlib.sha256(plan.data.fingerprint().encode())
    for array in (*labels, plan.test_items, *weights):
        digest.update(np.ascontiguousarray(array).tobytes())
    return digest.hexdigest()


def write_results(folder: Path, results: Results) -> None:
    """Write the metrics, the outputs and the model. `results.json` comes last, and marks the run as finished."""
    if metrics := _merged_metrics(folder / run_files.STATE):
        files.write_atomically(folder / run_files.METRICS, metrics)
    write_outputs(folder, results.outputs)
    if results.model:
        results.model.write(folder)
    files.write_atomically(folder / run_files.RESULTS, results.to_json().encode())


def _merged_metrics(state: Path) -> bytes:
    """Return the metrics of all trainings as JSON lines, each with the row, seed and fold that it belongs to."""
    lines = []
    for path in sorted(state.glob(f"*/{run_files.METRICS}")):
        row, seed, fold = path.parent.name.split("-")
        if fold != SELECTION_FOLD:
            trial = {"row": row, "seed": int(seed), "fold": int(fold) if fold.isdecimal() else None}
            lines += [json.dumps(trial | json.loads(line)) + "\n" for line in path.read_bytes().splitlines()]
    return "".join(lines).encode()
