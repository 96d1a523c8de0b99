#include <knode/core/detail/text.hpp>
#include <knode/field/field_map.hpp>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <limits>
#include <numbers>

namespace knode {
namespace {

using detail::require;

const std::vector<std::string> symmetry_names{"none", "dipole", "solenoid", "trans", "sym3"};

// How far a node may be off, as a fraction of a step. Axes are often stored in single precision, or
// as rounded text.
constexpr double rounding = 5e-3;

double step_of(const std::vector<double>& axis) {
  return (axis.back() - axis.front()) / static_cast<double>(axis.size() - 1);
}

void check_axis(const char* name, const std::vector<double>& axis) {
  require(axis.size() >= 2, "the axis '", name, "' needs at least 2 nodes, not ", axis.size());
  const double step = step_of(axis);
  require(std::isfinite(step) && step != 0, "the axis '", name, "' cannot run from ", axis.front(),
          " to ", axis.back());
  for (std::size_t i = 0; i < axis.size(); ++i) {
    const double even = axis.front() + step * static_cast<double>(i);
    require(std::abs(axis[i] - even) <= rounding * std::abs(step), "the axis '", name,
            "' is not evenly spaced: its node ", i, " is at ", axis[i], ", not at ", even);
  }
}

}  // namespace

Symmetry parse_symmetry(std::string_view word) {
  const std::string lower = detail::lower_case(word);
  if (lower == "nosym") return Symmetry::none;
  if (lower == "sym2") return Symmetry::dipole;
  const auto found = std::ranges::find(symmetry_names, lower);
  if (found == symmetry_names.end()) {
    throw InputError(
        detail::text("unknown symmetry '", word, "'", detail::suggestion(word, symmetry_names)));
  }
  return static_cast<Symmetry>(found - symmetry_names.begin());
}

std::string symmetry_name(Symmetry symmetry) { return symmetry_names[static_cast<int>(symmetry)]; }

bool detail::field::is_mirrored(Symmetry symmetry, int axis) {
  if (axis == 2) return symmetry == Symmetry::sym3;
  return symmetry != Symmetry::none && (axis == 0 || symmetry != Symmetry::trans);
}

double detail::field::period_of(const std::vector<double>& phi) {
  constexpr double turn = 2 * std::numbers::pi;
  const double step = std::abs(step_of(phi)), span = std::abs(phi.back() - phi.front());
  for (const double covered : {span, span + step}) {
    const double period = turn / std::max(std::round(turn / covered), 1.0);
    if (std::abs(covered - period) <= rounding * step) return period;
  }
  throw InputError(text("the axis 'phi' runs from ", phi.front(), " to ", phi.back(),
                        " radians, which is no whole fraction of a turn"));
}

void FieldMap::check() const {
  const bool cylindrical = !r.empty() || !phi.empty();
  require(!cylindrical || (x.empty() && y.empty()),
          "a map has the axes 'x' and 'y', or 'r' and perhaps 'phi', but not both");
  require(!cylindrical || symmetry == Symmetry::none, "the symmetry '", symmetry_name(symmetry),
          "' needs a Cartesian map");
  Shape nodes;
  const auto add = [&](const char* name, const std::vector<double>& axis, bool mirrored) {
    check_axis(name, axis);
    nodes.push_back(std::ssize(axis));
    require(!mirrored || std::max(axis.front(), axis.back()) > 0, "the symmetry '",
            symmetry_name(symmetry), "' needs nodes at positive '", name, "'");
  };
  if (cylindrical) {
    add("r", r, false);
    require(std::min(r.front(), r.back()) >= 0, "the axis 'r' has a negative node");
    if (!phi.empty()) {
      add("phi", phi, false);
      detail::field::period_of(phi);
    }
  } else {
    add("x", x, detail::field::is_mirrored(symmetry, 0));
    add("y", y, detail::field::is_mirrored(symmetry, 1));
  }
  add("z", z, detail::field::is_mirrored(symmetry, 2));
  require(nodes.size() <= max_nodes, "a map can have at most ", max_nodes, " nodes, not ", nodes);

  Shape expected = nodes;
  expected.push_back(3);
  require(b.shape() == expected || (nodes.rank() == 2 && b.shape() == expected.with(2, 2)),
          "'b' has the shape ", b.shape(), ", but the axes need ", expected);
  const auto fits_a_float = [](double value) {
    return std::abs(value) <= std::numeric_limits<float>::max();
  };
  const Index bad = std::ranges::find_if_not(b.values(), fits_a_float) - b.values().begin();
  if (bad < b.size()) throw InputError(detail::text("element ", bad, " of 'b' is ", b[bad]));
}

FieldMap example_dipole() {
  FieldMap map{.x = linspace(0, 158, 80).values(),
               .y = linspace(0, 51, 52).values(),
               .z = linspace(342, 602, 131).values(),
               .b = HostArray::zeros({80, 52, 131, 3}),
               .symmetry = Symmetry::dipole};
  constexpr double center = 472, half_length = 90, half_width = 200;
  double* b = map.b.data();
  for (const double x : map.x) {
    for (const double y : map.y) {
      for (const double z : map.z) {
        // The gradient of y f(x, z), which has no curl.
        const double across = x / half_width, along = (z - center) / half_length;
        const double f = std::exp(-across * across - along * along);
        *b++ = -2 * y * f * across / half_width;
        *b++ = f;
        *b++ = -2 * y * f * along / half_length;
      }
    }
  }
  return map;
}

}  // namespace knode
