"""Reads the objects of each SIMD path: hot loops must be vectorized, and nothing may be shared.

Usage: check_compiled_code.py OBJDUMP NM BUILD_FOLDER
"""

import re
import subprocess
import sys
from pathlib import Path

# Arithmetic or a comparison on full-width registers; moves and shuffles do not count.
X86_WORK = (
    r"\tv(p?(add|sub|mul|div|cmp|max|min|or|and|xor|sl|sr|test|ternlog)|fn?m|cvt|pmov[sz]x)\w*\s.*%"
)
VECTOR_WORK = {
    "avx2": X86_WORK + "ymm",
    "avx512": X86_WORK + "zmm",
    "neon": r"\t(?!mov|dup|ins|ld|st)\w+\s+v\d+\.(16b|8h|4s|2d)",
}
# What the loop of a float op must contain, so that a vectorized conversion alone does not pass.
FLOAT_WORK = {
    "Add": ("vaddp", "fadd"),
    "Subtract": ("vsubp", "fsub"),
    "AddScaled": (r"vfmadd\d+p", "fmla"),
    "Multiply": ("vmulp", "fmul"),
    "Divide": ("vdivp", "fdiv"),
    "RoundedDivision": ("vdivp", "fdiv"),
    "Power": (r"vfmadd\d+p", "fml[as]"),
    "Arctangent": ("vdivp", "fdiv"),
    "Hypotenuse": ("vsqrtp", "fsqrt"),
    "SquareRoot": ("vsqrtp", "fsqrt"),
    "Interpolate": (r"vfmadd\d+p", "fmla"),
    "Affine": (r"vfmadd\d+p", "fmla"),
    "IsClose": (r"vcmp\w*p", "f[ac]+[m]?[gl][te]"),
    "Comparison": (r"vcmp\w*p", r"fcm\w+"),
}
LOOP = re.compile(
    r"^\w+ <void \w+::\(anonymous namespace\)::"
    r"loop<(\w+)(?:<.*?>)?, ([\w <>]+), ([\w <>]+), \(Access\)([01245])>\("
)
EXAMINER = re.compile(r"(skip_equal|screen_blocks|measure|is_covered)<.*?>\(")
WIDE_INTEGERS = {"long", "unsigned long"}
MULTIPLYING = {"Multiply", "AddScaled", "Affine", "AddProduct", "Power", "SimplePower"}
FLOATS = {"float", "double", "Half", "BFloat16"}


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def is_scalar_by_design(path, functor, left, right):
    if functor == "RoundedDivision" and left != right:
        return True  # A scalar past the range of the tensor's 64-bit type.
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
        pattern = VECTOR_WORK[path]
        if functor in FLOAT_WORK and left in FLOATS:
            x86, arm = FLOAT_WORK[functor]
            register = pattern[-4:]
            pattern = (
                rf"\t{arm}\s+v\d+\.(4s|2d)" if path == "neon" else rf"\t{x86}[sd]\s.*{register}"
            )
        # The compiler may turn a loop into a jump to an identical one.
        is_alias = function.count("\n") < 6
        yield match[0].rpartition("::")[2], is_alias or bool(re.search(pattern, function))


def check_examiners(path, listing):
    """The same for the loops of compare."""
    for function in listing.split("\n\n"):
        title = function.partition("\n")[0]
        match = EXAMINER.search(title)
        if match and ".cold" not in title:
            yield match[0], function.count("\n") < 6 or bool(re.search(VECTOR_WORK[path], function))


def main(objdump, nm, build):
    checks = {"loops_": (check_loops, 800), "compare_kernels": (check_examiners, 30)}
    passed = 0
    failures = []
    for folder in sorted(Path(build).glob("CMakeFiles/lanewise_core_isa_*.dir")):
        path = folder.stem.removeprefix("lanewise_core_isa_")
        files = {file.name: file for file in folder.rglob("*.o")}
        for file in files.values():
            for line in run(nm, "--extern-only", "--defined-only", "-C", file).splitlines():
                if f"lanewise::detail::{path}::" not in line:
                    failures.append(f"{path} shares a symbol with other paths: {line}")
        if path == "baseline":
            continue
        if path not in VECTOR_WORK:
            failures.append(f"{path} is an instruction set that this check does not know")
            continue
        for prefix, (check, fewest) in checks.items():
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
