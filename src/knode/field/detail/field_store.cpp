#include <knode/field/detail/field_store.hpp>

namespace knode::detail {
namespace {

std::vector<Bilinear> faces_of(const Grid& grid, const std::vector<FieldNode>& nodes) {
  const Index next_t = grid.axes[2].cells + 1, next_s = next_t * (grid.axes[1].cells + 1);
  std::vector<Bilinear> faces;
  faces.reserve(3 * next_t * grid.axes[0].cells * grid.axes[1].cells);
  for (Index i = 0; i < grid.axes[0].cells; ++i) {
    for (Index n = i * next_s; n < (i + 1) * next_s - next_t; ++n) {
      for (int c = 0; c < 3; ++c) {
        const float corner = nodes[n][c], by_s = nodes[n + next_s][c] - corner,
                    beside = nodes[n + next_t][c];
        faces.push_back(
            {corner, by_s, beside - corner, nodes[n + next_s + next_t][c] - beside - by_s});
      }
    }
  }
  return faces;
}

}  // namespace

const Grid& FieldStore::on_device(const ExecutionSpace& space) {
  if (nodes_.empty()) return grid_;
  faces_ = uploaded("knode::field::faces", space, faces_of(grid_, nodes_));
  grid_.faces = faces_.data<Bilinear>();
  if constexpr (on_gpu) {
    if (grid_.lookup == Lookup::texture) texture_ = make_texture(grid_, nodes_);
  }
  nodes_ = std::vector<FieldNode>();
  return grid_;
}

}  // namespace knode::detail
