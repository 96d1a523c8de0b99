#include "arrays.hpp"

#include <knode/arrays/conversion.hpp>
#include <knode/arrays/detail/comparison.hpp>
#include <knode/core/detail/text.hpp>

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace knode::python {
namespace {

using detail::require;
using io::detail::Entry;

nb::dlpack::dtype dtype_of(NumberType type) {
  return detail::with_number_type(type, []<class T>(T) { return nb::dtype<T>(); });
}

template <class Array>
Shape shape_of(const Array& array) {
  return Shape(std::span(array.shape_ptr(), array.ndim()));
}

// Returns the array's numbers if knode can use them as they are, and nothing if the array must be
// converted first.
template <class Array>
std::optional<ConstNumberArrayRef> numbers_of(const Array& array) {
  Index stride = 1;
  for (std::size_t axis = array.ndim(); axis-- > 0; stride *= array.shape_ptr()[axis]) {
    if (array.shape(axis) > 1 && array.size() > 0 && array.stride(axis) != stride)
      return std::nullopt;
  }
  using enum NumberType;
  for (const NumberType type : {float32, float64, int32, int64, uint32, uint64}) {
    const bool is_aligned = reinterpret_cast<std::uintptr_t>(array.data()) % bytes_of(type) == 0;
    if (array.dtype() == dtype_of(type) && is_aligned)
      return ConstNumberArrayRef(array.data(), type, shape_of(array));
  }
  return std::nullopt;
}

std::shared_ptr<DeviceArray> allocate(NumberType type, const Shape& shape) {
  auto array = make_retiring<DeviceArray>();
  array->numbers = {nullptr, type, shape};
  array->owned = {"knode::python::array", (array->numbers.bytes() + 7) / 8};
  array->numbers.data = array->owned.data();
  return array;
}

std::optional<Data> import_array(const nb::ndarray<nb::ro>& source, bool copy) {
  const std::optional<ConstNumberArrayRef> numbers = numbers_of(source);
  if (!numbers) return std::nullopt;
  const bool is_on_host = source.device_type() == nb::device::cpu::value;
  require(is_on_host || on_gpu, "this build of knode takes only arrays in the host's memory");
  Data data;
  if (is_on_host && on_gpu) {
    compute([&] {
      const auto array = allocate(numbers->type, numbers->shape);
      detail::copy_to_device(default_space(), array->owned.data(), numbers->data, numbers->bytes());
      data = {array};
    });
  } else if (copy || numbers->size() == 0) {
    compute([&] { data = copy_on_device(*numbers, numbers->type); });
  } else {
    data = {make_retiring<DeviceArray>(DeviceArray{source, {}, *numbers})};
  }
  return data;
}

template <class Framework, class Owner>
nb::object wrap(Owner owner, const ConstNumberArrayRef& numbers, int device_type, int device) {
  const nb::capsule keeper(new Owner(std::move(owner)),
                           [](void* kept) noexcept { delete static_cast<Owner*>(kept); });
  const std::vector<std::size_t> extents(numbers.shape.begin(), numbers.shape.end());
  return nb::cast(nb::ndarray<Framework>(const_cast<void*>(numbers.data), extents.size(),
                                         extents.data(), keeper, nullptr, dtype_of(numbers.type),
                                         device_type, device));
}

template <class Owner>
nb::object wrap_for_numpy(Owner owner, const ConstNumberArrayRef& numbers) {
  return wrap<nb::numpy>(std::move(owner), numbers, nb::device::cpu::value, 0);
}

// Returns the array for DLPack. It first waits for the device, so that a consumer may use the array
// on any stream.
nb::object export_array(const Data& data) {
  int device = 0;
  compute([&] {
    fence(default_space());
    device = detail::device_number();
  });
  return wrap<nb::array_api>(data.array, data.array->numbers,
                             on_gpu ? nb::device::cuda::value : nb::device::cpu::value, device);
}

nb::object download(const Data& data) {
  std::optional<Download> result;
  compute([&] { result.emplace(data.array->numbers, data.array->numbers.type); });
  return std::move(*result).to_numpy();
}

bool are_identical(const Data& a, const Data& b) {
  bool result = false;
  compute([&] {
    result = detail::arrays::are_identical(default_space(), a.array->numbers, b.array->numbers);
  });
  return result;
}

void save(const std::filesystem::path& path, const std::vector<std::filesystem::path>& inputs,
          const std::map<std::string, nb::ndarray<nb::ro, nb::device::cpu>>& arrays,
          const std::map<std::string, std::vector<std::string>>& texts,
          const std::map<std::string, std::string>& attributes) {
  exclusively([&] {
    io::OutputFile file(path, inputs);
    for (const auto& [name, array] : arrays) {
      const std::optional<ConstNumberArrayRef> numbers = numbers_of(array);
      if (!numbers) throw InputError(name + ": it is no contiguous array of numbers");
      file.write_numbers(name, *numbers);
    }
    for (const auto& [name, list] : texts) file.write_texts(name, list);
    for (const auto& [name, text] : attributes) file.set_attribute(name, text);
    file.commit();
  });
}

}  // namespace

Data copy_on_device(const ConstNumberArrayRef& numbers, NumberType type) {
  const auto array = allocate(type, numbers.shape);
  detail::arrays::convert(default_space(), numbers, {array->owned.data(), type, numbers.shape});
  fence(default_space());
  return {array};
}

Download::Download(const ConstNumberArrayRef& on_device, NumberType type)
    : type_(type), shape_(on_device.shape) {
  const Index bytes = shape_.size() * bytes_of(type);
  memory_ = std::make_unique_for_overwrite<std::byte[]>(bytes);
  const Data converted = type == on_device.type ? Data() : copy_on_device(on_device, type);
  detail::copy_to_host(default_space(), memory_.get(),
                       converted.array ? converted.array->numbers.data : on_device.data, bytes);
}

nb::object Download::to_numpy() && {
  const ConstNumberArrayRef numbers(memory_.get(), type_, shape_);
  return wrap_for_numpy(std::move(memory_), numbers);
}

HostArray to_host_array(const Doubles& array) {
  return {shape_of(array), {array.data(), array.data() + array.size()}};
}

nb::object to_numpy(HostArray array) {
  const ConstNumberArrayRef numbers(array.data(), NumberType::float64, array.shape());
  return wrap_for_numpy(std::move(array), numbers);
}

nb::str to_str(const std::string& text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace");
  if (!decoded) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

nb::list to_list(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(to_str(text));
  return list;
}

nb::dict to_datasets(io::detail::Contents contents) {
  nb::dict datasets;
  for (Entry& entry : contents) {
    const nb::object value = entry.kind == Entry::Kind::texts ? to_list(entry.texts)
                                                              : to_numpy(std::move(entry.numbers));
    datasets[to_str(entry.path)] =
        entry.kind == Entry::Kind::integers ? value.attr("astype")("int64") : value;
  }
  return datasets;
}

void bind_arrays(nb::module_& module) {
  nb::class_<Data>(module, "Data")
      .def_prop_ro("shape",
                   [](const Data& data) {
                     const Shape& shape = data.array->numbers.shape;
                     return std::vector(shape.begin(), shape.end());
                   })
      .def("is_identical_to", are_identical)
      .def("export", export_array)
      .def("download", download);
  module.def("import_array", import_array, nb::arg().noconvert(), nb::arg());
  module.def("save", save);
  module.def("path_part", [](const std::string& name) { return io::path_part(name); });
}

}  // namespace knode::python
