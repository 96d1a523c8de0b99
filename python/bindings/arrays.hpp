#pragma once

// Moves arrays between Python's libraries and the device.

#include "session.hpp"

#include <knode/core/detail/memory.hpp>
#include <knode/io/detail/contents.hpp>

#include <nanobind/ndarray.h>

namespace knode::python {

using Doubles = nb::ndarray<const double, nb::c_contig, nb::device::cpu>;

/// Contiguous numbers on the device: another library's array that is used in place, or a copy.
struct DeviceArray {
  nb::ndarray<nb::ro> borrowed;
  detail::Buffer owned;
  ConstNumberArrayRef numbers;
};

/// The handle through which Python holds a DeviceArray.
struct Data {
  std::shared_ptr<const DeviceArray> array;
};

/// Returns a copy of a device array, converted to this type of number. Call it within `compute`.
Data copy_on_device(const ConstNumberArrayRef& numbers, NumberType type);

/// Host memory that is filled without the GIL, and then given to NumPy.
class Download {
 public:
  /// Copies a device array to the host, converted to this type. Call it within `compute`.
  Download(const ConstNumberArrayRef& on_device, NumberType type);
  nb::object to_numpy() &&;

 private:
  std::unique_ptr<std::byte[]> memory_;
  NumberType type_;
  Shape shape_;
};

HostArray to_host_array(const Doubles& array);
nb::object to_numpy(HostArray array);
/// Returns a dict of the datasets by their paths. Texts become lists of str.
nb::dict to_datasets(io::detail::Contents contents);
/// Decodes a text. Bytes that are not UTF-8, as a file may hold them, become replacement
/// characters.
nb::str to_str(const std::string& text);
nb::list to_list(const std::vector<std::string>& texts);

void bind_arrays(nb::module_& module);

}  // namespace knode::python
