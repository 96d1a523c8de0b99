#include <knode/core/detail/memory.hpp>
#include <knode/core/detail/process.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/core/runtime.hpp>

#include <Kokkos_Core.hpp>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>

namespace knode::detail {
namespace {

using DeviceMemory = ExecutionSpace::memory_space;
using PinnedMemory = Kokkos::SharedHostPinnedSpace;

template <class T, class Memory>
using Bytes = Kokkos::View<T*, Memory, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;

template <class To, class From>
void copy(const ExecutionSpace& space, void* to, const void* from, std::size_t bytes) {
  Kokkos::deep_copy(space, Bytes<char, To>(static_cast<char*>(to), bytes),
                    Bytes<const char, From>(static_cast<const char*>(from), bytes));
}

template <class Use>
void in_memory_of(Buffer::Place place, Use use) {
  if (place == Buffer::Place::device) return use(DeviceMemory());
  use(PinnedMemory());
}

// With small pages, a strided walk through a large matrix misses the TLB at every row.
void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t huge_page = 2 << 20;
  if (!on_gpu && bytes >= 2 * huge_page && std::align(huge_page, huge_page, memory, bytes)) {
    madvise(memory, bytes, MADV_HUGEPAGE);
  }
#endif
}

}  // namespace

Buffer::Buffer(const char* label, Index size, Place place) : size_(size) {
  const std::size_t bytes = std::max<Index>(size, 1) * sizeof(double);
  try {
    void* memory = nullptr;
    in_memory_of(place, [&](const auto& space) { memory = space.allocate(label, bytes); });
    memory_ = {memory, {label, bytes, place}};
  } catch (const std::exception&) {
    throw ComputeError(text("out of memory: cannot allocate ",
                            format_bytes(static_cast<double>(bytes)), " for ", label));
  }
  prefer_huge_pages(memory_.get(), bytes);
}

void Buffer::Free::operator()(void* memory) const {
  in_memory_of(place, [&](const auto& space) { space.deallocate(label, memory, bytes); });
}

AnnouncedCopy::AnnouncedCopy(Direction direction, std::size_t bytes) {
  if (!Kokkos::Tools::profileLibraryLoaded()) return;
  auto to = Kokkos::Tools::make_space_handle(DeviceMemory::name());
  auto from = Kokkos::Tools::make_space_handle(Kokkos::HostSpace::name());
  if (direction == Direction::down) std::swap(to, from);
  const char* label = direction == Direction::up ? upload_label : download_label;
  Kokkos::Tools::beginDeepCopy(to, label, nullptr, from, label, nullptr, bytes);
}

AnnouncedCopy::~AnnouncedCopy() {
  if (Kokkos::Tools::profileLibraryLoaded()) Kokkos::Tools::endDeepCopy();
}

void start_copy(const ExecutionSpace& space, AnnouncedCopy::Direction direction, void* to,
                const void* from, std::size_t bytes) {
  if (bytes == 0) return;
  const AnnouncedCopy announced(direction, bytes);
  if (direction == AnnouncedCopy::Direction::up) {
    copy<DeviceMemory, Kokkos::HostSpace>(space, to, from, bytes);
  } else {
    copy<Kokkos::HostSpace, DeviceMemory>(space, to, from, bytes);
  }
}

void copy_to_device(const ExecutionSpace& space, void* device, const void* host,
                    std::size_t bytes) {
  start_copy(space, AnnouncedCopy::Direction::up, device, host, bytes);
  fence(space);
}

void copy_to_host(const ExecutionSpace& space, void* host, const void* device, std::size_t bytes) {
  start_copy(space, AnnouncedCopy::Direction::down, host, device, bytes);
  fence(space);
}

double host_memory_bytes() {
  static const double bytes = [] {
    rlimit address_space{RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &address_space);
    return std::min(
        {static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE)),
         control_group_limits().memory_bytes, static_cast<double>(address_space.rlim_cur)});
  }();
  return bytes;
}

double device_memory_bytes() {
#ifdef KNODE_BACKEND_CUDA
  std::size_t free = 0, total = 0;
  cudaMemGetInfo(&free, &total);
  return static_cast<double>(free);
#else
  return host_memory_bytes();
#endif
}

}  // namespace knode::detail
