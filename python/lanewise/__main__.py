"""With no command, prints the build's facts, then checks and times a few workloads against ATen."""

import argparse
import sys
from collections.abc import Sequence
from typing import NoReturn

from lanewise import _run
from lanewise._diff import command as diff
from lanewise._diff.terminal import printable


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(printable(message))


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _Parser(prog="python -m lanewise", description=__doc__)
    commands = parser.add_subparsers(dest="command", title="commands")
    diff.add_arguments(
        commands.add_parser("diff", help="compare two checkpoints or dumps", allow_abbrev=False)
    )
    _run.add_arguments(
        commands.add_parser("run", help="run a script on Lanewise's kernels", allow_abbrev=False)
    )
    options = parser.parse_args(arguments)
    if options.command == "diff":
        return diff.run(options)
    if options.command == "run":
        return _run.run(options)
    from lanewise import _self_check

    return _self_check.run()


if __name__ == "__main__":
    sys.exit(main())
