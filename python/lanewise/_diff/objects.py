"""What a pickle's objects are compared by: a value where the type is known, or else their parts."""

import datetime
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any, TypeAlias

import numpy as np

from lanewise._diff.arrays import build_array, build_dtype
from lanewise._diff.pickles import Call, Global, as_bytes
from lanewise._diff.tensors import build_tensor, is_tensor

Steps: TypeAlias = tuple[Hashable, ...]  # From the top of a file down to one value.
Parts: TypeAlias = list[tuple[Steps, object]]

_DEEPEST_KEY = 8
_MERSENNE_WORDS = 625  # In random.getstate(): 624, and the position.
_TIMES = {f"datetime.{name}": getattr(datetime, name) for name in ("date", "time", "datetime")}


@dataclass(frozen=True, repr=False)
class Text:
    """A value that is known by how it is written, such as `Mode(1)`. No string equals it."""

    text: str

    def __repr__(self) -> str:
        return self.text


class _NoKey(Exception):
    """The value holds a tensor, or itself."""


def parts_of(value: object) -> Parts | None:
    """What is inside it, with the steps to each part. None if it is one value."""
    match value:
        case dict():
            return _entries(value.items())
        case tuple() if len(value) == _MERSENNE_WORDS and set(map(type, value)) == {int}:
            return None
        case list() | tuple():
            return _entries(enumerate(value))
        case set() | frozenset():
            return None if _members(value) is not None else _entries(enumerate(value))
        case Call() if not is_tensor(value) and _known(value) is None:
            return _parts_of_call(value)
    return None


def value_of(value: object) -> object:
    """For what has no parts."""
    match value:
        case tuple():
            return list(value)
        case set() | frozenset():
            return _members(value)
        case memoryview():
            return bytes(value)
        case Global():
            return Text(value.name)
        case _ if is_tensor(value):
            return build_tensor(value)
        case Call() if (known := _known(value)) is not None:
            return known
        case Call():  # An empty container.
            return [] if value.name == "torch.Size" else {}
    return value


def _known(call: Call) -> object:
    """The one value that it stands for, or None."""
    if (array := build_array(call)) is not None:
        return array
    if (dtype := build_dtype(call)) is not None:
        return Text(repr(dtype))
    if call.state is not None or call.elements or call.items:
        return None
    match call.name, call.args:
        case ("_codecs.encode", (str(), "latin1")) | ("builtins.bytes", ()):
            return as_bytes(call)
        case "builtins.bytearray", (() | (Call() | bytes(),) | (str(), "latin-1")):
            return bytearray(as_bytes(call))
        case "builtins.complex", (float(real), float(imag)):
            return complex(real, imag)
        case "builtins.set" | "builtins.frozenset", (list(members),):
            return _members(members)
        case "pathlib.PosixPath" | "pathlib.PurePosixPath", names:
            return Text(f"Path({str(PurePosixPath(*names))!r})")
        case "pathlib.WindowsPath" | "pathlib.PureWindowsPath", names:
            return Text(f"WindowsPath({PureWindowsPath(*names).as_posix()!r})")
        case "torch.device", (str(kind), *index):
            return Text(":".join(map(str, [kind, *index])))
        case "torch.serialization._get_layout", (str(layout),):
            return Text(layout)
        case name, (Call() | bytes() as state, *zone) if name in _TIMES:
            return Text(" ".join(map(str, [_TIMES[name](as_bytes(state)), *map(_key, zone)])))
        case "collections.OrderedDict" | "collections.Counter" | "collections.defaultdict", _:
            return None
        case name, args if name and args and all(isinstance(each, int | str) for each in args):
            return Text(f"{name}({', '.join(map(repr, args))})")  # An enum's member, for one.
    return None


def _parts_of_call(call: Call) -> Parts:
    own = _entries(call.items) + _entries(enumerate(call.elements))
    match call.name.removeprefix("torch._utils."), call.args:
        case "collections.OrderedDict" | "collections.Counter" | "collections.defaultdict", args:
            given = args[0] if args and isinstance(args[0], dict | list) else []
            items = given.items() if isinstance(given, dict) else given
            # A state_dict's `_metadata` holds the versions of its modules.
            attributes = [part for part in _attributes(call.state) if part[0] != ("_metadata",)]
            return _entries(items) + own + attributes
        case "torch.Size" | "builtins.set" | "builtins.frozenset", (elements,):
            return _entries(enumerate(elements))
        case "_rebuild_parameter" | "torch.nn.parameter.Parameter", (data, *_):
            return [((), data)]
        case "_rebuild_device_tensor_from_cpu_tensor" | "_rebuild_device_tensor_from_numpy", args:
            return [((), args[0])]
        case "_rebuild_parameter_with_state", (data, _, _, state):
            return [((), data), *_attributes(state)]
        case "torch._tensor._rebuild_from_type_v2", (build, Global() as kind, args, state):
            parts: Parts = [((), build(*args)), *_attributes(state)]
            return parts if kind.name == "torch.Tensor" else [(("__class__",), kind), *parts]
    parts = [(("__class__",), call.callee), *own]
    if call.args:
        parts.append((("__args__",), call.args))
    return parts + _attributes(call.state, ("__dict__",) if own else ())


def _attributes(state: object, under: Steps = ()) -> Parts:
    match state:
        case None:
            return []
        case dict():
            return [((*under, *steps), part) for steps, part in _entries(state.items())]
        case (None | dict() as own, dict() as slots) if isinstance(state, tuple):
            return _attributes(own, under) + _attributes(slots, under)
    return [(("__state__",), state)]


def _entries(items: Iterable[Any]) -> Parts:
    parts: Parts = []
    for index, (key, value) in enumerate(items):
        try:
            parts.append(((_key(key),), value))
        except _NoKey:
            if _is_parameter(key):  # As in an optimizer's own `state`, which goes by identity.
                parts.append(((f"<tensor {index}>",), value))
            else:
                parts.append(((f"<item {index}>",), (key, value)))
    return parts


def _is_parameter(key: object) -> bool:
    return is_tensor(key) or (isinstance(key, Call) and "._rebuild_" in key.name)


def _members(members: Iterable[object]) -> set[Hashable] | None:
    try:
        return set(map(_key, members))
    except _NoKey:
        return None


def _key(value: Any, depth: int = 0) -> Hashable:
    """The same for equal values of two files, as a dict's key or a set's member."""
    if isinstance(value, str | int | float | bytes | None):
        return value
    if depth > _DEEPEST_KEY or is_tensor(value):
        raise _NoKey
    if isinstance(value, tuple):
        return tuple(_key(each, depth + 1) for each in value)
    if (parts := parts_of(value)) is not None:
        fields = (f"{dotted(steps)}={_key(part, depth + 1)!r}" for steps, part in parts)
        return Text(f"({', '.join(fields)})")
    value = value_of(value)
    if isinstance(value, np.ndarray):
        if value.ndim:
            raise _NoKey
        return value.item() if value.dtype.kind in "biufcSU" else Text(repr(value[()]))
    return frozenset(value) if isinstance(value, set) else Text(repr(value))


def dotted(steps: Steps) -> str:
    return ".".join(map(str, steps))
