"""Writing and reading `encoder.safetensors` and `encoder.json`."""

import hashlib
from pathlib import Path
from typing import Any

import jax
import msgspec
import numpy as np
import safetensors.numpy
from flax import nnx

from graphssl import files
from graphssl.checkpoint.manifest import FORMAT_VERSION, Manifest
from graphssl.errors import InputError
from graphssl.nn.encoder import Encoder
from graphssl.settings.registry import LAYERS

_CURE = "Copy the run again, or rebuild the encoder from its state with pretrain --resume."


class _Version(msgspec.Struct):
    format_version: int


def _variables(encoder: Encoder) -> dict[str, nnx.Variable]:
    found = nnx.iter_graph(encoder)
    return {".".join(map(str, path)): node for path, node in found if isinstance(node, nnx.Variable)}


def write_encoder(folder: Path, encoder: Encoder, manifest: Manifest) -> None:
    """Each file is replaced atomically, and the manifest last."""
    arrays = {name: np.array(variable[...], order="C") for name, variable in _variables(encoder).items()}
    tensors = safetensors.numpy.save(arrays)
    manifest = msgspec.structs.replace(manifest, tensors_sha256=hashlib.sha256(tensors).hexdigest())
    files.write_atomically(folder / files.ENCODER_TENSORS, tensors)
    files.write_atomically(folder / files.ENCODER_JSON, msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")


def read_encoder(folder: Path) -> tuple[Encoder, Manifest]:
    """The encoder with every tensor in place, or an `InputError`."""
    manifest = _read_manifest(folder)
    if manifest.architecture.encoder not in LAYERS:
        raise InputError(
            f"The encoder in {folder} has layers of the kind {manifest.architecture.encoder!r}, which is not "
            "registered. Import the file that registers it first, or give that file to --plugin."
        )
    path = folder / files.ENCODER_TENSORS
    if not path.is_file():
        raise InputError(f"{path} is missing. {_CURE}")
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != manifest.tensors_sha256:
        raise InputError(f"{path} is cut off, damaged or from another run: its checksum differs. {_CURE}")
    tensors: dict[str, Any] = safetensors.numpy.load(content)
    encoder = Encoder(manifest.schema.shape, manifest.architecture, seed=0)
    variables = _variables(encoder)
    for name in sorted({*variables, *tensors}):
        if name not in variables or name not in tensors or tensors[name].shape != variables[name].shape:
            raise InputError(f"Tensor {name} in {folder} does not fit the architecture in encoder.json. {_CURE}")
        variables[name].set_value(jax.device_put(tensors[name]))
    return encoder, manifest


def _read_manifest(folder: Path) -> Manifest:
    path = folder / files.ENCODER_JSON
    if not path.is_file():
        if (folder / files.METRICS).is_file():
            raise InputError(f"The run in {folder} has no encoder yet. Finish it: pretrain --resume --out {folder}")
        raise InputError(f"There is no checkpoint at {folder}. Give the folder of a run, which holds {path.name}.")
    content = path.read_bytes()
    try:
        version = msgspec.json.decode(content, type=_Version).format_version
        if version <= FORMAT_VERSION:
            return msgspec.json.decode(content, type=Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is cut off or damaged ({error}). {_CURE}") from None
    raise InputError(f"{path} has format {version}, and this graphssl reads up to {FORMAT_VERSION}. Upgrade it.")
