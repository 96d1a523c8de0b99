#include <knode/core/detail/text.hpp>
#include <knode/io/detail/ascii_map.hpp>
#include <knode/io/detail/units.hpp>
#include <knode/io/field_file.hpp>
#include <knode/io/input_file.hpp>

#include <algorithm>

namespace knode::io {
namespace {

namespace fs = std::filesystem;
using knode::detail::require;
using knode::detail::text;

struct Axis {
  const char* name;
  std::vector<double> FieldMap::*nodes;
};
constexpr Axis axes[] = {{"x", &FieldMap::x},
                         {"y", &FieldMap::y},
                         {"r", &FieldMap::r},
                         {"phi", &FieldMap::phi},
                         {"z", &FieldMap::z}};

HostArray read_in_units(const fs::path& file, const std::string& path, const detail::Units& units) {
  HostArray array = read_dataset(file, path);
  const double unit = detail::unit_of(file, path, units).value_or(1);
  for (Index i = 0; i < array.size(); ++i) array[i] *= unit;
  return array;
}

// Runs the action, and puts the file's name in front of any InputError that it throws.
template <class Action>
void in_file(const fs::path& file, Action action) try {
  action();
} catch (const InputError& error) {
  throw InputError(text(file.string(), ": ", error.what()));
}

FieldMap read_hdf5_map(const fs::path& file) {
  const std::vector<std::string> names = list_group(file);
  const auto has = [&](std::string_view name) { return std::ranges::count(names, name) > 0; };
  FieldMap map;
  for (const auto& [name, nodes] : axes) {
    const bool is_needed =
        nodes == &FieldMap::z ||
        (!has("r") && !has("phi") && (nodes == &FieldMap::x || nodes == &FieldMap::y));
    if (!has(name) && !is_needed) continue;
    const HostArray axis =
        read_in_units(file, text("/", name),
                      nodes == &FieldMap::phi ? detail::angle_units() : detail::length_units());
    require(axis.shape().squeezed().rank() <= 1, file.string(), ":/", name,
            ": an axis is a vector, but this has the shape ", axis.shape());
    map.*nodes = axis.values();
  }
  map.b = read_in_units(file, "/b", detail::field_units());
  if (const auto symmetry = read_attribute(file, "/", "symmetry"))
    in_file(file, [&] {
      map.symmetry = parse_symmetry(symmetry->substr(0, symmetry->find_first_of(": ")));
    });
  return map;
}

}  // namespace

FieldMap read_field_map(const fs::path& file) {
  std::vector<std::string> ignored;
  return read_field_map(file, {}, ignored);
}

FieldMap read_field_map(const fs::path& file, const MapOptions& options,
                        std::vector<std::string>& warnings) {
  const bool is_text = !is_hdf5(file);
  require(is_text || !(options.length_unit || options.field_unit), file.string(),
          ": a map in HDF5 names its units in its attributes, and takes no others");
  FieldMap map = is_text ? detail::read_ascii_map(file, options, warnings) : read_hdf5_map(file);
  in_file(file, [&] { map.check(); });
  return map;
}

void write_field_map(OutputFile& file, const FieldMap& map) {
  map.check();
  for (const auto& [name, nodes] : axes) {
    if (!(map.*nodes).empty()) file.write(text("/", name), map.*nodes);
  }
  file.write("/b", map.b);
  file.set_attribute("symmetry", symmetry_name(map.symmetry));
}

}  // namespace knode::io
