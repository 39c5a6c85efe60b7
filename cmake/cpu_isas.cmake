# Compiles kernels/cpu/loops once for each instruction set, into a core library.
# kernels/cpu/select.cpp tests for the same extensions at run time.

function(lanewise_add_cpu_isa core definitions name)
  set(target ${core}_isa_${name})
  set(sources loops_8.cpp loops_4.cpp loops_2.cpp loops_1.cpp loops_mixed.cpp
              converters.cpp compare_kernels.cpp copy_kernels.cpp scans.cpp)
  list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/kernels/cpu/loops/)
  add_library(${target} OBJECT ${sources})
  target_compile_features(${target} PRIVATE cxx_std_17)
  target_compile_definitions(${target} PRIVATE
    LANEWISE_ISA=${name} LANEWISE_ISA_HEADER="kernels/cpu/isa/${name}.h" ${definitions})
  # The loops vectorize only with the first three, whatever the build type. Sanitized loops do not
  # vectorize at all, and -O3 would only make them slow to compile. A short loop that straddles a
  # cache line can take twice as long.
  set(level -O3)
  if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    set(level -O1)
  endif()
  target_compile_options(${target} PRIVATE
    ${level} -fno-trapping-math -fno-math-errno -falign-loops=32 -fno-exceptions -fno-rtti ${ARGN})
  target_sources(${core} PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

function(lanewise_add_cpu_isas core definitions)
  lanewise_add_cpu_isa(${core} "${definitions}" baseline)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
    set(avx2 -mavx2 -mfma -mf16c)
    lanewise_add_cpu_isa(${core} "${definitions}" avx2 ${avx2})
    lanewise_add_cpu_isa(${core} "${definitions}" avx512 ${avx2}
                          -mavx512f -mavx512bw -mavx512dq -mavx512vl -mprefer-vector-width=512)
  elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
    lanewise_add_cpu_isa(${core} "${definitions}" neon)
  endif()
endfunction()
