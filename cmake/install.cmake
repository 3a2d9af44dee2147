include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/anydnn)
install(TARGETS anydnn EXPORT anydnn)
install(EXPORT anydnn NAMESPACE anydnn:: FILE anydnnConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(anydnnConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/anydnnConfigVersion.cmake DESTINATION ${package_dir})
install(DIRECTORY include/anydnn TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

# The .pc file finds the prefix from its own place, so the installed tree can be moved.
file(RELATIVE_PATH pc_to_prefix /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
configure_file(cmake/anydnn.pc.in anydnn.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/anydnn.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
