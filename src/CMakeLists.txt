configure_file(knode/config.hpp.in knode/config.hpp)

knode_library(core
  knode/core/array_ref.cpp
  knode/core/context.cpp
  knode/core/host_array.cpp
  knode/core/host_bit_matrix.cpp
  knode/core/shape.cpp
  knode/core/status.cpp
  knode/core/detail/contraction_plan.cpp
  knode/core/detail/dense.cpp
  knode/core/detail/interruption.cpp
  knode/core/detail/process.cpp
  knode/core/detail/text.cpp
  knode/expression/amplitudes.cpp
  knode/expression/complex.cpp
  knode/expression/functions.cpp
  knode/expression/detail/derivative.cpp
  knode/expression/detail/formula_functions.cpp
  knode/expression/detail/macros.cpp
  knode/expression/detail/parser.cpp
  knode/expression/detail/program.cpp
  knode/expression/detail/tape.cpp
  knode/field/field.cpp
  knode/field/field_map.cpp
  knode/field/detail/field_store.cpp
  knode/fusion/detail/disk_cache.cpp
  knode/fusion/detail/group.cpp
  knode/fusion/detail/group_runner.cpp
  knode/fusion/detail/kernel.cpp
  knode/fusion/detail/nvrtc.cpp
  knode/fusion/detail/payoff.cpp
  knode/fusion/detail/source.cpp
  knode/fusion/detail/source_library.cpp
  knode/fusion/detail/tiling.cpp
  knode/graph/balanced_split.cpp
  knode/graph/description.cpp
  knode/graph/evaluator.cpp
  knode/graph/graph.cpp
  knode/graph/graphviz.cpp
  knode/graph/parameters.cpp
  knode/graph/registry.cpp
  knode/graph/setting.cpp
  knode/graph/detail/asimov_builder.cpp
  knode/graph/detail/blinding.cpp
  knode/graph/detail/constraints.cpp
  knode/graph/detail/engine.cpp
  knode/graph/detail/graph_copy.cpp
  knode/graph/detail/inlining.cpp
  knode/graph/detail/layout.cpp
  knode/graph/detail/penalty.cpp
  knode/graph/detail/priors.cpp
  knode/graph/detail/schedule.cpp
  knode/graph/detail/storage.cpp
  knode/graph/detail/toy_builder.cpp
  knode/graph/detail/traversal.cpp
  knode/inference/asimov.cpp
  knode/inference/campaign.cpp
  knode/inference/cls.cpp
  knode/inference/derived.cpp
  knode/inference/fit.cpp
  knode/inference/fit_table.cpp
  knode/inference/impacts.cpp
  knode/inference/interval.cpp
  knode/inference/limit.cpp
  knode/inference/minimizer.cpp
  knode/inference/profile.cpp
  knode/inference/scan.cpp
  knode/inference/signal_grid.cpp
  knode/inference/significance.cpp
  knode/inference/toys.cpp
  knode/inference/warnings.cpp
  knode/inference/detail/asymptotics.cpp
  knode/inference/detail/campaign_text.cpp
  knode/inference/detail/descent.cpp
  knode/inference/detail/fit_messages.cpp
  knode/inference/detail/graph_hints.cpp
  knode/inference/detail/grid_fits.cpp
  knode/inference/detail/held_fits.cpp
  knode/inference/detail/hessian.cpp
  knode/inference/detail/hessian_free.cpp
  knode/inference/detail/inversion.cpp
  knode/inference/detail/convergence.cpp
  knode/inference/detail/metric.cpp
  knode/inference/detail/minuit2.cpp
  knode/inference/detail/profile_likelihood.cpp
  knode/inference/detail/other_basins.cpp
  knode/inference/detail/progress.cpp
  knode/inference/detail/search.cpp
  knode/inference/detail/search_result.cpp
  knode/inference/detail/shear.cpp
  knode/inference/detail/starts.cpp
  knode/inference/detail/test_model.cpp
  knode/inference/detail/test_text.cpp
  knode/inference/detail/toy_tests.cpp
  knode/inference/detail/trust_region.cpp
  knode/inference/detail/weights.cpp
  knode/parallel/balance.cpp
  knode/parallel/ranks.cpp
  knode/parallel/split.cpp
  knode/parallel/detail/pipeline.cpp
  knode/workspace/detail/specification.cpp)
target_compile_features(knode_core PUBLIC cxx_std_20)
target_include_directories(knode_core PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}>)
target_include_directories(knode_core SYSTEM PRIVATE ${Random123_INCLUDE_DIR})
target_link_libraries(knode_core PRIVATE fmt::fmt ${CMAKE_DL_LIBS})

if(KNODE_DEVICE STREQUAL "CUDA")
  set(backend_sources
    knode/blas/detail/blas_cuda.cpp
    knode/field/detail/texture_cuda.cpp
    knode/fusion/detail/compiled_kernel_cuda.cpp
    knode/fusion/detail/interpreter_cuda.cpp)
  set(blas_libraries Kokkos::kokkoskernels CUDA::cusolver)
else()
  set(backend_sources
    knode/blas/detail/blas_host.cpp
    knode/fusion/detail/vector_kernel_host.cpp
    knode/fusion/detail/vector_loops.cpp
    knode/fusion/detail/vector_program.cpp)
  set(blas_libraries LAPACK::LAPACK)
  # A loop that does two operations must round after each.
  set_source_files_properties(knode/fusion/detail/vector_loops.cpp PROPERTIES
    COMPILE_OPTIONS -ffp-contract=off SKIP_PRECOMPILE_HEADERS ON)
endif()

knode_kernel_sources(knode_core SOURCES
  ${backend_sources}
  knode/core/activity.cpp
  knode/core/runtime.cpp
  knode/core/detail/contraction.cpp
  knode/core/detail/memory.cpp
  knode/graph/device_evaluator.cpp
  knode/graph/detail/replay.cpp
  knode/graph/detail/transfer.cpp
  knode/inference/detail/batch_fitter.cpp
  knode/inference/detail/batch_objective.cpp
  knode/inference/detail/toy_fits.cpp
  knode/parallel/detail/event_sum.cpp
  LIBRARIES ${blas_libraries})

if(KNODE_ENABLE_MPI)
  target_link_libraries(knode_core PRIVATE MPI::MPI_C)
  target_compile_definitions(knode_core PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
endif()

if(KNODE_ENABLE_MINUIT2)
  add_library(knode_minuit2 OBJECT knode/inference/detail/minuit2_bridge.cpp)
  set_target_properties(knode_minuit2 PROPERTIES CXX_STANDARD 17)
  target_include_directories(knode_minuit2 PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(knode_minuit2 PRIVATE Minuit2::Minuit2)
  target_sources(knode_core PRIVATE $<TARGET_OBJECTS:knode_minuit2>)
  target_link_libraries(knode_core PRIVATE ${Minuit2_COPIES})
endif()
