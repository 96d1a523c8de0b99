# Designated initialisers leave out the members whose defaults serve.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
# Nobody replaces knode's functions at load time, so position-independent code may inline them too.
add_compile_options(-fno-semantic-interposition)

# For loops that run on a CPU. These let those with branches and library calls be vectorised; none
# of them changes a value.
set(knode_vector_options -fopenmp-simd -fno-math-errno -fno-trapping-math
  $<$<BOOL:${KNODE_CPU_ARCH}>:-march=${KNODE_CPU_ARCH}>)

if(KNODE_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
  # Optimising instrumented code is slow, and only pays for the loops over arrays.
  add_compile_options(-Og)
  list(APPEND knode_vector_options -O1)
endif()

# For files that define kernels.
add_library(knode_kernel_options INTERFACE)
add_library(knode::kernel_options ALIAS knode_kernel_options)
target_link_libraries(knode_kernel_options INTERFACE Kokkos::kokkos)
if(KNODE_DEVICE STREQUAL "CUDA")
  target_compile_options(knode_kernel_options INTERFACE
    -Wno-unknown-pragmas $<$<NOT:$<CXX_COMPILER_ID:Clang>>:--expt-relaxed-constexpr>)
else()
  target_compile_options(knode_kernel_options INTERFACE ${knode_vector_options})
endif()

# Has a target compile its most common headers once. nvcc cannot do that.
function(knode_precompile target)
  if(KNODE_PRECOMPILE_HEADERS AND NOT KNODE_DEVICE STREQUAL "CUDA")
    target_precompile_headers(${target} PRIVATE
      <algorithm> <any> <cmath> <deque> <filesystem> <functional> <iostream> <map> <memory> <numeric>
      <optional> <set> <span> <sstream> <string> <variant> <vector> ${ARGN})
  endif()
endfunction()

# Makes the static library knode::NAME, whose headers are those under the current folder.
function(knode_library name)
  add_library(knode_${name} STATIC ${ARGN})
  add_library(knode::${name} ALIAS knode_${name})
  target_include_directories(knode_${name} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
  knode_precompile(knode_${name})
endfunction()

# Adds sources that include Kokkos to a target. They are kept apart from its other sources,
# which then need neither Kokkos's flags nor nvcc.
function(knode_kernel_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_library(${target}_kernels OBJECT ${arg_SOURCES})
  target_include_directories(${target}_kernels PRIVATE $<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>)
  target_link_libraries(${target}_kernels PRIVATE knode_kernel_options ${arg_LIBRARIES})
  list(LENGTH arg_SOURCES count)
  if(count GREATER 2)
    knode_precompile(${target}_kernels <Kokkos_Core.hpp>)
  endif()
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:${target}_kernels>)
  foreach(library Kokkos::kokkos ${arg_LIBRARIES})
    target_link_libraries(${target} INTERFACE $<LINK_ONLY:${library}>)
  endforeach()
endfunction()
