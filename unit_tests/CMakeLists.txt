find_package(Catch2 3 REQUIRED)

add_executable(knode-tests
  support/main.cpp
  support/support.cpp
  core/contraction.cpp
  core/shape_and_text.cpp
  graph/device_evaluator.cpp
  graph/evaluator.cpp
  graph/parameters.cpp
  graph/residency.cpp
  inference/fit.cpp
  inference/grids.cpp
  inference/minimizer.cpp
  inference/toys.cpp
  nodes/arrays.cpp
  nodes/covariance.cpp
  nodes/every_op.cpp
  nodes/formula.cpp
  nodes/linalg.cpp
  nodes/neutrino.cpp
  nodes/spectra.cpp
  nodes/statistics.cpp
  pdf/analysis.cpp
  pdf/hard_cases.cpp
  pdf/roofit.cpp
  pdf/shapes.cpp
  tracking/commands.cpp
  tracking/fields.cpp
  tracking/fit_tracks.cpp
  tracking/fit_vertices.cpp
  tracking/map_files.cpp
  tracking/propagate.cpp
  tracking/reference.cpp
  search/commands.cpp
  search/large.cpp
  search/neighbours.cpp
  search/top_k.cpp
  bits/cooccurrence.cpp
  bits/files.cpp
  parallel/balance.cpp
  parallel/ranks.cpp
  io/hdf5.cpp
  io/job.cpp
  io/table.cpp
  fuzz/replay.cpp
  fuzz/targets.cpp
  manual/examples.cpp
  apps/campaigns.cpp
  apps/driver.cpp
  apps/results.cpp
  dayabay/official.cpp)
knode_kernel_sources(knode-tests SOURCES nodes/own_views.cpp LIBRARIES Catch2::Catch2)
target_include_directories(knode-tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(knode-tests PRIVATE knode::nodes knode::io HDF5::HDF5 Catch2::Catch2)
add_dependencies(knode-tests knode_programs own-node)

# Only so that the linter knows how to compile it: fuzz/CMakeLists.txt builds it.
add_library(knode_fuzz_main OBJECT EXCLUDE_FROM_ALL fuzz/main.cpp)

# One process for each folder: a start of CUDA takes longer than most test cases.
foreach(folder core graph inference nodes pdf tracking search bits parallel io fuzz apps manual dayabay)
  add_test(NAME ${folder} COMMAND knode-tests "[${folder}]" WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

# The tests that need Python's libraries: see python/requirements.txt.
find_package(Python3 COMPONENTS Interpreter)
if(Python3_FOUND)
  set(modules hdf5_files interruptions)
  if(NOT KNODE_SANITIZE) # which makes the fits of these too slow
    list(APPEND modules pictures manual_commands benchmark_tables)
  endif()
  foreach(module ${modules})
    add_test(NAME ${module} COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/python/run.py
      ${module} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
    set_tests_properties(${module} PROPERTIES SKIP_RETURN_CODE 77)
  endforeach()
endif()
