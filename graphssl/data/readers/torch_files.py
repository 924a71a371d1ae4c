"""Reading what `torch.save` writes as NumPy arrays, without PyTorch and without running anything."""

import io
import zipfile
from collections import OrderedDict
from typing import IO, Any

import numpy as np

from graphssl.data.readers.archive import require_unpackable
from graphssl.data.readers.pickles import ArrayUnpickler, unpickling

_MAGIC = 0x1950A86A20F9469CFC6C
_STORAGES = {"Long": "i8", "Int": "i4", "Short": "i2", "Char": "i1", "Byte": "u1", "Bool": "?"}
_STORAGES |= {"Double": "f8", "Float": "f4", "Half": "f2"}


class _Tensor:
    """A view of a storage, which in the old format comes later in the file."""

    def __init__(self, key: str, offset: int, shape: tuple[int, ...], steps: tuple[int, ...], *_: Any) -> None:
        self.key, self.offset, self.shape, self.steps = key, offset, shape, steps

    def array(self, storage: np.ndarray) -> np.ndarray:
        size = storage.itemsize
        # NumPy checks that the view stays inside the storage.
        view = np.ndarray(self.shape, storage.dtype, storage, self.offset * size, [n * size for n in self.steps])
        if view.size > storage.size:
            raise ValueError("a tensor is larger than its storage")
        return view


class _TensorUnpickler(ArrayUnpickler):
    def __init__(self, stream: IO[bytes]) -> None:
        super().__init__(stream, encoding="latin1")
        self.types: dict[str, np.dtype] = {}

    def find_class(self, module: str, name: str) -> Any:
        if module == "torch" and name.removesuffix("Storage") in _STORAGES:
            return _STORAGES[name.removesuffix("Storage")]
        if (module, name) == ("torch._utils", "_rebuild_tensor_v2"):
            return lambda *fields: _Tensor(*fields)
        return OrderedDict if (module, name) == ("collections", "OrderedDict") else super().find_class(module, name)

    def persistent_load(self, saved: Any) -> str:
        _, code, key, *_ = saved
        if code not in _STORAGES.values():
            raise ValueError("it holds something other than tensors")
        self.types[key] = np.dtype(code)
        return key


def read_torch_file(content: bytes, where: str) -> Any:
    """Return an array or nested dicts of arrays, from the zip format or from the one before PyTorch 1.6."""
    with unpickling(where):
        value, storages = _zip_format(content, where) if content.startswith(b"PK") else _old_format(content)
        return _with_arrays(value, storages)


def _zip_format(content: bytes, where: str) -> tuple[Any, dict[str, np.ndarray]]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        size = sum(member.file_size for member in archive.infolist())
        require_unpackable(where, len(content), size, "Save it again with torch.save.")
        root = archive.namelist()[0].partition("/")[0]
        order = f"{root}/byteorder"
        if order in archive.namelist() and archive.read(order) != b"little":
            raise ValueError("its numbers are big-endian")
        unpickler = _TensorUnpickler(io.BytesIO(archive.read(f"{root}/data.pkl")))
        value, types = unpickler.load(), unpickler.types
        return value, {key: np.frombuffer(archive.read(f"{root}/data/{key}"), types[key]) for key in types}


def _old_format(content: bytes) -> tuple[Any, dict[str, np.ndarray]]:
    """Read three pickles of header, the value, the keys of its storages, and then each storage after its length."""
    stream = io.BytesIO(content)
    magic, _version, _system = (ArrayUnpickler(stream).load() for _ in range(3))
    if magic != _MAGIC:
        raise ValueError("torch.save did not write it")
    unpickler = _TensorUnpickler(stream)
    value, storages = unpickler.load(), {}
    for key in ArrayUnpickler(stream).load():
        count, kind = int.from_bytes(stream.read(8), "little"), unpickler.types[key]
        storages[key] = np.frombuffer(stream.read(count * kind.itemsize), kind, count)
    return value, storages


def _with_arrays(value: Any, storages: dict[str, np.ndarray], levels: int = 2) -> Any:
    """Replace each tensor by its array. Dicts are followed only as deep as those of a split go."""
    if isinstance(value, dict) and levels:
        return {key: _with_arrays(item, storages, levels - 1) for key, item in value.items()}
    return value.array(storages[value.key]) if isinstance(value, _Tensor) else value
