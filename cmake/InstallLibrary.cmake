# Installs libpfw and its headers, for pkg-config (pfw) and for find_package (pfw::pfw).
# Both descriptions use relative paths, so they hold under any `cmake --install --prefix`.
include(CMakePackageConfigHelpers)

set(config_directory ${CMAKE_INSTALL_LIBDIR}/cmake/pfw)
install(TARGETS pfw EXPORT pfw INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE PATTERN internal EXCLUDE)
install(EXPORT pfw NAMESPACE pfw:: FILE pfw-config.cmake DESTINATION ${config_directory})
write_basic_package_version_file(pfw-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/pfw-config-version.cmake DESTINATION ${config_directory})

cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX
  BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig OUTPUT_VARIABLE pc_to_prefix)
cmake_path(APPEND pc_libdir "\${prefix}" ${CMAKE_INSTALL_LIBDIR})
cmake_path(APPEND pc_includedir "\${prefix}" ${CMAKE_INSTALL_INCLUDEDIR})
configure_file(cmake/pfw.pc.in pfw.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/pfw.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
