"""Runs a WASI program under wasmtime, with its default settings.

Usage: run_wasm.py PROGRAM
"""

import sys

import wasmtime

wasi = wasmtime.WasiConfig()
wasi.inherit_env()
wasi.inherit_stdout()
wasi.inherit_stderr()
store = wasmtime.Store()
store.set_wasi(wasi)
linker = wasmtime.Linker(store.engine)
linker.define_wasi()
instance = linker.instantiate(store, wasmtime.Module.from_file(store.engine, sys.argv[1]))
try:
    instance.exports(store)["_start"](store)
except wasmtime.ExitTrap as end:
    sys.exit(end.code)
