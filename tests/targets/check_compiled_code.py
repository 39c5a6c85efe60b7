"""Reads the objects of each SIMD path: hot loops must be vectorized, and nothing may be shared.

Usage: check_compiled_code.py OBJDUMP NM BUILD_FOLDER
"""

import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

# What each instruction set calls the work of a float op, so that a vectorized conversion alone does
# not pass: on x86, on Arm and in WebAssembly.
ADD, SUBTRACT, MULTIPLY = ("vaddp", "add", "add"), ("vsubp", "sub", "sub"), ("vmulp", "mul", "mul")
DIVIDE, ROOT = ("vdivp", "div", "div"), ("vsqrtp", "sqrt", "sqrt")
FUSED = (r"vfn?m(add|sub)\d+p", "ml[as]", "add")
COMPARE = (r"vcmp\w*p", r"a?cm?\w\w", "(eq|ne|[gl][te])")
TRANSCENDENTAL = {
    "ErrorFunction", "Exponential", "ExponentialMinusOne", "Gelu", "GeluTanh", "HyperbolicTangent",
    "Logarithm", "LogarithmOfOnePlus", "Logistic", "Sinusoid",
}  # fmt: skip
FLOAT_WORK = {
    "Add": ADD,
    "Subtract": SUBTRACT,
    "AddScaled": FUSED,
    "Multiply": MULTIPLY,
    "Divide": DIVIDE,
    "RoundedDivision": DIVIDE,
    "Power": FUSED,
    "Arctangent": DIVIDE,
    "Hypotenuse": ROOT,
    "SquareRoot": ROOT,
    "Square": MULTIPLY,
    "Reciprocal": DIVIDE,
    "ReciprocalSquareRoot": ROOT,
    **dict.fromkeys(TRANSCENDENTAL, FUSED),
    "Interpolate": FUSED,
    "Affine": FUSED,
    "IsClose": COMPARE,
    "Comparison": COMPARE,
}


class Isa(NamedTuple):
    any_work: str  # Arithmetic or a comparison on full-width registers; moves do not count.
    float_work: str  # With the three names above as {0}, {1} and {2}.
    fewest: tuple = (800, 30)  # Of the loops of ops, and of compare, that have to be found.


X86_WORK = r"\tv(p?(add|sub|mul|div|cmp|max|min|or|and|xor|sl|sr|test|ternlog)|fn?m|cvt|pmov[sz]x"
X86_WORK += "|pabs|roundp|rndscalep)"
ISAS = {
    "avx2": Isa(X86_WORK + r"\w*\s.*%ymm", r"\t{0}[sd]\s.*%ymm"),
    "avx512": Isa(X86_WORK + r"\w*\s.*%zmm|%zmm\d+ ?{%k", r"\t{0}[sd]\s.*%zmm"),
    "neon": Isa(r"\t(?!mov|dup|ins|ld|st)\w+\s+v\d+\.(16b|8h|4s|2d)", r"\tf{1}\s+v\d+\.(4s|2d)"),
    "armv7": Isa(r"\tv(?!mov|dup|ld|st)[\w.]+\s+q\d", r"\tv{1}\.f32\s+q\d", (350, 5)),
    "simd128": Isa(
        r"\t([if]\d+x\d+\.(?!splat|extract|replace|shuffle)|v128\.(and|or|xor|not|bitselect))",
        r"\tf\d+x\d+\.{2}",
    ),
}
# The baseline is vectorized where every processor of the target has vectors.
BASELINES = {"elf64-littleaarch64": "neon", "elf32-littlearm": "armv7", "wasm": "simd128"}
MOST_NEON_BYTES = 1_200_000
LOOP = re.compile(
    r"^\w+ <void \w+::\(anonymous namespace\)::"
    r"loop<(\w+)(?:<.*?>)?, ([\w <>]+), ([\w <>]+), \(Access\)([01245])>\("
)
EXAMINER = re.compile(r"(skip_equal|screen_blocks|measure|is_covered)<.*?>\(")
WIDE_INTEGERS = {"long", "unsigned long"}
MULTIPLYING = {"Multiply", "AddScaled", "Affine", "AddProduct", "Power", "SimplePower", "Square"}
FUSING = TRANSCENDENTAL | {
    "AddScaled",
    "Affine",
    "Arctangent",
    "Hypotenuse",
    "Interpolate",
    "Power",
    "RoundedDivision",
    "UnscaledOnly",
}
BEYOND_ARMV7 = FUSING | {
    "Divide", "Reciprocal", "ReciprocalSquareRoot", "Rounding", "SimplePower", "SquareRoot",
}  # fmt: skip
FLOATS = {"float", "double", "Half", "BFloat16"}


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def is_scalar_by_design(path, functor, left, right):
    if functor == "RoundedDivision" and left != right:
        return True  # A scalar past the range of the tensor's 64-bit type.
    if functor == "Identity" or (functor == "Predicate" and left not in FLOATS):
        return True  # It only moves its operand, or mostly gives a constant.
    if path == "armv7":
        # It has few instructions for 64-bit lanes, and for floats only the simplest.
        is_wide = re.search("double|long long", left + right)
        return bool(is_wide) or functor in BEYOND_ARMV7
    if path == "simd128":
        # It has no 8-bit multiply, and a fused multiply-add of doubles is a call.
        if left.endswith("char"):
            return functor in MULTIPLYING
        is_in_double = "double" in left or (left in FLOATS and functor in ("Hypotenuse", "Power"))
        return (is_in_double and functor in FUSING) or (functor == "IsClose" and "Complex" in left)
    # NEON has no 64-bit multiply.
    return path == "neon" and functor in MULTIPLYING and left in WIDE_INTEGERS


def check_loops(path, listing):
    """Yields, for each loop, its name and whether it is vectorized."""
    for function in listing.replace("lanewise::detail::", "").split("\n\n"):
        title = function.partition("\n")[0]
        match = LOOP.search(title)
        if not match or ".cold" in title or is_scalar_by_design(path, *match.groups()[:3]):
            continue
        if "SimplePower<2>" in title:
            continue  # It only moves its operand.
        functor, left = match.groups()[:2]
        pattern = ISAS[path].any_work
        if functor in FLOAT_WORK and left in FLOATS:
            pattern = ISAS[path].float_work.format(*FLOAT_WORK[functor])
        # The compiler may turn a loop into a jump to an identical one.
        is_alias = function.count("\n") < 6
        yield match[0].rpartition("::")[2], is_alias or bool(re.search(pattern, function))


def check_examiners(path, listing):
    """The same for the loops of compare."""
    for function in listing.split("\n\n"):
        title = function.partition("\n")[0]
        match = EXAMINER.search(title)
        if path == "armv7" and match and not re.match(r"s\w+<float", match[0]):
            continue
        if match and ".cold" not in title:
            yield (
                match[0],
                function.count("\n") < 6 or bool(re.search(ISAS[path].any_work, function)),
            )


def code_bytes(objdump, build):
    sections = run(objdump, "-h", Path(build, "liblanewise_core.a"))
    return sum(int(size, 16) for size in re.findall(r" \.text\S*\s+(\w+)", sections))


def main(objdump, nm, build):
    checks = {"loops_": check_loops, "compare_kernels": check_examiners}
    passed = 0
    failures = []
    for folder in sorted(Path(build).glob("CMakeFiles/lanewise_core_isa_*.dir")):
        path = folder.stem.removeprefix("lanewise_core_isa_")
        files = {file.name: file for file in folder.rglob("*.cpp.o*") if file.suffix != ".d"}
        for file in files.values():
            for line in run(nm, "--extern-only", "--defined-only", "-C", file).splitlines():
                if f"lanewise::detail::{path}::" not in line:
                    failures.append(f"{path} shares a symbol with other paths: {line}")
        if path == "baseline":
            path = BASELINES.get(re.search(r"file format (\S+)", run(objdump, "-h", file))[1])
        if path is None:
            continue
        if path == "neon" and (size := code_bytes(objdump, build)) > MOST_NEON_BYTES:
            failures.append(f"the library has {size} bytes of code, over {MOST_NEON_BYTES}")
        if path not in ISAS:
            failures.append(f"{path} is an instruction set that this check does not know")
            continue
        for (prefix, check), fewest in zip(checks.items(), ISAS[path].fewest, strict=True):
            objects = [file for name, file in files.items() if name.startswith(prefix)]
            listing = run(objdump, "-dC", "--no-show-raw-insn", *objects)
            loops = dict(check(path, listing))
            if len(loops) < fewest:
                failures.append(f"{path}: only {len(loops)} loops were recognized")
            failures += [
                f"{path} is not vectorized: {name}" for name, ok in loops.items() if not ok
            ]
            passed += sum(loops.values())
    print(*failures, f"{passed} passed, {len(failures)} failed", sep="\n")
    return 0 if passed and not failures else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
