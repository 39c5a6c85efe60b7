cmake_minimum_required(VERSION 3.25)
include(${CMAKE_CURRENT_LIST_DIR}/../../cmake/cuda_architectures.cmake)

set(known "compute_61\ncompute_80\ncompute_86\ncompute_87\ncompute_90\ncompute_120\n")

function(expect text wanted)
  lanewise_cuda_architectures(found "${text}")
  lanewise_keep_buildable(found "${known}")
  if(NOT found STREQUAL wanted)
    message(SEND_ERROR "'${text}' gave '${found}' and not '${wanted}'")
  endif()
endfunction()

expect("9.0" "90-real")
expect("8.0 8.6;12.0+PTX" "80-real;86-real;120-real;120-virtual")
expect("9.0a" "90a-real")
expect("Ampere;Ampere+Tegra" "80-real;86-real;86-virtual;87-real")
expect("6.1 7.0 8.0 12.1" "80-real")
expect("9.0\n9.0\n" "90-real")
