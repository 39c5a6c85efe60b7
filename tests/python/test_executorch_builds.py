"""C++ programs for ExecuTorch: the commands of docs/executorch.md, and the kernel YAML."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import torchgen

import lanewise
from programs import (
    OUT_OVERLOADS,
    Out,
    assemble,
    bytes_of,
    call_of,
    decomposed_calls,
    drop_in_calls,
    load,
    stock,
)

pytestmark = pytest.mark.cpu_only

ROOT = Path(__file__).parents[2]
EDGE = ROOT / "build" / "edge"
LIBRARY = EDGE / "lanewise" / "registration" / "executorch" / "liblanewise_executorch.a"
EXECUTORCH = Path(sys.modules["executorch.runtime"].__file__).parents[1]
YAML = Path(lanewise.cmake_prefix_path).parent / "executorch" / "aten.yaml"


def run(*command, cwd=None):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path}
    return subprocess.run(command, capture_output=True, cwd=cwd, env=environment, check=False)


def output_of(*command, cwd=None):
    done = run(*command, cwd=cwd)
    assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")
    return done.stdout


def blocks(language):
    page = (ROOT / "docs" / "executorch.md").read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="module")
def page_output():
    """The first block installs, which scripts/test has done."""
    install, *commands = blocks("sh")
    assert "pip install" in install
    shutil.rmtree(EDGE, ignore_errors=True)
    return output_of("bash", "-euo", "pipefail", "-c", "".join(commands), cwd=ROOT).decode()


def test_the_page_leads_to_a_runner_that_gives_the_bytes_of_eager_mode(page_output):
    for name in ("mask", "normalize", "converged"):
        assert (EDGE / f"{name}.out").read_bytes() == (EDGE / f"{name}.eager").read_bytes()
    assert blocks("text")[0] in page_output
    assert b"torch_cpu" not in output_of("ldd", EDGE / "runner")


@pytest.mark.usefixtures("page_output")
def test_the_runner_takes_an_existing_program_and_keeps_the_ops_that_it_left_out(tmp_path):
    def function(image, plain):
        return torch.maximum(plain, plain * plain) + image

    # ExecuTorch's add would refuse this mix, and the runner's Lanewise has no maximum.
    image = torch.randn(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)
    plain = torch.randn(2, 3, 4, 5)
    files = {
        "pte": stock(function, image, plain),
        "image": bytes_of(image),
        "plain": bytes_of(plain),
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    output_of(EDGE / "runner", "pte", "out", "2x3x4x5", "image", "2x3x4x5", "plain", cwd=tmp_path)
    assert (tmp_path / "out").read_bytes() == bytes_of(function(image, plain))


X = torch.ones(3)


@pytest.mark.usefixtures("page_output")
@pytest.mark.parametrize(
    ("call", "message"),
    [
        (("lanewise::hypot.out", X, X, Out(X)), "lanewise::hypot.out"),
        (("aten::mul.out", X.double(), X, Out(X.double())), "mul: .*float64.*LANEWISE_DTYPES"),
    ],
)
def test_the_runner_names_what_its_build_left_out(call, message, tmp_path):
    (tmp_path / "pte").write_bytes(assemble(call))
    done = run(EDGE / "runner", "pte", "out", cwd=tmp_path)
    assert done.returncode == 1
    assert re.search(message, done.stderr.decode())


@pytest.mark.usefixtures("page_output")
def test_the_kernels_need_no_heap_exceptions_rtti_or_static_constructors():
    symbols = output_of("nm", "--demangle", LIBRARY).decode()
    assert "lanewise::et::kernels" in symbols
    assert not re.findall(r"operator new|alloc\b|__cxa_|_Unwind|typeinfo|_GLOBAL__sub_I", symbols)


def test_the_printed_registry_has_room_for_all_that_registers(page_output):
    options = dict(re.findall(r"^-D(\w+)=(.*)$", page_output, re.MULTILINE))
    ours = set(re.findall(rb"(?:aten|lanewise)::\w+\.\w*out\w*(?=\0)", LIBRARY.read_bytes()))
    runtime = (EXECUTORCH / "lib" / "libexecutorch.so").read_bytes()
    primitives = set(re.findall(rb"(?:aten|executorch_prim)::[\w.]+(?=\0)", runtime))
    assert b"aten::add.out" in ours
    assert b"aten::sym_size.int" in primitives
    others = options["EXECUTORCH_SELECT_OPS_LIST"].split(",")
    assert len(ours) + len(primitives) + len(others) <= int(options["MAX_KERNEL_NUM"])


# The package has the generator, but not its templates.
TEMPLATES = {
    "Functions.h": "",
    "NativeFunctions.h": "${headers}\n${nativeFunctions_declarations}",
    "RegisterKernels.h": "",
    "RegisterCodegenUnboxedKernels.cpp": """
#include <executorch/runtime/kernel/kernel_includes.h>
#include <executorch/runtime/kernel/operator_registry.h>
#include <executorch/runtime/platform/profiler.h>
#include "NativeFunctions.h"
namespace torch::executor {
const Kernel all[] = {
${unboxed_kernels}
};
const Error registered = executorch::runtime::register_kernels(all);
}
""",
}


def test_the_yaml_merges_over_the_portable_one_and_every_route_runs_every_kernel(tmp_path):
    import yaml
    from executorch.codegen.tools import gen_oplist, merge_yaml

    def names_in(path):
        entries = yaml.safe_load(path.read_text())
        names = [entry.get("op") or entry["func"].split("(")[0] for entry in entries]
        return [name if "::" in name else f"aten::{name}" for name in names], entries

    theirs, ours = EXECUTORCH / "kernels" / "portable", [call for call, _ in drop_in_calls()]
    joined = tmp_path / "lanewise.yaml"
    ours += [call for call, _ in decomposed_calls()]
    more = [YAML.with_name(name).read_text() for name in ("aten_2.yaml", "quantized.yaml")]
    joined.write_text("".join([YAML.read_text(), *more]))
    assert len(names_in(YAML)[0]) == 75  # As it was released: a new op goes into a new file.
    merge_yaml.merge(joined, theirs / "functions.yaml", tmp_path)
    names, entries = names_in(tmp_path / "merged.yaml")
    assert sorted(names) == sorted({*names_in(joined)[0], *names_in(theirs / "functions.yaml")[0]})
    replaced = [n for n, e in zip(names, entries, strict=True) if "lanewise::" in str(e["kernels"])]
    assert sorted(replaced) == sorted({call[0] for call in ours})
    assert names_in(theirs / "custom_ops.yaml")[1][0]["func"] in YAML.read_text()

    (tmp_path / "templates").mkdir()
    for name, text in TEMPLATES.items():
        (tmp_path / "templates" / name).write_text(text)
    gen_oplist.main([f"--output_path={tmp_path}/selected.yaml", f"--ops_schema_yaml_path={joined}"])
    aten = Path(torchgen.__file__).parent / "packaged" / "ATen" / "native"
    output_of(
        sys.executable, "-m", "executorch.codegen.gen", "--source-path=.", "--install-dir=.",
        f"--tags-path={aten}/tags.yaml", f"--aten-yaml-path={aten}/native_functions.yaml",
        "--functions-yaml-path=merged.yaml", "--op-selection-yaml-path=selected.yaml", cwd=tmp_path,
    )  # fmt: skip
    output_of(
        "cmake", "-S", ROOT / "tests" / "executorch", "-B", tmp_path, "-G", "Ninja",
        f"-DCMAKE_PREFIX_PATH={EXECUTORCH};{lanewise.cmake_prefix_path}", f"-DGENERATED={tmp_path}",
    )  # fmt: skip
    output_of("cmake", "--build", tmp_path)

    # test_executorch_kernels.py holds the Python runtime's results against ATen's.
    both = ours + [call_of("lanewise", overload)[0] for overload in OUT_OVERLOADS]
    for route, calls in {"generated": ours, "table": both, "register": both}.items():
        (tmp_path / "pte").write_bytes(assemble(*calls))
        with lanewise.export.drop_in():
            expected = b"".join(map(bytes_of, load(tmp_path / "pte")()))
        assert output_of(tmp_path / "run_constants", tmp_path / "pte", route) == expected, route
