# The defaults of a build that pip starts. The user's -D options have been set before, and so win.
set(KNODE_BACKEND Auto CACHE STRING "The Kokkos execution space")
set(KNODE_BUILD_PYTHON ON CACHE BOOL "Build the Python module")

# pip keeps the wheels that it builds, and an environment often serves all machines of a cluster.
# So the kernels are for a common level of x86-64 if this machine has it, and never for `native`.
if(NOT DEFINED KNODE_CPU_ARCH)
  include(CheckCSourceRuns)
  if(NOT CMAKE_CROSSCOMPILING)
    set(CMAKE_REQUIRED_DEFINITIONS -DKNODE_LEVEL=3 -DKNODE_CHECK_AT_START)
    check_c_source_runs("#include \"${PROJECT_SOURCE_DIR}/cmake/processor.c\"
      int main(void) { return 0; }" KNODE_RUNS_X86_64_V3)
    unset(CMAKE_REQUIRED_DEFINITIONS)
  endif()
  set(arch "")
  if(KNODE_RUNS_X86_64_V3)
    set(arch x86-64-v3)
  endif()
  set(KNODE_CPU_ARCH "${arch}" CACHE STRING "The -march of the CPU kernels")
endif()
