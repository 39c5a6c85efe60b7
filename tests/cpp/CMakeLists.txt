# A cross build has no GoogleTest for its target, so it is compiled from the distribution's source.
set(LANEWISE_GTEST_SOURCE /usr/src/googletest CACHE PATH "GoogleTest's source, for cross builds")
if(CMAKE_CROSSCOMPILING)
  add_subdirectory(${LANEWISE_GTEST_SOURCE} googletest EXCLUDE_FROM_ALL)
else()
  find_package(GTest REQUIRED)
endif()
find_package(Threads REQUIRED)

# The first run product code that is in headers, which the sanitizers have to see.
add_library(header_tests OBJECT
  api_test.cpp c_api_test.cpp compare_test.cpp formula_test.cpp selection_test.cpp stack_test.cpp
  status_test.cpp)
add_library(oracle_tests OBJECT
  fast_path_test.cpp layout_test.cpp math_test.cpp outputs_test.cpp overlap_test.cpp plan_test.cpp
  program_fuzz_test.cpp program_test.cpp quantization_test.cpp reduction_test.cpp
  software_fma_test.cpp ternary_test.cpp unary_test.cpp values_test.cpp)
lanewise_compile_tests(header_tests -Og)
lanewise_compile_tests(oracle_tests ${for_oracles})
foreach(tests header_tests oracle_tests)
  target_compile_features(${tests} PRIVATE cxx_std_17)
  target_link_libraries(${tests} PUBLIC GTest::gmock GTest::gtest_main Threads::Threads)
endforeach()

# Each run covers every CPU path that its machine has.
add_executable(core_tests program_calls.cpp)
target_link_libraries(core_tests PRIVATE header_tests oracle_tests lanewise::core)
add_test(NAME core COMMAND core_tests)

if(TARGET compact_core)
  add_executable(compact_tests program_calls.cpp)
  target_compile_definitions(compact_tests PRIVATE LANEWISE_COMPACT)
  target_link_libraries(compact_tests PRIVATE header_tests oracle_tests compact_core)
  add_test(NAME compact COMMAND compact_tests)
endif()
