cmake_minimum_required(VERSION 3.25)
file(STRINGS pyproject.toml version REGEX "^version = ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
project(lanewise VERSION ${version} LANGUAGES CXX)

if(MSVC)
  message(FATAL_ERROR "Lanewise needs a compiler that takes GCC's flags, which cl and clang-cl do "
                      "not. Set CMAKE_CXX_COMPILER to clang++: its library links into their programs.")
endif()

option(LANEWISE_BUILD_TESTS "Build the core's tests" OFF)
string(COMPARE EQUAL "${CMAKE_SYSTEM_NAME}" Generic is_bare_metal)
option(LANEWISE_COMPACT "Small scalar loops and a small stack, in place of the SIMD paths"
       ${is_bare_metal})
set(LANEWISE_OPS "" CACHE STRING "The ops to keep, such as add,mul,lt; by default all")
set(LANEWISE_DTYPES "" CACHE STRING "The dtypes to keep, such as float32,int64; by default all")
set(LANEWISE_TORCH_DIR "" CACHE PATH
    "The folder of an installed torch package; when set, the torch library is built")
set(cuda_default AUTO)
if(NOT "$ENV{LANEWISE_CUDA}" STREQUAL "")
  set(cuda_default "$ENV{LANEWISE_CUDA}")
elseif(CMAKE_CROSSCOMPILING)
  set(cuda_default OFF)
endif()
set(LANEWISE_CUDA "${cuda_default}" CACHE STRING "Build the CUDA backend: ON, OFF or AUTO")

set(is_sanitized OFF)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  set(is_sanitized ON)
endif()

set(is_reduced OFF)
if(LANEWISE_COMPACT OR NOT "${LANEWISE_OPS}${LANEWISE_DTYPES}" STREQUAL "")
  set(is_reduced ON)
  if(LANEWISE_CUDA STREQUAL "AUTO")
    set(LANEWISE_CUDA OFF)
  endif()
  if(LANEWISE_CUDA OR LANEWISE_TORCH_DIR)
    message(FATAL_ERROR "The CUDA kernels and the torch library need the whole core: they do not "
                        "go with LANEWISE_COMPACT, LANEWISE_OPS or LANEWISE_DTYPES")
  endif()
endif()

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
if(NOT is_bare_metal)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
endif()

# Contraction would give other bits on targets that have a fused multiply-add.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-ffp-contract=off>")

# Users see only the public headers. The source tree is on the include path of our own targets.
set(LANEWISE_HEADERS ${PROJECT_SOURCE_DIR}/include/lanewise)
include_directories(${PROJECT_SOURCE_DIR} ${LANEWISE_HEADERS})

include(cmake/core.cmake)
lanewise_add_core(lanewise_core COMPACT ${LANEWISE_COMPACT} OPS ${LANEWISE_OPS} DTYPES ${LANEWISE_DTYPES})
add_library(lanewise::core ALIAS lanewise_core)

# The Python package has the core inside its own libraries.
if(PROJECT_IS_TOP_LEVEL AND NOT LANEWISE_TORCH_DIR)
  include(cmake/install.cmake)
endif()

set(LANEWISE_CUDA_SUMMARY "none: LANEWISE_CUDA is off")
if(LANEWISE_CUDA)
  include(cmake/cuda.cmake)
endif()
message(STATUS "Lanewise's CUDA kernels: ${LANEWISE_CUDA_SUMMARY}")

if(LANEWISE_TORCH_DIR)
  add_subdirectory(registration/torch)
endif()
include(cmake/executorch.cmake)

# This test needs no GoogleTest, so that scripts/gpu can build it. A source package has no tests.
if(TARGET lanewise::cuda AND EXISTS ${PROJECT_SOURCE_DIR}/tests/cuda)
  add_executable(lanewise_cuda_api_check EXCLUDE_FROM_ALL tests/cuda/api_check.cpp)
  target_link_libraries(lanewise_cuda_api_check PRIVATE lanewise::cuda ${CMAKE_DL_LIBS})
endif()

if(LANEWISE_BUILD_TESTS)
  enable_testing()
  option(LANEWISE_UNIT_TESTS "Build the unit tests too, which need GoogleTest" ON)

  # Most of a test's compile time goes to GoogleTest's headers, so its files are compiled as one.
  # Most of its run time goes to its own oracle, which needs no sanitizers.
  function(lanewise_compile_tests target)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    target_compile_options(${target} PRIVATE ${ARGN})
    if(is_sanitized OR CMAKE_CROSSCOMPILING)
      target_compile_definitions(${target} PRIVATE LANEWISE_RUNS_SLOWLY)
    endif()
  endfunction()
  set(for_oracles -O2 -fno-sanitize=all)

  add_subdirectory(tests/targets)
  if(LANEWISE_UNIT_TESTS AND NOT is_reduced)
    add_subdirectory(tests/cpp)
  endif()
  if(LANEWISE_UNIT_TESTS AND NOT is_reduced AND NOT CMAKE_CROSSCOMPILING)
    add_subdirectory(tests/cuda)
  endif()
endif()
