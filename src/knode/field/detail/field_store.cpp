#include <knode/field/detail/field_store.hpp>

namespace knode::detail::field {

const Grid& FieldStore::on_device(const ExecutionSpace& space) {
  if (nodes_.empty()) return grid_;
  memory_ = uploaded("knode::field", space, nodes_);
  grid_.nodes = memory_.data<FieldNode>();
  if constexpr (on_gpu) {
    if (grid_.lookup == Lookup::texture) texture_ = make_texture(grid_, nodes_);
  }
  nodes_ = std::vector<FieldNode>();
  return grid_;
}

}  // namespace knode::detail::field
