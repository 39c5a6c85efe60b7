"""Reads the GPU's machine code for wide accesses, argument sizes, local memory and contraction.

Usage: check_compiled_code.py CUOBJDUMP LIBRARY
"""

import re
import subprocess
import sys
from pathlib import Path

# With more, a multiprocessor holds under three blocks, and too few loads are in flight.
MOST_REGISTERS = 80
# From sm_100 on, compare's kernels fit in that only by spilling, so they have room for two blocks.
MOST_REGISTERS_FOR_TWO_BLOCKS = 128

# Of the kernels that common calls take, by their mangled names: j is uint32_t, and m uint64_t.
MOST_ARGUMENT_BYTES = {
    "vector_kernel": 448,
    "StridedThreadI[jm]j": 560,
    "fused_kernelIjLm2048": 2048,
    "fused_kernelImLm2048": 2048,
}

TABLE = (Path(__file__).parents[2] / "include/lanewise/detail/op_table.h").read_text()
UNARY = "|".join(
    [
        "CastKernel",
        "Rounding",
        "Predicate",
        "Sinusoid",
        "Logistic",
        *(f"<{f}," for f in re.findall(r"X\(\w+, (\w+), map, 1,", TABLE)),
    ]
)
# where and masked_fill have three too, but their mask is read as bytes.
TERNARY = "Clamp|Interpolate|Affine|AddProduct"
DIVIDING = (
    "Divi|SquareRoot|Reciprocal|Logistic|Tanh|Tangent|Logarithm|Power|Arctangent|Hypotenuse"
    "|AddProduct<true>"
)
# These ops on float32 fall back to double.
FALLING_BACK = "IsClose|Sinusoid|Power|Hypotenuse"


def run(*command, text=None):
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def most_registers(architecture, name):
    has_two_blocks = architecture >= 100 and "CompareThread" in name
    return MOST_REGISTERS_FOR_TWO_BLOCKS if has_two_blocks else MOST_REGISTERS


def faults_of(name, code):
    if re.search(r"\b(LDL|STL)\b", code):
        yield "uses local memory"
    if "BPT" in code:
        yield "can trap"
    if "two_pass_kernel" in name:
        return
    code = code.replace("LDS.U.", "LDS.")  # As sm_75 spells it.
    if "fused_kernel" in name:
        accesses = ("LDG.E.128", "STG.E.128", "LDS.128", "STS.128")
        yield from (f"has no {access}" for access in accesses if access not in code)
        if "BRX" not in code:
            yield "does not decode its instructions through a table"
        return
    if "strided_kernel" in name:
        if not ("STS" in code and "LDS" in code):
            yield "has no tile in shared memory"
        # Those of a strip of 2-byte elements. With 64-bit words it is as wide as one word.
        accesses = ("LDG.E.128", "STS.128", "LDS.128") if "Thread<unsigned int" in name else ()
        yield from (f"has no {access}" for access in accesses if access not in code)
        return
    inputs = 1 if re.search(UNARY, name) else 3 if re.search(TERNARY, name) else 2
    if re.search(r"Predicate<\(Property\)[123]>, (Bool|unsigned)", name):
        inputs = 0  # Of an integer it is a constant.
    if len(re.findall(r"LDG\.E\.128", code)) < 2 * inputs:
        yield "lacks a 128-bit load for each input's two packs"
    gives_verdict = ", true> >" in name
    if not gives_verdict and "STG.E.128" not in code:
        yield "has no 128-bit store"
    if re.search(r", (float|Half|BFloat16), ", name):
        if not re.search(FALLING_BACK, name) and re.search(r"\bD(ADD|MUL|FMA|SETP)\b", code):
            yield "computes in double"
        # The definitions alone have no float32 square root, and some 25 multiply-adds.
        if ("Hypotenuse" in name and "MUFU.RSQ " not in code) or (
            "Power" in name and code.count("FFMA") < 60
        ):
            yield "has no fast path in float32"
    # isclose's bound in double is a product and a sum, each rounded.
    if "IsClose" in name and "Complex" not in name and "DFMA" in code:
        yield "has a contracted multiply-add"
    if "Multiply" in name and re.search(r"\b[FD]FMA\b", code):
        yield "has a contracted multiply-add"
    # The steps of a correctly rounded division or square root may flush.
    if re.search(r"\bF(ADD|MUL)\.FTZ", code) and not re.search(DIVIDING, name):
        yield "flushes subnormals"


def faults_of_arguments(listing):
    sizes = [
        (section.partition("\n")[0], size)
        for section in listing.split("\n.nv.info.")[1:]
        for size in re.findall(r"CBANK_PARAM_SIZE\n.*\n\tValue:\t(.*)", section)
    ]
    for kind, most in MOST_ARGUMENT_BYTES.items():
        found = {int(size, 16) for name, size in sizes if re.search(kind, name)}
        if not found or max(found) > most:
            yield f"{kind} takes {found} bytes of arguments"


def main(cuobjdump, library):
    def readable(option):
        listing = run("c++filt", text=run(cuobjdump, option, library))
        return listing.replace("lanewise::detail::", "").replace("gpu::", "")

    failures = list(faults_of_arguments(run(cuobjdump, "--dump-elf", library)))
    kernels = readable("--dump-sass").split("Function : ")[1:]
    for kernel in kernels:
        name, _, code = kernel.partition("\n")
        failures += [f"{name} {fault}" for fault in faults_of(name, code)]
    usage = [
        (int(part.partition("\n")[0].rstrip("af")), *function)
        for part in readable("--dump-resource-usage").split("arch = sm_")[1:]
        for function in re.findall(r"Function (.*):\s+REG:(\d+) STACK:(\d+) .*LOCAL:(\d+)", part)
    ]
    failures += [
        f"{name} takes {registers} registers, {stack} bytes of stack and {local} of local memory"
        for architecture, name, registers, stack, local in usage
        if int(registers) > most_registers(architecture, name) or (stack, local) != ("0", "0")
    ]
    if not 300 < len(kernels) == len(usage):
        failures.append(f"{len(kernels)} kernels and {len(usage)} usage lines were recognized")
    print(*failures, f"{len(kernels)} kernels, {len(failures)} failures", sep="\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
