"""The core's op table."""

from ast import literal_eval
from typing import Any, NamedTuple

from lanewise._library import native


class Option(NamedTuple):
    name: str
    type: str  # In a schema.
    default: Any
    is_keyword_only: bool


class OpInfo(NamedTuple):
    name: str
    kind: str
    operands: list[str]  # As torch's functions name them.
    options: list[Option]
    version: int  # The first version of programs in which it is a step; 0 for none.
    cost: int  # Of one element, in additions.
    summary: str


OPS = {
    name: OpInfo(
        name,
        kind,
        ["input" if operand == "self" else operand for operand in operands],
        [Option(key, type, literal_eval(default), only) for key, type, default, only in options],
        *rest,
    )
    for name, kind, operands, options, *rest in native.OPS
}
# The ops with a string argument that chooses another row.
MODES = {"div": "rounding_mode", "gelu": "approximate"}
