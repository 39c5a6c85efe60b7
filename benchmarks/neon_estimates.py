"""Prints llvm-mca's estimate of the cycles for 16 elements in the NEON loops of add."""

import argparse
import re
import subprocess
from pathlib import Path

# The object, the function, its arithmetic, and how many elements that takes.
LOOPS = {
    "float32": ("loops_4", "::loop<Add, float, float, (Access)0>", r"fadd\s+v\d+\.4s", 4),
    "float16": ("loops_2", "::native_loop<Add, (Access)0>", r"fadd\s+v\d+\.8h", 8),
}
CORES = ["cortex-a55", "neoverse-n1"]
ITERATIONS = 1000


def run(*command: str | Path, text: str = "") -> str:
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def innermost_loops(function: str) -> list[list[str]]:
    """The instructions from a branch's target up to that branch, where no other lies between."""
    code = [(int(at, 16), text) for at, text in re.findall(r"(?m)^ +(\w+):\t([^<\n/]*)", function)]
    loops = []
    for end, text in code:
        if branch := re.match(r"b\.\w+\s+(\w+)", text):
            body = [line for at, line in code if int(branch[1], 16) <= at < end]
            if not any(re.match(r"b\b|[ct]bn?z", line) for line in body):
                loops.append(body)
    return loops


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="such as build/aarch64 or build/clang-aarch64")
    build = parser.parse_args().build
    for dtype, (stem, name, work, lanes) in LOOPS.items():
        file = next(build.rglob(f"{stem}.cpp.o"))
        listing = run("aarch64-linux-gnu-objdump", "-dC", "--no-show-raw-insn", file)
        functions = listing.replace("lanewise::detail::", "").split("\n\n")
        function = next(each for each in functions if name in each.partition("\n")[0])
        bodies = ["\n".join(loop) for loop in innermost_loops(function)]
        vectors, body = max((len(re.findall(work, body)), body) for body in bodies)
        for core in CORES:
            options = ["-mtriple=aarch64", f"-mcpu={core}", f"-iterations={ITERATIONS}"]
            report = run("llvm-mca-19", *options, text=f"again:\n{body}\nb.ne again\n")
            cycles = int(re.findall(r"Total Cycles: +(\d+)", report)[0]) / ITERATIONS
            print(f"{dtype} on {core}: {cycles * 16 / (vectors * lanes):.1f}")


if __name__ == "__main__":
    main()
