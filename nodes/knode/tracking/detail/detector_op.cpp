// The op `detector`.

#include <knode/core/detail/text.hpp>
#include <knode/tracking/detail/op_arguments.hpp>
#include <knode/tracking/detector.hpp>

namespace knode::detail::tracking {
namespace {

std::vector<Material> materials_of(const Arguments& a, Index count) {
  std::vector<Material> materials(count);
  if (!a.has("material")) return materials;
  const std::span<const Setting> items = a["material"].list();
  const auto is_name = [&](const Setting& item) {
    return item.kind == Setting::Kind::word && !detail::is_numeral(item.word) &&
           !a.defines(item.word);
  };
  if (items.empty() || !is_name(items[0])) {
    const HostArray table = rows(a, "material", count, 4);
    for (Index k = 0; k < count; ++k)
      materials[k] = {table[4 * k], table[4 * k + 1], table[4 * k + 2], table[4 * k + 3]};
    return materials;
  }
  if (items.size() != 1 && std::ssize(items) != count)
    a["material"].fail(text("'material' has ", items.size(), " names for ", count, " layers"));
  for (Index k = 0; k < count; ++k) materials[k] = Material::named(items[k % items.size()].text());
  return materials;
}

HostArray column_or_zeros(const Arguments& a, const char* key, Index count) {
  return a.has(key) ? rows(a, key, count, 1) : HostArray::zeros({count});
}

// Returns layers of which only the surfaces are set.
std::vector<Layer> surfaces_of(const Arguments& a) {
  std::vector<Layer> layers;
  if (a.has("planes")) {
    for (const Plane& plane : planes_of(a, "planes")) layers.push_back({plane});
  } else if (a.has("z")) {
    const HostArray z = constant(a, "z"), angles = column_or_zeros(a, "angle", z.size());
    for (Index k = 0; k < z.size(); ++k) layers.push_back({Plane::at_z(z[k], angles[k])});
  } else {
    const HostArray radii = constant(a, "radius");
    for (const double radius : radii.values()) {
      if (!(radius > 0))
        a["radius"].fail(text("layer ", layers.size(), ": its radius cannot be ", radius));
      layers.push_back({.radius = radius});
    }
  }
  return layers;
}

std::vector<Layer> layers_of(const Arguments& a) {
  const bool round = a.has("radius");
  const auto only_for = [&](const char* key, bool fits, const char* kind) {
    if (a.has(key) && !fits) a[key].fail(text("'", key, "' is only for ", kind));
  };
  only_for("angle", a.has("z"), "layers that are given by 'z'");
  only_for("z_range", round, "cylinders; a disc has an 'r_range'");
  only_for("r_range", !round, "discs; a cylinder has a 'z_range'");
  only_for("polar", !round, "discs");

  std::vector<Layer> layers = surfaces_of(a);
  const Index count = std::ssize(layers);
  const HostArray resolution = rows(a, "resolution", count, 2),
                  thickness = column_or_zeros(a, "thickness", count);
  const std::vector<Material> materials = materials_of(a, count);
  const char* range = round ? "z_range" : "r_range";
  const HostArray extents = a.has(range) ? rows(a, range, count, 2) : HostArray();
  for (Index k = 0; k < count; ++k) {
    Layer& layer = layers[k];
    layer.resolution = {resolution[2 * k], resolution[2 * k + 1]};
    layer.thickness = thickness[k];
    layer.material = materials[k];
    if (a.has(range)) layer.extent = {extents[2 * k], extents[2 * k + 1]};
    layer.polar = a.has("polar") && a["polar"].boolean();
  }
  return layers;
}

std::vector<Layer> joined_parts(const Arguments& a) {
  for (const Setting& entry : a.settings().entries()) {
    if (entry.key != "op" && entry.key != "parts")
      entry.fail(text("'", entry.key, "' belongs in each of the parts"));
  }
  std::vector<Layer> layers;
  for (const Setting& part : a["parts"].list()) {
    const HostArray table = constant(a, part);
    check_detector("'parts'", table.shape());
    std::ranges::copy(detector_layers(table), std::back_inserter(layers));
  }
  return layers;
}

Results build_detector(const Arguments& a) {
  // In Python, a list of detectors that is passed without a keyword arrives as 'z'.
  if (a.has("z") && a["z"].items.size() > 1 && a["z"].items[0].contents)
    a["z"].fail("'z' takes a number for each layer; to join detectors, list them in 'parts'");
  if (a.has("z") + a.has("planes") + a.has("radius") + a.has("parts") != 1) {
    throw InputError(
        "it needs one of 'z', 'radius' and 'planes'; for layers of several kinds, make a detector "
        "of each kind and join them with 'parts'");
  }
  return a.graph().constant(detector_table(a.has("parts") ? joined_parts(a) : layers_of(a)));
}

}  // namespace

void add_detector_op(Registry& registry) {
  registry.add({"detector",
                "Thin planes, discs and cylinders that measure and scatter tracks",
                {{"z", "of each layer, in cm"},
                 {"angle", "from x to its u, in radians (0)"},
                 {"planes", "or any planes: [layers, 3, 3] of [origin, u, v]"},
                 {"radius", "or cylinders about the z axis, whose u is r phi and whose v is z"},
                 {"parts", "or a list of detectors to join, in the order of flight"},
                 {"resolution", "along u and v in cm, [2] or [layers, 2]; .inf for none"},
                 {"thickness", "cm (0)"},
                 {"material", "names, or [X0 cm, g/cm^3, Z/A, I eV] (silicon)"},
                 {"z_range", "that a cylinder covers, [2] or [layers, 2] (all)"},
                 {"r_range", "the radii that make a plane a disc, [2] or [layers, 2] (all)"},
                 {"polar", "true if a disc's resolutions are along r phi and r (false)"}},
                build_detector});
}

}  // namespace knode::detail::tracking
