"""Reads a core library: all that it needs from outside is listed here, and nothing runs at start.

Usage: check_symbols.py NM OBJDUMP LIBRARY
"""

import re
import subprocess
import sys

# So there is no heap, exception, RTTI, stream, thread, lock or abort.
ALLOWED = re.compile(
    r"""
    mem(cpy|move|set|cmp) | bcmp | (floor|trunc|sqrt|fma)f?
    | getenv | strcmp | getauxval                      # To choose a path, where there are paths.
    | __aeabi_(u?[il]2[df]|[df]2u?[il]z|d2f|f2d|[df](r?sub|add|mul|div|cmp\w+)|u?[il]div(mod)?)
    | __aeabi_l(asr|lsl|lsr|mul) | __(clz|ctz)[sd]i2   # Arithmetic that a processor lacks.
    | __gnu_thumb1_case_\w+
    | __multi3 | __(stack_pointer|(memory|table)_base|indirect_function_table)  # WebAssembly.
    | _GLOBAL_OFFSET_TABLE_
    """,
    re.VERBOSE,
)
AT_START = re.compile(r"\s\.(init_array|preinit_array|fini_array|ctors|dtors|tbss|tdata)\b")


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def main(nm, objdump, library):
    def symbols(flag):
        return set(run(nm, "--format=just-symbols", flag, library).split())

    defined = symbols("--defined-only")
    needed = sorted(symbols("--undefined-only") - defined)
    failures = [f"it needs {name}" for name in needed if not ALLOWED.fullmatch(name)]
    failures += [
        f"it has a section .{name}" for name in AT_START.findall(run(objdump, "-h", library))
    ]
    if "lanewise_apply" not in defined:
        failures.append("it is not a core library")
    print("needs:", *needed)
    print(*failures, sep="\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
