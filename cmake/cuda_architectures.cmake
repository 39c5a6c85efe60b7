# Lists of GPU architectures.

# Turns the form of TORCH_CUDA_ARCH_LIST, such as "8.0 9.0+PTX", into CMake's.
function(lanewise_cuda_architectures result text)
  set(names Pascal Volta+Tegra Volta Turing Ampere+Tegra Ampere Ada Hopper
            Blackwell+Tegra Blackwell Rubin)
  set(meanings "6.0 6.1+PTX" 7.2 7.0+PTX 7.5+PTX 8.7 "8.0 8.6+PTX" 8.9+PTX 9.0+PTX
               11.0 "10.0 10.3 12.0 12.1+PTX" 10.7+PTX)
  foreach(name meaning IN ZIP_LISTS names meanings)
    string(REPLACE ${name} "${meaning}" text "${text}")
  endforeach()

  string(REGEX MATCHALL "[^ ;\n]+" entries "${text}")
  set(architectures "")
  foreach(entry IN LISTS entries)
    if(NOT entry MATCHES "^([0-9]+)\\.([0-9][af]?)(\\+PTX)?$")
      message(FATAL_ERROR "TORCH_CUDA_ARCH_LIST has '${entry}', which is not like 9.0 or 9.0+PTX")
    endif()
    list(APPEND architectures ${CMAKE_MATCH_1}${CMAKE_MATCH_2}-real)
    if(CMAKE_MATCH_3)
      list(APPEND architectures ${CMAKE_MATCH_1}${CMAKE_MATCH_2}-virtual)
    endif()
  endforeach()
  list(REMOVE_DUPLICATES architectures)
  set(${result} "${architectures}" PARENT_SCOPE)
endfunction()

# Removes those that are missing from `known`, the output of nvcc --list-gpu-arch, or too old.
function(lanewise_keep_buildable variable known)
  set(kept "")
  foreach(entry IN LISTS ${variable})
    string(REGEX MATCH "^[0-9]+" number "${entry}")
    if(number AND (number LESS 70 OR NOT known MATCHES "compute_${number}\n"))
      message(WARNING "Lanewise leaves out the GPU architecture ${entry}: it needs 7.0 or later, "
                      "and one that nvcc knows")
    else()
      list(APPEND kept ${entry})
    endif()
  endforeach()
  set(${variable} "${kept}" PARENT_SCOPE)
endfunction()
