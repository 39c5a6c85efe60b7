"""The docs' examples run, and the results page says what its JSON does."""

import json
import re
import subprocess
from pathlib import Path

import pytest
import torch

pytestmark = pytest.mark.cpu_only

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
INCLUDE = f"-I{ROOT / 'include' / 'lanewise'}"


def examples(page, language):
    """Each block of code, and the text block that directly follows it, if any."""
    pattern = rf"^```{language}\n(.*?)^```\n(?:\n```text\n(.*?)^```)?"
    return re.findall(pattern, page.read_text(), re.DOTALL | re.MULTILINE)


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.filterwarnings("ignore::lanewise.BroadcastWarning")
@pytest.mark.parametrize("page", [p for p in PAGES if examples(p, "python")], ids=lambda p: p.name)
def test_the_python_examples_print_what_the_page_says(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for code, output in examples(page, "python"):
        if "executorch" in code:
            pytest.importorskip("executorch")
        exec(code, names)
        assert capsys.readouterr().out == output


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    """The compact one, which is quick to build."""
    build = tmp_path_factory.mktemp("core")
    run("cmake", "-S", ROOT, "-B", build, "-DLANEWISE_COMPACT=ON", "-DCMAKE_BUILD_TYPE=Debug")
    run("cmake", "--build", build)
    return build / "liblanewise_core.a"


def flags_for(code):
    if "lanewise_torch_gtest.h" in code:
        return ["-std=c++20", f"-isystem{torch.__path__[0]}/include"]
    if "lanewise_executorch.h" in code:
        include = f"-isystem{pytest.importorskip('executorch').__path__[0]}/include"
        c10 = f"{include}/executorch/runtime/core/portable_type/c10"
        return ["-DC10_USING_CUSTOM_GENERATED_MACROS", include, c10]
    return []


@pytest.mark.parametrize(
    ("language", "code"),
    [
        pytest.param(language, code, id=f"{page.name}-{language}-{number}")
        for page in PAGES
        for language in ("c", "cpp")
        for number, (code, _) in enumerate(examples(page, language))
    ],
)
def test_the_c_and_cpp_examples_compile_and_succeed(language, code, core, tmp_path):
    source, program = tmp_path / f"example.{language}", tmp_path / "example"
    source.write_text(code)
    compiler = {"c": ["cc", "-std=c99"], "cpp": ["c++", "-std=c++17"]}[language]
    command = [*compiler, "-Wall", "-Werror", INCLUDE, *flags_for(code), source]
    if "int main(" in code:
        run(*command, core, "-lm", "-o", program)
        run(program)
    else:
        run(*command, "-fsyntax-only")


def test_the_results_page_and_the_readme_are_current(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    from results_page import page, readme

    figures = json.loads((ROOT / "docs" / "results.json").read_text())
    assert page(figures) == (ROOT / "docs" / "results.md").read_text()
    text = (ROOT / "README.md").read_text()
    assert readme(figures, text) == text
    assert r"a \| b \<i\>" in page(figures | {"machine": "a |\nb <i>"})
