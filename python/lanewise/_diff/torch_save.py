"""The two formats of `torch.save`: a pickle, and beside it the bytes of each storage."""

import io
import struct
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray

from lanewise._diff.pickles import unpickle

Bytes: TypeAlias = NDArray[np.uint8]

_ZIP_HEADER = struct.Struct("<4s22xHH")  # Its signature, and the lengths of its last two fields.
_LEGACY_COUNT = struct.Struct("<q")


class _Region(NamedTuple):
    size: int
    read: Callable[[int, int], Bytes]  # From an offset, that many bytes.


class Storage:
    """Where a storage's bytes are. They are read when a tensor is built."""

    __slots__ = ("_find", "_start", "byteorder", "count", "dtype")

    def __init__(
        self, kind: Any, find: Callable[[], _Region], byteorder: str, count: int, first: int = 0
    ) -> None:
        name = kind.name.rpartition(".")[2]
        is_untyped = name.lstrip("_") == "UntypedStorage"
        self.dtype = torch.uint8 if is_untyped else torch.serialization.StorageType(name).dtype
        self._find, self._start = find, first * self.dtype.itemsize
        self.byteorder, self.count = byteorder, count

    def __setstate__(self, state: object) -> None:
        raise ValueError("it sets the state of a storage")

    def read(self, start: int, size: int) -> Bytes:
        region = self._find()
        length = min(self.count * self.dtype.itemsize, region.size - self._start)
        if min(self._start, start, size) < 0 or start + size > length:
            raise ValueError(f"it needs bytes {start} to {start + size} of a storage of {length}")
        return region.read(self._start + start, size) if size else np.empty(0, np.uint8)


def _mapped(path: Path, offset: int, size: int) -> _Region:
    """Each read is a mapping of its own, which ends with the tensor that uses it."""
    return _Region(size, lambda start, count: np.memmap(path, np.uint8, "r", offset + start, count))


def _inflate(path: Path, member: zipfile.ZipInfo, start: int, count: int) -> Bytes:
    with zipfile.ZipFile(path) as archive, archive.open(member.filename) as file:
        file.seek(start)
        return np.frombuffer(file.read(count), np.uint8)


def load_zip(path: Path, members: dict[str, zipfile.ZipInfo]) -> object:
    """`members` are named from below the archive's one folder."""

    def find(name: str) -> _Region:
        if name not in members:
            raise ValueError(f"the archive lacks {name}")
        member = members[name]
        if member.compress_type != zipfile.ZIP_STORED:
            return _Region(member.file_size, partial(_inflate, path, member))
        with path.open("rb") as file:
            file.seek(member.header_offset)
            signature, *lengths = _ZIP_HEADER.unpack(file.read(_ZIP_HEADER.size))
            if signature != b"PK\3\4":
                raise ValueError(f"{name} has no zip header")
            return _mapped(path, file.tell() + sum(lengths), member.file_size)

    def whole(name: str) -> bytes:
        region = find(name)
        return region.read(0, region.size).tobytes()

    def storage(saved: Any) -> Storage:
        _, kind, key, _device, count = saved
        return Storage(kind, partial(find, f"data/{key}"), byteorder, count)

    byteorder = whole("byteorder").decode() if "byteorder" in members else "little"
    if byteorder not in ("little", "big"):
        raise ValueError(f"its byte order is {byteorder!r}")
    return unpickle(io.BytesIO(whole("data.pkl")), storage)


def load_legacy(path: Path) -> object:
    """Five pickles, and then each storage after its number of elements."""
    itemsizes: dict[str, int] = {}
    regions: dict[str, _Region] = {}

    def storage(saved: Any) -> object:
        if saved[0] == "module":  # A class, with its source code.
            return saved[1]
        _, kind, key, _device, count, view = saved
        _, first, count = view or (None, 0, count)
        found = Storage(kind, lambda: regions[key], "little", count, first)
        itemsizes.setdefault(key, found.dtype.itemsize)
        return found

    with path.open("rb") as file:
        _magic, version, _platform = (unpickle(file) for _ in range(3))
        if version != torch.serialization.PROTOCOL_VERSION:
            raise ValueError(f"its format's version is {version}")
        top = unpickle(file, storage)
        for key in unpickle(file):
            size = _LEGACY_COUNT.unpack(file.read(_LEGACY_COUNT.size))[0] * itemsizes[key]
            if not 0 <= size <= path.stat().st_size - file.tell():
                raise ValueError("it ends before its last storage does")
            regions[key] = _mapped(path, file.tell(), size)
            file.seek(size, io.SEEK_CUR)
    return top
