"""What a function can read, from its bytecode: its variables, and which of their attributes."""

import builtins
import dis
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, TypeAlias

import torch

from lanewise._fusion.translation import TABLE

# None for an object that is used whole. Otherwise the attributes that are read, and their uses.
Uses: TypeAlias = tuple[tuple[str, "Uses"], ...] | None
_Path: TypeAlias = tuple[str, ...]

_PURE_BUILTINS = {
    "abs", "all", "any", "bool", "divmod", "enumerate", "float", "int", "isinstance", "len", "list",
    "max", "min", "pow", "range", "reversed", "round", "sum", "tuple", "zip", "AssertionError",
    "RuntimeError", "TypeError", "ValueError",
}  # fmt: skip
_PURE_IN_TORCH = {"Tensor", "finfo", "iinfo", "is_floating_point", "is_tensor", "promote_types"}


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _paths(instructions: Sequence[dis.Instruction]) -> Iterator[_Path]:
    """Each load of a variable, with the attributes that follow it."""
    path: _Path = ()
    for each in instructions:
        if each.opname in ("LOAD_ATTR", "LOAD_METHOD") and path:
            path += (each.argval,)
        elif each.opname != "EXTENDED_ARG":
            if path:
                yield path
            path = ()
            if any(f"LOAD_{kind}" in each.opname for kind in ("FAST", "DEREF", "GLOBAL")):
                *others, last = each.argval if isinstance(each.argval, tuple) else [each.argval]
                yield from ((name,) for name in others)
                path = (last,)


def _uses(paths: Sequence[_Path], name: str) -> Uses:
    tails = [path[1:] for path in paths if path[0] == name]
    if () in tails:
        return None
    return tuple((first, _uses(tails, first)) for first in dict.fromkeys(t[0] for t in tails))


def _is_fixed(module: Any, uses: Uses) -> bool:
    """Whether only constants and pure functions are taken from a library that we know."""
    if not isinstance(module, ModuleType) or uses is None:
        return False
    package = module.__name__.partition(".")[0]
    if package not in ("torch", "lanewise"):
        return package in ("math", "operator")
    members = vars(module)
    return all(
        name in TABLE
        or name in _PURE_IN_TORCH
        or isinstance(members.get(name), (float, torch.dtype))
        or _is_fixed(members.get(name), inner)
        for name, inner in uses
    )


def _is_immutable(value: Any) -> bool:
    if type(value) is tuple:
        return all(map(_is_immutable, value))
    return value is None or type(value) in (bool, int, float, str, torch.dtype)


def _reader(function: FunctionType, names: Sequence[str]) -> Callable[[], tuple[Any, ...]]:
    """A function in the same scope that returns these variables. Dynamo can trace and guard it."""
    free = function.__code__.co_freevars
    source = f"lambda {', '.join(free)}: lambda: ({''.join(f'{name},' for name in names)})"
    *_, code = _codes(compile(source, function.__code__.co_filename, "eval"))
    cells = dict(zip(free, function.__closure__ or (), strict=True))
    return FunctionType(code, function.__globals__, closure=tuple(map(cells.get, code.co_freevars)))  # type: ignore[arg-type]


class Scope:
    """It does not refer to the function, so that the function can be its weak key."""

    def __init__(self, function: FunctionType) -> None:
        code = self._code = function.__code__
        self._globals, self._defaults = function.__globals__, function.__defaults__
        self._keyword_defaults = function.__kwdefaults__
        instructions = [each for inner in _codes(code) for each in dis.get_instructions(inner)]
        paths = list(_paths(instructions))

        positional, count = code.co_argcount, code.co_argcount + code.co_kwonlyargcount
        self.positional = tuple(_uses(paths, name) for name in code.co_varnames[:positional])
        named = code.co_varnames[code.co_posonlyargcount : count]
        self.keyword = {name: _uses(paths, name) for name in named}

        loaded = [each.argval for each in instructions if each.opname == "LOAD_GLOBAL"]
        now = {name: self._globals.get(name) for name in loaded}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            now[name] = None
            with suppress(ValueError):  # It is not assigned yet.
                now[name] = cell.cell_contents
        self._builtins = (now.keys() & _PURE_BUILTINS) - self._globals.keys() - {*code.co_freevars}
        self.modules = {name: x for name, x in now.items() if _is_fixed(x, _uses(paths, name))}
        self.names = tuple(x for x in now if x not in self.modules and x not in self._builtins)
        self.uses = tuple(_uses(paths, name) for name in self.names)
        self.read = _reader(function, self.names)

        defaults = [*(self._defaults or ()), *(self._keyword_defaults or {}).values()]
        # Whether its arguments and `read()` are all that it depends on.
        self.is_closed = (
            all(map(_is_immutable, defaults))
            and not {*loaded} & {*code.co_freevars}
            and not any(
                each.opname in ("STORE_GLOBAL", "IMPORT_NAME")
                or (each.opname == "STORE_DEREF" and each.argval in code.co_freevars)
                for each in instructions
            )
        )

    def function_with(self, variables: Mapping[str, Any]) -> FunctionType:
        """A copy of the function that sees these in the place of its globals and closure."""
        if self._builtins & self._globals.keys():
            raise LookupError("a builtin has been hidden by a global")
        cells = tuple(CellType(variables[name]) for name in self._code.co_freevars)
        names = {"__builtins__": builtins, **variables}
        function = FunctionType(self._code, names, None, self._defaults, cells)
        function.__kwdefaults__ = self._keyword_defaults
        return function
