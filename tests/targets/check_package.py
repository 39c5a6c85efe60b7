"""Builds the embedded preset, and uses it in each of the three ways that the manual gives.

Usage: check_package.py CMAKE SOURCE_FOLDER
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

CMAKE, SOURCE = sys.argv[1], Path(sys.argv[2])
EXAMPLE = SOURCE / "examples/embedded"
SELECTION = ["-DLANEWISE_OPS=sub,mul", "-DLANEWISE_DTYPES=uint8;float32"]
CENTRED = "4 8 12 19 23 27 "
PARENT = f"""cmake_minimum_required(VERSION 3.25)
project(parent LANGUAGES C CXX)
set(LANEWISE_CUDA OFF)  # Whatever the environment asks for.
set(LANEWISE_COMPACT ON)
set(LANEWISE_OPS sub)
set(LANEWISE_DTYPES uint8 float32)
add_subdirectory({SOURCE} lanewise)
add_executable(centre {EXAMPLE}/centre.c)
target_link_libraries(centre PRIVATE lanewise::core)
file(GENERATE OUTPUT includes CONTENT "$<TARGET_PROPERTY:centre,INCLUDE_DIRECTORIES>")
"""
CPP_USER = """#include <lanewise.h>
int main() {
  float x = 3;
  const lanewise::MutableView view{&x};
  return apply(lanewise::Op::mul, view, 2, view).ok() && x == 6 ? 0 : 1;
}
"""


def run(*command, status=0, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == status, f"{command}\n{result.stdout}{result.stderr}"
    return result.stdout if status == 0 else result.stdout + result.stderr


def built(source, folder, *options):
    run(CMAKE, "-S", source, "-B", folder, *options)
    run(CMAKE, "--build", folder, "--parallel", "2")
    return folder


def main(scratch):
    library = built(SOURCE, scratch / "library", "--preset", "embedded", *SELECTION)
    checker = Path(__file__).with_name("check_symbols.py")
    run(sys.executable, checker, "nm", "objdump", library / "liblanewise_core.a")
    run(CMAKE, "--install", library, "--prefix", scratch / "first")
    prefix = (scratch / "first").rename(scratch / "moved")

    found = built(EXAMPLE, scratch / "found", f"-DCMAKE_PREFIX_PATH={prefix}")
    assert run(found / "centre") == CENTRED

    search = {**os.environ, "PKG_CONFIG_PATH": str(next(prefix.rglob("pkgconfig")))}
    flags = run("pkg-config", "--cflags", "--libs", "lanewise", env=search).split()
    strict = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-o", scratch / "user"]
    run("cc", "-std=c99", *strict, EXAMPLE / "centre.c", *flags)
    assert run(scratch / "user") == CENTRED
    (scratch / "user.cpp").write_text(CPP_USER)
    run("c++", "-std=c++17", *strict, scratch / "user.cpp", *flags)
    run(scratch / "user")

    (scratch / "CMakeLists.txt").write_text(PARENT)
    nested = built(scratch, scratch / "nested")
    assert run(nested / "centre", status=1) == "mul: LANEWISE_OPS leaves this op out\n"
    assert (nested / "includes").read_text() == str(SOURCE / "include/lanewise")

    error = run(CMAKE, "-S", SOURCE, "-B", library, "-DLANEWISE_OPS=add,mull", status=1)
    assert "LANEWISE_OPS has 'mull', which is not one of: add sub" in error, error


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
