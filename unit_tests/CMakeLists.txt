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
  apps/campaigns.cpp
  apps/driver.cpp
  apps/results.cpp
  dayabay/official.cpp)
knode_kernel_sources(knode-tests SOURCES nodes/own_views.cpp LIBRARIES Catch2::Catch2)
target_include_directories(knode-tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(knode-tests PRIVATE knode::nodes knode::io HDF5::HDF5 Catch2::Catch2)
add_dependencies(knode-tests knode_programs)

# One process for each folder: a start of CUDA takes longer than most test cases.
foreach(folder core graph inference nodes pdf tracking search bits parallel io apps dayabay)
  add_test(NAME ${folder} COMMAND knode-tests "[${folder}]" WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()
