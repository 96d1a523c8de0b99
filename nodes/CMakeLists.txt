knode_library(nodes
  knode/nodes.cpp
  knode/arrays/axes.cpp
  knode/arrays/formula.cpp
  knode/arrays/operators.cpp
  knode/bits/ops.cpp
  knode/bits/tiles.cpp
  knode/bits/detail/count_host.cpp
  knode/bits/detail/count_x86.cpp
  knode/bits/detail/sparse_product.cpp
  knode/bits/detail/tile_counter.cpp
  knode/density/detail/acceptance.cpp
  knode/density/detail/application.cpp
  knode/density/detail/calculus.cpp
  knode/density/detail/cautions.cpp
  knode/density/detail/convolution.cpp
  knode/density/detail/decay.cpp
  knode/density/detail/density.cpp
  knode/density/detail/hypatia.cpp
  knode/density/detail/integrator.cpp
  knode/density/detail/likelihood.cpp
  knode/density/detail/plain_shapes.cpp
  knode/density/detail/projections.cpp
  knode/density/detail/separation.cpp
  knode/density/detail/shape.cpp
  knode/density/detail/simulation.cpp
  knode/density/detail/tables.cpp
  knode/density/detail/templates.cpp
  knode/density/detail/tracer.cpp
  knode/linalg/log_determinant.cpp
  knode/linalg/matrix_product.cpp
  knode/neutrino/inverse_beta_decay.cpp
  knode/neutrino/oscillation.cpp
  knode/neutrino/oscillation_probability.cpp
  knode/pdf/fit_fractions.cpp
  knode/pdf/generate.cpp
  knode/pdf/model.cpp
  knode/pdf/ops.cpp
  knode/pdf/unbinned.cpp
  knode/pdf/detail/dataset.cpp
  knode/pdf/detail/device_model.cpp
  knode/pdf/detail/domain.cpp
  knode/pdf/detail/fused_density.cpp
  knode/pdf/detail/make_plan.cpp
  knode/pdf/detail/model_reader.cpp
  knode/pdf/detail/plan.cpp
  knode/pdf/detail/sweep_host.cpp
  knode/search/across_ranks.cpp
  knode/search/kd_tree.cpp
  knode/search/neighbour_ops.cpp
  knode/search/neighbours.cpp
  knode/search/detail/pivots.cpp
  knode/search/detail/selection.cpp
  knode/spectra/quadrature.cpp
  knode/statistics/covariance.cpp
  knode/templates/histfactory.cpp
  knode/templates/interpolation.cpp
  knode/templates/detail/barlow_beeston.cpp
  knode/templates/detail/channel_pictures.cpp
  knode/templates/detail/yield_tables.cpp
  knode/tracking/detector.cpp
  knode/tracking/ops.cpp
  knode/tracking/particle_gun.cpp
  knode/tracking/tables.cpp
  knode/tracking/tracks.cpp
  knode/tracking/detail/detector_op.cpp
  knode/tracking/detail/mass_warnings.cpp
  knode/tracking/detail/op_arguments.cpp
  knode/tracking/detail/table_ops.cpp)
target_link_libraries(knode_nodes PUBLIC knode::core)
target_include_directories(knode_nodes SYSTEM PRIVATE ${Random123_INCLUDE_DIR})
# They include no Kokkos, so that beside a GPU too the host compiler vectorises them.
set_source_files_properties(knode/bits/detail/count_host.cpp knode/pdf/detail/sweep_host.cpp
  PROPERTIES COMPILE_OPTIONS "${knode_vector_options}" SKIP_PRECOMPILE_HEADERS ON)

if(KNODE_DEVICE STREQUAL "CUDA")
  set(backend_sources
    knode/bits/detail/count_cuda.cpp
    knode/linalg/detail/small_products_cuda.cpp
    knode/pdf/detail/sweep_cuda.cpp
    knode/search/detail/radix_sort_cuda.cpp)
  # Hopper's wgmma needs the target sm_90a, and nvcc_wrapper takes only one target. So this file is
  # compiled without Kokkos's flags. The definition has Kokkos's launcher pass it on to nvcc.
  if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.5 AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    add_library(knode_wgmma OBJECT knode/bits/detail/count_wgmma_cuda.cpp)
    target_include_directories(knode_wgmma PRIVATE $<TARGET_PROPERTY:knode_nodes,INCLUDE_DIRECTORIES>)
    target_compile_definitions(knode_wgmma PRIVATE KOKKOS_DEPENDENCE)
    target_compile_options(knode_wgmma PRIVATE
      --expt-relaxed-constexpr -gencode=arch=compute_90a,code=sm_90a)
    target_sources(knode_nodes PRIVATE $<TARGET_OBJECTS:knode_wgmma>)
    set_source_files_properties(knode/bits/detail/count_cuda.cpp
      PROPERTIES COMPILE_DEFINITIONS KNODE_HAS_WGMMA)
  endif()
else()
  target_sources(knode_nodes PRIVATE knode/search/detail/radix_sort_host.cpp)
  # See knode/search/detail/unfused.hpp.
  set_source_files_properties(
    knode/search/across_ranks.cpp knode/search/top_k.cpp knode/search/detail/search.cpp
    PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
endif()

knode_kernel_sources(knode_nodes
  SOURCES
    knode/arrays/arithmetic.cpp
    knode/arrays/conversion.cpp
    knode/arrays/functions.cpp
    knode/arrays/indexing.cpp
    knode/arrays/normalize.cpp
    knode/arrays/product_axis.cpp
    knode/arrays/detail/comparison.cpp
    knode/arrays/detail/index_order.cpp
    knode/arrays/detail/short_parts.cpp
    knode/bits/cooccurrence.cpp
    knode/density/detail/events.cpp
    knode/density/detail/lookup.cpp
    knode/density/detail/panels.cpp
    knode/density/detail/sampler.cpp
    knode/linalg/cholesky.cpp
    knode/linalg/renormalize.cpp
    knode/linalg/transpose.cpp
    ${backend_sources}
    knode/neutrino/detail/paths.cpp
    knode/pdf/detail/asimov.cpp
    knode/pdf/detail/cut.cpp
    knode/pdf/detail/draw.cpp
    knode/pdf/detail/event_sums.cpp
    knode/pdf/detail/fill_table.cpp
    knode/pdf/detail/mesh.cpp
    knode/pdf/detail/negative_density.cpp
    knode/pdf/detail/nll.cpp
    knode/pdf/detail/projection.cpp
    knode/search/top_k.cpp
    knode/search/detail/median_tree.cpp
    knode/search/detail/morton_tree.cpp
    knode/search/detail/search.cpp
    knode/spectra/histogram.cpp
    knode/spectra/interpolate.cpp
    knode/spectra/rebin.cpp
    knode/spectra/response.cpp
    knode/statistics/chi2.cpp
    knode/statistics/poisson.cpp
    knode/statistics/detail/pseudo_data.cpp
    knode/statistics/detail/quadratic_form.cpp
    knode/statistics/detail/weighted_counts.cpp
    knode/templates/detail/yields.cpp
    knode/tracking/fit_tracks.cpp
    knode/tracking/fit_vertices.cpp
    knode/tracking/propagate.cpp
    knode/tracking/simulate_hits.cpp
  LIBRARIES Kokkos::kokkoskernels)
