add_executable(knode
  knode/fit.cpp
  knode/graph.cpp
  knode/info.cpp
  knode/job_command.cpp
  knode/main.cpp
  knode/ops.cpp
  knode/report.cpp
  knode/run.cpp)
target_link_libraries(knode PRIVATE knode::nodes knode::io CLI11::CLI11 fmt::fmt)

add_executable(knode-peak-fit peak_fit.cpp)
target_link_libraries(knode-peak-fit PRIVATE knode::nodes knode::io)

add_custom_target(knode_programs DEPENDS knode knode-peak-fit)
