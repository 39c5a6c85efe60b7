# Installs the core with its public headers, a CMake package and a pkg-config file.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(headers ${CMAKE_INSTALL_INCLUDEDIR}/lanewise)
install(DIRECTORY ${LANEWISE_HEADERS}/ DESTINATION ${headers})

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/lanewise)
set_target_properties(lanewise_core PROPERTIES EXPORT_NAME core)
install(TARGETS lanewise_core EXPORT lanewise INCLUDES DESTINATION ${headers})
install(EXPORT lanewise NAMESPACE lanewise:: FILE lanewise-config.cmake DESTINATION ${package})
write_basic_package_version_file(lanewise-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/lanewise-config-version.cmake DESTINATION ${package})

# Its paths start from its own folder, so that the installed tree can move.
set(pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH to_headers ${pkgconfig} ${CMAKE_INSTALL_FULL_INCLUDEDIR}/lanewise)
file(WRITE ${PROJECT_BINARY_DIR}/lanewise.pc "Name: lanewise
Description: Broadcast elementwise ops, comparisons and allclose
Version: ${PROJECT_VERSION}
Cflags: -I\${pcfiledir}/${to_headers}
Libs: -L\${pcfiledir}/.. -llanewise_core -lm
")
install(FILES ${PROJECT_BINARY_DIR}/lanewise.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
