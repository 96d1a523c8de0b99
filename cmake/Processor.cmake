# A build for a level of x86-64 is meant for other machines. On one that is too old, its programs and
# its Python package say so, where they would otherwise die of an illegal instruction.
if(NOT KNODE_CPU_ARCH MATCHES "^x86-64-v([234])$")
  return()
endif()

add_library(knode_processor_check OBJECT cmake/processor.c)
target_compile_definitions(knode_processor_check PRIVATE KNODE_LEVEL=${CMAKE_MATCH_1} KNODE_CHECK_AT_START)
target_compile_options(knode_processor_check PRIVATE -march=x86-64)
target_link_libraries(knode PRIVATE knode_processor_check)
target_link_libraries(knode-dayabay PRIVATE knode_processor_check)

if(TARGET knode_python)
  add_library(knode_processor MODULE cmake/processor.c)
  target_compile_definitions(knode_processor PRIVATE KNODE_LEVEL=${CMAKE_MATCH_1})
  target_compile_options(knode_processor PRIVATE -march=x86-64)
  set_target_properties(knode_processor PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python/knode)
  add_dependencies(knode_python knode_processor)
endif()
