"""Runs the Cortex-M benchmark under qemu, and fails if a count has grown by 5% over its record."""

import argparse
import subprocess
import sys
from pathlib import Path


def counts_of(text):
    """Each line is a case, a colon, our count and the plain loop's."""
    return {line.partition(":")[0]: int(line.split()[-2]) for line in text.splitlines()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("emulator")
    parser.add_argument("program")
    parser.add_argument("record", type=Path)
    parser.add_argument("--write", action="store_true", help="print the counts, and record them")
    arguments = parser.parse_args()
    command = [*arguments.emulator.split(), arguments.program, "-icount", "shift=7"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600)
    if result.returncode != 0:
        sys.exit(result.stdout + result.stderr)
    if arguments.write:
        print(result.stdout, end="")
        arguments.record.write_text(result.stdout)
    counts, recorded = counts_of(result.stdout), counts_of(arguments.record.read_text())
    failures = [f"{name} is not in both" for name in counts.keys() ^ recorded.keys()]
    failures += [
        f"{name} has grown from {recorded[name]} to {count}"
        for name, count in counts.items()
        if count >= 1.05 * recorded.get(name, count)
    ]
    print(*failures, f"{len(counts)} counts, {len(failures)} failures", sep="\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
