name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  all:
    name: Every test, the linters and the docs
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    # The compiled-code checks and the size limits are those of Debian 12's compilers.
    container: debian:12
    steps:
      - run: apt-get update -q && apt-get install -qy --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
      - uses: actions/upload-artifact@v4
        with:
          name: docs
          path: build/site

  torch:
    name: Tests and a wheel for torch ${{ matrix.torch }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container: debian:12
    strategy:
      fail-fast: false
      matrix:
        torch: ["2.11", "2.16"]
    env:
      LANEWISE_EXECUTORCH: "OFF" # It would bring its own torch.
      PIP_CONSTRAINT: /tmp/constraints.txt
    steps:
      - run: apt-get update -q && apt-get install -qy --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
      - run: echo "torch==${{ matrix.torch }}.*" > "$PIP_CONSTRAINT"
      - run: scripts/test
      - run: .venv/bin/python -m pip wheel --no-deps --wheel-dir dist .
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-for-torch-${{ matrix.torch }}
          path: dist/*.whl
