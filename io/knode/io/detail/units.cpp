#include <knode/core/detail/text.hpp>
#include <knode/io/detail/units.hpp>
#include <knode/io/input_file.hpp>

#include <numbers>

namespace knode::io::detail {

const Units& angle_units() {
  static const Units units{{"rad", 1}, {"deg", std::numbers::pi / 180}};
  return units;
}

const Units& momentum_units() {
  static const Units units{{"GeV/c", 1}, {"GeV", 1}, {"MeV/c", 1e-3}, {"MeV", 1e-3}};
  return units;
}

const Units& field_units() {
  static const Units units{{"T", 1}, {"mT", 1e-3}, {"kG", 0.1}, {"G", 1e-4}};
  return units;
}

std::optional<double> unit_of(const std::filesystem::path& file, const std::string& path,
                              const Units& units) {
  const std::optional<std::string> unit = read_attribute(file, path, "units");
  if (!unit) return std::nullopt;
  const auto found = units.find(*unit);
  knode::detail::require(found != units.end(), file.string(), ":", path, ": its units '", *unit,
                         "' are none of ", knode::detail::join(knode::detail::keys_of(units)));
  return found->second;
}

}  // namespace knode::io::detail
