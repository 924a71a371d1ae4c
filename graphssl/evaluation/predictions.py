"""A predictor's outputs under one seed. They are saved, so that rows that were fitted at any time can be paired."""

import io
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from jaxtyping import Int

from graphssl.errors import InputError
from graphssl.evaluation.metrics import Metric, Outputs, Truth
from graphssl.runtime import files

FORMAT_VERSION = 1
_STUDY_CURE = "Delete it, and graphssl compare --resume scores that row again."


class FoldPredictions(NamedTuple):
    """The outputs for the test or validation part of one split. `items` numbers its nodes, graphs or pairs."""

    truth: Truth
    items: Int[np.ndarray, " rows"]
    outputs: Outputs


@dataclass(frozen=True, eq=False)
class Predictions:
    """The outputs on each fold of one seed, and the mean validation score of the fits that gave them."""

    validation: float
    folds: list[FoldPredictions]

    def score(self, metric: Metric) -> float:
        """Return the mean score over the folds."""
        return float(np.mean([metric(fold.truth, fold.outputs) for fold in self.folds]))

    def pooled(self) -> FoldPredictions:
        """Return all folds joined into one."""
        return FoldPredictions(*map(np.concatenate, zip(*self.folds, strict=True)))

    def to_bytes(self) -> bytes:
        """Return the content of its `.npz` file."""
        stream, sizes = io.BytesIO(), [len(fold.items) for fold in self.folds]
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
    def read(cls, path: Path, cure: str = _STUDY_CURE) -> Self:
        """Read what `write` wrote. If the file is damaged, the error ends with `cure`."""
        try:
            with path.open("rb") as stream, np.load(stream, allow_pickle=False) as saved:
                if (version := int(saved["format_version"])) <= FORMAT_VERSION:
                    starts = np.cumsum(saved["sizes"])[:-1]
                    columns = [np.split(saved[name], starts) for name in FoldPredictions._fields]
                    folds = [FoldPredictions(*parts) for parts in zip(*columns, strict=True)]
                    return cls(float(saved["validation"]), folds)
        except (ValueError, KeyError, EOFError, FileNotFoundError, zipfile.BadZipFile):
            raise InputError(f"{path} is missing or damaged. {cure}") from None
        raise InputError(
            f"{path} has format {version}, and this graphssl reads up to {FORMAT_VERSION}. Upgrade it."
        )


# The keys are the name of a row of the table, and then a seed.
PredictionTable: TypeAlias = Mapping[str, Mapping[int, Predictions]]
