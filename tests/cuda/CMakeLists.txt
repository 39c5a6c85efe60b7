find_package(GTest REQUIRED)

# The kernels' bodies, compiled for the host. This needs no toolkit.
add_library(cuda_stepping STATIC
  stepping.cpp
  stepping_fused.cpp
  ${PROJECT_SOURCE_DIR}/kernels/cuda/assemble.cpp
  ${PROJECT_SOURCE_DIR}/kernels/cuda/offset_calculator.cpp
  ${PROJECT_SOURCE_DIR}/kernels/cuda/queue.cpp
  ${PROJECT_SOURCE_DIR}/kernels/cuda/reduce.cpp
  ${PROJECT_SOURCE_DIR}/kernels/cuda/select.cpp)
target_link_libraries(cuda_stepping PUBLIC lanewise::core)
# Unrolling hundreds of kernels would take longer than running them.
set_source_files_properties(stepping.cpp stepping_fused.cpp PROPERTIES COMPILE_OPTIONS -O1)

add_executable(cuda_tests ../cpp/program_calls.cpp
  compare_test.cpp float_paths_test.cpp fused_test.cpp layout_test.cpp select_test.cpp
  values_test.cpp)
lanewise_compile_tests(cuda_tests ${for_oracles})
target_link_libraries(cuda_tests PRIVATE cuda_stepping GTest::gtest_main)
add_test(NAME cuda_stepped COMMAND cuda_tests)

add_test(NAME cuda_architectures
         COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/check_architectures.cmake)

if(NOT TARGET lanewise::cuda)
  return()
endif()

set_target_properties(lanewise_cuda_api_check PROPERTIES EXCLUDE_FROM_ALL OFF)
add_test(NAME cuda_api COMMAND lanewise_cuda_api_check)

add_test(NAME cuda_compiled_code
         COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/check_compiled_code.py cuobjdump
                 $<TARGET_FILE:lanewise_cuda>)

# The runtime's signatures change between major versions.
if(NOT CUDAToolkit_VERSION_MAJOR EQUAL 13)
  return()
endif()
add_library(cuda_mock SHARED mock_runtime.cpp)
target_link_libraries(cuda_mock PRIVATE cuda_stepping CUDA::toolkit)
set_target_properties(cuda_mock PROPERTIES NO_SONAME ON)
target_link_options(cuda_mock PRIVATE LINKER:-soname,libcuda.so.1)
add_test(NAME cuda_api_on_mock
         COMMAND env LD_PRELOAD=$<TARGET_FILE:cuda_mock> $<TARGET_FILE:lanewise_cuda_api_check>
                 --require-gpu)
