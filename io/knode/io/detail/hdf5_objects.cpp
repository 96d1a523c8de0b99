#include <knode/core/detail/text.hpp>
#include <knode/io/detail/dataset_sources.hpp>
#include <knode/io/detail/hdf5_objects.hpp>
#include <knode/io/detail/lzf.hpp>
#include <knode/io/detail/reached_files.hpp>

#include <algorithm>

namespace knode::io::detail {
namespace {

using knode::detail::require;
using knode::detail::text;

// Returns the reason why a read failed. For a missing filter, HDF5's own message would blame its
// folder of plug-ins.
std::string read_failure(hid_t dataset) {
  std::string cause = last_cause();
  const Handle creation(H5Dget_create_plist(dataset));
  for (int k = 0; k < H5Pget_nfilters(creation); ++k) {
    std::array<char, 64> name{};
    const H5Z_filter_t filter =
        H5Pget_filter2(creation, k, nullptr, nullptr, nullptr, name.size(), name.data(), nullptr);
    if (H5Zfilter_avail(filter) <= 0) {
      return text("it needs the filter '", name.data(), "', number ", filter,
                  ": set HDF5_PLUGIN_PATH, or save it with gzip");
    }
  }
  return cause;
}

// Returns `count` strings of this type. `read` is called with the memory that it must fill.
template <class Read>
std::vector<std::string> read_texts(hid_t type, Index count, Read read) {
  const bool is_variable = H5Tis_variable_str(type) > 0;
  const std::size_t width = H5Tget_size(type);
  std::vector<char*> pointers(is_variable ? count : 0);
  std::string characters(is_variable ? 0 : count * width, '\0');
  read(is_variable ? static_cast<void*>(pointers.data()) : characters.data());
  std::vector<std::string> texts;
  for (Index i = 0; i < count; ++i) {
    std::string value = !is_variable  ? characters.substr(i * width, width)
                        : pointers[i] ? pointers[i]
                                      : "";
    if (is_variable) H5free_memory(pointers[i]);
    value.resize(std::min(value.find('\0'), value.size()));
    texts.push_back(value.substr(0, value.find_last_not_of(' ') + 1));  // Fortran pads with spaces
  }
  return texts;
}

void read_attribute_into(hid_t attribute, const std::string& name, hid_t type, void* values) {
  if (H5Aread(attribute, type, values) < 0)
    throw InputError(text("its attribute '", name, "' cannot be read (", last_cause(), ")"));
}

// Returns use(attribute, number of elements), or nothing if there is no attribute of that name.
template <class Use>
auto with_attribute(hid_t object, const std::string& name, Use use)
    -> std::optional<decltype(use(0, 0))> {
  if (H5Aexists(object, name.c_str()) <= 0) return std::nullopt;
  const Handle attribute(H5Aopen(object, name.c_str(), H5P_DEFAULT));
  return use(attribute, H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))));
}

}  // namespace

Handle open_object(hid_t location, const std::string& path, std::string* cause) {
  const auto record_parent = [](const char* file, const char*, const char*, const char*, unsigned*,
                                hid_t, void*) -> herr_t {
    InputScope::record(file);
    return 0;
  };
  const Handle access(H5Pcreate(H5P_LINK_ACCESS));
  H5Pset_elink_cb(access, record_parent, nullptr);
  Handle object(H5Oopen(location, path.c_str(), access));
  if (object.valid()) InputScope::record(name_from(H5Fget_name, object));
  if (!object.valid() && cause) *cause = last_cause();
  return object;
}

std::vector<std::string> links_of(hid_t group) {
  std::vector<std::string> names;
  const auto add = [](hid_t, const char* name, const H5L_info_t*, void* list) -> herr_t {
    static_cast<std::vector<std::string>*>(list)->emplace_back(name);
    return 0;
  };
  H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, nullptr, add, &names);
  return names;
}

std::vector<std::string> fields_of(hid_t type) {
  std::vector<std::string> names;
  for (int k = 0; H5Tget_class(type) == H5T_COMPOUND && k < H5Tget_nmembers(type); ++k) {
    char* name = H5Tget_member_name(type, k);
    names.emplace_back(name);
    H5free_memory(name);
  }
  return names;
}

Shape shape_of(hid_t dataset) {
  const Handle space(H5Dget_space(dataset));
  if (H5Sget_simple_extent_type(space) == H5S_NULL) return {0};
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  const int rank = H5Sget_simple_extent_dims(space, extents.data(), nullptr);
  Shape shape;
  for (int d = 0; d < rank; ++d) shape.push_back(static_cast<Index>(extents[d]));
  return shape;
}

void read_selection(hid_t dataset, hid_t type, hid_t in_memory, hid_t in_file, Index size,
                    void* values) {
  if (size == 0) return;
  register_lzf(dataset);
  if (H5Dread(dataset, type, in_memory, in_file, H5P_DEFAULT, values) < 0)
    throw InputError("it cannot be read (" + read_failure(dataset) + ")");
}

std::vector<std::string> texts_of(hid_t dataset) {
  require(H5Iget_type(dataset) == H5I_DATASET, "it is not a dataset");
  check_sources(dataset);
  const Handle type(H5Dget_type(dataset));
  const Index count = shape_of(dataset).size();
  if (H5Tget_class(type) == H5T_INTEGER) {
    std::vector<Index> numbers(count);
    const bool is_signed = H5Tget_sign(type) != H5T_SGN_NONE;
    read_selection(dataset, is_signed ? H5T_NATIVE_INT64 : H5T_NATIVE_UINT64, H5S_ALL, H5S_ALL,
                   count, numbers.data());
    std::vector<std::string> texts(count);
    std::ranges::transform(numbers, texts.begin(), [&](Index n) {
      return is_signed ? std::to_string(n) : std::to_string(static_cast<std::uint64_t>(n));
    });
    return texts;
  }
  require(H5Tget_class(type) == H5T_STRING, "it does not hold texts");
  return read_texts(type, count, [&](void* memory) {
    read_selection(dataset, type, H5S_ALL, H5S_ALL, count, memory);
  });
}

std::optional<std::string> text_attribute(hid_t object, const std::string& name) {
  return with_attribute(object, name, [&](hid_t attribute, Index count) {
    const Handle type(H5Aget_type(attribute));
    require(H5Tget_class(type) == H5T_STRING && count == 1, "its attribute '", name,
            "' is not a text");
    return read_texts(type, 1,
                      [&](void* memory) { read_attribute_into(attribute, name, type, memory); })[0];
  });
}

std::optional<std::vector<double>> number_attribute(hid_t object, const std::string& name) {
  return with_attribute(object, name, [&](hid_t attribute, Index count) {
    std::vector<double> values(count);
    if (count > 0) read_attribute_into(attribute, name, H5T_NATIVE_DOUBLE, values.data());
    return values;
  });
}

}  // namespace knode::io::detail
