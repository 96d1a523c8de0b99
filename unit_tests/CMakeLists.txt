find_package(Catch2 3 REQUIRED)

add_executable(knode-tests
  support/gpu_limits.cpp
  support/main.cpp
  support/support.cpp
  core/contraction.cpp
  core/gpus.cpp
  core/interruption.cpp
  core/process.cpp
  core/shape_and_text.cpp
  fusion/cache.cpp
  fusion/compiled.cpp
  fusion/random_graphs.cpp
  fusion/schedule.cpp
  graph/device_evaluator.cpp
  graph/evaluator.cpp
  graph/parameters.cpp
  graph/residency.cpp
  inference/asimov.cpp
  inference/blinding.cpp
  inference/derived.cpp
  inference/fit.cpp
  inference/grids.cpp
  inference/hard_fits.cpp
  inference/hypothesis_tests.cpp
  inference/large_fits.cpp
  inference/minimizer.cpp
  inference/nist.cpp
  inference/toys.cpp
  inference/warnings.cpp
  nodes/arrays.cpp
  nodes/conversion.cpp
  nodes/covariance.cpp
  nodes/every_op.cpp
  nodes/formula.cpp
  nodes/indexing.cpp
  nodes/linalg.cpp
  nodes/neutrino.cpp
  nodes/operators.cpp
  nodes/spectra.cpp
  nodes/statistics.cpp
  pdf/analysis.cpp
  pdf/curves.cpp
  pdf/cuts.cpp
  pdf/densities.cpp
  pdf/generated_data.cpp
  pdf/hard_cases.cpp
  pdf/roofit.cpp
  pdf/shapes.cpp
  templates/commands.cpp
  templates/model.cpp
  templates/pieces.cpp
  templates/reading.cpp
  tracking/barrel.cpp
  tracking/commands.cpp
  tracking/fields.cpp
  tracking/fit_tracks.cpp
  tracking/fit_vertices.cpp
  tracking/goals.cpp
  tracking/map_files.cpp
  tracking/node_tables.cpp
  tracking/propagate.cpp
  tracking/reference.cpp
  tracking/secondary_vertices.cpp
  tracking/tables.cpp
  search/commands.cpp
  search/large.cpp
  search/neighbours.cpp
  search/top_k.cpp
  bits/cooccurrence.cpp
  bits/files.cpp
  parallel/balance.cpp
  parallel/launchers.cpp
  parallel/ranks.cpp
  io/hdf5.cpp
  io/job.cpp
  io/job_expressions.cpp
  io/locks.cpp
  io/table.cpp
  io/table_faults.cpp
  fuzz/replay.cpp
  fuzz/targets.cpp
  manual/examples.cpp
  apps/campaigns.cpp
  apps/derived_and_blind.cpp
  apps/driver.cpp
  apps/fit_options.cpp
  apps/hypothesis_tests.cpp
  apps/numbers.cpp
  apps/results.cpp
  apps/saving.cpp
  dayabay/official.cpp)
knode_kernel_sources(knode-tests SOURCES nodes/outside.cpp nodes/own_views.cpp LIBRARIES Catch2::Catch2)
target_include_directories(knode-tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(knode-tests PRIVATE knode::nodes knode::io HDF5::HDF5 Catch2::Catch2)
add_dependencies(knode-tests knode_programs own-node)
knode_precompile(knode-tests <random> <catch2/catch_test_macros.hpp> <catch2/generators/catch_generators.hpp>
  <catch2/matchers/catch_matchers_floating_point.hpp> <catch2/matchers/catch_matchers_string.hpp>)
# Optimising a test takes longer than running it, except for the naive loops in these files.
target_compile_options(knode-tests PRIVATE -O0)
set_source_files_properties(tracking/reference.cpp search/neighbours.cpp search/top_k.cpp search/large.cpp
  bits/cooccurrence.cpp nodes/linalg.cpp PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)

# The example programs of the last release.
add_executable(released-own-node released/programs/own_node.cpp)
target_link_libraries(released-own-node PRIVATE knode::nodes knode::io knode::kernel_options)
add_executable(released-peak-fit released/programs/peak_fit.cpp)
target_link_libraries(released-peak-fit PRIVATE knode::nodes knode::io)

# Only so that the linter knows how to compile them: the projects in their folders build them.
add_library(knode_linted OBJECT EXCLUDE_FROM_ALL fuzz/main.cpp module/module.cpp)
target_link_libraries(knode_linted PRIVATE knode::nodes knode::io)

# One process for each folder: a start of CUDA takes longer than most test cases.
foreach(folder core fusion graph inference nodes pdf templates tracking search bits parallel io fuzz apps manual dayabay)
  add_test(NAME ${folder} COMMAND knode-tests "[${folder}]" WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

# The tests that need Python's libraries: see python/requirements.txt.
find_package(Python3 COMPONENTS Interpreter)
if(Python3_FOUND)
  set(modules hdf5_files interruptions linked_files plot_workspaces)
  if(NOT KNODE_SANITIZE) # which makes the fits of these too slow
    list(APPEND modules pictures released manual_commands benchmark_tables)
  endif()
  if(KNODE_BUILD_PYTHON)
    list(APPEND modules package plot convert workspaces)
  endif()
  foreach(module ${modules})
    add_test(NAME ${module} COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/python/run.py
      ${module} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
    set_tests_properties(${module} PROPERTIES SKIP_RETURN_CODE 77)
  endforeach()
endif()

# The tests run side by side, so a thread that waits must leave its core to the others.
get_directory_property(all_tests TESTS)
set_tests_properties(${all_tests} PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)
