cmake_minimum_required(VERSION 3.22)
project(own_node LANGUAGES CXX)

if(NOT TARGET knode::nodes)
  find_package(knode 0.1 REQUIRED)
endif()

add_executable(own-node own_node.cpp)
target_link_libraries(own-node PRIVATE knode::nodes knode::io knode::kernel_options)
