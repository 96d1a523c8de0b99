find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
if(NOT nanobind_ROOT)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(knode_python NB_SUPPRESS_WARNINGS NOSTRIP
  bindings/arrays.cpp
  bindings/building.cpp
  bindings/evaluation.cpp
  bindings/inference.cpp
  bindings/module.cpp
  bindings/program.cpp
  bindings/progress.cpp
  bindings/session.cpp
  bindings/workspaces.cpp)
target_link_libraries(knode_python PRIVATE knode::nodes knode::io)
# The module exports only its entry point, so that its static libraries cannot clash with those of
# another module.
target_link_options(knode_python PRIVATE LINKER:--exclude-libs,ALL)

# With this folder on PYTHONPATH, the package works from the build tree.
set(package ${CMAKE_CURRENT_BINARY_DIR}/knode)
set_target_properties(knode_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/knode knode/*)
list(REMOVE_ITEM sources __pycache__)
file(MAKE_DIRECTORY ${package})
foreach(name IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/knode/${name} ${package}/${name} SYMBOLIC)
endforeach()
add_dependencies(knode_programs knode_python)
