knode_library(io
  knode/io/campaign_output.cpp
  knode/io/checkpoint.cpp
  knode/io/corpus.cpp
  knode/io/field_file.cpp
  knode/io/input_file.cpp
  knode/io/job.cpp
  knode/io/output_file.cpp
  knode/io/points.cpp
  knode/io/table.cpp
  knode/io/term_matrix.cpp
  knode/io/detail/ascii_map.cpp
  knode/io/detail/dataset.cpp
  knode/io/detail/files.cpp
  knode/io/detail/hdf5_objects.cpp
  knode/io/detail/job_field.cpp
  knode/io/detail/job_parameters.cpp
  knode/io/detail/locate.cpp
  knode/io/detail/lzf.cpp
  knode/io/detail/number_text.cpp
  knode/io/detail/pandas.cpp
  knode/io/detail/records.cpp
  knode/io/detail/table_layout.cpp
  knode/io/detail/units.cpp
  knode/io/detail/yaml.cpp)
target_link_libraries(knode_io PUBLIC knode::core PRIVATE HDF5::HDF5 ${yaml_library} ${utf8proc_LIBRARY})
target_include_directories(knode_io SYSTEM PRIVATE ${utf8proc_INCLUDE_DIR})
