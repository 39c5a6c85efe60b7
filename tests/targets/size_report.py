"""Prints the flash, static RAM and stack of bare-metal builds, and fails past their limits.

The stack is measured in a run of the conformance program, so it also checks the first one's hashes.
"""

import argparse
import difflib
import re
import subprocess
import sys
from pathlib import Path

# Each line of the log, its title, and how many times the stack of an op it may take.
FUSED = [("fused", "a program of up to 16 steps", 2), ("long fused", "a longer program", 2.75)]


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=600)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("objdump")
    parser.add_argument("emulator")
    parser.add_argument("stack", type=float, help="the limit for an op, in KiB")
    parser.add_argument("--expected", type=Path, help="a file with the right hashes")
    parser.add_argument(
        "--build", nargs=4, action="append", metavar=("NAME", "KIB", "IMAGE", "CONFORMANCE")
    )
    arguments = parser.parse_args()
    size = arguments.objdump.replace("objdump", "size")
    print(f"{'bytes':32} {'flash':>7} {'limit':>7} {'static RAM':>11} {'stack':>6} {'limit':>6}")
    fits = True
    stack_limit = int(1024 * arguments.stack)
    expected = arguments.expected and arguments.expected.read_text().splitlines()
    for name, kib, image, conformance in arguments.build:
        text, data, bss = map(int, run(size, image).stdout.splitlines()[1].split()[:3])
        ram = (data + bss) // 4 * 4  # The rest is the linker's padding.
        result = run(*arguments.emulator.split(), conformance)
        if expected and (hashes := result.stdout.splitlines()) != expected:
            sys.exit("\n".join(difflib.unified_diff(expected, hashes, "expected", name, n=0)))
        expected = None
        log = result.stderr
        stack = int(re.search(r"^stack (\d+)", log, re.MULTILINE)[1])
        flash, limit = text + data, 1024 * int(kib)
        print(f"{name:32} {flash:7} {limit:7} {ram:11} {stack:6} {stack_limit:6}")
        fits &= 0 < flash <= limit and 0 < stack <= stack_limit
        for line, title, times in FUSED:
            if found := re.search(rf"^{line} stack (\d+)", log, re.MULTILINE):
                stack, limit = int(found[1]), int(times * stack_limit)
                print(f"  in {title:55} {stack:6} {limit:6}")
                fits &= 0 < stack <= limit
    return 0 if fits else 1


if __name__ == "__main__":
    sys.exit(main())
