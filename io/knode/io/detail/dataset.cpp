#include <knode/core/detail/text.hpp>
#include <knode/io/detail/dataset.hpp>
#include <knode/io/detail/dataset_sources.hpp>
#include <knode/io/detail/pandas.hpp>

#include <algorithm>
#include <cstring>

namespace knode::io::detail {
namespace {

using knode::detail::join;
using knode::detail::require;
using knode::detail::suggestion;

/// How many numbers are read at a time if they must pass through a buffer.
constexpr Index numbers_per_read = 1 << 22;

NumberType narrowest_type(hid_t stored) {
  if (H5Tget_class(stored) == H5T_ENUM) return narrowest_type(Handle(H5Tget_super(stored)));
  const bool wide = H5Tget_size(stored) > 4;
  if (H5Tget_class(stored) == H5T_FLOAT) return wide ? NumberType::float64 : NumberType::float32;
  if (H5Tget_class(stored) == H5T_BITFIELD || H5Tget_sign(stored) == H5T_SGN_NONE)
    return wide ? NumberType::uint64 : NumberType::uint32;
  return wide ? NumberType::int64 : NumberType::int32;
}

}  // namespace

Dataset::Dataset(Location found) : found_(std::move(found)) {
  if (H5Iget_type(found_.object) == H5I_GROUP)
    throw InputError("it is a group, not a dataset; it holds: " + list_contents(found_.object));
  require(H5Iget_type(found_.object) == H5I_DATASET, "it is not a dataset");
  check_sources(found_.object);
  whole_ = stored_ = shape_of(found_.object);
  describe(Handle(H5Dget_type(found_.object)), found_.fields);
  shape_ = whole_;
  if (stands_for_empty(found_.object)) {
    shape_ = stored_ = {0};
  } else if (found_.column) {
    require(whole_.rank() > 0 && found_.column->of == whole_.with(0, 1).size(), "its block of ",
            found_.column->of, " columns has the shape ", whole_);
    shape_ = {whole_[0]};
  }
}

// Follows `fields` from this type down to the numbers, and records the steps. A field that is an
// array adds its axes to the shape.
void Dataset::describe(hid_t type, std::span<const std::string> fields) {
  if (!fields.empty()) {
    const std::vector<std::string> names = fields_of(type);
    const NameMatch match = match_name(fields, names);
    require(match.parts > 0, "the dataset has no field '", fields[0], "'",
            suggestion(fields[0], names));
    steps_.push_back({.field = names[match.index]});
    return describe(Handle(H5Tget_member_type(type, match.index)), fields.subspan(match.parts));
  }
  switch (H5Tget_class(type)) {
    case H5T_BITFIELD:
      is_bitfield_ = true;
      [[fallthrough]];
    case H5T_INTEGER:
    case H5T_FLOAT:
    case H5T_ENUM:
      narrowest_ = narrowest_type(type);
      return;
    case H5T_ARRAY: {
      std::vector<hsize_t> extents(H5Tget_array_ndims(type));
      H5Tget_array_dims2(type, extents.data());
      for (const hsize_t extent : extents) whole_.push_back(static_cast<Index>(extent));
      steps_.push_back({.extents = extents});
      return describe(Handle(H5Tget_super(type)), {});
    }
    case H5T_COMPOUND:
      throw InputError("it is a table: add one of its fields to the path (" +
                       join(fields_of(type)) + ")");
    case H5T_VLEN:
      // pandas stores pickled objects with a type of variable length.
      require(found_.column.has_value(),
              "its rows may differ in length: save them flattened, or padded to one length");
      [[fallthrough]];
    default:
      throw InputError("it does not hold numbers");
  }
}

Handle Dataset::memory_type(hid_t number) const {
  Handle type(H5Tcopy(number));
  for (std::size_t k = steps_.size(); k-- > 0;) {
    const auto& [field, extents] = steps_[k];
    const Handle inner = std::move(type);
    if (extents.empty()) {
      type = Handle(H5Tcreate(H5T_COMPOUND, H5Tget_size(inner)));
      H5Tinsert(type, field.c_str(), 0, inner);
    } else {
      type = Handle(H5Tarray_create2(inner, extents.size(), extents.data()));
    }
  }
  return type;
}

// PyTables stores booleans as bit fields, which HDF5 converts only to other bit fields. For those,
// `values` must have room for 8 bytes for each number.
void Dataset::read_part(NumberType wanted, Index row, Index column, const Shape& part,
                        void* values) const {
  const Handle type = memory_type(is_bitfield_ ? H5T_NATIVE_B64 : native_type(wanted));
  if (part.rank() == 0) {
    read_selection(found_.object, type, H5S_ALL, H5S_ALL, 1, values);
  } else {
    const RowSelection rows(found_.object, row, part, column);
    read_selection(found_.object, type, rows.in_memory, rows.in_file, part.size(), values);
  }
  if (is_bitfield_) {
    H5Tconvert(H5T_NATIVE_UINT64, native_type(wanted), part.size() * H5Tget_size(type) / 8, values,
               nullptr, H5P_DEFAULT);
  }
}

void Dataset::read(double* values) const {
  if (stored_.rank() > 0) return read_rows(NumberType::float64, 0, stored_[0], values);
  read_part(NumberType::float64, 0, 0, {}, values);
}

Shape Dataset::shape_of_rows(Index first, Index count) const {
  require(has_rows() && first >= 0 && count >= 0 && count <= shape_[0] - first, "its shape ",
          stored_, " has no ", count, " rows from row ", first, " on");
  return shape_.with(0, count);
}

void Dataset::read_rows(NumberType wanted, Index first, Index count, void* values) const {
  if (shape_of_rows(first, count).size() == 0) return;
  if (!found_.column && !is_bitfield_)
    return read_part(wanted, first, 0, stored_.with(0, count), values);
  const Index width = whole_.with(0, 1).size(),
              height = std::clamp<Index>(numbers_per_read / width, 1, count);
  const auto bytes = static_cast<Index>(H5Tget_size(native_type(wanted)));
  const Index skipped = found_.column ? found_.column->index : 0, kept = found_.column ? 1 : width;
  std::vector<char> rows(8 * height * width);
  for (Index start = 0; start < count; start += height) {
    const Index here = std::min(height, count - start);
    read_part(wanted, first + start, 0, stored_.with(0, here), rows.data());
    for (Index i = 0; i < here; ++i) {
      std::memcpy(static_cast<char*>(values) + (start + i) * kept * bytes,
                  rows.data() + (i * width + skipped) * bytes, kept * bytes);
    }
  }
}

void Dataset::read_blocks(
    const std::function<void(Index, Index, const ConstArrayRef&)>& use) const {
  require(shape_.rank() == 2 && stored_.rank() == 2, "its shape is ",
          found_.column ? shape_ : stored_, ", not that of a matrix");
  if (shape_.size() == 0) return;
  // A block consists of whole chunks, so that no chunk is decompressed twice.
  std::array<hsize_t, 2> chunk{1, 1};
  const Handle creation(H5Dget_create_plist(found_.object));
  if (H5Pget_layout(creation) == H5D_CHUNKED) H5Pget_chunk(creation, 2, chunk.data());
  const auto extent = [&](int axis, Index other) {
    const auto step = static_cast<Index>(chunk[axis]);
    return std::min(std::max<Index>(numbers_per_read / other / step, 1) * step, shape_[axis]);
  };
  const Index width = extent(1, static_cast<Index>(chunk[0])), height = extent(0, width);
  std::vector<double> values(height * width);
  for (Index row = 0; row < shape_[0]; row += height) {
    for (Index column = 0; column < shape_[1]; column += width) {
      const Shape part{std::min(height, shape_[0] - row), std::min(width, shape_[1] - column)};
      read_part(NumberType::float64, row, column, part, values.data());
      use(row, column, {values.data(), part});
    }
  }
}

}  // namespace knode::io::detail
