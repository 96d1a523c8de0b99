#include <knode/io/detail/lzf.hpp>

#include <hdf5.h>

#include <cstring>
#include <span>

namespace knode::io::detail {
namespace {

constexpr H5Z_filter_t lzf = 32000;

// Returns the length, or 0 for damaged data; without `out` it only counts. A run starts with a byte
// whose top three bits are 0 for literal bytes, and otherwise give the length of a repetition.
std::size_t expand(std::span<const unsigned char> in, unsigned char* out) {
  std::size_t size = 0;
  for (std::size_t at = 0; at < in.size();) {
    const std::size_t kind = in[at] >> 5U, low = in[at] & 31U;
    const std::size_t operands = kind == 0 ? low + 1 : kind == 7 ? 2 : 1;
    if (operands > in.size() - ++at) return 0;
    if (kind == 0) {
      if (out) std::memcpy(out + size, &in[at], operands);
      size += operands;
    } else {
      const std::size_t length = kind + 2 + (kind == 7 ? in[at] : 0);
      const std::size_t back = (low << 8U) + in[at + operands - 1] + 1;
      if (back > size) return 0;
      for (std::size_t k = size; out && k < size + length; ++k) out[k] = out[k - back];
      size += length;
    }
    at += operands;
  }
  return size;
}

// h5py's third value is the size of a chunk, and HDF5 would read that much whatever came out.
std::size_t filter(unsigned flags, std::size_t count, const unsigned* values, std::size_t bytes,
                   std::size_t* room, void** buffer) {
  const std::span in(static_cast<const unsigned char*>(*buffer), bytes);
  const std::size_t size = (flags & H5Z_FLAG_REVERSE) != 0 ? expand(in, nullptr) : 0;
  void* out =
      size > 0 && (count < 3 || size >= values[2]) ? H5allocate_memory(size, false) : nullptr;
  if (!out) return 0;
  expand(in, static_cast<unsigned char*>(out));
  H5free_memory(*buffer);
  *buffer = out;
  return *room = size;
}

}  // namespace

void offer_lzf() {
  static constexpr H5Z_class2_t decoder{H5Z_CLASS_T_VERS, lzf,     0,     1, "lzf",
                                        nullptr,          nullptr, filter};
  if (H5Zfilter_avail(lzf) <= 0) H5Zregister(&decoder);
}

}  // namespace knode::io::detail
