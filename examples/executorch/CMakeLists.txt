cmake_minimum_required(VERSION 3.28)
project(runner LANGUAGES CXX)

find_package(executorch CONFIG REQUIRED)
set(LANEWISE_CUDA OFF)
add_subdirectory(../.. lanewise EXCLUDE_FROM_ALL)

add_executable(runner runner.cpp)
target_link_libraries(runner PRIVATE lanewise::executorch executorch::kernels_optimized)
