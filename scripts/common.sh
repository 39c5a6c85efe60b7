# Sourced by the other scripts. Moves to the checkout, and into the active virtual environment or
# else .venv, which it makes.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Installs those of the named Debian packages that are missing. Elsewhere, bring your own.
need_packages() {
  command -v apt-get >/dev/null || return 0
  dpkg -s "$@" >/dev/null 2>&1 && return 0
  local as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -q
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends "$@"
}

need_packages g++ python3-dev python3-venv
if [ -z "${VIRTUAL_ENV:-}" ]; then
  python3 -m venv .venv
  source .venv/bin/activate
fi
python -m pip install --quiet "pip>=25.1"

# Puts a CUDA tool on PATH. A machine that lacks it gets NVIDIA's wheels, from the group of that name.
need_cuda_tool() {
  local wheels=$PWD/build/$1
  PATH=$PATH:$wheels/nvidia/cu13/bin
  command -v "$1" >/dev/null && return 0
  python -m pip install --quiet --no-warn-conflicts --target "$wheels" --group "$1"
  # A wheel cannot hold the links that a toolkit has.
  if [ "$1" = nvcc ]; then
    ln -s lib "$wheels/nvidia/cu13/lib64"
    ln -s libcudart.so.13 "$wheels/nvidia/cu13/lib/libcudart.so"
  fi
}

# Little of these packages is ever imported, so their bytecode is left to the first import.
need_groups() {
  unset PYTHONDONTWRITEBYTECODE
  python -m pip install --quiet --no-compile "${@/#/--group=}"
}

need_lint_tools() {
  need_packages libgmock-dev
  need_groups lint test executorch
  need_cuda_tool nvcc
}

need_test_tools() {
  need_packages ccache libgmock-dev make pkgconf
  # ExecuTorch brings the one torch that it works with. LANEWISE_EXECUTORCH=OFF keeps another.
  local groups=(test models)
  [ "${LANEWISE_EXECUTORCH:-ON}" = OFF ] || groups+=(executorch)
  need_groups "${groups[@]}"
  # Its own requirements are for parts that we do not use, and would pin an old NumPy.
  [ "${LANEWISE_EXECUTORCH:-ON}" = OFF ] || PIP_NO_DEPS=1 need_groups cortex-m
}

need_docs_tools() {
  need_packages doxygen
  need_groups docs
}

need_target_tools() {
  if [ "$(uname -m)" = x86_64 ]; then
    need_packages g++-aarch64-linux-gnu g++-riscv64-linux-gnu qemu-user \
      gcc-arm-none-eabi libnewlib-arm-none-eabi libstdc++-arm-none-eabi-dev qemu-system-arm \
      clang-19 lld-19 llvm-19 g++-arm-linux-gnueabihf \
      libc++-19-dev-wasm32 libclang-rt-19-dev-wasm32 wasi-libc
    need_groups wasm
  fi
  need_cuda_tool nvcc
  need_cuda_tool cuobjdump
}
