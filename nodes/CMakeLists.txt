add_library(knode_nodes STATIC
  knode/nodes.cpp
  knode/arrays/axes.cpp
  knode/arrays/formula.cpp
  knode/arrays/detail/derivative.cpp
  knode/arrays/detail/expression.cpp
  knode/arrays/detail/parser.cpp
  knode/linalg/matrix_product.cpp)
add_library(knode::nodes ALIAS knode_nodes)
target_include_directories(knode_nodes PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(knode_nodes PUBLIC knode::core)

if(KNODE_DEVICE STREQUAL "CUDA")
  set(blas_source knode/linalg/detail/blas_cuda.cpp)
  set(blas_library CUDA::cusolver)
else()
  set(blas_source knode/linalg/detail/blas_host.cpp)
  set(blas_library LAPACK::LAPACK)
endif()

knode_kernel_sources(knode_nodes
  SOURCES
    knode/arrays/arithmetic.cpp
    knode/arrays/functions.cpp
    knode/arrays/normalize.cpp
    knode/arrays/detail/interpreter.cpp
    knode/linalg/cholesky.cpp
    knode/linalg/renormalize.cpp
    knode/linalg/transpose.cpp
    ${blas_source}
    knode/spectra/histogram.cpp
    knode/statistics/chi2.cpp
    knode/statistics/poisson.cpp
  LIBRARIES Kokkos::kokkoskernels ${blas_library})
