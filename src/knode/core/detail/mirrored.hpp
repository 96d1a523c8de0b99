#pragma once

#include <knode/core/detail/memory.hpp>

namespace knode::detail {

/// Pinned memory on the host, and as much on the device unless kernels use it in place.
class Mirrored {
 public:
  explicit Mirrored(Index size, bool in_place = !on_gpu)
      : host_("knode::mirrored::host", size, Buffer::Place::pinned) {
    if (!in_place) device_ = Buffer("knode::mirrored::device", size);
  }

  const Buffer& host() const { return host_; }
  const Buffer& for_kernels() const { return device_.data() ? device_ : host_; }

  /// Puts a copy of `size` doubles on the instance.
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
