"""Compares two checkpoints or dumps, a tensor at a time: .safetensors, torch.save's files, .npy,
.npz, or a Hugging Face folder or index. No code from a file is run. With no tolerance, values must
be equal. The exit code is 0 if the files are the same, 1 if they differ, and 2 for trouble."""

import sys
import warnings
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import ExitStack
from dataclasses import replace

from lanewise._diff import document, table
from lanewise._diff.entries import ABSENT, Entry, entries_of, severity
from lanewise._diff.files import open_file
from lanewise._diff.folders import file_for
from lanewise._diff.keys import Contents, pair
from lanewise._diff.prefixes import hint_for, strip
from lanewise._diff.terminal import printable, progress, write
from lanewise._diff.trouble import Trouble, blaming, gist
from lanewise._tolerance import Tolerance

_PRESETS = {
    "strict": Tolerance.strict(),
    "balanced": Tolerance.balanced(),
    "permissive": Tolerance.permissive(),
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.description = __doc__
    add = parser.add_argument
    add("actual", metavar="A", help="the actual values")
    add("expected", metavar="B", help="the expected values")
    add("--rtol", type=float, help="allow |a - b| <= atol + rtol * |b| (default: 0)")
    add("--atol", type=float, help="the absolute part of that (default: 0)")
    rule = parser.add_mutually_exclusive_group().add_argument
    rule(
        "--preset", choices=_PRESETS, help="the symmetric rule; --rtol and --atol override its own"
    )
    rule("--ulps", type=int, metavar="N", help="allow N steps between representable values")
    add("--equal-nan", action="store_true", help="NaN equals NaN, as it does with any preset")
    add("--ignore-dtype", action="store_true", help="let the values decide where dtypes differ")
    add(
        "--strip-prefix",
        action="append",
        default=[],
        type=_prefix,
        metavar="PREFIX",
        help="remove a name such as module. from the keys of both, at any depth; may be repeated",
    )
    add("--json", action="store_true", help="print every key's result as JSON")


def _prefix(text: str) -> str:
    if not text.strip("."):
        raise ArgumentTypeError(f"needs a name such as module., but got {text!r}")
    return text.removesuffix(".") + "."


def run(options: Namespace) -> int:
    try:
        tolerance = _tolerance(options)
        actual, expected = file_for(options.actual), file_for(options.expected)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # The libraries' advice is for programs, not for users.
            entries = _compare_files(actual, expected, options, tolerance)
        render = document.render if options.json else table.render
        text = render(actual, expected, tolerance, entries, hint_for(entries))
        if not options.json and (actual, expected) != (options.actual, options.expected):
            text += "\n" + printable(f"The files were {actual} and {expected}.")
        write(text, sys.stdout)
        return int(any(entry.status != "same" for entry in entries))
    except KeyboardInterrupt:
        return 130
    except BaseException as error:  # Python's own exit code is 1, which would mean "different".
        reason = error if isinstance(error, Trouble) else f"{type(error).__name__}: {error}"
        write(printable(f"lanewise diff: {reason}"), sys.stderr)
        return 2


def _tolerance(options: Namespace) -> Tolerance:
    given = {
        name: value for name in ("rtol", "atol") if (value := getattr(options, name)) is not None
    }
    try:
        if options.ulps is not None:
            if given:
                raise Trouble("--ulps cannot be combined with --rtol or --atol")
            return Tolerance.ulps(options.ulps, equal_nan=options.equal_nan)
        if options.preset is None:
            return Tolerance.asymmetric(
                **{"rtol": 0, "atol": 0} | given, equal_nan=options.equal_nan
            )
        preset = _PRESETS[options.preset]
        if "atol" in given:
            return Tolerance.symmetric(**{"rtol": preset.rtol} | given)
        return replace(preset, **given)
    except ValueError as error:
        raise Trouble(error) from error


def _open(name: str, prefixes: list[str], stack: ExitStack) -> Contents:
    contents = open_file(name, stack)
    with blaming(name):
        return strip(contents, prefixes)


def _compare_files(
    actual: str, expected: str, options: Namespace, tolerance: Tolerance
) -> list[Entry]:
    entries: list[Entry] = []
    with ExitStack() as stack:
        pairs = pair(*(_open(name, options.strip_prefix, stack) for name in (actual, expected)))
        show = stack.enter_context(progress(len(pairs)))
        for done, (key, *loads) in enumerate(pairs):
            show(done)
            a, b = (load() if load else ABSENT for load in loads)
            try:
                entries += entries_of(key, a, b, tolerance, options.ignore_dtype)
            except Exception as error:
                files = f"{actual} and {expected}"
                raise Trouble(f"{files}: cannot compare {key!r}: {gist(error)}") from error
            del a, b  # Before the next pair is read.
    return sorted(entries, key=severity, reverse=True)
