#include <knode/io/detail/hdf5_handle.hpp>
#include <knode/io/detail/lzf.hpp>

#include <algorithm>
#include <cstring>
#include <span>

namespace knode::io::detail {
namespace {

constexpr H5Z_filter_t lzf = 32000;

// Whether LZF must give a whole chunk of the dataset that is being read. It gives less behind a
// filter that packs the data first, such as scale-offset.
thread_local bool expects_whole_chunk = true;

bool gets_whole_chunks(hid_t dataset) {
  const Handle creation(H5Dget_create_plist(dataset));
  for (int k = 0; k < H5Pget_nfilters(creation); ++k) {
    const H5Z_filter_t filter =
        H5Pget_filter2(creation, k, nullptr, nullptr, nullptr, 0, nullptr, nullptr);
    if (filter != H5Z_FILTER_SHUFFLE && filter != H5Z_FILTER_FLETCHER32) return filter == lzf;
  }
  return false;  // as for a virtual dataset, whose sources have the filters
}

// Decompresses `in`, and returns the length of the result, or 0 for damaged data. If `out` is null,
// it only computes the length. Each run starts with a byte whose top three bits are 0 for literal
// bytes, and otherwise give the length of a repetition.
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

// h5py stores the size of a chunk as the filter's third value. HDF5 reads that many bytes from the
// buffer, however few the filter has produced.
std::size_t filter(unsigned flags, std::size_t count, const unsigned* values, std::size_t bytes,
                   std::size_t* room, void** buffer) {
  const std::span in(static_cast<const unsigned char*>(*buffer), bytes);
  const std::size_t size = (flags & H5Z_FLAG_REVERSE) != 0 ? expand(in, nullptr) : 0;
  const std::size_t chunk = count < 3 ? 0 : values[2];
  if (size == 0 || (size < chunk && expects_whole_chunk)) return 0;
  void* out = H5allocate_memory(std::max(size, chunk), size < chunk);
  if (!out) return 0;
  expand(in, static_cast<unsigned char*>(out));
  H5free_memory(*buffer);
  *buffer = out;
  *room = std::max(size, chunk);
  return size;
}

}  // namespace

void register_lzf(hid_t dataset) {
  expects_whole_chunk = gets_whole_chunks(dataset);
  static constexpr H5Z_class2_t decoder{H5Z_CLASS_T_VERS, lzf,     0,     1, "lzf",
                                        nullptr,          nullptr, filter};
  if (H5Zfilter_avail(lzf) <= 0) H5Zregister(&decoder);
}

}  // namespace knode::io::detail
