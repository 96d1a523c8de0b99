#include <knode/core/detail/text.hpp>
#include <knode/field/detail/field_store.hpp>

#include <cuda_runtime.h>

namespace knode::detail::field {
namespace {

void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  cudaGetLastError();  // or the next launch would report it again
  throw ComputeError(text("the field map cannot be made a texture: ", cudaGetErrorString(error)));
}

}  // namespace

std::shared_ptr<void> make_texture(Grid& grid, const std::vector<FieldNode>& nodes) {
  // A texture's first axis is the fastest.
  const cudaExtent extent =
      make_cudaExtent(grid.axes[2].cells + 1, grid.axes[1].cells + 1, grid.axes[0].cells + 1);
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float4>();
  cudaArray_t array = nullptr;
  check(cudaMalloc3DArray(&array, &format, extent));
  const std::shared_ptr<cudaArray> memory(array, cudaFreeArray);

  cudaMemcpy3DParms copy{};
  copy.srcPtr = make_cudaPitchedPtr(const_cast<FieldNode*>(nodes.data()),
                                    extent.width * sizeof(FieldNode), extent.width, extent.height);
  copy.dstArray = array;
  copy.extent = extent;
  copy.kind = cudaMemcpyHostToDevice;
  const AnnouncedCopy announced(AnnouncedCopy::Direction::up, nodes.size() * sizeof(FieldNode));
  check(cudaMemcpy3D(&copy));
  check(cudaStreamSynchronize(nullptr));  // a copy from pageable memory may return early

  cudaResourceDesc resource{.resType = cudaResourceTypeArray};
  resource.res.array.array = array;
  const cudaTextureDesc sampling{
      .addressMode = {cudaAddressModeClamp, cudaAddressModeClamp, cudaAddressModeClamp},
      .filterMode = cudaFilterModeLinear};
  cudaTextureObject_t texture = 0;
  check(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
  grid.texture = texture;
  return {array, [memory, texture](void*) { cudaDestroyTextureObject(texture); }};
}

}  // namespace knode::detail::field
