cmake_minimum_required(VERSION 3.25)
project(centre LANGUAGES C)

find_package(lanewise REQUIRED)
add_executable(centre centre.c)
target_link_libraries(centre PRIVATE lanewise::core)
