# The core library. The tests build it several times, with other settings.
include(CheckCXXSourceCompiles)
include(${CMAKE_CURRENT_LIST_DIR}/cpu_isas.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/selection.cmake)

# The compiler knows the processor. Toolchain files spell it in many ways, or name the host's.
function(lanewise_check_macro macro result)
  set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
  set(CMAKE_REQUIRED_QUIET ON)
  check_cxx_source_compiles("int is_defined = ${macro};" ${result})
endfunction()
lanewise_check_macro(__x86_64__ LANEWISE_IS_X86_64)
lanewise_check_macro(__aarch64__ LANEWISE_IS_ARM64)
lanewise_check_macro(__arm__ LANEWISE_IS_ARM32)
lanewise_check_macro(__ARM_FEATURE_MVE LANEWISE_HAS_HELIUM)

# lanewise_add_core(<target> [COMPACT <bool>] [OPS <name>...] [DTYPES <name>...])
function(lanewise_add_core target)
  cmake_parse_arguments(arg "" COMPACT "OPS;DTYPES" ${ARGN})
  lanewise_selection(definitions "${arg_OPS}" "${arg_DTYPES}")

  set(sources
    kernels/core/overlap.cpp
    kernels/core/iteration_space.cpp
    kernels/core/software_fma.cpp
    kernels/core/status.cpp
    kernels/quantized_op.cpp
    ops/call.cpp
    ops/compare.cpp
    ops/fast_path.cpp
    ops/lanewise.cpp
    ops/masked_scatter.cpp
    ops/op_call.cpp
    ops/plan.cpp
    ops/program_call.cpp
    ops/program_reader.cpp
    ops/promotion.cpp
    ops/quantization.cpp
    ops/reduction.cpp
    ops/rules.cpp
    ops/views.cpp
    registration/c/lanewise_c.cpp)
  if(arg_COMPACT)
    set(device arm_double.cpp compare.cpp dense_loops.cpp device.cpp loops.cpp program.cpp
               program_schedule.cpp quantized_loops.cpp rows.cpp)
    list(TRANSFORM device PREPEND kernels/compact/)
  else()
    set(device compare.cpp device.cpp executor.cpp pacing.cpp processor.cpp quantized.cpp reduce.cpp
               register_block.cpp scatter.cpp schedule.cpp select.cpp shortcut.cpp tiling.cpp)
    list(TRANSFORM device PREPEND kernels/cpu/)
    list(APPEND device ops/tiny_call.cpp)
  endif()
  list(APPEND sources ${device})
  list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/)

  add_library(${target} STATIC ${sources})
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${LANEWISE_HEADERS}>)
  target_compile_features(${target} PUBLIC cxx_std_17)
  target_compile_definitions(${target} PRIVATE ${definitions})
  target_compile_options(${target} PRIVATE
    -fno-exceptions -fno-rtti -fno-math-errno -ffunction-sections -fdata-sections)
  if(WIN32)
    target_compile_definitions(${target} PRIVATE _CRT_SECURE_NO_WARNINGS)  # About getenv.
  else()
    target_link_libraries(${target} PRIVATE m)
  endif()
  # Note [Vectors that flush]: only the loops that look at the flags may have vectors of floats.
  if(LANEWISE_IS_ARM32)
    target_compile_options(${target} PRIVATE
      "$<$<CXX_COMPILER_ID:Clang,AppleClang>:-fno-vectorize;-fno-slp-vectorize>")
  endif()

  if(arg_COMPACT)
    target_compile_definitions(${target} PRIVATE LANEWISE_COMPACT)
    # Link-time optimization would part arm_double.h's assembly from the code that it is for.
    # Hoisting out of loops that run a few times only spills registers.
    target_compile_options(${target} PRIVATE -fno-lto -Wno-psabi
      $<$<AND:$<CXX_COMPILER_ID:GNU>,$<CONFIG:MinSizeRel>>:-fno-move-loop-invariants>)
    # Whatever the build type, since -Os does not vectorize. Vectors of constants have to be hoisted.
    set(dense_options -O2)
    if(LANEWISE_HAS_HELIUM)
      list(APPEND dense_options $<IF:$<CXX_COMPILER_ID:GNU>,-fmove-loop-invariants,-fslp-vectorize>)
    endif()
    if(NOT is_sanitized)
      set_source_files_properties(${PROJECT_SOURCE_DIR}/kernels/compact/dense_loops.cpp
                                  ${PROJECT_SOURCE_DIR}/kernels/compact/quantized_loops.cpp
                                  PROPERTIES COMPILE_OPTIONS "${dense_options}")
    endif()
  else()
    lanewise_add_cpu_isas(${target} "${definitions}")
  endif()
endfunction()
