"""The result for a person: the keys that differ, the worst first, and a summary."""

import shlex
from collections import Counter

from lanewise._diff.entries import ArraySide, Entry, Figures, PlainSide
from lanewise._diff.prefixes import Hint
from lanewise._diff.terminal import printable
from lanewise._tolerance import Tolerance

_HEADER = ("key", "dtype", "shape", "mismatches", "max abs", "max rel", "notes")
_NUMBERS = {"mismatches", "max abs", "max rel"}
_WIDEST = 72  # One longer cell moves its own row only.
_COUNTED = {
    "shape": "with another shape",
    "values": "with other values",
    "dtype": "with another dtype",
    "missing": "missing",
    "extra": "extra",
    "same": "the same",
}


def render(
    actual: str, expected: str, tolerance: Tolerance, entries: list[Entry], hint: Hint
) -> str:
    lone = [each for each in entries if each.key not in hint.keys]
    blocks = [
        _table([_row(each) for each in entries if each.status in ("shape", "values", "dtype")]),
        _list(f"Missing (only in {expected}):", [e for e in lone if e.status == "missing"]),
        _list(f"Extra (only in {actual}):", [e for e in lone if e.status == "extra"]),
        _advice(hint),
        _summary(tolerance, entries),
    ]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in blocks if lines)


def _key(entry: Entry) -> str:
    return entry.key or "(unnamed)"


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.3g}"


def _short(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 40 else f"{text[:26]}...{text[-11:]}"


def _described(side: ArraySide | PlainSide | None) -> str:
    if isinstance(side, ArraySide):
        return f"{side.dtype} {list(side.shape)}"
    return _short(side.value) if side else ""


def _versus(a: object, b: object) -> str:
    return f"{a}" if a == b else f"{a} vs {b}"


def _notes(report: Figures) -> list[str]:
    kinds = {"NaN": report.nan_mismatches, "infinite": report.infinity_mismatches}
    notes = [f"{count:,} {kind}" for kind, count in kinds.items() if count]
    # The greatest difference may be within the tolerance, beside a large value.
    worst = report.max_absolute_at
    for shown in [worst] if worst and not worst.is_close else report.first_mismatches[:1]:
        a, b = shown.actual, shown.expected
        texts = [_short(a), _short(b)]
        if not isinstance(a, int) and not isinstance(b, int) and report.max_absolute is not None:
            digits = next((n for n in range(4, 17) if f"{a:.{n}g}" != f"{b:.{n}g}"), 17)
            texts = [f"{a:.{digits}g}", f"{b:.{digits}g}"]
        notes.append(" vs ".join(texts) + (f" at {list(shown.position)}" if shown.position else ""))
    return [*notes, report.pattern] if report.pattern else notes


def _row(entry: Entry) -> tuple[str, ...]:
    a, b, report = entry.actual, entry.expected, entry.report
    if isinstance(a, ArraySide) and isinstance(b, ArraySide):
        kind = _versus(a.dtype, b.dtype), _versus(list(a.shape), list(b.shape))
        notes = _notes(report) if report else ["only one has data"] * (entry.status == "values")
    else:
        kind = "", ""
        notes = _notes(report) if report else [f"{_described(a)} vs {_described(b)}"]
    figures = (
        (report.mismatches, report.max_absolute, report.max_relative) if report else [None] * 3
    )
    return _key(entry), *kind, *map(_number, figures), "; ".join(notes)


def _table(rows: list[tuple[str, ...]]) -> list[str]:
    columns = []
    for title, *cells in zip(_HEADER, *rows, strict=True):
        if any(cells):
            cells = [title, *map(printable, cells)]
            width = max(len(cell) for cell in cells if len(cell) <= _WIDEST)
            columns.append([(c.rjust if title in _NUMBERS else c.ljust)(width) for c in cells])
    return ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]


def _list(title: str, entries: list[Entry]) -> list[str]:
    lines = [f"  {_key(each)}  {_described(each.actual or each.expected)}" for each in entries]
    return [title, *lines] if lines else []


def _advice(hint: Hint) -> list[str]:
    if not hint.prefixes:
        return []
    count, names = len(hint.keys) // 2, " and ".join(map(repr, hint.prefixes))
    keys = "1 key differs" if count == 1 else f"{count:,} keys differ"
    flags = " ".join(f"--strip-prefix {shlex.quote(prefix)}" for prefix in hint.prefixes)
    return [f"{keys} only by {names}; to compare the values, add: {flags}"]


def _summary(tolerance: Tolerance, entries: list[Entry]) -> list[str]:
    counts = Counter(entry.status for entry in entries)
    parts = ", ".join(f"{count:,} {_COUNTED[status]}" for status, count in counts.items())
    keys = f"{len(entries):,} key{'s' * (len(entries) != 1)}"
    lines = [f"{keys}: {parts}." if parts else "Both files hold nothing."]
    reports = [(entry, entry.report) for entry in entries if entry.report]
    is_exact = tolerance.rule == "asymmetric" and tolerance.rtol == tolerance.atol == 0
    if not is_exact:
        lines.append(f"Compared with {tolerance}.")
    if any(report.max_absolute for _, report in reports):
        entry, report = max(reports, key=lambda each: each[1].max_absolute or 0)
        place = f", in {entry.key}" if entry.key else ""
        lines.append(f"The greatest difference is {_number(report.max_absolute)}{place}.")
    if is_exact and counts["values"]:
        lines.append("Values had to be equal; --rtol, --atol, --preset or --ulps sets a tolerance.")
    firsts = (element for _, report in reports for element in report.first_mismatches)
    if any(each.actual != each.actual and each.expected != each.expected for each in firsts):
        lines.append("Both files have NaN in the same place; --equal-nan accepts that.")
    return lines
