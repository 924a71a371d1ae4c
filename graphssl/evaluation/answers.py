"""What one row of a table answered under one seed. It is saved, so that rows fitted at any time can be paired."""

import io
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from graphssl.errors import InputError
from graphssl.evaluation.comparison import Trial
from graphssl.evaluation.metrics import Metric, Outputs, Truth, mean_defined
from graphssl.evaluation.problems import Rows
from graphssl.evaluation.rows import Evaluator
from graphssl.runtime import files

FORMAT_VERSION = 1
_STUDY_CURE = "Delete it, and graphssl compare --resume scores that row again."


class FoldPredictions(NamedTuple):
    """The test part of one split or fold."""

    truth: Truth
    items: Rows
    outputs: Outputs


@dataclass(frozen=True, eq=False)
class Predictions:
    validation: float
    sheets: list[FoldPredictions]

    @classmethod
    def of(cls, evaluator: Evaluator, name: str, trials: Sequence[Trial]) -> "Predictions":
        """Fit the row `name` on the folds of one seed."""
        validation, sheets = [], []
        for seed, fold, problem in trials:
            fit, questions = evaluator.fit(name, problem, seed, fold), problem.questions("test")
            validation.append(fit.validation)
            sheets.append(FoldPredictions(questions.truth, questions.items, fit.outputs))
        return cls(float(mean_defined(np.array(validation))), sheets)

    def test(self, metric: Metric) -> float:
        return float(np.mean([metric(sheet.truth, sheet.outputs) for sheet in self.sheets]))

    def pooled(self) -> FoldPredictions:
        """All folds as one."""
        return FoldPredictions(*map(np.concatenate, zip(*self.sheets, strict=True)))

    def to_bytes(self) -> bytes:
        """Return the content of its `.npz` file."""
        stream, sizes = io.BytesIO(), [len(sheet.items) for sheet in self.sheets]
        np.savez(
            stream,
            format_version=FORMAT_VERSION,
            validation=self.validation,
            sizes=sizes,
            **self.pooled()._asdict(),
        )
        return stream.getvalue()

    def write(self, path: Path) -> None:
        files.write_atomically(path, self.to_bytes())

    @classmethod
    def read(cls, path: Path, cure: str = _STUDY_CURE) -> "Predictions":
        try:
            with path.open("rb") as stream, np.load(stream, allow_pickle=False) as saved:
                if (version := int(saved["format_version"])) <= FORMAT_VERSION:
                    columns = [
                        np.split(saved[name], np.cumsum(saved["sizes"])[:-1]) for name in FoldPredictions._fields
                    ]
                    return cls(
                        float(saved["validation"]),
                        [FoldPredictions(*parts) for parts in zip(*columns, strict=True)],
                    )
        except (ValueError, KeyError, EOFError, FileNotFoundError, zipfile.BadZipFile):
            raise InputError(f"{path} is missing or damaged. {cure}") from None
        raise InputError(
            f"{path} has format {version}, and this graphssl reads up to {FORMAT_VERSION}. Upgrade it."
        )
