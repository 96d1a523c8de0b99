#include <knode/core/detail/text.hpp>
#include <knode/tracking/detector.hpp>

namespace knode {

using detail::require;

Material Material::named(std::string_view name) {
  static const std::map<std::string, Material, std::less<>> known{
      {"aluminium", {8.897, 2.699, 0.48181, 166}},
      {"beryllium", {35.28, 1.848, 0.44384, 63.7}},
      {"copper", {1.436, 8.960, 0.45636, 322}},
      {"polystyrene", {41.31, 1.060, 0.53768, 68.7}},
      {"silicon", {}}};
  if (const auto found = known.find(name); found != known.end()) return found->second;
  throw InputError(detail::text("unknown material '", name, "'",
                                detail::suggestion(name, detail::keys_of(known))));
}

HostArray detector_table(const std::vector<Layer>& layers) {
  std::vector<double> table;
  const auto add = [&](const auto& numbers) {
    table.insert(table.end(), numbers.begin(), numbers.end());
  };
  for (const auto& [plane, resolution, thickness, material] : layers) {
    const std::size_t number = table.size() / detail::tracking::layer_size;
    try {
      plane.check();
      for (const double sigma : resolution) {
        require(sigma >= 1e-12, "a resolution must be positive, or infinite for none, not ", sigma);
      }
      require(thickness >= 0 && thickness < infinity, "its thickness cannot be ", thickness);
      const auto [length, density, z_over_a, excitation] = material;
      require(length > 0 && excitation > 0 && density >= 0 && z_over_a >= 0 &&
                  density + z_over_a + excitation < infinity,
              "a material needs a positive radiation length and excitation energy, and a density "
              "and Z/A that are not negative");
      for (const Point& point : {plane.origin, plane.u, plane.v}) add(point);
      add(resolution);
      add(std::array{thickness, length, density, z_over_a, excitation});
    } catch (const InputError& error) {
      throw InputError(detail::text("layer ", number, ": ", error.what()));
    }
  }
  const Shape shape{std::ssize(layers), detail::tracking::layer_size};
  detail::tracking::check_detector("detector", shape);
  return {shape, std::move(table)};
}

Index detail::tracking::check_detector(std::string_view function, const Shape& table) {
  require(table.rank() == 2 && table[1] == layer_size, function, ": 'detector' has the shape ",
          table, ", not [layers, ", layer_size, "]");
  require(table[0] >= 1 && table[0] <= max_layers, function, ": a detector has from 1 to ",
          max_layers, " layers, not ", table[0]);
  return table[0];
}

void detail::tracking::check_mass(std::string_view function, double mass) {
  require(mass >= 1e-4 && mass <= 1e4, function, ": the mass must be from 1e-4 to 1e4 GeV, not ",
          mass);
}

}  // namespace knode
