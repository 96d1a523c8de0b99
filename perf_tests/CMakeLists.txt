find_package(benchmark REQUIRED)

add_executable(knode-benchmarks
  dayabay.cpp main.cpp spectrum.cpp tracks.cpp transformations.cpp unbinned.cpp)
knode_kernel_sources(knode-benchmarks SOURCES ceilings.cpp)
target_link_libraries(knode-benchmarks PRIVATE knode::nodes knode_dayabay_model benchmark::benchmark)
# Its peer gets the instructions that the kernels have.
set_source_files_properties(tracks.cpp PROPERTIES COMPILE_OPTIONS "${knode_vector_options}")
