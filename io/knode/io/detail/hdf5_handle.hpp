#pragma once

#include <knode/core/number_array_ref.hpp>

#include <hdf5.h>

#include <string>
#include <utility>
#include <vector>

namespace knode::io::detail {

/// Owns an HDF5 identifier of any kind. It also accepts the negative result of a failed call, and
/// is then not valid.
class Handle {
 public:
  explicit Handle(hid_t id = H5I_INVALID_HID) : id_(id) {}
  Handle(Handle&& other) noexcept : id_(other.release()) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle() {
    if (valid()) H5Idec_ref(id_);
  }

  operator hid_t() const { return id_; }
  bool valid() const { return id_ >= 0; }
  hid_t release() { return std::exchange(id_, H5I_INVALID_HID); }

 private:
  hid_t id_;
};

inline hid_t native_type(NumberType type) {
  const hid_t types[] = {H5T_NATIVE_FLOAT, H5T_NATIVE_DOUBLE, H5T_NATIVE_INT32,
                         H5T_NATIVE_INT64, H5T_NATIVE_UINT32, H5T_NATIVE_UINT64};
  return types[static_cast<int>(type)];
}

/// The dataspaces for reading or writing a block of this shape, which starts at row `first` and at
/// this column of a dataset.
struct RowSelection {
  Handle in_file, in_memory;

  RowSelection(hid_t dataset, Index first, const Shape& shape, Index column = 0)
      : in_file(H5Dget_space(dataset)) {
    std::vector<hsize_t> start(shape.rank()), extents(shape.begin(), shape.end());
    start[0] = first;
    if (column > 0) start[1] = column;
    H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start.data(), nullptr, extents.data(), nullptr);
    in_memory = Handle(H5Screate_simple(shape.rank(), extents.data(), nullptr));
  }
};

/// Keeps HDF5 from printing its error stack for the lifetime of this object.
class SuppressErrorStack {
 public:
  SuppressErrorStack() {
    // HDF5's exit handler can crash on a file that failed to close, as on a full disk.
    H5dont_atexit();
    H5Eget_auto2(H5E_DEFAULT, &printer_, &argument_);
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  }
  ~SuppressErrorStack() { H5Eset_auto2(H5E_DEFAULT, printer_, argument_); }
  SuppressErrorStack(const SuppressErrorStack&) = delete;
  SuppressErrorStack& operator=(const SuppressErrorStack&) = delete;

 private:
  H5E_auto2_t printer_ = nullptr;
  void* argument_ = nullptr;
};

/// Returns the root cause of the last failed HDF5 call in one phrase, with a remedy if one is
/// known.
std::string last_cause();

}  // namespace knode::io::detail
