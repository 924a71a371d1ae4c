"""The scoring with which `graphssl pretrain` ends.

It is a module of its own because scikit-learn and SciPy's statistics take 120 MB, which training does not need.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

from graphssl.api.finetuning import finetune
from graphssl.config.pretraining import PretrainSettings
from graphssl.data.dataset import Dataset
from graphssl.evaluation.results import Results
from graphssl.evaluation.saved_outputs import OUTPUT_FILES
from graphssl.runs.folder import write_scores
from graphssl.runtime import run_files
from graphssl.workflows.encoder import PretrainedEncoder


def score_pretraining(
    encoder: PretrainedEncoder, data: Dataset, settings: PretrainSettings, folder: Path, **callbacks: Any
) -> Results:
    """Probe the frozen encoder, and save the scores but no model in its folder. `callbacks` go to `finetune`."""
    run = settings.run
    results = finetune(
        encoder,
        data,
        split=settings.data.split,
        seed=run.seed,
        devices=1,
        memory=run.memory,
        no_refit=True,
        **callbacks,
    )
    results = replace(results, kept=None)
    for part, predictions in results.outputs.items():
        write_scores(folder, OUTPUT_FILES[part], predictions.to_bytes())
    write_scores(folder, run_files.RESULTS, results.to_json().encode())
    return results
