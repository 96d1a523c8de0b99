# A project of its own, for Clang and an installed knode: see scripts/fuzz. It compiles the parsers
# again with libFuzzer's counters, and the linker takes these in place of the libraries' own.
cmake_minimum_required(VERSION 3.22)
project(knode_fuzz LANGUAGES CXX)
find_package(knode REQUIRED)

set(root ${CMAKE_CURRENT_SOURCE_DIR}/../..)
set(parsers
  src/knode/core/shape.cpp
  src/knode/core/detail/text.cpp
  src/knode/expression/detail/derivative.cpp
  src/knode/expression/detail/parser.cpp
  src/knode/expression/detail/tape.cpp
  src/knode/field/field_map.cpp
  src/knode/graph/graph.cpp
  src/knode/graph/parameters.cpp
  src/knode/graph/registry.cpp
  src/knode/graph/setting.cpp
  nodes/knode/arrays/axes.cpp
  nodes/knode/arrays/formula.cpp
  nodes/knode/pdf/ops.cpp
  nodes/knode/pdf/detail/make_plan.cpp
  nodes/knode/tracking/ops.cpp
  io/knode/io/job.cpp
  io/knode/io/table.cpp
  io/knode/io/workspace.cpp
  io/knode/io/detail/ascii_map.cpp
  io/knode/io/detail/files.cpp
  io/knode/io/detail/job_field.cpp
  io/knode/io/detail/job_parameters.cpp
  io/knode/io/detail/json.cpp
  io/knode/io/detail/json_patch.cpp
  io/knode/io/detail/node_header.cpp
  io/knode/io/detail/node_table.cpp
  io/knode/io/detail/number_text.cpp
  io/knode/io/detail/records.cpp
  io/knode/io/detail/table_breaks.cpp
  io/knode/io/detail/table_column.cpp
  io/knode/io/detail/table_layout.cpp
  io/knode/io/detail/text_file.cpp
  io/knode/io/detail/workspace_reader.cpp
  io/knode/io/detail/yaml.cpp)
list(TRANSFORM parsers PREPEND ${root}/)

add_executable(knode-fuzz main.cpp targets.cpp ${parsers})
target_include_directories(knode-fuzz PRIVATE ${root}/src ${root}/nodes ${root}/io)
target_compile_options(knode-fuzz PRIVATE -O1 -g1 -D_GLIBCXX_ASSERTIONS
  -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_link_options(knode-fuzz PRIVATE -fsanitize=fuzzer,address,undefined)
target_link_libraries(knode-fuzz PRIVATE knode::nodes knode::io)
