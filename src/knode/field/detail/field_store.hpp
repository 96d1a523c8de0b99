#pragma once

#include <knode/core/detail/memory.hpp>
#include <knode/field/detail/grid.hpp>

namespace knode::detail::field {

/// Owns a field's nodes, which are on the host until the field is first used, and then on the
/// device.
class FieldStore {
 public:
  FieldStore(const Grid& grid, std::vector<FieldNode> nodes)
      : grid_(grid), nodes_(std::move(nodes)) {}

  const Grid& on_device(const ExecutionSpace& space);

 private:
  Grid grid_;
  std::vector<FieldNode> nodes_;
  Buffer memory_;
  std::shared_ptr<void> texture_;
};

/// Sets the grid's texture, and returns the texture's owner. It exists only in CUDA builds.
std::shared_ptr<void> make_texture(Grid& grid, const std::vector<FieldNode>& nodes);

}  // namespace knode::detail::field
