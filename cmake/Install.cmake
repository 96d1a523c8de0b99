include(CMakePackageConfigHelpers)

set(private_libraries ${CMAKE_INSTALL_LIBDIR}/knode)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/knode)

# The programs find their dependencies where the build did, and Minuit2 beside themselves.
file(RELATIVE_PATH from_programs /${CMAKE_INSTALL_BINDIR} /${private_libraries})
set_target_properties(knode knode-dayabay PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
set_property(TARGET knode knode-dayabay APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${from_programs}")
install(TARGETS knode knode-dayabay)
install(PROGRAMS apps/plot.py TYPE BIN RENAME knode-plot)
if(KNODE_ENABLE_MINUIT2)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/ DESTINATION ${private_libraries}
    FILES_MATCHING PATTERN "libMinuit2*")
endif()

foreach(name core nodes io kernel_options)
  set_target_properties(knode_${name} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS knode_${name} EXPORT knode INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endforeach()
install(DIRECTORY src/knode nodes/knode io/knode TYPE INCLUDE FILES_MATCHING PATTERN "*.hpp")
install(FILES ${PROJECT_BINARY_DIR}/src/knode/config.hpp DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/knode)

install(EXPORT knode NAMESPACE knode:: FILE knodeTargets.cmake DESTINATION ${package_folder})
configure_file(cmake/knodeConfig.cmake.in package/knodeConfig.cmake @ONLY)
write_basic_package_version_file(package/knodeConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_folder})

install(FILES README.md CONTRIBUTING.md LICENSE TYPE DOC)
install(DIRECTORY docs examples inputs TYPE DOC USE_SOURCE_PERMISSIONS)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME knode-${PROJECT_VERSION}-${preset}-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
  set(CPACK_STRIP_FILES ON)
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_IGNORE_FILES "^${PROJECT_SOURCE_DIR}/(build|\\.git)/" "/__pycache__/" "/\\.[a-z]*_cache/")
  set(CPACK_VERBATIM_VARIABLES ON)
  include(CPack)
endif()
