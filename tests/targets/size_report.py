"""Prints the flash, static RAM and stack of bare-metal builds, and fails past their limits."""

import argparse
import re
import subprocess
import sys

STACK_LIMIT = 2048
FUSED_STACK_LIMIT = 8192


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=600)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("objdump")
    parser.add_argument("emulator")
    parser.add_argument(
        "--build", nargs=4, action="append", metavar=("NAME", "KIB", "IMAGE", "CONFORMANCE")
    )
    arguments = parser.parse_args()
    size = arguments.objdump.replace("objdump", "size")
    print(f"{'bytes':32} {'flash':>7} {'limit':>7} {'static RAM':>11} {'stack':>6} {'limit':>6}")
    fits = True
    for name, kib, image, conformance in arguments.build:
        text, data, bss = map(int, run(size, image).stdout.splitlines()[1].split()[:3])
        log = run(*arguments.emulator.split(), conformance).stderr
        stack = int(re.search(r"^stack (\d+)", log, re.MULTILINE)[1])
        flash, limit = text + data, 1024 * int(kib)
        print(f"{name:32} {flash:7} {limit:7} {data + bss:11} {stack:6} {STACK_LIMIT:6}")
        fits &= 0 < flash <= limit and 0 < stack <= STACK_LIMIT
        if found := re.search(r"^fused stack (\d+)", log, re.MULTILINE):
            stack = int(found[1])
            print(f"{'  in a fused call':60} {stack:6} {FUSED_STACK_LIMIT:6}")
            fits &= 0 < stack <= FUSED_STACK_LIMIT
    return 0 if fits else 1


if __name__ == "__main__":
    sys.exit(main())
