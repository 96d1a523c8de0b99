#pragma once

#include <knode/config.hpp>
#include <knode/core/shape.hpp>

#include <cstddef>
#include <memory>
#include <vector>

namespace knode::detail {

/// Uninitialised memory, counted in doubles, that is freed with this object.
class Buffer {
 public:
  enum class Place {
    device,
    pinned  ///< host memory that kernels can read and write
  };

  Buffer() = default;
  /// `label` must be a literal.
  Buffer(const char* label, Index size, Place place = Place::device);

  template <class T = double>
  T* data() const {
    return static_cast<T*>(memory_.get());
  }
  Index size() const { return size_; }

 private:
  struct Free {
    const char* label;
    std::size_t bytes;
    Place place;
    void operator()(void* memory) const;
  };
  std::unique_ptr<void, Free> memory_{nullptr, {}};
  Index size_ = 0;
};

inline constexpr const char* upload_label = "knode::upload";
inline constexpr const char* download_label = "knode::download";

/// Shows Kokkos Tools what happens in its scope as one labelled copy across the bus.
class AnnouncedCopy {
 public:
  enum class Direction { up, down };
  AnnouncedCopy(Direction direction, std::size_t bytes);
  ~AnnouncedCopy();
  AnnouncedCopy(const AnnouncedCopy&) = delete;
  AnnouncedCopy& operator=(const AnnouncedCopy&) = delete;
};

/// Puts a copy on the instance. From or to pinned memory, it overlaps other instances' kernels.
void start_copy(const ExecutionSpace& space, AnnouncedCopy::Direction direction, void* to,
                const void* from, std::size_t bytes);
/// These return when the copy is complete.
void copy_to_device(const ExecutionSpace& space, void* device, const void* host, std::size_t bytes);
void copy_to_host(const ExecutionSpace& space, void* host, const void* device, std::size_t bytes);

/// A copy of the items on the device.
template <class T>
Buffer uploaded(const char* label, const ExecutionSpace& space, const std::vector<T>& items) {
  const std::size_t bytes = items.size() * sizeof(T);
  Buffer buffer(label, static_cast<Index>((bytes + sizeof(double) - 1) / sizeof(double)));
  copy_to_device(space, buffer.data(), items.data(), bytes);
  return buffer;
}

/// The machine's memory, or less if a control group or `ulimit -v` allows this process less.
double host_memory_bytes();
/// The most that could be allocated on the device now.
double device_memory_bytes();

}  // namespace knode::detail
