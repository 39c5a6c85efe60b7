# Defines lanewise::cuda, if there is a toolkit that can build it. LANEWISE_CUDA_SUMMARY says how it
# is built, or why it is not.
include(CheckLanguage)
include(${CMAKE_CURRENT_LIST_DIR}/cuda_architectures.cmake)

macro(lanewise_do_without_cuda reason)
  if(NOT LANEWISE_CUDA STREQUAL "AUTO")
    message(FATAL_ERROR "LANEWISE_CUDA is ${LANEWISE_CUDA}, but ${reason}")
  endif()
  set(LANEWISE_CUDA_SUMMARY "none: ${reason}")
  return()
endmacro()

if(NOT DEFINED ENV{CUDACXX})
  find_program(nvcc nvcc HINTS $ENV{CUDA_HOME}/bin NO_DEFAULT_PATH NO_CACHE)
  find_program(nvcc nvcc PATHS /usr/local/cuda/bin NO_CACHE)
  if(nvcc)
    set(ENV{CUDACXX} ${nvcc})
  endif()
endif()
check_language(CUDA)
if(NOT CMAKE_CUDA_COMPILER)
  lanewise_do_without_cuda("there is no working nvcc in CUDA_HOME, on PATH or in /usr/local/cuda")
endif()

# Before enable_language, which would fill in nvcc's default.
if(NOT "$ENV{TORCH_CUDA_ARCH_LIST}" MATCHES "^(native)?$")
  lanewise_cuda_architectures(architectures "$ENV{TORCH_CUDA_ARCH_LIST}")
elseif(CMAKE_CUDA_ARCHITECTURES OR DEFINED ENV{CUDAARCHS})
  set(architectures ${CMAKE_CUDA_ARCHITECTURES} $ENV{CUDAARCHS})
else()
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE gpus ERROR_QUIET)
  if(NOT gpus MATCHES "^[0-9.\n]+$")
    set(gpus "8.0+PTX")
  endif()
  lanewise_cuda_architectures(architectures "${gpus}")
endif()
list(REMOVE_DUPLICATES architectures)
execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-arch OUTPUT_VARIABLE known)
lanewise_keep_buildable(architectures "${known}")
if(NOT architectures)
  lanewise_do_without_cuda("this nvcc can build for none of the wanted GPU architectures")
endif()
set(CMAKE_CUDA_ARCHITECTURES ${architectures})

enable_language(CUDA)
find_package(CUDAToolkit 12.1 QUIET) # The first to take over 4 KiB of arguments for a kernel.
if(NOT CUDAToolkit_FOUND)
  lanewise_do_without_cuda("nvcc is not part of a whole toolkit, 12.1 or later")
endif()

# The kernels are registered with the runtime that torch has loaded.
if(LANEWISE_TORCH_DIR)
  set(runtime libcudart.so.${CUDAToolkit_VERSION_MAJOR})
  set(c10_cuda ${LANEWISE_TORCH_DIR}/lib/libc10_cuda.so)
  set(shared "")
  if(EXISTS ${c10_cuda})
    file(STRINGS ${c10_cuda} shared REGEX "^${runtime}$")
  endif()
  if(NOT shared)
    lanewise_do_without_cuda("this torch is not built for nvcc's CUDA ${CUDAToolkit_VERSION_MAJOR}")
  endif()
endif()

set(CMAKE_CUDA_RUNTIME_LIBRARY None)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
add_library(lanewise_cuda STATIC
  kernels/cuda/assemble.cpp
  kernels/cuda/device.cpp
  kernels/cuda/offset_calculator.cpp
  kernels/cuda/queue.cpp
  kernels/cuda/reduce.cpp
  kernels/cuda/select.cpp
  ops/lanewise_cuda.cpp)
add_library(lanewise::cuda ALIAS lanewise_cuda)
target_compile_options(lanewise_cuda PRIVATE -fno-exceptions -fno-rtti)
target_link_libraries(lanewise_cuda PUBLIC lanewise::core CUDA::cudart)
if(NOT PROJECT_IS_TOP_LEVEL)
  set_target_properties(lanewise_cuda PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

function(lanewise_add_kernels name source)
  set(target lanewise_cuda_${name})
  add_library(${target} OBJECT EXCLUDE_FROM_ALL kernels/cuda/${source})
  target_compile_features(${target} PRIVATE cuda_std_17)
  target_compile_definitions(${target} PRIVATE ${ARGN})
  # The first four keep the CPU's bits. By itself nvcc only warns of a call to a host function.
  target_compile_options(${target} PRIVATE
    --fmad=false --ftz=false --prec-div=true --prec-sqrt=true --expt-relaxed-constexpr --diag-error=20011,20014)
  target_sources(lanewise_cuda PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

foreach(size 2 1 4 8 16)
  lanewise_add_kernels(vector_${size} vector.cu LANEWISE_SIZE=${size})
endforeach()
lanewise_add_kernels(fused_large fused.cu LANEWISE_WORD=uint64_t LANEWISE_LARGE)
lanewise_add_kernels(fused_64 fused.cu LANEWISE_WORD=uint64_t)
lanewise_add_kernels(fused_32 fused.cu LANEWISE_WORD=uint32_t)
lanewise_add_kernels(two_pass two_pass.cu)
lanewise_add_kernels(strided_32_32 strided.cu LANEWISE_WORD=uint32_t LANEWISE_POSITION=uint32_t)
lanewise_add_kernels(strided_64_32 strided.cu LANEWISE_WORD=uint64_t LANEWISE_POSITION=uint32_t)
lanewise_add_kernels(strided_64_64 strided.cu LANEWISE_WORD=uint64_t LANEWISE_POSITION=uint64_t)

# Without this, or in an nvcc that lacks it, the fused kernel finds each instruction by bisection.
execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --help OUTPUT_VARIABLE options)
if(options MATCHES "--jump-table-density")
  foreach(kind 32 64 large)
    target_compile_options(lanewise_cuda_fused_${kind} PRIVATE --jump-table-density=50)
  endforeach()
endif()

list(JOIN architectures " " listed)
set(LANEWISE_CUDA_SUMMARY "nvcc ${CMAKE_CUDA_COMPILER_VERSION} for ${listed}")
