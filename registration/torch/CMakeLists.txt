# Links to torch's libraries by path: TorchConfig.cmake would demand a CUDA toolkit for a CUDA torch.
find_library(LANEWISE_C10 c10 PATHS ${LANEWISE_TORCH_DIR}/lib NO_DEFAULT_PATH NO_CACHE REQUIRED)
find_library(LANEWISE_TORCH_CPU torch_cpu
             PATHS ${LANEWISE_TORCH_DIR}/lib NO_DEFAULT_PATH NO_CACHE REQUIRED)
add_library(lanewise_libtorch INTERFACE)
target_compile_features(lanewise_libtorch INTERFACE cxx_std_20)
target_include_directories(lanewise_libtorch SYSTEM INTERFACE
  ${LANEWISE_TORCH_DIR}/include ${LANEWISE_TORCH_DIR}/include/torch/csrc/api/include)
target_link_libraries(lanewise_libtorch INTERFACE lanewise::core ${LANEWISE_C10} ${LANEWISE_TORCH_CPU})

set(fusion execution.cpp graph.cpp interception.cpp partitioner.cpp recording.cpp steps.cpp text.cpp
           treatment.cpp views.cpp)
list(TRANSFORM fusion PREPEND fusion/)
add_library(lanewise_torch SHARED
  autocast.cpp autograd.cpp batching.cpp buffer_cache.cpp compare.cpp derivatives.cpp fused.cpp
  fused_call.cpp invoke.cpp layout.cpp library.cpp magnitudes.cpp meta.cpp mutation.cpp output.cpp
  overloads.cpp placement.cpp policy.cpp reduction.cpp request.cpp scaled_derivatives.cpp
  takeover.cpp tensors.cpp term.cpp unary_derivatives.cpp unfused.cpp ${fusion})
target_include_directories(lanewise_torch SYSTEM PRIVATE missing)
target_link_libraries(lanewise_torch PRIVATE lanewise_libtorch)

# Most of each file's time goes to torch's headers. Tools that read the commands need them apart.
if(NOT CMAKE_EXPORT_COMPILE_COMMANDS)
  set_target_properties(lanewise_torch PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 18)
endif()

if(TARGET lanewise::cuda)
  target_compile_definitions(lanewise_torch PRIVATE LANEWISE_WITH_CUDA)
  target_link_libraries(lanewise_torch PRIVATE
    lanewise::cuda ${LANEWISE_TORCH_DIR}/lib/libtorch_cuda.so)
endif()

# torch is loaded first, so the installed library needs no search path.
install(TARGETS lanewise_torch LIBRARY DESTINATION .)

install(DIRECTORY ${LANEWISE_HEADERS}/ DESTINATION include)

file(SHA256 ${LANEWISE_TORCH_DIR}/include/torch/headeronly/version.h torch_version_hash)
configure_file(lanewise-config.cmake.in lanewise-config.cmake @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/lanewise-config.cmake DESTINATION share/cmake/lanewise)

# The rest is for the Python package. Whoever builds that passes the torch version.
if(NOT LANEWISE_TORCH_VERSION)
  return()
endif()

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
Python_add_library(lanewise_python MODULE WITH_SOABI python_fusion.cpp python_module.cpp)
target_link_libraries(lanewise_python PRIVATE
  lanewise_torch lanewise_libtorch ${LANEWISE_TORCH_DIR}/lib/libtorch_python.so)
set_target_properties(lanewise_python PROPERTIES OUTPUT_NAME _C INSTALL_RPATH $ORIGIN UNITY_BUILD ON)
install(TARGETS lanewise_python LIBRARY DESTINATION .)

file(WRITE ${PROJECT_BINARY_DIR}/_build.json "{
  \"torch\": \"${LANEWISE_TORCH_VERSION}\",
  \"executorch\": \"${LANEWISE_EXECUTORCH_VERSION}\",
  \"compiler\": \"${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}\",
  \"cuda\": \"${LANEWISE_CUDA_SUMMARY}\"
}
")
install(FILES ${PROJECT_BINARY_DIR}/_build.json DESTINATION .)
