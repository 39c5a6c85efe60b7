"""Runs a conformance program on each of its CPU paths, and compares what it prints."""

import argparse
import difflib
import os
import re
import subprocess
import sys
from pathlib import Path


def run(command, path=""):
    environment = {**os.environ, "LANEWISE_CPU": path}
    return subprocess.run(command, capture_output=True, text=True, env=environment, timeout=600)


def unnamed_refusals(log):
    """Each thing that a build leaves out has to be followed by an error that names it."""
    return [
        f"a call to {name} was not refused by name"
        for name, error in re.findall(r"^left out (\w+)\n(refused .*)?", log, re.MULTILINE)
        if not re.search(rf" {name}\b.*(LANEWISE_(OPS|DTYPES) leaves|not supported)", error)
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--emulator", default="")
    parser.add_argument("--paths", help="those that the machine must have, with commas between")
    parser.add_argument("--as-baseline", action="store_true", help="run only that path")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--expected", type=Path, help="a file with the right output")
    source.add_argument("--like", help="a program that gives the right output")
    arguments = parser.parse_args()
    emulator = arguments.emulator.split()
    like = arguments.like and run([*emulator, arguments.like]).stdout
    expected = like or arguments.expected.read_text()

    command = [*emulator, arguments.program]
    failures = [f"no call ran: {line}" for line in expected.splitlines() if " 0 " in line]
    # A build that has paths lists them when it is asked for one that it lacks.
    first = run(command, "list")
    listed = re.search(r"this machine runs are: (.*)", first.stderr)
    paths = listed[1].split() if listed else []
    if arguments.paths and ",".join(paths) != arguments.paths:
        failures.append(f"the paths are {paths}")
    if arguments.as_baseline:
        paths = ["baseline"]
    results = {path: run(command, path) for path in paths} or {"one": first}
    for path, result in results.items():
        lines = result.stdout.splitlines()
        print(f"path {path}: {len(lines)} hashes")
        if result.returncode != 0:
            failures.append(f"path {path} ended with {result.returncode}: {result.stderr}")
        failures += difflib.unified_diff(expected.splitlines(), lines, "expected", path, n=0)
        failures += unnamed_refusals(result.stderr)
    print(*failures, sep="\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
