# Built by tests/python/test_executorch_builds.py, against the installed packages.
cmake_minimum_required(VERSION 3.28)
project(generated_runner LANGUAGES CXX)

find_package(executorch CONFIG REQUIRED)
find_package(lanewise CONFIG REQUIRED)

add_executable(run_constants run_constants.cpp ${GENERATED}/RegisterCodegenUnboxedKernelsEverything.cpp)
target_compile_options(run_constants PRIVATE -fno-exceptions -fno-rtti)
target_link_libraries(run_constants PRIVATE lanewise::executorch)
