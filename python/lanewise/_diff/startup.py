"""The exit code for a package that fails to import. This imports neither torch nor NumPy."""

import re
import sys

from lanewise._diff.terminal import printable, write


def exit_if_diffing(error: Exception) -> None:
    """Python imports the package before `__main__`, and its exit code, 1, means "different"."""
    if sys.argv[:2] != ["-m", "diff"]:  # "-m" stands there until Python has found the module.
        return
    if re.fullmatch(r"(-\w*m)?lanewise(\.__main__)?", sys.orig_argv[-len(sys.argv)]):
        lines = f"lanewise diff: {type(error).__name__}: {error}".splitlines()
        write("\n".join(map(printable, lines)), sys.stderr)
        sys.exit(2)
