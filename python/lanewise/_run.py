"""`python -m lanewise run script.py`."""

import runpy
import sys
from argparse import REMAINDER, ArgumentParser, Namespace
from contextlib import nullcontext
from pathlib import Path

from lanewise._cache import configure_cache
from lanewise._diff.terminal import printable
from lanewise._profile import profiled
from lanewise._takeover import enable


def add_arguments(parser: ArgumentParser) -> None:
    parser.description = "Runs an unchanged script under lanewise.enabled()."
    parser.add_argument("--profile", action="store_true", help="end with a table of the time taken")
    parser.add_argument(
        "--cache-all-ops", action="store_true", help="reuse the large results of ATen's ops too"
    )
    parser.add_argument("-m", dest="is_module", action="store_true", help="the script is a module")
    parser.add_argument("script", nargs=REMAINDER, help="the script, and then its arguments")
    parser.set_defaults(refuse=parser.error)


def run(options: Namespace) -> int:
    """The script's exception, or its exit code, passes through."""
    arguments = options.script[options.script[:1] == ["--"] :]
    if not arguments:
        options.refuse("the following arguments are required: script")
    script = Path(arguments[0])
    if not options.is_module:
        if not script.exists():
            options.refuse(printable(f"script {arguments[0]} does not exist"))
        sys.path[0] = str(script.resolve().parent)
    sys.argv = arguments
    configure_cache(all_ops=options.cache_all_ops)
    enable()  # It stays on for the script's threads and exit handlers.
    with profiled(sys.stderr) if options.profile else nullcontext():
        if options.is_module:
            runpy.run_module(arguments[0], run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(arguments[0], run_name="__main__")
    return 0
