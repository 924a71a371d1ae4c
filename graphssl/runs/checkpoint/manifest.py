"""The content of `encoder.json` and `head.json`. New fields need defaults, so that older files open."""

from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from typing import Any, Literal

import msgspec

from graphssl.config.architecture import Architecture
from graphssl.data.dataset import Dataset
from graphssl.features.schema import Schema
from graphssl.inference.diagnostics import Diagnostics
from graphssl.nn.task_heads import HeadShape
from graphssl.runs.checkpoint.exposure import Exposure
from graphssl.runs.checkpoint.learned_rows import LearnedRows
from graphssl.runs.checkpoint.saved_split import SavedSplit

FORMAT_VERSION = 2


class TrainedOn(msgspec.Struct, frozen=True):
    """The data of a run: its name and counts, how to read it again, and its fingerprint."""

    name: str
    source: str | None
    ignored: tuple[str, ...]
    fingerprint: str
    graphs: int
    nodes: int
    edges: int
    # The other settings with which `source` was read, such as its node table and its columns.
    reading: dict[str, Any] = {}
    # Whether format 1 recorded it, whose readers gave other nodes, edges or features for some files.
    format_1: bool = False

    @classmethod
    def of(cls, data: Dataset, fingerprint: str) -> "TrainedOn":
        counts = data.num_graphs, data.num_nodes, data.num_edges
        return cls(data.name, data.source, data.ignored, fingerprint, *counts, dict(data.reading), data.format_1)


class Training(msgspec.Struct, frozen=True):
    """How the weights were trained, and how that training ended."""

    method: str
    seed: int
    ending: str
    epochs: int
    kept_epoch: int
    seconds_per_epoch: float | None
    versions: dict[str, str]
    # The task of a fine-tuning. The epochs are then those of the fine-tuning, and the method may be "scratch".
    tuned_on: str | None = None
    sampler_wait: float | None = None


def library_versions() -> dict[str, str]:
    """Return the installed versions of graphssl and of the libraries that its results depend on."""
    versions = {}
    for package in ("graphssl-jax", "jax", "flax", "numpy"):
        with suppress(PackageNotFoundError):  # A checkout runs without being installed.
            versions[package] = version(package)
    return versions


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    """The content of `encoder.json`."""

    format_version: int = FORMAT_VERSION
    architecture: Architecture
    schema: Schema
    data: TrainedOn
    training: Training
    diagnostics: Diagnostics | None = None
    # The split of `data` whose test part, and for links also whose validation part, the weights never saw.
    held_out: SavedSplit | None = None
    seen: tuple[Exposure, ...] = ()
    # The checksum of the weights in `encoder.safetensors` shows a damaged file, and one from another run.
    tensors_sha256: str = ""

    def was_trained_on(self, data: Dataset) -> bool:
        """Return whether `data` is the recorded data, apart from what the encoder does not take."""
        return self.schema.narrow(data).fingerprint() == self.data.fingerprint


class HeadManifest(msgspec.Struct, frozen=True, kw_only=True):
    """The content of `head.json`."""

    format_version: int = FORMAT_VERSION
    task: Literal["node", "link", "graph"]
    kind: Literal["classes", "multi-label", "regression", "links"]
    label: str
    names: tuple[str, ...]  # Each output has a name.
    shape: HeadShape
    data: TrainedOn
    # After folds the model is fitted on all labels, and has no split and no scores.
    split: SavedSplit | None
    metric: str
    validation: float | None
    test: float | None
    bipartite: bool = False
    # Whether it was fitted again on all labels or links, so that `split` and the scores describe an earlier fit.
    refitted: bool = False
    # Whether the validation links of the data's own split carry messages in `predict`.
    validation_messages: bool = False
    # The rows whose labels it learned from. Link models and format 1 have no record.
    learned: LearnedRows | None = None
    encoder_sha256: str = ""
    tensors_sha256: str = ""

    def __post_init__(self) -> None:
        if len(self.names) != self.shape.outputs or (self.task == "link") != (self.shape.pairs is not None):
            raise ValueError("its shape does not fit its task")
