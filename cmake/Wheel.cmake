# What a wheel holds beside the Python files, which pyproject.toml names. All of it lies in the
# package's folder, and finds the libraries that knode carries along by relative paths.

# scripts/wheel sets KNODE_PORTABLE_WHEEL. Other flags than KNODE_CPU_ARCH could then bring in
# instructions that the check of the processor does not know of.
if(KNODE_PORTABLE_WHEEL)
  if(Kokkos_ARCH)
    message(FATAL_ERROR "The Kokkos in ${Kokkos_DIR} is built for ${Kokkos_ARCH}, so the wheel would "
                        "not run on other processors. Use a Kokkos without a Kokkos_ARCH option.")
  endif()
  if(KNODE_CPU_ARCH STREQUAL "native" OR "${CMAKE_C_FLAGS} ${CMAKE_CXX_FLAGS}" MATCHES "-m(arch|cpu)=native")
    message(FATAL_ERROR "A wheel for 'native' would not run on other processors. "
                        "Take that out of KNODE_CPU_ARCH, CFLAGS and CXXFLAGS.")
  endif()
endif()

knode_install_module(knode knode/lib)
knode_find_carried_libraries(knode/bin knode/lib knode knode-dayabay)
install(TARGETS knode knode-dayabay DESTINATION knode/bin)
install(FILES python/knode/_programs.py DESTINATION . RENAME _knode_programs.py)

# A wheel has no links, so each library goes in once, under the name that the loader looks for.
file(GLOB carried ${knode_carried_folder}/lib*.so*)
if(carried)
  install(CODE "
    file(GET_RUNTIME_DEPENDENCIES
      EXECUTABLES [[$<TARGET_FILE:knode>]] [[$<TARGET_FILE:knode-dayabay>]]
      MODULES [[$<TARGET_FILE:knode_python>]]
      PRE_INCLUDE_REGEXES ^libkokkos ^libknode ^libMinuit2 PRE_EXCLUDE_REGEXES .
      RESOLVED_DEPENDENCIES_VAR needed)
    file(MAKE_DIRECTORY \"\${CMAKE_INSTALL_PREFIX}/knode/lib\")
    foreach(library IN LISTS needed)
      cmake_path(GET library FILENAME name)
      file(COPY_FILE \"\${library}\" \"\${CMAKE_INSTALL_PREFIX}/knode/lib/\${name}\")
    endforeach()")
endif()

# scripts/wheel_licenses.py reads where the libraries came from that are not simply linked.
string(JOIN "\n" built_in
  "CLI11 ${CLI11_DIR}" "Kokkos ${Kokkos_DIR}" "KokkosKernels ${KokkosKernels_DIR}"
  "Random123 ${Random123_INCLUDE_DIR}/Random123" "fmt ${fmt_DIR}"
  "nlohmann_json ${nlohmann_json_DIR}" "yaml-cpp ${yaml-cpp_DIR}" "")
if(KNODE_ENABLE_MINUIT2)
  string(APPEND built_in "Minuit2 ${Minuit2_DIR}\n")
endif()
file(WRITE ${PROJECT_BINARY_DIR}/built_in.txt "${built_in}")
