#include <knode/arrays/axes.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/density/detail/integrator.hpp>
#include <knode/density/detail/separation.hpp>
#include <knode/density/detail/shape.hpp>
#include <knode/graph/detail/traversal.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace knode::detail::density {
namespace {

Part flat_shape(const ShapeInput& input) {
  Part part{1, Part::Sign::positive};
  if (std::ranges::count_if(input.of, [&](Variable v) { return !input.calculus.is_discrete(v); }) ==
      1)
    part.area = [](const Expression& a, const Expression& b) { return b - a; };
  return part;
}

Part formula_shape(const ShapeInput& input) {
  Part part{input.tracer.formula(input.factor), Part::Sign::any};
  if (input.factor.integral)
    part.total = input.integrator.given_integral(input.tracer(*input.factor.integral));
  if (!input.has("peaks")) return part;
  const std::vector<Expression> numbers = input.list("peaks");
  require(numbers.size() % 2 == 0, "'peaks' needs a centre and a width for each peak");
  for (std::size_t k = 0; k < numbers.size(); k += 2)
    part.features.peaks.push_back({numbers[k], numbers[k + 1]});
  return part;
}

Part mixture_shape(const ShapeInput& input) {
  const std::size_t count = input.factor.components.size();
  constexpr std::size_t most = 64;
  require(count >= 2 && count <= most, "it needs 2 to ", most, " components, not ", count);
  std::vector<Expression> scales = fractions_of(input.list("weights"), count);
  std::vector<Part> parts;
  Part mixture{.sign = Part::Sign::positive, .total = 1};
  for (std::size_t k = 0; k < count; ++k) {
    const Part& part = parts.emplace_back(input.component(k, input.box, input.reach));
    scales[k] = input.calculus.precomputed(scales[k] / input.integrator.norm(part, input.box));
    const Variables used = input.calculus.needs(scales[k]);
    if (std::ranges::any_of(input.of, [&](Variable v) { return used.contains(v); }))
      mixture.total.reset();
    mixture.sign = std::min(mixture.sign, part.sign);
    mixture.features.add(part.features);
  }
  const auto sum_of = [parts, scales](const auto& term) {
    Expression sum = scales[0] * term(parts[0]);
    for (std::size_t k = 1; k < parts.size(); ++k) sum = sum + scales[k] * term(parts[k]);
    return sum;
  };
  mixture.value = sum_of([](const Part& part) { return part.value; });
  if (std::ranges::all_of(parts, [](const Part& part) { return part.area != nullptr; })) {
    mixture.area = [sum_of](const Expression& a, const Expression& b) {
      return sum_of([&](const Part& part) { return part.area(a, b); });
    };
  }
  if (std::ranges::all_of(parts, [](const Part& part) { return part.weighted_area != nullptr; })) {
    mixture.weighted_area = [sum_of](const Piecewise& weight, const Interval& range) {
      return sum_of([&](const Part& part) { return part.weighted_area(weight, range); });
    };
  }
  return mixture;
}

void check_keys(const ShapeKind& kind, const Factor& factor) {
  const bool is_text = !factor.formula.empty();
  require(!is_text || kind.name == "formula" || kind.name == "acceptance", "it takes no formula");
  require(!factor.integral || kind.name == "formula", "it takes no integral");
  require(factor.components.empty() || kind.name == "mixture" || kind.name == "convolution",
          "it takes no components");
  std::vector<std::string> keys = kind.keys;
  keys.insert(keys.end(), kind.optional_keys.begin(), kind.optional_keys.end());
  for (const auto& [key, value] : factor.settings) {
    if (!is_text && std::ranges::count(keys, key) == 0)
      throw InputError("unknown key '" + key + "'" + suggestion(key, keys));
  }
}

Expression independent(const ShapeInput& input, const Expression& setting) {
  const Variables used = input.calculus.needs(setting);
  require(
      std::ranges::none_of(
          input.of, [&](Variable v) { return used.contains(v) && !input.calculus.is_discrete(v); }),
      "it cannot depend on the shape's own observable; write such a function as a formula");
  return setting;
}

const Operands& setting_of(const Factor& factor, const std::string& key) {
  require(factor.settings.contains(key), "the key '", key, "' is missing");
  return factor.settings.at(key);
}

}  // namespace

std::vector<std::string> ShapeKind::job_keys() const {
  std::vector<std::string> all = keys;
  if (name == "mixture" || name == "convolution") all.insert(all.begin(), "components");
  all.insert(all.end(), optional_keys.begin(), optional_keys.end());
  return all;
}

const std::vector<ShapeKind>& shape_kinds() {
  static const std::vector<ShapeKind> kinds{
      {"gauss", {"mean", "sigma"}, {}, basic_shape},
      {"bifurcated_gauss", {"mean", "sigma_left", "sigma_right"}, {}, basic_shape},
      {"crystal_ball", {"mean", "sigma", "alpha", "n"}, {}, basic_shape},
      {"double_crystal_ball",
       {"mean", "sigma", "alpha_left", "n_left", "alpha_right", "n_right"},
       {},
       basic_shape},
      {"breit_wigner", {"mean", "width"}, {}, basic_shape},
      {"voigt", {"mean", "width", "sigma"}, {}, voigt_shape},
      {"johnson_su", {"mu", "scale", "gamma", "delta"}, {}, johnson_su_shape},
      {"hypatia",
       {"mean", "sigma", "lambda", "alpha_left", "n_left", "alpha_right", "n_right"},
       {"zeta", "beta"},
       hypatia_shape},
      {"exponential", {"slope"}, {}, basic_shape},
      {"argus", {"endpoint", "slope"}, {}, basic_shape},
      {"polynomial", {"coefficients"}, {}, basic_shape},
      {"chebyshev", {"coefficients"}, {}, basic_shape},
      {"bernstein", {"coefficients"}, {}, bernstein_shape},
      {"flat", {}, {}, flat_shape},
      {"template", {"contents"}, {"edges"}, template_shape},
      {"interpolated_template",
       {"contents"},
       {"edges", "shift", "stretch", "alpha", "low", "high"},
       interpolated_template_shape},
      {"moment_morph", {"contents", "points", "at"}, {"edges"}, moment_morph_shape},
      {"kde", {"data"}, {"bandwidth", "weights", "adaptive", "mirror"}, kde_shape},
      {"decay",
       {"lifetime"},
       {"delta_m", "delta_gamma", "cosh", "sinh", "cos", "sin", "bias", "sigma", "weights",
        "two_sided"},
       decay_shape},
      {"formula", {"formula"}, {"peaks"}, formula_shape},
      {"acceptance",
       {},
       {"formula", "knots", "values", "degree", "coefficients", "contents"},
       acceptance_shape},
      {"mixture", {"weights"}, {}, mixture_shape},
      {"convolution", {}, {"true_range"}, convolution_shape}};
  return kinds;
}

const ShapeKind& shape_named(const std::string& name) {
  const auto found = std::ranges::find(shape_kinds(), name, &ShapeKind::name);
  if (found != shape_kinds().end()) return *found;
  std::vector<std::string> names;
  for (const ShapeKind& kind : shape_kinds()) names.push_back(kind.name);
  throw InputError("unknown pdf '" + name + "'" + suggestion(name, names));
}

Part build_part(const ShapeInput& input) {
  const ShapeKind& kind = shape_named(input.factor.pdf);
  check_keys(kind, input.factor);
  Part part = kind.build(input);
  part.of = {input.of.begin(), input.of.end()};
  part.description = input.description;
  const bool is_written =
      kind.name == "formula" || kind.name == "acceptance" || kind.name == "mixture";
  for (const Variable v : input.of) {
    if (input.calculus.is_discrete(v)) continue;
    if (part.x < 0) part.x = v;
    // A mixture has the features of its components along x.
    if (is_written && !part.area && !(v == part.x && kind.name == "mixture"))
      (v == part.x ? part.features : part.other_features[v])
          .add(kinks_of(input.calculus, part.value, v));
  }
  return part;
}

Features Part::features_along(Variable variable) const {
  Features all = variable == x ? features : Features();
  if (other_features.contains(variable)) all.add(other_features.at(variable));
  return all;
}

Variable ShapeInput::variable() const {
  const auto is_continuous = [&](Variable v) { return !calculus.is_discrete(v); };
  require(std::ranges::count_if(of, is_continuous) == 1,
          "it must be of exactly one observable that is not discrete");
  return *std::ranges::find_if(of, is_continuous);
}

Expression ShapeInput::number(const std::string& key) const {
  const std::vector<Operand>& items = setting_of(factor, key).items;
  require(items.size() == 1, "'", key, "' must be one number");
  try {
    return independent(*this, tracer(items[0]));
  } catch (const InputError& error) {
    throw InputError(text("'", key, "': ", error.what()));
  }
}

Expression ShapeInput::number_or(const std::string& key, double fallback) const {
  return has(key) ? number(key) : fallback;
}

std::vector<Expression> ShapeInput::list(const std::string& key) const {
  try {
    std::vector<Expression> all = tracer.elements(setting_of(factor, key));
    for (const Expression& each : all) independent(*this, each);
    return all;
  } catch (const InputError& error) {
    throw InputError(has(key) ? text("'", key, "': ", error.what()) : error.what());
  }
}

Value ShapeInput::array(const std::string& key) const {
  const std::vector<Operand>& items = setting_of(factor, key).items;
  require(!items.empty(), "'", key, "' is empty");
  std::vector<double> numbers;
  for (const Operand& item : items) {
    if (!item.value()) numbers.push_back(item.number());
  }
  if (numbers.size() == items.size()) return calculus.graph().constant(numbers);
  std::vector<Value> parts;
  for (const Operand& item : items) {
    const Value part = item.in(calculus.graph());
    calculus.graph().check_owns(part);
    parts.push_back(reshape(part, {part.shape().size()}));
  }
  return parts.size() == 1 ? parts[0] : concatenate(parts);
}

void ShapeInput::check_rows(const std::string& key, Index rows) const {
  const std::vector<Operand>& items = setting_of(factor, key).items;
  const Shape first = items.empty() || !items[0].value() ? Shape() : items[0].value()->shape();
  const Index found = first.rank() == 2                      ? first[0]
                      : first.size() > 1 && items.size() > 1 ? std::ssize(items)
                                                             : rows;
  require(found == rows, "'", key, "' needs ", rows, " rows, not ", found);
}

std::vector<double> ShapeInput::constants(const std::string& key) const {
  std::vector<double> all;
  for (const Operand& item : setting_of(factor, key).items) {
    const HostArray* numbers = item.value() ? numbers_of(*item.value()) : nullptr;
    require(numbers || !item.value(), "'", key, "' must be plain numbers");
    std::ranges::copy(numbers ? numbers->values() : std::vector{item.number()},
                      std::back_inserter(all));
  }
  return all;
}

bool ShapeInput::flag(const std::string& key) const {
  return has(key) && constants(key) != std::vector{0.0};
}

Value ShapeInput::edges(Index bins) const {
  require(bins > 0, "it needs at least one bin");
  if (!has("edges"))
    return calculus.graph().constant(linspace(range().low, range().high, bins + 1));
  const Value given = array("edges");
  require(!graph::depends_on_free_parameters(given),
          "its edges cannot depend on a free parameter; an interpolated_template can shift and "
          "stretch");
  require(given.shape().size() == bins + 1, bins, " bins need ", bins + 1, " edges, not ",
          given.shape().size());
  return given;
}

Part ShapeInput::component(std::size_t k, const Box& its_box,
                           std::optional<Interval> its_reach) const {
  const Factor& own = factor.components[k];
  try {
    require(own.pdf != "acceptance", "an acceptance cannot be a component");
    return build_part({integrator, calculus, tracer, own, of, its_box,
                       text(description, ", component ", k, " (", own.pdf, ")"), its_reach});
  } catch (const InputError& error) {
    throw InputError(text("component ", k, " (", own.pdf, "): ", error.what()));
  }
}

Expression flushed_exp(const Expression& a) {
  const Expression is_tiny = a < lowest_exponent;
  return where(is_tiny, 0, exp(where(is_tiny, 0, a)));
}

Expression gaussian_area(const Expression& a, const Expression& b) {
  const Expression scale = where(a + b < 0, -1, 1) / std::numbers::sqrt2;
  return std::sqrt(std::numbers::pi) * scale * (erfc(scale * a) - erfc(scale * b));
}

std::vector<Expression> fractions_of(std::vector<Expression> weights, std::size_t parts) {
  require(weights.size() == parts || weights.size() + 1 == parts, parts, " components need ",
          parts - 1, " fractions or ", parts, " weights, not ", weights.size());
  Expression sum = 0;
  for (const Expression& weight : weights) sum = sum + weight;
  if (weights.size() < parts) {
    weights.push_back(1 - sum);
  } else {
    for (Expression& weight : weights) weight = weight / sum;
  }
  return weights;
}

}  // namespace knode::detail::density
