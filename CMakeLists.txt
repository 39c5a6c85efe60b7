cmake_minimum_required(VERSION 3.25)
project(lanewise LANGUAGES CXX)

option(LANEWISE_BUILD_TESTS "Build the core's GoogleTest suite" OFF)
set(LANEWISE_TORCH_DIR "" CACHE PATH
    "The folder of an installed torch package; when set, the torch library is built")
set(cuda_default AUTO)
if(NOT "$ENV{LANEWISE_CUDA}" STREQUAL "")
  set(cuda_default "$ENV{LANEWISE_CUDA}")
elseif(CMAKE_CROSSCOMPILING)
  set(cuda_default OFF)
endif()
set(LANEWISE_CUDA "${cuda_default}" CACHE STRING "Build the CUDA backend: ON, OFF or AUTO")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# Contraction would give other bits on targets that have a fused multiply-add.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-ffp-contract=off>")

add_library(lanewise_core STATIC
  kernels/core/overlap.cpp
  kernels/core/plan.cpp
  kernels/core/status.cpp
  kernels/cpu/run.cpp
  kernels/cpu/scatter.cpp
  kernels/cpu/schedule.cpp
  kernels/cpu/select.cpp
  ops/call.cpp
  ops/lanewise.cpp
  ops/promotion.cpp
  ops/rules.cpp)
add_library(lanewise::core ALIAS lanewise_core)
target_include_directories(lanewise_core PUBLIC ${PROJECT_SOURCE_DIR} ops/include)
target_compile_features(lanewise_core PUBLIC cxx_std_17)
target_compile_options(lanewise_core PRIVATE -fno-exceptions -fno-rtti)

include(cmake/cpu_paths.cmake)

set(LANEWISE_CUDA_SUMMARY "none: LANEWISE_CUDA is off")
if(LANEWISE_CUDA)
  include(cmake/cuda.cmake)
endif()
message(STATUS "Lanewise's CUDA kernels: ${LANEWISE_CUDA_SUMMARY}")

if(LANEWISE_TORCH_DIR)
  add_subdirectory(registration/torch)
endif()
include(cmake/executorch.cmake OPTIONAL)

# This test needs no GoogleTest, so that scripts/gpu can build it. A source package has no tests.
if(TARGET lanewise::cuda AND EXISTS ${PROJECT_SOURCE_DIR}/tests/cuda)
  add_executable(lanewise_cuda_api_check EXCLUDE_FROM_ALL tests/cuda/api_check.cpp)
  target_link_libraries(lanewise_cuda_api_check PRIVATE lanewise::cuda)
endif()

if(LANEWISE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
  if(NOT CMAKE_CROSSCOMPILING)
    add_subdirectory(tests/cuda)
  endif()
endif()
