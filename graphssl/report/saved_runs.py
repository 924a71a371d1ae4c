"""The folder of a study or of a single run, opened for a report."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from graphssl.config.fields import read_yaml
from graphssl.config.finetuning import FinetuneRequest
from graphssl.config.reading import ReadRequest
from graphssl.data.dataset import Dataset
from graphssl.data.readers.load import OBJECTS
from graphssl.errors import InputError
from graphssl.evaluation.predictions import FoldPredictions, Predictions
from graphssl.evaluation.results import Results
from graphssl.evaluation.saved_outputs import read_outputs
from graphssl.report.curves import Curve, read_curves
from graphssl.runs.folder import STUDY
from graphssl.runtime import run_files
from graphssl.study.results import SCORES, Study, run_path, scores_path
from graphssl.workflows.datasets import read_for_encoder
from graphssl.workflows.encoder import PretrainedEncoder, load
from graphssl.workflows.model import load_model


class ScoredPredictions(NamedTuple):
    """The predictions for the test part that a report plots.

    Attributes:
        source: The model and the seed that they come from, in words.
        names: The names of the classes, labels or values.
        by_title: The predictions of the first row and perhaps of its baseline, by the row's title.
    """

    source: str
    names: Sequence[str]
    by_title: dict[str, FoldPredictions]


# It supplies the predictions of a run that saved none, since a report fits nothing itself.
Recompute: TypeAlias = Callable[["SavedRun", PretrainedEncoder, Dataset], ScoredPredictions]


class SavedStudy:
    """A finished study. Its encoder is the best checkpoint."""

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

    def dataset(self, encoder: PretrainedEncoder, data: Any, request: ReadRequest) -> Dataset:
        """Read `data`, or the data that the study records, and require it to be unchanged."""
        return _pretraining_data(encoder, data, request)

    def predictions(self, *_: Any) -> ScoredPredictions:
        """Return the saved predictions of the best method and of the baseline that it has to beat."""
        study = self.results
        assert study.kept is not None
        rows, seed = [study.best, *([study.best_model.baseline] if study.best_model else [])], study.kept["seed"]
        saved = {study.title(row): Predictions.read(scores_path(self.folder, row, seed)).pooled() for row in rows}
        return ScoredPredictions(f"the best checkpoint: {study.best}, seed {seed}", study.names, saved)


class SavedRun:
    """A pretraining, with or without scores, or a fine-tuning, with or without a model."""

    def __init__(self, folder: Path, recompute: Recompute) -> None:
        self.folder, self.config, self._recompute = folder, _config(folder), recompute
        self.results = Results.read(folder / run_files.RESULTS) if (folder / run_files.RESULTS).is_file() else None
        self.model = load_model(folder) if (folder / run_files.HEAD_JSON).is_file() else None
        self.is_finetuning = self.model is not None or "mode" in self.config
        self.kind = "fine-tuning" if self.is_finetuning else "pretraining"
        self.data_name = self.results.data if self.results else self.encoder().manifest.data.name

    def curves(self) -> list[Curve]:
        return read_curves(self.folder, self.config.get("method", self.kind), self.config.get("seed", 0))

    def encoder(self) -> PretrainedEncoder:
        if self.model:
            return self.model.encoder
        if self.is_finetuning and not self.config.get("checkpoint"):
            raise InputError("Its probe keeps no model, and its encoder was not saved.")
        return load(self.config["checkpoint"] if self.is_finetuning else self.folder)

    def dataset(self, encoder: PretrainedEncoder, data: Any, request: ReadRequest) -> Dataset:
        """Read `data`, or the data that the run records. A fine-tuning's data need not be its encoder's."""
        if not self.is_finetuning:
            return _pretraining_data(encoder, data, request)
        if data is None:
            request = self.finetuning_request().inheriting(request, request.explicit)
        found = _read_data(encoder, data, request, self.config.get("data"))
        fingerprint = encoder.manifest.schema.narrow(found).fingerprint()
        return _require_same(not self.model or fingerprint == self.model.manifest.data.fingerprint, found)

    def finetuning_request(self) -> FinetuneRequest:
        """Return the settings in a fine-tuning's `config.yaml`."""
        return FinetuneRequest.parse({}, self.folder / run_files.CONFIG if self.config else None)

    def predictions(self, encoder: PretrainedEncoder | None, data: Dataset | None) -> ScoredPredictions:
        """Return the predictions that the run saved. For format 1, which saved none, they are computed again."""
        results = self.results
        assert results is not None
        if (saved := read_outputs(self.folder, "test")) is not None:
            title = results.title(next(iter(results.rows)))
            seed = f", of seed {results.kept['seed']}" if results.kept else ""
            return ScoredPredictions(f"the model that was scored{seed}", results.names, {title: saved.pooled()})
        if not results.recorded_sentence:  # Only format 1 has one.
            raise InputError(f"{self.folder / run_files.TEST_OUTPUTS} is missing.")
        if encoder is None or data is None:
            raise InputError("That needs the data and the encoder.")
        return self._recompute(self, encoder, data)


def open_saved(folder: Path, recompute: Recompute) -> SavedStudy | SavedRun:
    """Open the study or the run in `folder`, or say why there is nothing to report on."""
    if (folder / STUDY).is_file():
        return SavedStudy(folder)
    if (folder / run_files.ENCODER_JSON).is_file() or (folder / run_files.RESULTS).is_file():
        return SavedRun(folder, recompute)
    if (folder / SCORES).is_dir() or (folder / run_files.STATE).is_dir():
        raise InputError(f"What began in {folder} is unfinished. Go on with its command and `resume=True` first.")
    raise InputError(f"There is no study or run at {folder}. Give the `out=` of compare, pretrain or finetune.")


def _config(folder: Path) -> dict[str, Any]:
    return read_yaml(folder / run_files.CONFIG) if (folder / run_files.CONFIG).is_file() else {}


def _pretraining_data(encoder: PretrainedEncoder, data: Any, request: ReadRequest) -> Dataset:
    found = _read_data(encoder, data, request, encoder.manifest.data.source)
    return _require_same(encoder.manifest.was_trained_on(found), found)


def _read_data(encoder: PretrainedEncoder, data: Any, request: ReadRequest, recorded: str | None) -> Dataset:
    if data is None and recorded in (None, OBJECTS):
        raise InputError("It ran on Python objects. Give them: graphssl.write_report(folder, data)")
    return read_for_encoder(encoder.manifest, recorded if data is None else data, request)


def _require_same(is_same: bool, data: Dataset) -> Dataset:
    if not is_same:
        raise InputError(
            f"{data.name} is not the data that it ran on, or has changed since. Give that with `data=`."
        )
    return data
