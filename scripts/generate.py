"""Writes the files that follow from the op table. It reads the table from the installed package.

With --check it writes nothing, and fails if a file is not current.
"""

import argparse
import re
import sys
import textwrap
from pathlib import Path

from lanewise._library import native
from lanewise._private import schemas_named
from lanewise._table import MODES, OPS

ROOT = Path(__file__).parents[1]
NOTICE = "Generated from the op table by scripts/generate.py. Do not edit."

# A build that merges a YAML must not start to send us ops that it left out. So a release that adds
# ops adds a file, and each file has those of its ops that no earlier one has.
FIRST_OPS = {*list(OPS)[: list(OPS).index("dist") + 1]} - {"clamp_min", "clamp_max"}
YAMLS = {"aten.yaml": FIRST_OPS, "aten_2.yaml": OPS.keys() - FIRST_OPS}
YAML_HEAD = f"""\
# Kernels of Lanewise that stand in for ExecuTorch's own, for its code generator. Merge this over
# the portable or optimized YAML, and link lanewise::executorch.
# {NOTICE}

"""
# ExecuTorch's casts, and its own form of allclose.
YAML_TAIL = """\
- {op: _to_copy.out, kernels: [{arg_meta: null, kernel_name: "lanewise::to_copy_out"}]}

- func: "dim_order_ops::_to_dim_order_copy.out(Tensor self, *, bool non_blocking=False, int[]? dim_order=None, Tensor(a!) out) -> Tensor(a!)"
  kernels: [{arg_meta: null, kernel_name: "lanewise::to_dim_order_copy_out"}]

- func: "allclose.out(Tensor self, Tensor other, float rtol=1e-05, float atol=1e-08, bool equal_nan=False, bool dummy_param=False, *, Tensor(a!) out) -> Tensor(a!)"
  kernels: [{arg_meta: null, kernel_name: "lanewise::allclose_out"}]
"""  # noqa: E501
CPP_TYPES = {
    "Tensor": "T", "number": "S", "Optional[Tensor]": "MaybeT", "Optional[number]": "MaybeS",
    "Optional[str]": "Mode", "str": "Text", "bool": "bool",
}  # fmt: skip
FUNCTIONS_HEAD = f'''\
"""The ops as functions, with the arguments that torch's functions of the same names have.

Operands broadcast, and one typed `Operand` may be a number. `out` is resized and returned. A name
that ends in an underscore overwrites `input`, which never stretches, and returns it.
"""

# {NOTICE}
# fmt: off
# ruff: noqa: E501

import torch
from torch import Tensor

from lanewise._call import Number, Operand, call, script_as, script_as_their_ops, verdict
'''


def kinds_of(name):
    return [kinds for each, _, kinds, *_ in native.OVERLOADS if each == name]


def operand_parameters(op, name):
    for operand, *kinds in zip(op.operands, *kinds_of(name), strict=True):
        kind = "Operand" if "S" in "".join(kinds).upper() else "Tensor"
        yield f"{operand}: {kind}" + (" | None = None" if kinds[0].islower() else "")


def option_parameter(option):
    kinds = {"Scalar": "Number" if option.is_keyword_only else "float"}
    kinds |= {"int?": "int | None", "ScalarType?": "torch.dtype | None"}
    kind = kinds.get(option.type, option.type)
    return f"{option.name}: {kind} = {option.default!r}"


def function(op, name):
    in_place = name != op.name
    positional = [option_parameter(x) for x in op.options if not x.is_keyword_only]
    keywords = [option_parameter(x) for x in op.options if x.is_keyword_only]
    arguments = ", ".join([*op.operands, *(x.name for x in op.options)])
    has_out = not in_place and op.kind != "all"
    call = f'call("{name}", {"out" if has_out else None}, {arguments}'
    summary = f"`{op.name}`, in place." if in_place else op.summary
    before, result, body = "", "Tensor", f"return {call})"
    if op.name == "div":
        keywords.append("rounding_mode: str | None = None")
        body = f"if rounding_mode is None:\n        {body}\n    return {call}, rounding_mode)"
    if op.name == "gelu":
        keywords.append('approximate: str = "none"')
        body = f"return {call}, approximate)"
    if op.kind == "all":
        tensors = ", ".join([*(f"{x}: Tensor" for x in op.operands), *positional])
        before = (
            f"def _scripted_{name}({tensors}) -> bool:\n"
            f"    return bool(torch.ops.lanewise.{name}({arguments}))\n\n\n"
            f"@script_as(_scripted_{name})\n"
        )
        result, body = "bool", f"return verdict({call}))"
        summary += f" For a tensor, call `torch.ops.lanewise.{name}`."
    keywords += ["out: Tensor | None = None"] * has_out
    parameters = [*operand_parameters(op, name), *positional, *["*"] * bool(keywords), *keywords]
    head = f"def {name}({', '.join(parameters)}) -> {result}:"
    return f'{before}{head}\n    """{summary}"""\n    {body}\n'


def wrapped(words):
    return textwrap.fill(
        ", ".join(words) + ",", 100, initial_indent="    ", subsequent_indent="    "
    )


def aten_kernels():
    """The op, the overload and the types of the arguments, wherever ATen has our out overload."""
    for name, overload, *_, has_out in sorted(native.OVERLOADS):
        for schema in schemas_named(f"aten::{name}") if has_out else ():
            if schema.overload_name == overload:
                yield name, overload, [CPP_TYPES[str(x.type)] for x in schema.arguments[:-1]]


def aten_list(kernels):
    of_executorch = ("allclose", "out", ["T", "T", "double", "double", "bool", "bool"])
    rows = [
        f"  X({name}, {overload}, {len(types)}, {', '.join(types)})"
        for name, overload, types in sorted([*kernels, of_executorch])
    ]
    return (
        "// The aten:: out overloads that Lanewise covers: the op, the overload, and the count\n"
        "// and types of the arguments before `out`, by their names in unboxed.cpp.\n"
        f"// {NOTICE}\n#pragma once\n\n// clang-format off\n"
        + " \\\n".join(["#define LANEWISE_FOR_EACH_ATEN_KERNEL(X)", *rows])
        + "\n// clang-format on\n"
    )


def yamls(kernels):
    for file, own in YAMLS.items():
        entries = {f"{op}.{form}": f"{op}_{form}" for op, form, _ in kernels if op in own}
        lines = [
            f'- {{op: {op}, kernels: [{{arg_meta: null, kernel_name: "lanewise::{kernel}"}}]}}\n'
            for op, kernel in entries.items()
        ]
        yield (
            f"registration/executorch/{file}",
            YAML_HEAD + "".join(lines) + YAML_TAIL * ("copy" in own),
        )


def names_in(words):
    return ", ".join(f"`{word}`" for word in words)


def op_rows():
    yield "| op | operands | options | gives |\n|---|---|---|---|"
    for op in OPS.values():
        options = [x.name for x in op.options] + ([MODES[op.name]] if op.name in MODES else [])
        if kinds_of(op.name):
            yield f"| `{op.name}` | {names_in(op.operands)} | {names_in(options)} | {op.summary} |"


def step_rows():
    groups = {}
    for op in OPS.values():
        if op.version > 0:
            key = op.version, len(op.operands), ", ".join(x.name for x in op.options)
            groups.setdefault(key, []).append(op.name)
    yield "| step | operands | options, which may be left out | since version |\n|---|---|---|---|"
    for (version, count, options), names in sorted(groups.items()):
        yield f"| {names_in(names)} | {count} | {options} | {version} |"


def with_part(path, text):
    """The file, with other text between its two markers."""
    pattern = r"(BEGIN GENERATED[^\n]*\n).*?(^[^\n]*END GENERATED)"
    old = (ROOT / path).read_text()
    return path, re.sub(pattern, lambda m: f"{m[1]}{text}\n{m[2]}", old, flags=re.S | re.M)


def files():
    ops = {name: op for op in OPS.values() for name in (op.name, op.name + "_") if kinds_of(name)}
    quoted = wrapped(f'"{name}"' for name in sorted(ops))
    scripted = wrapped(name for name, op in ops.items() if op.kind != "all")
    parts = [
        f"{FUNCTIONS_HEAD}\n__all__ = [\n{quoted}\n]\n",
        *(function(op, name) for name, op in ops.items()),
        f"script_as_their_ops([\n{scripted}\n])\n",
    ]
    yield "python/lanewise/_functions.py", "\n\n".join(parts)
    yield with_part("python/lanewise/__init__.py", quoted)
    kernels = list(aten_kernels())
    yield "registration/executorch/aten_list.h", aten_list(kernels)
    yield from yamls(kernels)
    yield with_part("docs/ops.md", "\n".join(["", *op_rows(), ""]))
    yield with_part("docs/programs.md", "\n".join(["", *step_rows(), ""]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    checks = parser.parse_args().check
    stale = {path: text for path, text in files() if (ROOT / path).read_text() != text}
    for path, text in stale.items():
        print(f"{path} is not current" if checks else f"wrote {path}")
        if not checks:
            (ROOT / path).write_text(text)
    return 1 if checks and stale else 0


if __name__ == "__main__":
    sys.exit(main())
