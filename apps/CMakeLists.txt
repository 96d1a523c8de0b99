add_library(knode_commands STATIC
  commands/campaign_command.cpp
  commands/console.cpp
  commands/fit.cpp
  commands/graph.cpp
  commands/hypothesis_tests.cpp
  commands/info.cpp
  commands/interval.cpp
  commands/job_command.cpp
  commands/ops.cpp
  commands/program.cpp
  commands/report.cpp
  commands/run.cpp
  commands/scan.cpp
  commands/toys.cpp)
target_include_directories(knode_commands PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(knode_commands PUBLIC knode::nodes knode::io CLI11::CLI11 PRIVATE fmt::fmt)
knode_precompile(knode_commands)

add_executable(knode
  knode.cpp
  commands/convert.cpp
  commands/convert_flags.cpp
  commands/cooccur.cpp
  commands/knn.cpp
  commands/propagate.cpp
  commands/reconstruct.cpp
  commands/search_flags.cpp
  commands/tool_output.cpp
  commands/topk.cpp
  commands/track_stream.cpp
  commands/tracking_flags.cpp
  commands/workspace_flags.cpp)
target_link_libraries(knode PRIVATE knode_commands fmt::fmt)
knode_precompile(knode)
# These only describe flags, and CLI11's templates take long to optimise.
set_source_files_properties(knode.cpp dayabay/main.cpp commands/program.cpp commands/convert_flags.cpp
  commands/search_flags.cpp commands/tracking_flags.cpp commands/workspace_flags.cpp
  PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)

# The benchmarks use the model too.
add_library(knode_dayabay_model STATIC
  dayabay/model.cpp
  dayabay/parameters.cpp
  dayabay/release.cpp
  dayabay/spline.cpp)
target_include_directories(knode_dayabay_model PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(knode_dayabay_model PUBLIC knode::nodes knode::io)

add_executable(knode-dayabay dayabay/main.cpp)
target_link_libraries(knode-dayabay PRIVATE knode_commands knode_dayabay_model)

add_executable(knode-peak-fit peak_fit.cpp)
target_link_libraries(knode-peak-fit PRIVATE knode::nodes knode::io)

configure_file(plot.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/knode-plot COPYONLY)

add_custom_target(knode_programs DEPENDS knode knode-dayabay knode-peak-fit)
