# Compiles kernels/cpu/loops once for each instruction set, into a core library.
# kernels/cpu/processor.cpp tests for the same extensions at run time.

function(lanewise_add_cpu_isa core definitions name)
  set(target ${core}_isa_${name})
  set(sources loops_8.cpp loops_4.cpp loops_2.cpp loops_1.cpp loops_mixed.cpp
              converters.cpp compare_kernels.cpp copy_kernels.cpp quantized_loops.cpp
              reductions.cpp register_blocks.cpp scans.cpp)
  list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/kernels/cpu/loops/)
  add_library(${target} OBJECT ${sources})
  target_compile_features(${target} PRIVATE cxx_std_17)
  target_compile_definitions(${target} PRIVATE
    LANEWISE_ISA=${name} LANEWISE_ISA_HEADER="kernels/cpu/isa/${name}.h" ${definitions})
  # The loops vectorize only with the first three, whatever the build type. Sanitized loops do not
  # vectorize at all, and -O3 would only make them slow to compile.
  set(level -O3)
  if(is_sanitized)
    set(level -Og)
  endif()
  target_compile_options(${target} PRIVATE
    ${level} -fno-trapping-math -fno-math-errno -fno-exceptions -fno-rtti ${ARGN})
  if(LANEWISE_IS_X86_64)
    # A short loop that straddles a cache line can take twice as long.
    target_compile_options(${target} PRIVATE -falign-loops=32)
  endif()
  if(LANEWISE_IS_ARM64 AND NOT is_sanitized)
    # Phones mind the size, and -O3 would write out each of the 15 elements after the last vector,
    # and a loop of half vectors before them.
    set(for_gcc --param=max-completely-peel-times=4 --param=vect-epilogues-nomask=0)
    target_compile_options(${target} PRIVATE "$<IF:$<CXX_COMPILER_ID:GNU>,${for_gcc},-O2>")
    target_compile_options(${core} PRIVATE $<$<CONFIG:Release>:-O2>)
  endif()
  if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
    # It warns of each loop that has no vector instruction on the target, such as a 64-bit division.
    target_compile_options(${target} PRIVATE
      -Wno-pass-failed $<$<BOOL:${LANEWISE_IS_ARM32}>:-fno-slp-vectorize>)
  endif()
  target_sources(${core} PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

function(lanewise_add_cpu_isas core definitions)
  lanewise_add_cpu_isa(${core} "${definitions}" baseline)
  if(LANEWISE_IS_X86_64)
    set(avx2 -mavx2 -mfma -mf16c)
    lanewise_add_cpu_isa(${core} "${definitions}" avx2 ${avx2})
    target_compile_definitions(${core} PRIVATE LANEWISE_HAS_AVX2)
  endif()
  # Sanitized, it would be nearly the same scalar code once more, and minutes to compile.
  if(LANEWISE_IS_X86_64 AND NOT is_sanitized)
    lanewise_add_cpu_isa(${core} "${definitions}" avx512 ${avx2}
                          -mavx512f -mavx512bw -mavx512dq -mavx512vl -mprefer-vector-width=512)
    target_compile_definitions(${core} PRIVATE LANEWISE_HAS_AVX512)
  endif()
endfunction()
