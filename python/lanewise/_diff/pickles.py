"""Reads a pickle without importing or calling anything that it names.

Each name becomes a `Global`, and each call a `Call` that only records what the pickle does to it.
So Python's own literals and these two classes are all that a pickle can reach.
"""

import pickle
from _compat_pickle import IMPORT_MAPPING, NAME_MAPPING
from collections.abc import Callable, Iterable
from typing import IO, Any

# Modules that have moved, so that files from before and after the move agree.
_MOVED = {
    "numpy.core.multiarray": "numpy._core.multiarray",
    "numpy.core.numeric": "numpy._core.numeric",
    "pathlib._local": "pathlib",
    "_io": "io",
}


class Global:
    """A class, function or constant, by name."""

    __slots__ = ("name",)

    def __init__(self, name: str) -> None:
        self.name = name

    def __call__(self, *args: Any) -> "Global | Call":
        match self.name, args:
            # Protocols before 4 spell a nested class so.
            case "builtins.getattr", (Global(name=outer), str(inner)):
                return Global(f"{outer}.{inner}")
        return Call(self, args)

    def __setstate__(self, state: object) -> None:
        raise pickle.UnpicklingError(f"it sets the state of {self.name}")


class Call:
    """An object as the pickle describes it: the parts are those of `__reduce__`."""

    __slots__ = ("args", "callee", "elements", "items", "state")

    def __init__(self, callee: "Global | Call", args: tuple[Any, ...]) -> None:
        self.callee, self.args = callee, args
        self.state: Any = None
        self.elements: list[Any] = []
        self.items: list[tuple[Any, Any]] = []

    @property
    def name(self) -> str:
        return self.callee.name if isinstance(self.callee, Global) else ""

    def __call__(self, *args: Any) -> "Call":
        return Call(self, args)

    def __setstate__(self, state: object) -> None:
        self.state = state if self.state is None else [self.state, state]

    def __setitem__(self, key: object, value: object) -> None:
        self.items.append((key, value))

    def append(self, element: object) -> None:
        self.elements.append(element)

    def extend(self, elements: Iterable[object]) -> None:
        self.elements.extend(elements)


# The one in C takes only real classes, and a damaged index makes it allocate gigabytes.
class _Unpickler(pickle._Unpickler):
    stack: list[Any]

    def find_class(self, module: str, name: str) -> Global:
        module, name = NAME_MAPPING.get((module, name), (IMPORT_MAPPING.get(module, module), name))
        return Global(f"{_MOVED.get(module, module)}.{name}")

    def _new_with_keywords(self: Any) -> None:
        *_, callee, args, keywords = self.stack
        self.stack[-3:] = [callee(*args, keywords)]

    def _pop(self: Any) -> None:
        """A call whose result is dropped is made for its effect, as a state setter is."""
        match self.stack[-1:]:
            case [Call(callee=setter, args=(Call() as target, *state))] if state:
                target.__setstate__((setter, *state))
        pickle._Unpickler.dispatch[pickle.POP[0]](self)

    dispatch = pickle._Unpickler.dispatch | {
        pickle.NEWOBJ[0]: pickle._Unpickler.dispatch[pickle.REDUCE[0]],
        pickle.NEWOBJ_EX[0]: _new_with_keywords,
        pickle.POP[0]: _pop,
    }


def unpickle(file: IO[bytes], persistent_load: Callable[[Any], object] | None = None) -> Any:
    """The next pickle in the file."""
    unpickler = _Unpickler(file, encoding="utf-8", errors="surrogateescape")
    if persistent_load:
        vars(unpickler)["persistent_load"] = persistent_load
    return unpickler.load()


def as_bytes(value: object) -> bytes:
    """Bytes, however the protocol spells them. Python 2 wrote them as strings."""
    match value:
        case bytes() | bytearray() | memoryview():
            return bytes(value)
        case str():
            return value.encode("utf-8", "surrogateescape")
        case Call(name="_codecs.encode" | "builtins.bytearray", args=(str(text), _)):
            return text.encode("latin1")
        case Call(name="builtins.bytes" | "builtins.bytearray", args=args) if len(args) < 2:
            return as_bytes(*args) if args else b""
    raise ValueError(f"expected bytes, but found {type(value).__name__}")
