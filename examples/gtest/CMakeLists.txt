cmake_minimum_required(VERSION 3.25)
project(softmax_test LANGUAGES CXX)

find_package(GTest REQUIRED)
find_package(lanewise REQUIRED)

add_executable(softmax_test softmax_test.cpp)
target_link_libraries(softmax_test PRIVATE lanewise::torch GTest::gmock_main)
