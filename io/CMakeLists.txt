add_library(knode_io STATIC
  knode/io/campaign_output.cpp
  knode/io/checkpoint.cpp
  knode/io/corpus.cpp
  knode/io/field_file.cpp
  knode/io/input_file.cpp
  knode/io/job.cpp
  knode/io/output_file.cpp
  knode/io/points.cpp
  knode/io/term_matrix.cpp
  knode/io/detail/ascii_map.cpp
  knode/io/detail/job_field.cpp
  knode/io/detail/job_parameters.cpp
  knode/io/detail/units.cpp
  knode/io/detail/yaml.cpp)
add_library(knode::io ALIAS knode_io)
target_include_directories(knode_io PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(knode_io PUBLIC knode::core PRIVATE HDF5::HDF5 yaml-cpp::yaml-cpp ${utf8proc_LIBRARY})
target_include_directories(knode_io SYSTEM PRIVATE ${utf8proc_INCLUDE_DIR})
