"""The content of `encoder.json`. Fields added later need defaults, so that older files still open."""

from typing import Any

import msgspec

from graphssl.diagnostics import Diagnostics
from graphssl.inputs.schema import Schema
from graphssl.settings.architecture import Architecture

FORMAT_VERSION = 1


class TrainedOn(msgspec.Struct, frozen=True):
    name: str
    source: str | None
    ignored: tuple[str, ...]
    fingerprint: str
    graphs: int
    nodes: int
    edges: int
    # The other settings with which `source` was read, such as its node table and its columns.
    reading: dict[str, Any] = {}


class Training(msgspec.Struct, frozen=True):
    method: str
    seed: int
    ending: str
    epochs: int
    kept_epoch: int
    seconds_per_epoch: float | None
    versions: dict[str, str]


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    architecture: Architecture
    schema: Schema
    data: TrainedOn
    training: Training
    diagnostics: Diagnostics | None = None
    # Of `encoder.safetensors`. It shows a damaged file, and one from another run.
    tensors_sha256: str = ""
