find_package(benchmark REQUIRED)

add_executable(knode-benchmarks main.cpp spectrum.cpp transformations.cpp unbinned.cpp)
knode_kernel_sources(knode-benchmarks SOURCES ceilings.cpp)
target_link_libraries(knode-benchmarks PRIVATE knode::nodes benchmark::benchmark)
