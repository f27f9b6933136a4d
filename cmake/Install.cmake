include(CMakePackageConfigHelpers)
set(config_directory ${CMAKE_INSTALL_LIBDIR}/cmake/covey)

install(TARGETS covey EXPORT coveyTargets)
install(DIRECTORY cpp/include/covey TYPE INCLUDE)
install(FILES LICENSE NOTICE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/covey)
install(EXPORT coveyTargets NAMESPACE covey:: DESTINATION ${config_directory})
write_basic_package_version_file(coveyConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/coveyConfig.cmake ${PROJECT_BINARY_DIR}/coveyConfigVersion.cmake DESTINATION ${config_directory})
