# What has to hold on every target. Nothing here needs GoogleTest.
list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)
set(check python3 ${CMAKE_CURRENT_SOURCE_DIR}/check_conformance.py "--emulator=${emulator}")

if(NOT is_sanitized)
  add_test(NAME symbols COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/check_symbols.py
                                ${CMAKE_NM} ${CMAKE_OBJDUMP} $<TARGET_FILE:lanewise_core>)
endif()
if(NOT is_sanitized AND NOT is_reduced AND NOT CMAKE_SYSTEM_PROCESSOR STREQUAL riscv64)
  add_test(NAME compiled_code COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/check_compiled_code.py
                                      ${CMAKE_OBJDUMP} ${CMAKE_NM} ${PROJECT_BINARY_DIR})
endif()

if(is_bare_metal)
  string(REGEX MATCH "cortex-(m[0-9a-z]+)" unused "${CMAKE_CXX_FLAGS}")
  set(cortex "${CMAKE_MATCH_1}")
  add_library(board OBJECT board.cpp)
  target_link_options(board INTERFACE
    --specs=rdimon.specs LINKER:--section-start=.vectors=0,--undefined=vectors)
  if(cortex STREQUAL m55)
    target_link_options(board INTERFACE -Tdata=0x60000000)  # The others have RAM after the code.
  endif()
endif()

# The conformance program, for calls of these ops and dtypes alone.
function(add_conformance name core ops dtypes)
  lanewise_selection(definitions "${ops}" "${dtypes}")
  string(MD5 key "${definitions}")
  set(objects conformance_${key})
  if(NOT TARGET ${objects})
    add_library(${objects} OBJECT conformance.cpp)
    target_compile_features(${objects} PRIVATE cxx_std_17)
    target_compile_options(${objects} PRIVATE -fno-exceptions)
    target_compile_definitions(${objects} PRIVATE ${definitions}
                                                  $<${is_bare_metal}:LANEWISE_BARE_METAL>)
  endif()
  add_executable(${name})
  target_link_libraries(${name} PRIVATE ${objects} ${core})
  if(is_bare_metal)
    target_link_libraries(${name} PRIVATE board)
  endif()
endfunction()

add_conformance(conformance lanewise_core "${LANEWISE_OPS}" "${LANEWISE_DTYPES}")
set(expected ${CMAKE_CURRENT_SOURCE_DIR}/conformance.txt)
string(COMPARE EQUAL "${LANEWISE_OPS}${LANEWISE_DTYPES}" "" is_whole)
set(conforms $<TARGET_FILE:conformance> --expected ${expected})
if(is_whole AND emulator MATCHES cortex-a76)
  add_test(NAME conformance COMMAND ${check} ${conforms} --paths neon,neon_fp16)
  string(REPLACE cortex-a76 cortex-a53 older "${check}")
  add_test(NAME conformance_before_fp16 COMMAND ${older} ${conforms} --paths neon --as-baseline)
elseif(is_whole AND NOT is_bare_metal)
  add_test(NAME conformance COMMAND ${check} ${conforms})
endif()
if(is_whole AND LANEWISE_IS_X86_64 AND NOT is_reduced AND NOT is_sanitized)
  add_test(NAME conformance_before_avx
           COMMAND ${check} ${conforms} "--emulator=qemu-x86_64 -cpu Nehalem" --paths baseline)
  set_tests_properties(conformance_before_avx PROPERTIES LABELS emulated)
endif()

# A selective core gives what the whole one does, and refuses the rest by name.
function(add_selection name compact ops dtypes)
  lanewise_add_core(${name}_core COMPACT ${compact} OPS ${ops} DTYPES ${dtypes})
  if(NOT is_bare_metal)  # There it would change the size that is measured.
    set_target_properties(${name}_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  endif()
  add_conformance(${name}_conformance ${name}_core "${ops}" "${dtypes}")
  if(is_whole)
    add_conformance(${name}_reference lanewise_core "${ops}" "${dtypes}")
    add_test(NAME selection_${name} COMMAND ${check} $<TARGET_FILE:${name}_conformance>
                                            --like $<TARGET_FILE:${name}_reference>)
  endif()
endfunction()

# Its figures are those of the same formulas in PyTorch.
macro(add_camera core)
  enable_language(C)
  add_executable(camera ${PROJECT_SOURCE_DIR}/examples/embedded/camera.c)
  target_link_libraries(camera PRIVATE ${core} $<TARGET_NAME_IF_EXISTS:board>)
  add_test(NAME camera COMMAND camera)
  set_tests_properties(camera PROPERTIES PASS_REGULAR_EXPRESSION
                       "^frame 0: sum -18459, 477 bright\nframe 1: sum -18755, 477 bright\n$")
endmacro()

if(is_bare_metal)
  if(is_whole)
    add_camera(lanewise_core)
  endif()
  add_selection(small ON add,mul,lt,allclose float32)
  # All that one call can reach, with its share of libgcc and the C library.
  foreach(core lanewise small)
    add_executable(${core}_flash ${PROJECT_SOURCE_DIR}/include/lanewise/lanewise_c.h)
    target_link_libraries(${core}_flash PRIVATE ${core}_core)
    target_link_options(${core}_flash PRIVATE -nostartfiles LINKER:--entry=lanewise_apply)
    set_target_properties(${core}_flash PROPERTIES LINKER_LANGUAGE CXX)
  endforeach()
  target_link_options(lanewise_flash PRIVATE
    LINKER:--undefined=lanewise_compare,--undefined=lanewise_fused)
  # In KiB. A Cortex-M55 has more loops, and a core with no FPU has more of libgcc.
  set(limits 192 16 2)
  if(cortex STREQUAL m55)
    set(limits 224 20 2.25)
  elseif(NOT cortex STREQUAL m4)
    set(limits 240 32 2.25)
  endif()
  list(POP_FRONT limits whole_flash small_flash stack)
  set(report python3 ${CMAKE_CURRENT_SOURCE_DIR}/size_report.py ${CMAKE_OBJDUMP} "${emulator}"
      ${stack}
      --build "this build" ${whole_flash} $<TARGET_FILE:lanewise_flash> $<TARGET_FILE:conformance>
      --build "add,mul,lt,allclose for float32" ${small_flash} $<TARGET_FILE:small_flash>
              $<TARGET_FILE:small_conformance>)
  if(is_whole)
    list(APPEND report --expected ${expected})
  endif()
  add_custom_target(size_report COMMAND ${report} VERBATIM)
  add_test(NAME conformance_and_size COMMAND ${report})
  if(cortex STREQUAL m0plus)
    set_tests_properties(conformance_and_size PROPERTIES LABELS slow)  # Its floats are software.
  endif()

  set(record ${PROJECT_SOURCE_DIR}/benchmarks/cortex_m/${cortex}.txt)
  if(is_whole AND EXISTS ${record})
    add_executable(instructions ${PROJECT_SOURCE_DIR}/benchmarks/cortex_m/instructions.cpp)
    target_compile_options(instructions PRIVATE -O2)
    target_link_libraries(instructions PRIVATE board lanewise_core)
    set(count python3 ${CMAKE_CURRENT_SOURCE_DIR}/check_instructions.py "${emulator}"
              $<TARGET_FILE:instructions> ${record})
    add_custom_target(count_instructions COMMAND ${count} --write VERBATIM)
    add_test(NAME instructions COMMAND ${count})
  endif()
elseif(LANEWISE_UNIT_TESTS AND NOT is_reduced AND NOT CMAKE_CROSSCOMPILING)
  lanewise_add_core(compact_core COMPACT ON)
  add_conformance(compact_conformance compact_core "" "")
  add_test(NAME compact_conformance
           COMMAND ${check} $<TARGET_FILE:compact_conformance> --expected ${expected})

  if(NOT is_sanitized)
    # Between them these need each loop that an op borrows or widens to. The linters have seen
    # their sources.
    set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)
    add_selection(halves ON pow,sub,gt,compare,dist,where,copy,logical_or,fused bfloat16)
    add_selection(integers ON remainder,clamp,ge,div,equal,compare,masked_fill,where uint8,int64,float64)
    add_selection(rare ON copy,allclose,mul,masked_scatter complex64,bool,float8_e5m2)
    add_selection(quantized ON quantize,dequantize,add,sub,div,gt,fused bool,uint8,int8,float32)
    add_camera(quantized_core)
    add_selection(simd OFF floor_divide,lt,copy,fused int32,float16)
    add_test(NAME package COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/check_package.py
                                  ${CMAKE_COMMAND} ${PROJECT_SOURCE_DIR})
  endif()
endif()
