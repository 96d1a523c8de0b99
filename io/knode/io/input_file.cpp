#include <knode/core/detail/text.hpp>
#include <knode/io/detail/files.hpp>
#include <knode/io/detail/hdf5_handle.hpp>
#include <knode/io/input_file.hpp>

#include <algorithm>

namespace knode::io {
namespace {

using detail::Handle;
using knode::detail::join;
using knode::detail::require;
using knode::detail::suggestion;
using knode::detail::text;

Handle open_file(const std::filesystem::path& file) {
  Handle handle(H5Fopen(file.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
  if (!handle.valid())
    throw InputError(text("it cannot be opened as HDF5 (", detail::last_cause(), ")"));
  return handle;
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

// The object at a path, and the parts of the path that go on inside a dataset.
struct Located {
  Handle object;
  std::vector<std::string> fields;
};

Located locate(hid_t file, const std::string& path) {
  Located found{Handle(H5Oopen(file, "/", H5P_DEFAULT)), {}};
  std::istringstream parts(path);
  for (std::string part; std::getline(parts, part, '/');) {
    if (part.empty()) continue;
    if (H5Iget_type(found.object) != H5I_GROUP) {
      found.fields.push_back(part);
      continue;
    }
    if (H5Lexists(found.object, part.c_str(), H5P_DEFAULT) <= 0) {
      throw InputError(text("there is no '", part, "'", suggestion(part, links_of(found.object))));
    }
    found.object = Handle(H5Oopen(found.object, part.c_str(), H5P_DEFAULT));
    if (!found.object.valid())
      throw InputError(text("'", part, "' cannot be opened (", detail::last_cause(), ")"));
  }
  return found;
}

// The type in memory that picks the fields out of the stored type, as doubles. A field that is an
// array adds its axes to the shape.
Handle memory_type(hid_t stored, std::span<const std::string> fields, Shape& shape) {
  if (!fields.empty()) {
    const std::vector<std::string> names = fields_of(stored);
    const auto found = std::ranges::find(names, fields[0]);
    require(found != names.end(), "the dataset has no field '", fields[0], "'",
            suggestion(fields[0], names));
    const Handle member(H5Tget_member_type(stored, found - names.begin()));
    const Handle inner = memory_type(member, fields.subspan(1), shape);
    Handle outer(H5Tcreate(H5T_COMPOUND, H5Tget_size(inner)));
    H5Tinsert(outer, fields[0].c_str(), 0, inner);
    return outer;
  }
  switch (H5Tget_class(stored)) {
    case H5T_INTEGER:
    case H5T_FLOAT:
    case H5T_ENUM:
      return Handle(H5Tcopy(H5T_NATIVE_DOUBLE));
    case H5T_ARRAY: {
      std::array<hsize_t, H5S_MAX_RANK> extents{};
      const int rank = H5Tget_array_dims2(stored, extents.data());
      for (int d = 0; d < rank; ++d) shape.push_back(static_cast<Index>(extents[d]));
      const Handle element = memory_type(Handle(H5Tget_super(stored)), {}, shape);
      return Handle(H5Tarray_create2(element, rank, extents.data()));
    }
    case H5T_COMPOUND:
      throw InputError("it is a table: add one of its fields to the path (" +
                       join(fields_of(stored)) + ")");
    default:
      throw InputError("it does not hold numbers");
  }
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

// Opens the file, finds the path and calls use(located), with the place in any error.
template <class Use>
auto with_object(const std::filesystem::path& file, const std::string& path, Use use) {
  detail::open_for_reading(file);
  const detail::Silence silence;
  try {
    const Handle handle = open_file(file);
    return use(locate(handle, path));
  } catch (const InputError& error) {
    throw InputError(text(file.string(), ":", path, ": ", error.what()));
  }
}

}  // namespace

HostArray read_dataset(const std::filesystem::path& file, const std::string& path) {
  return with_object(file, path, [](const Located& found) {
    if (H5Iget_type(found.object) != H5I_DATASET) {
      throw InputError("it is a group, not a dataset; it holds: " + join(links_of(found.object)));
    }
    Shape shape = shape_of(found.object);
    const Handle type = memory_type(Handle(H5Dget_type(found.object)), found.fields, shape);
    HostArray array = HostArray::zeros(shape);
    if (array.size() > 0 &&
        H5Dread(found.object, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, array.data()) < 0) {
      throw InputError("it cannot be read (" + detail::last_cause() + ")");
    }
    return array;
  });
}

std::vector<std::string> list_group(const std::filesystem::path& file, const std::string& group) {
  return with_object(file, group, [](const Located& found) {
    require(H5Iget_type(found.object) == H5I_GROUP, "it is not a group");
    return links_of(found.object);
  });
}

std::string hdf5_version() {
  unsigned major = 0, minor = 0, release = 0;
  H5get_libversion(&major, &minor, &release);
  return text(major, '.', minor, '.', release);
}

}  // namespace knode::io
