#include <knode/core/detail/text.hpp>
#include <knode/io/detail/dataset.hpp>
#include <knode/io/detail/files.hpp>
#include <knode/io/detail/reached_files.hpp>
#include <knode/io/input_file.hpp>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace knode::io {
namespace {

using detail::Dataset;
using detail::Handle;
using detail::Location;
using knode::detail::require;
using knode::detail::text;

Handle open_file(const std::filesystem::path& file) {
  Handle handle(H5Fopen(file.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
  if (!handle.valid()) {
    const std::string cause = detail::last_cause();
    require(cause != std::strerror(EWOULDBLOCK), "it is locked: close any program that writes it");
    const std::string foreign = detail::foreign_format(file);
    require(foreign.empty(), foreign);
    throw InputError(text("it cannot be opened as HDF5 (", cause, ")",
                          detail::is_named_csv(file) ? "; 'knode convert' reads CSV" : ""));
  }
  return handle;
}

// Opens the file, follows the path and returns use(location). The file and the path are put in
// front of any InputError.
template <class Use>
auto with_object(const std::filesystem::path& file, const std::string& path, Use use) {
  detail::open_for_reading(file);
  const detail::SuppressErrorStack suppress;
  const detail::InputScope scope(file);
  try {
    const Handle handle = open_file(file);
    return use(detail::locate(handle, path));
  } catch (const InputError& error) {
    throw InputError(text(file.string(), ":", path, ": ", error.what()));
  }
}

template <class Use>
auto with_dataset(const std::filesystem::path& file, const std::string& path, Use use) {
  return with_object(file, path, [&](Location found) { return use(Dataset(std::move(found))); });
}

void read_rows_into(const std::filesystem::path& file, const std::string& path, Index first,
                    Index count, NumberType wanted, void* values, Index size) {
  with_dataset(file, path, [&](const Dataset& dataset) {
    const Shape shape = dataset.shape_of_rows(first, count);
    require(shape.size() == size, "rows of shape ", shape, " are not ", size, " numbers");
    dataset.read_rows(wanted, first, count, values);
  });
}

}  // namespace

HostArray read_dataset(const std::filesystem::path& file, const std::string& path) {
  return with_dataset(file, path, [](const Dataset& dataset) {
    HostArray array = HostArray::zeros(dataset.shape());
    dataset.read(array.data());
    return array;
  });
}

Shape dataset_shape(const std::filesystem::path& file, const std::string& path) {
  return with_dataset(file, path, [](const Dataset& dataset) { return dataset.shape(); });
}

NumberType dataset_type(const std::filesystem::path& file, const std::string& path) {
  return with_dataset(file, path, [](const Dataset& dataset) { return dataset.type(); });
}

std::optional<Index> column_length(const std::filesystem::path& file, const std::string& path) {
  return with_dataset(file, path, [](const Dataset& dataset) {
    const bool is_column = dataset.has_rows() && dataset.shape().with(0, 1).size() == 1;
    return is_column ? std::optional(dataset.shape()[0]) : std::nullopt;
  });
}

HostArray read_rows(const std::filesystem::path& file, const std::string& path, Index first,
                    Index count) {
  return with_dataset(file, path, [&](const Dataset& dataset) {
    HostArray array = HostArray::zeros(dataset.shape_of_rows(first, count));
    dataset.read_rows(NumberType::float64, first, count, array.data());
    return array;
  });
}

void read_rows(const std::filesystem::path& file, const std::string& path, Index first, Index count,
               std::span<double> values) {
  read_rows_into(file, path, first, count, NumberType::float64, values.data(), std::ssize(values));
}

void read_numbers(const std::filesystem::path& file, const std::string& path, Index first,
                  const NumberArrayRef& on_host) {
  require(on_host.shape.rank() > 0, path, ": a scalar has no rows");
  read_rows_into(file, path, first, on_host.shape[0], on_host.type, on_host.data, on_host.size());
}

void read_blocks(const std::filesystem::path& file, const std::string& path,
                 const std::function<void(Index, Index, const ConstArrayRef&)>& use) {
  with_dataset(file, path, [&](const Dataset& dataset) { dataset.read_blocks(use); });
}

std::vector<std::string> read_texts(const std::filesystem::path& file, const std::string& path) {
  return with_object(file, path,
                     [](const Location& found) { return detail::texts_of(found.object); });
}

std::optional<std::string> read_attribute(const std::filesystem::path& file,
                                          const std::string& path, const std::string& name) {
  return with_object(file, path, [&](const Location& found) {
    return detail::text_attribute(found.object, name);
  });
}

std::optional<std::vector<double>> read_number_attribute(const std::filesystem::path& file,
                                                         const std::string& path,
                                                         const std::string& name) {
  return with_object(file, path, [&](const Location& found) {
    return detail::number_attribute(found.object, name);
  });
}

bool is_dataset(const std::filesystem::path& file, const std::string& path) {
  return with_object(file, "/", [&](const Location& root) {
    const Handle object = detail::open_object(root.object, path);
    return object.valid() && H5Iget_type(object) == H5I_DATASET;
  });
}

bool is_hdf5(const std::filesystem::path& file) {
  detail::open_for_reading(file);
  const detail::SuppressErrorStack suppress;
  return H5Fis_hdf5(file.c_str()) > 0;
}

std::vector<std::string> list_group(const std::filesystem::path& file, const std::string& group) {
  return with_object(file, group, [](const Location& found) {
    if (H5Iget_type(found.object) == H5I_GROUP) return detail::names_in(found.object);
    std::vector<std::string> fields = detail::fields_of(Handle(H5Dget_type(found.object)));
    require(!fields.empty() && found.fields.empty(), "it is not a group, nor a compound table");
    std::ranges::sort(fields);
    return fields;
  });
}

std::string hdf5_version() {
  unsigned major = 0, minor = 0, release = 0;
  H5get_libversion(&major, &minor, &release);
  return text(major, '.', minor, '.', release);
}

}  // namespace knode::io
