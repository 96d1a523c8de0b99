#include <knode/io/detail/files.hpp>
#include <knode/io/detail/job_field.hpp>
#include <knode/io/field_file.hpp>

#include <algorithm>

namespace knode::io::detail {
namespace {

int sources_of(const Setting& input) {
  const std::array keys{"field_map", "uniform", "example"};
  return static_cast<int>(
      std::ranges::count_if(keys, [&](const char* key) { return input.find(key) != nullptr; }));
}

Point point_of(const Setting& setting) {
  const std::span<const Setting> items = setting.list();
  if (items.size() != 3) setting.fail("'" + setting.key + "' must be [x, y, z]");
  return {items[0].number(), items[1].number(), items[2].number()};
}

}  // namespace

bool is_field(const Setting& input) {
  return input.kind == Setting::Kind::map && sources_of(input) > 0;
}

std::filesystem::path field_file(const Setting& input, const std::filesystem::path& folder) {
  const Setting* file = input.find("field_map");
  return file ? path_from(folder, file->text()) : "";
}

Field make_field(const Setting& input, const std::filesystem::path& file,
                 std::vector<std::string>& warnings) {
  input.allow_keys(
      {"field_map", "uniform", "example", "symmetry", "position", "scale", "lookup", "outside"});
  if (sources_of(input) != 1)
    input.fail("a field needs one of 'field_map', 'uniform' and 'example'");
  FieldOptions options;
  if (const Setting* position = input.find("position")) options.position = point_of(*position);
  options.scale = input.number_or("scale", options.scale);
  if (const Setting* lookup = input.find("lookup"))
    options.lookup = static_cast<Lookup>(lookup->choice({"linear", "nearest", "texture"}));
  if (const Setting* outside = input.find("outside"))
    options.outside = static_cast<Outside>(outside->choice({"zero", "clamp", "wrap"}));

  if (file.empty() && input.find("uniform")) {
    if (const Setting* symmetry = input.find("symmetry"); symmetry && symmetry->text() != "none")
      symmetry->fail("a uniform field takes no symmetry");
    Point b = point_of(input["uniform"]);
    for (double& component : b) component *= options.scale;
    return Field(b);
  }
  if (file.empty()) input["example"].choice({"dipole"});
  FieldMap map = file.empty() ? example_dipole() : read_field_map(file, {}, warnings);
  if (const Setting* symmetry = input.find("symmetry"))
    map.symmetry = parse_symmetry(symmetry->text());
  return Field(map, options);
}

}  // namespace knode::io::detail
