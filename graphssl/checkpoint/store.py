"""Writing and reading an encoder or a head: a file of tensors, and a manifest in JSON."""

import hashlib
from pathlib import Path
from typing import Any, TypeVar

import jax
import msgspec
import numpy as np
import safetensors.numpy
from flax import nnx

from graphssl import files
from graphssl.checkpoint.manifest import FORMAT_VERSION, HeadManifest, Manifest
from graphssl.errors import InputError
from graphssl.nn.encoder import Encoder
from graphssl.nn.task_heads import Head
from graphssl.settings.registry import LAYERS

_CURE = "Copy the run again, or rebuild a pretrained encoder from its state with pretrain --resume."
M = TypeVar("M", Manifest, HeadManifest)


class _Version(msgspec.Struct):
    format_version: int


def _variables(module: nnx.Module) -> dict[str, nnx.Variable]:
    found = nnx.iter_graph(module)
    return {".".join(map(str, path)): node for path, node in found if isinstance(node, nnx.Variable)}


def _write(path: Path, module: nnx.Module, manifest: M) -> M:
    """Each file is replaced atomically, and the manifest last."""
    arrays = {name: np.array(variable[...], order="C") for name, variable in _variables(module).items()}
    tensors = safetensors.numpy.save(arrays)
    manifest = msgspec.structs.replace(manifest, tensors_sha256=hashlib.sha256(tensors).hexdigest())
    files.write_atomically(path.with_suffix(".safetensors"), tensors)
    files.write_atomically(path, msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
    return manifest


def write_encoder(folder: Path, encoder: Encoder, manifest: Manifest) -> str:
    """Gives the checksum of its tensors."""
    return _write(folder / files.ENCODER_JSON, encoder, manifest).tensors_sha256


def write_head(folder: Path, head: Head, manifest: HeadManifest, encoder_sha256: str) -> None:
    _write(folder / files.HEAD_JSON, head, msgspec.structs.replace(manifest, encoder_sha256=encoder_sha256))


def read_encoder(folder: Path) -> tuple[Encoder, Manifest]:
    """The encoder with every tensor in place, or an `InputError`."""
    path = folder / files.ENCODER_JSON
    if not path.is_file():
        if (folder / files.METRICS).is_file():
            raise InputError(f"The run in {folder} has no encoder yet. Finish it: pretrain --resume --out {folder}")
        raise InputError(f"There is no checkpoint at {folder}. Give the folder of a run, which holds {path.name}.")
    manifest = _read_manifest(path, Manifest)
    if manifest.architecture.encoder not in LAYERS:
        raise InputError(
            f"The encoder in {folder} has layers of the kind {manifest.architecture.encoder!r}, which is not "
            "registered. Import the file that registers it first, or give that file to --plugin."
        )
    encoder = Encoder(manifest.schema.shape, manifest.architecture, seed=0)
    _fill(encoder, folder / files.ENCODER_TENSORS, manifest.tensors_sha256)
    return encoder, manifest


def read_head(folder: Path, encoder_sha256: str) -> tuple[Head, HeadManifest]:
    manifest = _read_manifest(folder / files.HEAD_JSON, HeadManifest)
    if manifest.encoder_sha256 != encoder_sha256:
        raise InputError(f"The head in {folder} was trained with another encoder. Copy the run again.")
    head = Head(manifest.shape, np.random.default_rng(0))
    _fill(head, folder / files.HEAD_TENSORS, manifest.tensors_sha256)
    return head, manifest


def _fill(module: nnx.Module, path: Path, checksum: str) -> None:
    if not path.is_file():
        raise InputError(f"{path} is missing. {_CURE}")
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != checksum:
        raise InputError(f"{path} is cut off, damaged or from another run: its checksum differs. {_CURE}")
    tensors: dict[str, Any] = safetensors.numpy.load(content)
    variables = _variables(module)
    for name in sorted({*variables, *tensors}):
        if name not in variables or name not in tensors or tensors[name].shape != variables[name].shape:
            raise InputError(
                f"Tensor {name} in {path.parent} does not fit the architecture in {path.stem}.json. {_CURE}"
            )
        variables[name].set_value(jax.device_put(tensors[name]))


def _read_manifest(path: Path, kind: type[M]) -> M:
    content = path.read_bytes()
    try:
        version = msgspec.json.decode(content, type=_Version).format_version
        if version <= FORMAT_VERSION:
            return msgspec.json.decode(content, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is cut off or damaged ({error}). {_CURE}") from None
    raise InputError(f"{path} has format {version}, and this graphssl reads up to {FORMAT_VERSION}. Upgrade it.")
