"""What went wrong with one item, and the AssertionError for all of them."""

import reprlib
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeAlias

from lanewise._report import Report

Message: TypeAlias = str | Callable[[str], str] | None

_MOST_LISTED = 5
_REPR = reprlib.Repr()
_REPR.maxstring = _REPR.maxother = 100  # Room for every digit of a date or a long double.


class Failure(NamedTuple):
    headline: str
    details: str | Report
    path: str = ""  # Such as "['layer'][0]".

    def under(self, step: str) -> "Failure":
        return self._replace(path=step + self.path)

    def __str__(self) -> str:
        details = str(self.details)
        place = f" at {self.path}" if self.path else ""
        return f"{self.headline}{place}:" + ("\n" if "\n" in details else " ") + details


def unlike(what: str, actual: object, expected: object) -> Failure:
    return Failure(f"{what} differ", f"actual {actual}, expected {expected}")


def brief(value: object) -> str:
    return _REPR.repr(value)


def listed(items: Iterable[str]) -> str:
    names = list(items)
    rest = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + (f" and {rest} more" if rest > 0 else "")


def error_for(first: Failure, others: Iterable[Failure], msg: Message) -> AssertionError:
    text = str(first)
    if paths := listed(each.path for each in others):
        text += f"\nAlso failed: {paths}"
    error = AssertionError(msg if isinstance(msg, str) else msg(text) if callable(msg) else text)
    vars(error)["report"] = first.details if isinstance(first.details, Report) else None
    return error
