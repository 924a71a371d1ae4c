"""The test predictions of a run of format 1, which saved none, for the plots of its report."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from jaxtyping import Float

from graphssl.api.finetuning import finetune
from graphssl.config.fields import fields_of
from graphssl.config.reading import ReadOptions
from graphssl.data.dataset import Dataset
from graphssl.data.splits.link_candidates import LinkCandidates
from graphssl.errors import InputError
from graphssl.evaluation.metrics import Metric
from graphssl.evaluation.predictions import FoldPredictions
from graphssl.evaluation.tasks.links import link_eval_set
from graphssl.report.saved_runs import SavedRun, ScoredPredictions
from graphssl.workflows.encoder import PretrainedEncoder
from graphssl.workflows.model import Model


def recompute_predictions(run: SavedRun, encoder: PretrainedEncoder, data: Dataset) -> ScoredPredictions:
    """Predict the test part with the run's model or, if that has no test part, fit the run's probe again."""
    results = run.results
    assert results is not None
    title = results.title(next(iter(results.rows)))
    if run.model and run.model.manifest.split:
        source = f"the kept model, of seed {results.kept['seed']}" if results.kept else "the kept model"
        return ScoredPredictions(source, run.model.manifest.names, {title: _predict_test_part(run.model, data)})
    if results.mode != "linear":
        raise InputError("After folds, the model that is kept was trained on every label.")
    saved = run.finetuning_request().explicit_values() if run.is_finetuning else {"split": results.split}
    of_data = {"checkpoint", "data", *fields_of([ReadOptions])}
    settings: dict[str, Any] = {name: value for name, value in saved.items() if name not in of_data}
    settings.update(seed=results.seeds[0], seeds=1, no_refit=True)
    probed = finetune(encoder, data, **settings)
    return ScoredPredictions(f"seed {results.seeds[0]}", probed.names, {title: probed.outputs["test"].pooled()})


def _predict_test_part(model: Model, data: Dataset) -> FoldPredictions:
    head = model.manifest
    assert head.split is not None
    if head.task == "link":
        table, held = model.predict(data, pairs="test"), head.split.links(data).test
        candidates, metric = LinkCandidates(data, head.bipartite), Metric(head.metric, head.kind)
        truth, items, _ = link_eval_set(held, candidates, metric, head.split.seed)
        return FoldPredictions(truth, items, _outputs(table).reshape(len(items), -1))
    assert head.kind != "links"
    rows, target = head.split.rows(data).test, data.target(head.task).recast(head.kind)
    if target.names != head.names or not target.labelled[rows].all():
        raise InputError(f"The labels of {data.name} have changed since the model was fitted.")
    outputs = _outputs(model.predict(replace(data, rejected=())))
    return FoldPredictions(target.values[rows], rows, outputs[rows])


def _outputs(table: Mapping[str, np.ndarray]) -> Float[np.ndarray, "rows outputs"]:
    """Return the scores, probabilities or values among the columns that `Model.predict` gives."""
    return np.column_stack([column for column in table.values() if column.dtype.kind == "f"])
