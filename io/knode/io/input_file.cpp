#include <knode/core/detail/text.hpp>
#include <knode/io/detail/files.hpp>
#include <knode/io/detail/hdf5_handle.hpp>
#include <knode/io/input_file.hpp>

#include <algorithm>
#include <cstdlib>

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
    Handle next(H5Oopen(found.object, part.c_str(), H5P_DEFAULT));
    if (!next.valid())
      throw InputError(text("'", part, "' cannot be opened (", detail::last_cause(), ")"));
    found.object = std::move(next);
  }
  return found;
}

NumberType narrowest_type(hid_t stored) {
  if (H5Tget_class(stored) == H5T_ENUM) return narrowest_type(Handle(H5Tget_super(stored)));
  const bool wide = H5Tget_size(stored) > 4;
  if (H5Tget_class(stored) == H5T_FLOAT) return wide ? NumberType::float64 : NumberType::float32;
  if (H5Tget_sign(stored) == H5T_SGN_NONE) return wide ? NumberType::uint64 : NumberType::uint32;
  return wide ? NumberType::int64 : NumberType::int32;
}

// What a dataset is in memory.
struct Outline {
  Shape shape;
  NumberType wanted, narrowest;
};

// The type in memory that picks the fields out of the stored type. A field that is an array adds
// its axes to the shape.
Handle memory_type(hid_t stored, std::span<const std::string> fields, Outline& outline) {
  if (!fields.empty()) {
    const std::vector<std::string> names = fields_of(stored);
    const auto found = std::ranges::find(names, fields[0]);
    if (found == names.end()) {
      throw InputError(
          text("the dataset has no field '", fields[0], "'", suggestion(fields[0], names)));
    }
    const Handle member(H5Tget_member_type(stored, found - names.begin()));
    const Handle inner = memory_type(member, fields.subspan(1), outline);
    Handle outer(H5Tcreate(H5T_COMPOUND, H5Tget_size(inner)));
    H5Tinsert(outer, fields[0].c_str(), 0, inner);
    return outer;
  }
  switch (H5Tget_class(stored)) {
    case H5T_INTEGER:
    case H5T_FLOAT:
    case H5T_ENUM:
      outline.narrowest = narrowest_type(stored);
      return Handle(H5Tcopy(detail::native_type(outline.wanted)));
    case H5T_ARRAY: {
      std::array<hsize_t, H5S_MAX_RANK> extents{};
      const int rank = H5Tget_array_dims2(stored, extents.data());
      for (int d = 0; d < rank; ++d) outline.shape.push_back(static_cast<Index>(extents[d]));
      const Handle element = memory_type(Handle(H5Tget_super(stored)), {}, outline);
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

// Why a read failed. HDF5 would blame a missing filter on its folder of plug-ins.
std::string read_failure(hid_t dataset) {
  std::string cause = detail::last_cause();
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

// HDF5 reads zeros for the sources of a virtual dataset that it does not find.
void check_virtual_sources(hid_t dataset, const std::filesystem::path& file) {
  const Handle creation(H5Dget_create_plist(dataset));
  if (H5Pget_layout(creation) != H5D_VIRTUAL || std::getenv("HDF5_VDS_PREFIX")) return;
  std::size_t count = 0;
  H5Pget_virtual_count(creation, &count);
  for (std::size_t k = 0; k < count; ++k) {
    const auto name_by = [&](auto get) {
      std::string name(get(creation, k, nullptr, 0), '\0');
      get(creation, k, name.data(), name.size() + 1);
      return name;
    };
    const std::string source = name_by(H5Pget_virtual_filename),
                      path = name_by(H5Pget_virtual_dsetname);
    if (source == "." || (source + path).find('%') != std::string::npos) continue;  // a pattern
    const auto has_path = [&](const std::filesystem::path& candidate) {
      const Handle other(H5Fopen(candidate.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
      return other.valid() && Handle(H5Dopen2(other, path.c_str(), H5P_DEFAULT)).valid();
    };
    const std::filesystem::path folder = file.parent_path(), given = source;
    require(has_path(given) || has_path(folder / given) ||
                (given.is_absolute() && has_path(folder / given.filename())),
            "it is a virtual dataset, and its source ", source, ":", path, " is missing");
  }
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

// Calls use(dataset, type, outline) with the type that it has in memory.
template <class Use>
auto with_dataset(const std::filesystem::path& file, const std::string& path, Use use,
                  NumberType wanted = NumberType::float64) {
  return with_object(file, path, [&](const Located& found) {
    if (H5Iget_type(found.object) == H5I_GROUP) {
      throw InputError("it is a group, not a dataset; it holds: " + join(links_of(found.object)));
    }
    require(H5Iget_type(found.object) == H5I_DATASET, "it is not a dataset");
    check_virtual_sources(found.object, file);
    Outline outline{shape_of(found.object), wanted, wanted};
    const Handle type = memory_type(Handle(H5Dget_type(found.object)), found.fields, outline);
    return use(found.object, type, outline);
  });
}

void read(hid_t dataset, hid_t type, hid_t in_memory, hid_t in_file, Index size, void* values) {
  if (size > 0 && H5Dread(dataset, type, in_memory, in_file, H5P_DEFAULT, values) < 0)
    throw InputError("it cannot be read (" + read_failure(dataset) + ")");
}

// `room` gets the shape of the rows, and returns the memory for them.
template <class Room>
void read_rows_into(const std::filesystem::path& file, const std::string& path, Index first,
                    Index count, NumberType wanted, Room room) {
  const auto read_them = [&](hid_t dataset, hid_t type, const Outline& outline) {
    const Shape stored = shape_of(dataset);
    require(stored.rank() > 0 && first >= 0 && count >= 0 && count <= stored[0] - first,
            "its shape ", stored, " has no ", count, " rows from row ", first, " on");
    const detail::RowSelection rows(dataset, first, stored.with(0, count));
    const Shape shape = outline.shape.with(0, count);
    read(dataset, type, rows.in_memory, rows.in_file, shape.size(), room(shape));
  };
  with_dataset(file, path, read_them, wanted);
}

auto room_in(void* memory, Index size) {
  return [=](const Shape& shape) {
    require(shape.size() == size, "rows of shape ", shape, " are not ", size, " numbers");
    return memory;
  };
}

// Calls use(attribute, its number of elements), if there is one of that name.
template <class Use>
auto with_attribute(const std::filesystem::path& file, const std::string& path,
                    const std::string& name, Use use) {
  return with_object(file, path, [&](const Located& found) -> std::optional<decltype(use(0, 0))> {
    if (H5Aexists(found.object, name.c_str()) <= 0) return std::nullopt;
    const Handle attribute(H5Aopen(found.object, name.c_str(), H5P_DEFAULT));
    return use(attribute, H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))));
  });
}

// `read` gets the memory for so many texts of that type.
template <class Read>
std::vector<std::string> texts_of(hid_t type, Index count, Read read) {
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
    throw InputError(
        text("its attribute '", name, "' cannot be read (", detail::last_cause(), ")"));
}

}  // namespace

HostArray read_dataset(const std::filesystem::path& file, const std::string& path) {
  return with_dataset(file, path, [](hid_t dataset, hid_t type, const Outline& outline) {
    HostArray array = HostArray::zeros(outline.shape);
    read(dataset, type, H5S_ALL, H5S_ALL, array.size(), array.data());
    return array;
  });
}

Shape dataset_shape(const std::filesystem::path& file, const std::string& path) {
  return with_dataset(file, path,
                      [](hid_t, hid_t, const Outline& outline) { return outline.shape; });
}

NumberType dataset_type(const std::filesystem::path& file, const std::string& path) {
  return with_dataset(file, path,
                      [](hid_t, hid_t, const Outline& outline) { return outline.narrowest; });
}

std::optional<Index> column_length(const std::filesystem::path& file, const std::string& path) {
  return with_dataset(file, path, [](hid_t dataset, hid_t, const Outline& outline) {
    const Shape& shape = outline.shape;
    const bool is_column = shape_of(dataset).rank() > 0 && shape.with(0, 1).size() == 1;
    return is_column ? std::optional(shape[0]) : std::nullopt;
  });
}

HostArray read_rows(const std::filesystem::path& file, const std::string& path, Index first,
                    Index count) {
  HostArray array;
  read_rows_into(file, path, first, count, NumberType::float64, [&](const Shape& shape) {
    array = HostArray::zeros(shape);
    return array.data();
  });
  return array;
}

void read_rows(const std::filesystem::path& file, const std::string& path, Index first, Index count,
               std::span<double> values) {
  read_rows_into(file, path, first, count, NumberType::float64,
                 room_in(values.data(), std::ssize(values)));
}

void read_numbers(const std::filesystem::path& file, const std::string& path, Index first,
                  const NumberArrayRef& on_host) {
  require(on_host.shape.rank() > 0, path, ": a scalar has no rows");
  read_rows_into(file, path, first, on_host.shape[0], on_host.type,
                 room_in(on_host.data, on_host.size()));
}

void read_blocks(const std::filesystem::path& file, const std::string& path,
                 const std::function<void(Index, Index, const ConstArrayRef&)>& use) {
  with_dataset(file, path, [&](hid_t dataset, hid_t type, const Outline& outline) {
    const Shape& shape = outline.shape;
    require(shape.rank() == 2 && shape_of(dataset).rank() == 2, "its shape is ", shape_of(dataset),
            ", not that of a matrix");
    if (shape.size() == 0) return;
    // Whole chunks, so that none is decompressed twice.
    std::array<hsize_t, 2> chunk{1, 1};
    const Handle creation(H5Dget_create_plist(dataset));
    if (H5Pget_layout(creation) == H5D_CHUNKED) H5Pget_chunk(creation, 2, chunk.data());
    const auto extent = [&](int axis, Index other) {
      constexpr Index elements = 1 << 22;
      const auto step = static_cast<Index>(chunk[axis]);
      return std::min(std::max<Index>(elements / other / step, 1) * step, shape[axis]);
    };
    const Index width = extent(1, static_cast<Index>(chunk[0])), height = extent(0, width);
    std::vector<double> values(height * width);
    for (Index row = 0; row < shape[0]; row += height) {
      for (Index column = 0; column < shape[1]; column += width) {
        const Shape part{std::min(height, shape[0] - row), std::min(width, shape[1] - column)};
        const detail::RowSelection block(dataset, row, part, column);
        read(dataset, type, block.in_memory, block.in_file, part.size(), values.data());
        use(row, column, {values.data(), part});
      }
    }
  });
}

std::vector<std::string> read_texts(const std::filesystem::path& file, const std::string& path) {
  return with_object(file, path, [&](const Located& found) {
    require(H5Iget_type(found.object) == H5I_DATASET, "it is not a dataset");
    const Handle type(H5Dget_type(found.object));
    const Index count = shape_of(found.object).size();
    if (H5Tget_class(type) == H5T_INTEGER) {
      std::vector<Index> numbers(count);
      read(found.object, H5T_NATIVE_INT64, H5S_ALL, H5S_ALL, count, numbers.data());
      std::vector<std::string> texts(count);
      std::ranges::transform(numbers, texts.begin(), [](Index n) { return std::to_string(n); });
      return texts;
    }
    require(H5Tget_class(type) == H5T_STRING, "it does not hold texts");
    return texts_of(type, count, [&](void* memory) {
      read(found.object, type, H5S_ALL, H5S_ALL, count, memory);
    });
  });
}

std::optional<std::string> read_attribute(const std::filesystem::path& file,
                                          const std::string& path, const std::string& name) {
  return with_attribute(file, path, name, [&](hid_t attribute, Index count) {
    const Handle type(H5Aget_type(attribute));
    require(H5Tget_class(type) == H5T_STRING && count == 1, "its attribute '", name,
            "' is not a text");
    return texts_of(type, 1,
                    [&](void* memory) { read_attribute_into(attribute, name, type, memory); })[0];
  });
}

std::optional<std::vector<double>> read_number_attribute(const std::filesystem::path& file,
                                                         const std::string& path,
                                                         const std::string& name) {
  return with_attribute(file, path, name, [&](hid_t attribute, Index count) {
    std::vector<double> values(count);
    if (count > 0) read_attribute_into(attribute, name, H5T_NATIVE_DOUBLE, values.data());
    return values;
  });
}

bool is_dataset(const std::filesystem::path& file, const std::string& path) {
  return with_object(file, "/", [&](const Located& root) {
    const Handle object(H5Oopen(root.object, path.c_str(), H5P_DEFAULT));
    return object.valid() && H5Iget_type(object) == H5I_DATASET;
  });
}

bool is_hdf5(const std::filesystem::path& file) {
  detail::open_for_reading(file);
  const detail::Silence silence;
  return H5Fis_hdf5(file.c_str()) > 0;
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
