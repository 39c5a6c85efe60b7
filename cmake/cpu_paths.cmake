# Compiles kernels/cpu/paths once for each instruction set, into lanewise_core.
# kernels/cpu/select.cpp tests for the same extensions at run time.

function(lanewise_add_cpu_path name)
  set(target lanewise_path_${name})
  add_library(${target} OBJECT
    kernels/cpu/paths/loops.cpp
    kernels/cpu/paths/converters.cpp
    kernels/cpu/paths/movers.cpp
    kernels/cpu/paths/scans.cpp)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_features(${target} PRIVATE cxx_std_17)
  target_compile_definitions(${target} PRIVATE LANEWISE_PATH=${name} LANEWISE_PATH_${name})
  # The loops vectorize only with the first three, whatever the build type. Sanitized loops do not
  # vectorize at all, and -O3 would only make them slow to compile. A short loop that straddles a
  # cache line can take twice as long.
  set(level -O3)
  if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    set(level -O1)
  endif()
  target_compile_options(${target} PRIVATE
    ${level} -fno-trapping-math -fno-math-errno -falign-loops=32 -fno-exceptions -fno-rtti ${ARGN})
  target_sources(lanewise_core PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

lanewise_add_cpu_path(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  set(avx2 -mavx2 -mfma -mf16c)
  lanewise_add_cpu_path(avx2 ${avx2})
  lanewise_add_cpu_path(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl
                        -mprefer-vector-width=512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  lanewise_add_cpu_path(neon)
endif()
