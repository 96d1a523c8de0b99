#pragma once

#include <knode/core/detail/memory.hpp>

namespace knode::detail {

/// A buffer of pinned host memory, and a device buffer of the same size. With `in_place`, there is
/// no device buffer, and kernels use the host's.
class Mirrored {
 public:
  explicit Mirrored(Index size, bool in_place = !on_gpu)
      : host_("knode::mirrored::host", size, Buffer::Place::pinned) {
    if (!in_place) device_ = Buffer("knode::mirrored::device", size);
  }

  const Buffer& host() const { return host_; }
  const Buffer& for_kernels() const { return device_.data() ? device_ : host_; }

  /// Queues a copy of `size` doubles on the instance, starting at position `first`.
  void copy(const ExecutionSpace& space, AnnouncedCopy::Direction direction, Index size,
            Index first = 0) const {
    if (!device_.data()) return;
    const bool up = direction == AnnouncedCopy::Direction::up;
    start_copy(space, direction, (up ? device_ : host_).data() + first,
               (up ? host_ : device_).data() + first, size * sizeof(double));
  }

 private:
  Buffer host_, device_;
};

}  // namespace knode::detail
