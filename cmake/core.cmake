# The core library. The tests build it several times, with other settings.
include(${CMAKE_CURRENT_LIST_DIR}/cpu_isas.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/selection.cmake)

# lanewise_add_core(<target> [COMPACT <bool>] [OPS <name>...] [DTYPES <name>...])
function(lanewise_add_core target)
  cmake_parse_arguments(arg "" COMPACT "OPS;DTYPES" ${ARGN})
  lanewise_selection(definitions "${arg_OPS}" "${arg_DTYPES}")

  set(sources
    kernels/core/overlap.cpp
    kernels/core/iteration_space.cpp
    kernels/core/status.cpp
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
    ops/rules.cpp
    ops/views.cpp
    registration/c/lanewise_c.cpp)
  if(arg_COMPACT)
    set(device arm_double.cpp compare.cpp device.cpp loops.cpp program.cpp software_fma.cpp)
    list(TRANSFORM device PREPEND kernels/compact/)
  else()
    set(device compare.cpp device.cpp executor.cpp scatter.cpp schedule.cpp select.cpp tiling.cpp)
    list(TRANSFORM device PREPEND kernels/cpu/)
  endif()
  list(APPEND sources ${device})
  list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/)

  add_library(${target} STATIC ${sources})
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${LANEWISE_HEADERS}>)
  target_compile_features(${target} PUBLIC cxx_std_17)
  target_compile_definitions(${target} PRIVATE ${definitions})
  target_compile_options(${target} PRIVATE
    -fno-exceptions -fno-rtti -fno-math-errno -ffunction-sections -fdata-sections)
  target_link_libraries(${target} PRIVATE m)

  if(arg_COMPACT)
    target_compile_definitions(${target} PRIVATE LANEWISE_COMPACT)
    # Link-time optimization would part arm_double.h's assembly from the code that it is for.
    # Hoisting out of loops that run a few times only spills registers.
    target_compile_options(${target} PRIVATE -fno-lto -Wno-psabi
      $<$<AND:$<CXX_COMPILER_ID:GNU>,$<CONFIG:MinSizeRel>>:-fno-move-loop-invariants>)
  else()
    lanewise_add_cpu_isas(${target} "${definitions}")
  endif()
endfunction()
