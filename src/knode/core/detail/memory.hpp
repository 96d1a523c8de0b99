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
  /// `label` must be a string literal.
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

/// Reports everything that happens in its scope to Kokkos Tools as one labelled copy between the
/// host and the device.
class AnnouncedCopy {
 public:
  enum class Direction { up, down };
  AnnouncedCopy(Direction direction, std::size_t bytes);
  ~AnnouncedCopy();
  AnnouncedCopy(const AnnouncedCopy&) = delete;
  AnnouncedCopy& operator=(const AnnouncedCopy&) = delete;
};

/// Queues a copy on the instance. A copy from or to pinned memory can overlap the kernels of other
/// instances.
void start_copy(const ExecutionSpace& space, AnnouncedCopy::Direction direction, void* to,
                const void* from, std::size_t bytes);
/// These two functions return when the copy is complete.
void copy_to_device(const ExecutionSpace& space, void* device, const void* host, std::size_t bytes);
void copy_to_host(const ExecutionSpace& space, void* host, const void* device, std::size_t bytes);

/// Returns a copy of the items in device memory.
template <class T>
Buffer uploaded(const char* label, const ExecutionSpace& space, const std::vector<T>& items) {
  const std::size_t bytes = items.size() * sizeof(T);
  Buffer buffer(label, static_cast<Index>((bytes + sizeof(double) - 1) / sizeof(double)));
  copy_to_device(space, buffer.data(), items.data(), bytes);
  return buffer;
}

/// Returns the machine's memory, or less if a control group or `ulimit -v` limits this process.
double host_memory_bytes();
/// Returns the largest amount of memory that could be allocated on the device at the moment.
double device_memory_bytes();

}  // namespace knode::detail
