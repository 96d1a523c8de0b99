# A project of its own, for an installed knode: see .ci/installed.
cmake_minimum_required(VERSION 3.22)
project(knode_module LANGUAGES CXX)
find_package(knode REQUIRED)

add_library(module MODULE module.cpp)
target_link_libraries(module PRIVATE knode::nodes knode::io)
