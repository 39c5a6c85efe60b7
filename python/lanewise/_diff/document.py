"""The result as JSON. docs/diff.md lists the fields."""

import json
import math
from dataclasses import is_dataclass

from lanewise._diff.entries import STATUSES, Entry
from lanewise._diff.objects import Text
from lanewise._diff.prefixes import Hint
from lanewise._report import Element
from lanewise._tolerance import Tolerance


def render(
    actual: str, expected: str, tolerance: Tolerance, entries: list[Entry], hint: Hint
) -> str:
    counts = {status: sum(entry.status == status for entry in entries) for status in STATUSES}
    document = {
        "actual": actual,
        "expected": expected,
        "tolerance": repr(tolerance),
        "same": counts["same"] == len(entries),
        "counts": counts,
        "suggested_prefixes": hint.prefixes,
        "entries": entries,
    }
    return json.dumps(_plain(document), indent=2, allow_nan=False)


def _plain(value: object) -> object:
    if isinstance(value, Element):
        return _plain(value._asdict())
    if is_dataclass(value) and not isinstance(value, Text):
        return _plain(vars(value))
    if isinstance(value, dict):
        return {key: _plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(inner) for inner in value]
    if isinstance(value, complex):
        return _plain({"real": value.real, "imag": value.imag})
    if (
        value is None
        or isinstance(value, int)
        or (isinstance(value, float) and math.isfinite(value))
    ):
        return value
    return str(value)
