#include <knode/core/detail/text.hpp>
#include <knode/tracking/detector.hpp>

#include <algorithm>

namespace knode {

using detail::require;
using detail::tracking::layer_size;
using detail::tracking::shaped_layer_size;

namespace {

void check(const Layer& layer) {
  layer.plane.check();
  for (const double sigma : layer.resolution)
    require(sigma >= 1e-12, "a resolution must be positive, or infinite for none, not ", sigma);
  require(layer.thickness >= 0 && layer.thickness < infinity, "its thickness cannot be ",
          layer.thickness);
  const auto [length, density, z_over_a, excitation] = layer.material;
  require(length > 0 && excitation > 0 && density >= 0 && z_over_a >= 0 &&
              density + z_over_a + excitation < infinity,
          "a material needs a positive radiation length and excitation energy, and a density "
          "and Z/A that are not negative");
  require(layer.radius >= 0 && layer.radius < infinity, "its radius cannot be ", layer.radius);
  const auto [low, high] = layer.extent;
  require(low < high && (layer.radius > 0 || high > 0), "its range [", low, ", ", high,
          "] is empty");
  require(!layer.polar || layer.radius == 0, "a cylinder cannot be polar");
  require(!layer.polar || (layer.resolution[0] < infinity) == (layer.resolution[1] < infinity),
          "a polar disc must measure both coordinates; a strip of length L has the resolution "
          "L / sqrt(12) along it");
}

bool has_shape(const Layer& layer) {
  return layer.radius > 0 || layer.extent != Layer().extent || layer.polar;
}

}  // namespace

Material Material::named(std::string_view name) {
  static const std::map<std::string, Material, std::less<>> known{
      {"air", {30390, 1.205e-3, 0.49919, 85.7}},
      {"aluminium", {8.897, 2.699, 0.48181, 166}},
      {"beryllium", {35.28, 1.848, 0.44384, 63.7}},
      {"carbon", {19.32, 2.210, 0.49955, 78}},
      {"copper", {1.436, 8.960, 0.45636, 322}},
      {"iron", {1.757, 7.874, 0.46557, 286}},
      {"lead", {0.5612, 11.35, 0.39575, 823}},
      {"polystyrene", {41.31, 1.060, 0.53768, 68.7}},
      {"silicon", {}}};
  if (const auto found = known.find(name); found != known.end()) return found->second;
  throw InputError(detail::text("unknown material '", name, "'",
                                detail::suggestion(name, detail::keys_of(known))));
}

HostArray detector_table(const std::vector<Layer>& layers) {
  const bool has_shapes = std::ranges::any_of(layers, has_shape);
  std::vector<double> table;
  const auto add = [&](const auto& numbers) {
    table.insert(table.end(), numbers.begin(), numbers.end());
  };
  for (const Layer& layer : layers) {
    try {
      check(layer);
    } catch (const InputError& error) {
      throw InputError(detail::text("layer ", &layer - layers.data(), ": ", error.what()));
    }
    const auto [length, density, z_over_a, excitation] = layer.material;
    for (const Point& point : {layer.plane.origin, layer.plane.u, layer.plane.v}) add(point);
    add(layer.resolution);
    add(std::array{layer.thickness, length, density, z_over_a, excitation});
    if (has_shapes)
      add(std::array{layer.radius, layer.extent[0], layer.extent[1], layer.polar ? 1.0 : 0.0});
  }
  const Shape shape{std::ssize(layers), has_shapes ? shaped_layer_size : layer_size};
  detail::tracking::check_detector("detector", shape);
  return {shape, std::move(table)};
}

std::vector<Layer> detector_layers(const HostArray& table) {
  std::vector<Layer> layers(detail::tracking::check_detector("detector_layers", table.shape()));
  const Index width = table.shape()[1];
  const double* row = table.data();
  for (Layer& layer : layers) {
    const auto point = [&](int k) { return Point{row[k], row[k + 1], row[k + 2]}; };
    layer = {{point(0), point(3), point(6)},
             {row[9], row[10]},
             row[11],
             {row[12], row[13], row[14], row[15]}};
    if (width == shaped_layer_size) {
      layer.radius = row[16];
      layer.extent = {row[17], row[18]};
      layer.polar = row[19] != 0;
    }
    row += width;
  }
  return layers;
}

Index detail::tracking::check_detector(std::string_view function, const Shape& table) {
  require(table.rank() == 2 && (table[1] == layer_size || table[1] == shaped_layer_size), function,
          ": 'detector' has the shape ", table, ", not [layers, ", layer_size, "] or [layers, ",
          shaped_layer_size, "]");
  require(table[0] >= 1 && table[0] <= max_layers, function, ": a detector has from 1 to ",
          max_layers, " layers, not ", table[0]);
  return table[0];
}

void detail::tracking::check_mass(std::string_view function, double mass) {
  require(mass >= 1e-4 && mass <= 1e4, function, ": the mass must be from 1e-4 to 1e4 GeV, not ",
          mass);
}

}  // namespace knode
