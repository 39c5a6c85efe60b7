"""What reaches the terminal: escaped text, progress and the result."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO


def printable(text: str) -> str:
    """With control characters, line breaks and direction marks written as Python escapes."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


@contextmanager
def progress(total: int) -> Iterator[Callable[[int], None]]:
    """A counter on stderr, if that is a terminal. It is wiped at the end."""
    line = ""

    def show(done: int) -> None:
        nonlocal line
        if done % (total // 1000 + 1) == 0 and sys.stderr.isatty():
            line = f"comparing {done + 1:,} of {total:,}"
            print(f"\r{line}", end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if line:
            print(f"\r{' ' * len(line)}\r", end="", file=sys.stderr, flush=True)


def write(text: str, stream: TextIO) -> None:
    """Prints it. A reader that has gone, as `head` does, is no error."""
    encoding = stream.encoding or "utf-8"
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
    except OSError as error:
        # Python flushes again at exit, and would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if not isinstance(error, BrokenPipeError):
            raise
