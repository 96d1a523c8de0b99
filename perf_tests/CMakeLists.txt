find_package(benchmark REQUIRED)

add_executable(knode-benchmarks dayabay.cpp main.cpp spectrum.cpp transformations.cpp unbinned.cpp)
knode_kernel_sources(knode-benchmarks SOURCES ceilings.cpp)
target_link_libraries(knode-benchmarks PRIVATE knode::nodes knode_dayabay_model benchmark::benchmark)
