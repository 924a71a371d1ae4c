"""What a report needs of a folder: of a study, or of a single run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from graphssl.config.fields import fields_of, read_settings, read_yaml
from graphssl.config.finetuning import GROUPS
from graphssl.config.reading import ReadOptions
from graphssl.data.dataset import Dataset
from graphssl.data.readers.load import OBJECTS
from graphssl.data.splits.link_candidates import LinkCandidates
from graphssl.errors import InputError
from graphssl.evaluation.answers import FoldPredictions, Predictions
from graphssl.evaluation.metrics import Metric
from graphssl.evaluation.problems import link_questions
from graphssl.evaluation.results import Results
from graphssl.evaluation.saved_outputs import read_outputs
from graphssl.report.curves import Curve, read_curves
from graphssl.runtime import files
from graphssl.study.results import STUDY, Study, run_path, scores_path
from graphssl.study.scorer import Scorer
from graphssl.workflows.datasets import data_for
from graphssl.workflows.encoder import PretrainedEncoder, load
from graphssl.workflows.model import load_model


class ReportedPredictions(NamedTuple):
    source: str
    names: Sequence[str]  # Of the classes, labels or values.
    sheets: dict[str, FoldPredictions]  # By the row's title.


def _config(folder: Path) -> dict[str, Any]:
    return read_yaml(folder / files.CONFIG) if (folder / files.CONFIG).is_file() else {}


def _own_data(encoder: PretrainedEncoder, data: Any, given: Mapping[str, Any], source: str | None) -> Any:
    if data is None and source in (None, OBJECTS):
        raise InputError("It ran on Python objects. Give them: graphssl.write_report(folder, data)")
    return data_for(encoder.manifest, source if data is None else data, given)


def _require_same(is_same: bool, data: Dataset) -> Dataset:
    if not is_same:
        raise InputError(
            f"{data.name} is not the data that it ran on, or has changed since. Give that with `data=`."
        )
    return data


class ReportedStudy:
    kind = "study"

    def __init__(self, folder: Path) -> None:
        self.folder, self.config = folder, _config(folder)
        self.results = replace(Study.read(folder / STUDY), folder=folder)
        self.data_name = self.results.data

    def curves(self) -> list[Curve]:
        study = self.results
        runs = [(name, seed) for name in study.rows if name in study.methods for seed in study.seeds]
        return [curve for run in runs for curve in read_curves(run_path(self.folder, *run), *run)]

    def encoder(self) -> PretrainedEncoder:
        return load(self.results.checkpoint)

    def dataset(self, encoder: PretrainedEncoder, data: Any, given: Mapping[str, Any]) -> Dataset:
        found = _own_data(encoder, data, given, encoder.manifest.data.source)
        return _require_same(encoder.was_trained_on(found), found)

    def predictions(self, *_: Any) -> ReportedPredictions:
        study = self.results
        assert study.kept is not None
        rows, seed = [study.best, *([study.choice.baseline] if study.choice else [])], study.kept["seed"]
        sheets = {study.title(row): Predictions.read(scores_path(self.folder, row, seed)).pooled() for row in rows}
        return ReportedPredictions(f"the best checkpoint: {study.best}, seed {seed}", study.names, sheets)


class ReportedRun:
    """A pretraining, with or without scores, or a fine-tuning, with or without a model."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.config = folder, _config(folder)
        self.results = Results.read(folder / files.RESULTS) if (folder / files.RESULTS).is_file() else None
        self.model = load_model(folder) if (folder / files.HEAD_JSON).is_file() else None
        self.is_tuning = self.model is not None or "mode" in self.config
        self.kind = "fine-tuning" if self.is_tuning else "pretraining"
        self.data_name = self.results.data if self.results else self.encoder().manifest.data.name

    def curves(self) -> list[Curve]:
        return read_curves(self.folder, self.config.get("method", self.kind), self.config.get("seed", 0))

    def encoder(self) -> PretrainedEncoder:
        if self.model:
            return self.model.encoder
        if self.is_tuning and not self.config.get("checkpoint"):
            raise InputError("Its probe keeps no model, and its encoder was not saved.")
        return load(self.config["checkpoint"] if self.is_tuning else self.folder)

    def dataset(self, encoder: PretrainedEncoder, data: Any, given: Mapping[str, Any]) -> Dataset:
        """A fine-tuning's data need not be its encoder's."""
        if not self.is_tuning:
            found = _own_data(encoder, data, given, encoder.manifest.data.source)
            return _require_same(encoder.was_trained_on(found), found)
        reading = {name: value for name, value in self._tuning().items() if name in fields_of([ReadOptions])}
        found = _own_data(encoder, data, reading | dict(given) if data is None else given, self.config.get("data"))
        fingerprint = encoder.manifest.schema.narrow(found).fingerprint()
        return _require_same(not self.model or fingerprint == self.model.manifest.data.fingerprint, found)

    def _tuning(self) -> dict[str, Any]:
        return read_settings({}, self.folder / files.CONFIG if self.config else None, fields_of(GROUPS))

    def predictions(self, encoder: PretrainedEncoder | None, data: Dataset | None) -> ReportedPredictions:
        """Those that it saved. Format 1 saved none: its model gives them, or its probe is fitted again."""
        results = self.results
        assert results is not None
        title = results.title(next(iter(results.rows)))
        if results.best_model is not None:
            if (saved := read_outputs(self.folder, "test")) is None:
                raise InputError(f"{self.folder / files.TEST_OUTPUTS} is missing.")
            seed = f", of seed {results.kept['seed']}" if results.kept else ""
            return ReportedPredictions(f"the model that was scored{seed}", results.names, {title: saved.pooled()})
        if encoder is None or data is None:
            raise InputError("That needs the data and the encoder.")
        if self.model and self.model.manifest.split:
            source = f"the kept model, of seed {results.kept['seed']}" if results.kept else "the kept model"
            return ReportedPredictions(source, self.model.manifest.names, {title: self._tested(data)})
        if results.mode != "linear":
            raise InputError("After folds, the model that is kept was trained on every label.")
        given = self._tuning() if self.is_tuning else {"split": results.split}
        scorer = Scorer.of(encoder, data, given | {"seed": results.seeds[0], "seeds": 1})
        names = scorer.plan.target.names if scorer.plan.target else ()
        return ReportedPredictions(
            f"seed {results.seeds[0]}", names, {title: scorer.answers("pretrained").pooled()}
        )

    def _tested(self, data: Dataset) -> FoldPredictions:
        assert self.model is not None
        head = self.model.manifest
        assert head.split is not None
        if head.task == "link":
            table, held = self.model.predict(data, pairs="test"), head.split.links(data).test
            partners, metric = LinkCandidates(data, head.bipartite), Metric(head.metric, head.kind)
            truth, items, _ = link_questions(held, partners, metric, head.split.seed)
            return FoldPredictions(truth, items, _outputs(table).reshape(len(items), -1))
        assert head.kind != "links"
        rows, target = head.split.rows(data).test, data.target(head.task).recast(head.kind)
        if target.names != head.names or not target.labelled[rows].all():
            raise InputError(f"The labels of {data.name} have changed since the model was fitted.")
        outputs = _outputs(self.model.predict(replace(data, rejected=())))
        return FoldPredictions(target.values[rows], rows, outputs[rows])


def _outputs(table: Mapping[str, np.ndarray]) -> np.ndarray:
    """The scores, probabilities or values among the columns that `Model.predict` gives."""
    return np.column_stack([column for column in table.values() if column.dtype.kind == "f"])
