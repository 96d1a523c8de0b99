#include <knode/core/detail/text.hpp>
#include <knode/graph/detail/replay.hpp>

#ifdef KNODE_BACKEND_CUDA
#include <Kokkos_Core.hpp>
#endif

namespace knode::detail::graph {

#ifdef KNODE_BACKEND_CUDA
namespace {

void check(cudaError_t error) {
  if (error != cudaSuccess) throw ComputeError(text("CUDA graph: ", cudaGetErrorString(error)));
}

std::shared_ptr<void> capture(cudaStream_t stream, const std::function<void()>& launch) {
  // The mode is relaxed, because Kokkos calls cudaMalloc for 0 bytes at every team launch.
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  cudaGraph_t graph = nullptr;
  try {
    launch();
  } catch (...) {
    if (cudaStreamEndCapture(stream, &graph) == cudaSuccess) cudaGraphDestroy(graph);
    throw;
  }
  check(cudaStreamEndCapture(stream, &graph));
  cudaGraphExec_t executable = nullptr;
  const cudaError_t error = cudaGraphInstantiateWithFlags(&executable, graph, 0);
  cudaGraphDestroy(graph);
  check(error);
  return {executable, cudaGraphExecDestroy};
}

}  // namespace
#endif

bool Replay::is_available() {
#if defined(KNODE_BACKEND_CUDA) && !defined(KOKKOS_ENABLE_DEBUG_BOUNDS_CHECK)
  // A tool would not see replayed kernels, and its fences cannot be captured.
  return !Kokkos::Tools::profileLibraryLoaded();
#else
  // A Kokkos with bounds checks fences after each launch.
  return false;
#endif
}

bool Replay::run([[maybe_unused]] const ExecutionSpace& space,
                 const std::function<void()>& launch) {
#ifdef KNODE_BACKEND_CUDA
  const cudaStream_t stream = space.cuda_stream();
  if (warm_ && stream != nullptr && is_available()) {
    if (!executable_) executable_ = capture(stream, launch);
    check(cudaGraphLaunch(static_cast<cudaGraphExec_t>(executable_.get()), stream));
    return true;
  }
#endif
  warm_ = true;
  launch();
  return false;
}

}  // namespace knode::detail::graph
