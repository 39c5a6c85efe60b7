# Defines lanewise::executorch wherever ExecuTorch is at hand: as the targets of its Python package,
# or of its source tree, that the including project has already, or else in LANEWISE_EXECUTORCH_DIR.
set(LANEWISE_EXECUTORCH_DIR "" CACHE PATH
    "The folder of an installed executorch package; when set, the ExecuTorch kernels are built")
if(LANEWISE_EXECUTORCH_DIR)
  find_package(executorch CONFIG REQUIRED PATHS ${LANEWISE_EXECUTORCH_DIR}/share/cmake NO_DEFAULT_PATH)
endif()
if(TARGET executorch::runtime OR TARGET executorch_core)
  add_subdirectory(registration/executorch)
endif()
