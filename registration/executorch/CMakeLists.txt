# The thread pool's target defines ET_USE_THREADPOOL. The package's runtime brings it along.
set(runtime executorch::runtime)
if(NOT TARGET executorch::runtime)
  set(runtime executorch_core $<TARGET_NAME_IF_EXISTS:extension_threadpool>)
endif()

add_library(lanewise_executorch STATIC
  decomposed.cpp invoke.cpp registry.cpp request.cpp table.cpp tensors.cpp unboxed.cpp)
add_library(lanewise::executorch ALIAS lanewise_executorch)
target_include_directories(lanewise_executorch INTERFACE ${LANEWISE_HEADERS})
target_compile_options(lanewise_executorch PRIVATE -fno-exceptions -fno-rtti -ffunction-sections)
# Which ops a selective build keeps.
target_compile_definitions(lanewise_executorch PRIVATE
  $<TARGET_PROPERTY:lanewise_core,COMPILE_DEFINITIONS>)
target_link_libraries(lanewise_executorch PUBLIC ${runtime} PRIVATE lanewise::core)

# The rest is for the Python package. Whoever builds that passes ExecuTorch's version.
if(NOT LANEWISE_EXECUTORCH_VERSION)
  return()
endif()

add_library(lanewise_executorch_shared SHARED python_hooks.cpp)
target_link_libraries(lanewise_executorch_shared PRIVATE
  $<LINK_LIBRARY:WHOLE_ARCHIVE,lanewise_executorch>)
set_target_properties(lanewise_executorch_shared PROPERTIES
  OUTPUT_NAME lanewise_executorch INSTALL_RPATH $ORIGIN/../executorch/lib)
install(TARGETS lanewise_executorch_shared LIBRARY DESTINATION .)
install(FILES aten.yaml aten_2.yaml quantized.yaml DESTINATION share/executorch)
