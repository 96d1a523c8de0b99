# Has the targets that are installed in the folder `from` find Kokkos and Minuit2 in the folder `to`,
# and their other dependencies where the build did.
function(knode_find_carried_libraries from to)
  file(RELATIVE_PATH path /${from} /${to})
  set_target_properties(${ARGN} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  set_property(TARGET ${ARGN} APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${path}")
endfunction()

# Installs the compiled parts of the Python package into its folder.
function(knode_install_module package libraries)
  knode_find_carried_libraries(${package} ${libraries} knode_python)
  install(TARGETS knode_python DESTINATION ${package})
  if(TARGET knode_processor)
    install(TARGETS knode_processor DESTINATION ${package})
  endif()
endfunction()

if(SKBUILD)
  include(cmake/Wheel.cmake)
  return()
endif()

include(CMakePackageConfigHelpers)

set(private_libraries ${CMAKE_INSTALL_LIBDIR}/knode)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/knode)

knode_find_carried_libraries(${CMAKE_INSTALL_BINDIR} ${private_libraries} knode knode-dayabay)
install(TARGETS knode knode-dayabay)
install(PROGRAMS apps/plot.py TYPE BIN RENAME knode-plot)
if(EXISTS ${knode_carried_folder})
  install(DIRECTORY ${knode_carried_folder}/ DESTINATION ${private_libraries}
    FILES_MATCHING PATTERN "lib*.so*")
endif()

# knode-plot needs the Python files at this place, also in a build without the module.
set(python_package share/knode/python/knode)
install(DIRECTORY python/knode/ DESTINATION ${python_package}
  FILES_MATCHING PATTERN "*.py" PATTERN "*.pyi" PATTERN py.typed PATTERN __pycache__ EXCLUDE)
if(TARGET knode_python)
  knode_install_module(${python_package} ${private_libraries})
endif()

# What scripts/debian-packages unpacked lies in one user's own folder, so the prefix gets all of it,
# for the projects that use knode. The hints tell knodeConfig.cmake where to look.
file(RELATIVE_PATH from_package /${package_folder} /${private_libraries}/cmake)
foreach(package Kokkos KokkosKernels)
  set(${package}_HINT "${${package}_DIR}")
  if(${package}_UNPACKED)
    install(DIRECTORY ${${package}_UNPACKED}/ DESTINATION ${private_libraries} PATTERN "lib*.so*" EXCLUDE)
    set(${package}_HINT "\${CMAKE_CURRENT_LIST_DIR}/${from_package}")
  endif()
endforeach()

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
  set(CPACK_SOURCE_IGNORE_FILES "^${PROJECT_SOURCE_DIR}/(build|dist|\\.git)/" "/__pycache__/" "/\\.[a-z]*_cache/")
  set(CPACK_VERBATIM_VARIABLES ON)
  include(CPack)
endif()
