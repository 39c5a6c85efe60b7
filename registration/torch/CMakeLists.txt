# Links to torch's libraries by path: TorchConfig.cmake would demand a CUDA toolkit for a CUDA torch.
find_library(LANEWISE_C10 c10 PATHS ${LANEWISE_TORCH_DIR}/lib NO_DEFAULT_PATH NO_CACHE REQUIRED)
find_library(LANEWISE_TORCH_CPU torch_cpu
             PATHS ${LANEWISE_TORCH_DIR}/lib NO_DEFAULT_PATH NO_CACHE REQUIRED)

add_library(lanewise_torch SHARED
  autograd.cpp facts.cpp invoke.cpp library.cpp output.cpp placement.cpp tensors.cpp)
target_compile_features(lanewise_torch PRIVATE cxx_std_20)
target_include_directories(lanewise_torch SYSTEM PRIVATE ${LANEWISE_TORCH_DIR}/include)
target_link_libraries(lanewise_torch PRIVATE lanewise::core ${LANEWISE_C10} ${LANEWISE_TORCH_CPU})

if(TARGET lanewise::cuda)
  target_compile_definitions(lanewise_torch PRIVATE LANEWISE_WITH_CUDA)
  target_link_libraries(lanewise_torch PRIVATE
    lanewise::cuda ${LANEWISE_TORCH_DIR}/lib/libtorch_cuda.so)
endif()

# torch is loaded first, so the installed library needs no search path.
install(TARGETS lanewise_torch LIBRARY DESTINATION .)

# The Python package's record of the build. Whoever builds the package passes the torch version.
file(WRITE ${PROJECT_BINARY_DIR}/_build.json "{
  \"torch\": \"${LANEWISE_TORCH_VERSION}\",
  \"compiler\": \"${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}\",
  \"cuda\": \"${LANEWISE_CUDA_SUMMARY}\"
}
")
if(LANEWISE_TORCH_VERSION)
  install(FILES ${PROJECT_BINARY_DIR}/_build.json DESTINATION .)
endif()
