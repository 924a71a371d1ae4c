"""Writing and reading an encoder or a head: a file of tensors, and a manifest in JSON."""

import hashlib
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import jax
import msgspec
import numpy as np
import safetensors
from flax import nnx

from graphssl.config.registry import LAYERS
from graphssl.errors import InputError
from graphssl.nn.encoder import Encoder
from graphssl.nn.task_heads import Head
from graphssl.nn.tensor_names import named_tensors
from graphssl.runs.checkpoint.manifest import FORMAT_VERSION, HeadManifest, Manifest
from graphssl.runs.checkpoint.stored_array import PREFIX, StoredArray, read_stored, write_tensors
from graphssl.runs.migrations.manifest import migrated
from graphssl.runtime import files, run_files

_CURE = "Copy the run again, or rebuild a pretrained encoder from its state: pretrain with `resume=True`."
M = TypeVar("M", Manifest, HeadManifest)


class _Version(msgspec.Struct):
    format_version: int


def _checksum(weights: dict[str, np.ndarray]) -> str:
    """Return the SHA-256 of the name, shape and values of each tensor, in the order of their names."""
    digest = hashlib.sha256()
    for name in sorted(weights):
        digest.update(f"{name}{weights[name].shape}".encode() + weights[name].tobytes())
    return digest.hexdigest()


def _write(path: Path, module: nnx.Module, manifest: M) -> M:
    """Replace the tensors and then the manifest, each atomically. Return the manifest with its checksum."""
    arrays = {name: np.array(variable[...], order="C") for name, variable in named_tensors(module).items()}
    manifest = msgspec.structs.replace(manifest, tensors_sha256=_checksum(arrays))

    def set_aside(stored: StoredArray) -> str:
        arrays[stored.name] = stored.values
        return stored.name

    content = msgspec.json.encode(manifest, enc_hook=set_aside)
    write_tensors(path.with_suffix(".safetensors"), arrays)
    files.write_atomically(path, msgspec.json.format(content) + b"\n")
    return manifest


def write_encoder(folder: Path, encoder: Encoder, manifest: Manifest) -> str:
    """Write the encoder and its manifest, and return the checksum of its tensors."""
    return _write(folder / run_files.ENCODER_JSON, encoder, manifest).tensors_sha256


def write_head(folder: Path, head: Head, manifest: HeadManifest, encoder_sha256: str) -> None:
    """Write the head and its manifest, which records the checksum of the encoder that it belongs to."""
    _write(folder / run_files.HEAD_JSON, head, msgspec.structs.replace(manifest, encoder_sha256=encoder_sha256))


def read_encoder(folder: Path) -> tuple[Encoder, Manifest]:
    """Return the encoder with every tensor in place, and its manifest. A fault raises an `InputError`."""
    path = folder / run_files.ENCODER_JSON
    if not path.is_file():
        if (folder / run_files.METRICS).is_file():
            command = shlex.join(["graphssl", "pretrain", "--resume", "--out", str(folder)])
            raise InputError(f"The run in {folder} has no encoder yet. Finish it: {command}")
        raise InputError(f"There is no checkpoint at {folder}. Give the folder of a run, which holds {path.name}.")
    manifest = _read_manifest(path, Manifest)
    if manifest.architecture.encoder not in LAYERS:
        raise InputError(
            f"The encoder in {folder} has layers of the kind {manifest.architecture.encoder!r}, which is not "
            "registered. Import the file that registers it first, or give that file to the command's --plugin."
        )
    encoder = Encoder(manifest.schema.shape, manifest.architecture, seed=0)
    _fill(encoder, folder / run_files.ENCODER_TENSORS, manifest.tensors_sha256)
    return encoder, manifest


def read_head(folder: Path, encoder_sha256: str) -> tuple[Head, HeadManifest]:
    """Return the head and its manifest, if it belongs to the encoder with this checksum."""
    manifest = _read_manifest(folder / run_files.HEAD_JSON, HeadManifest)
    if manifest.encoder_sha256 != encoder_sha256:
        raise InputError(f"The head in {folder} was trained with another encoder. Copy the run again.")
    head = Head(manifest.shape, np.random.default_rng(0))
    _fill(head, folder / run_files.HEAD_TENSORS, manifest.tensors_sha256)
    return head, manifest


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    if not path.is_file():
        raise InputError(f"{path} is missing. {_CURE}")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            yield file
    except (safetensors.SafetensorError, TypeError):
        raise _damaged(path) from None


def _damaged(path: Path) -> InputError:
    return InputError(f"{path} is cut off, damaged or from another run: its checksum differs. {_CURE}")


def _fill(module: nnx.Module, path: Path, checksum: str) -> None:
    with _opened(path) as file:
        names = [name for name in file.keys() if not name.startswith(PREFIX)]  # noqa: SIM118
        tensors = {name: file.get_tensor(name) for name in names}
    if _checksum(tensors) != checksum and not _has_checksum(path, checksum):
        raise _damaged(path)
    variables = named_tensors(module)
    for name in sorted({*variables, *tensors}):
        if name not in variables or name not in tensors or tensors[name].shape != variables[name].shape:
            raise InputError(
                f"Tensor {name} in {path.parent} does not fit the architecture in {path.stem}.json. {_CURE}"
            )
        variables[name].set_value(jax.device_put(tensors[name]))


def _has_checksum(path: Path, checksum: str) -> bool:
    """Check the whole file, as format 1 did."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest() == checksum


def _read_manifest(path: Path, kind: type[M]) -> M:
    content, tensors = path.read_bytes(), path.with_suffix(".safetensors")

    def stored(_: type, name: Any) -> StoredArray:
        with _opened(tensors):
            if found := read_stored(tensors, str(name)):
                return found
        raise _damaged(tensors)

    try:
        version = msgspec.json.decode(content, type=_Version).format_version
        if version < FORMAT_VERSION:
            content = msgspec.json.encode(migrated(msgspec.json.decode(content)))
        if version <= FORMAT_VERSION:
            return msgspec.json.decode(content, type=kind, dec_hook=stored)
    except (msgspec.DecodeError, UnicodeDecodeError, KeyError, TypeError) as error:
        if isinstance(error.__cause__, InputError):
            raise error.__cause__ from None
        raise InputError(f"{path} is cut off or damaged ({error}). {_CURE}") from None
    raise InputError(f"{path} has format {version}, and this graphssl reads up to {FORMAT_VERSION}. Upgrade it.")
