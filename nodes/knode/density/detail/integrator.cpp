#include <knode/arrays/axes.hpp>
#include <knode/arrays/operators.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/density/detail/integrator.hpp>
#include <knode/density/detail/separation.hpp>
#include <knode/graph/detail/traversal.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

namespace knode::detail::density {

Integrator::Integrator(Calculus& calculus, const Model& model, bool uses_given_integrals)
    : calculus_(calculus), uses_given_integrals_(uses_given_integrals) {
  const MonteCarloSample& sample = model.sample;
  require(!sample.weights || !sample.columns.empty(), "the sample has weights but no columns");
  const auto vector_of = [&](const std::string& what, const Value& column) {
    calculus.graph().check_owns(column);
    const Index size = column.shape().size();
    require(column.shape().squeezed().rank() == 1, what,
            " of the sample must be a vector, not of shape ", column.shape());
    require(sample_.columns.empty() || size == sample_.size(),
            "the columns of the sample differ in length: ", what, " has ", size, " rows");
    require(!graph::depends_on_free_parameters(column), what,
            " of the sample cannot depend on a free parameter");
    return reshape(column, {size});
  };
  for (Variable v = 0; v < std::ssize(model.observables); ++v) {
    const std::string& name = model.observables[v].name;
    if (!sample.columns.contains(name)) continue;
    const Value column = vector_of("the column '" + name + "'", sample.columns.at(name));
    const Expression x = Expression::input(0);
    sampled_.insert(v);
    const std::string fault =
        "the sample's column '" + name +
        (calculus.is_discrete(v) ? "' is none of its categories" : "' is not finite");
    sample_.columns[v] = elementwise(
        "sample", {column},
        checked(
            x, calculus.is_discrete(v) ? is_among(x, calculus.variable(v).categories) : isfinite(x),
            fault, " in row "));
  }
  if (sampled_.empty()) return;

  // A row outside the range gets no weight.
  Points points = calculus.extended({}, {sample_});
  Expression inside = 1;
  for (const Variable v : sampled_) {
    const auto [low, high] = calculus.variable(v).range;
    inside = inside & (calculus[v] >= low) & (calculus[v] <= high);
  }
  Value weights = calculus.apply(inside, points);
  if (sample.weights) weights = weights * vector_of("the weights", sample.weights);
  const auto [weight, total] = Expression::inputs<2>();
  sample_weight_ = calculus.add_column(
      sample_, elementwise("sample", {weights, sum_all(weights)},
                           weight / check(total, total > 0,
                                          "the sample has no events in the range, or its weights "
                                          "do not add up to a positive number")));
}

bool Integrator::is_sampled(const Variables& variables) const {
  return !sampled_.empty() && std::ranges::includes(variables, sampled_);
}

std::optional<Expression> Integrator::given_integral(const Expression& integral) {
  calculus_.refined(1);
  return uses_given_integrals_ && sampled_.empty() ? std::optional(integral) : std::nullopt;
}

bool Integrator::is_whole(Variable variable, const Box& box) const {
  const Interval &range = calculus_.variable(variable).range, &own = box.at(variable);
  return own.low == range.low && own.high == range.high;
}

Expression Integrator::is_inside(const Variables& variables, const Box& box) const {
  Expression inside = 1;
  for (const Variable v : variables) {
    if (!is_whole(v, box))
      inside = inside & (calculus_[v] >= box.at(v).low) & (calculus_[v] <= box.at(v).high);
  }
  return inside;
}

std::vector<double> Integrator::categories_in(Variable variable, const Box& box) const {
  std::vector<double> categories = calculus_.variable(variable).categories;
  std::erase_if(categories,
                [&](double c) { return c < box.at(variable).low || c > box.at(variable).high; });
  return categories;
}

// The typical value of a positive variable is a low one. That suits a resolution, whose narrowest
// peaks are the hardest to integrate.
Assignment Integrator::typical_values(const Variables& variables) const {
  Assignment values;
  for (const Variable v : variables) {
    const auto& [range, categories] = calculus_.variable(v);
    values[v] = !categories.empty()
                    ? categories[0]
                    : range.low + (range.high - range.low) * (range.low < 0 ? 0.5 : 0.1);
  }
  return values;
}

Features Integrator::typical(const Features& features) {
  return calculus_.substitute(features, typical_values(calculus_.needs(features)));
}

Expression Integrator::typical(const Expression& expression) {
  return calculus_.substitute(expression, typical_values(calculus_.needs(expression)));
}

Rule Integrator::rule_for(const Features& features, std::size_t dimensions, Effort effort) {
  constexpr int most_order = 16;
  // For 1 to 4 dimensions, these are the numbers of equal panels, and of the panels around a peak.
  constexpr int equal[] = {16, 8, 3, 2}, for_picture[] = {16, 3, 2, 2}, for_peak[] = {12, 8, 4, 3};
  const std::size_t d = std::min<std::size_t>(dimensions, 4) - 1;
  const int order = effort == Effort::picture ? most_order / 2 : d == 3 ? 12 : most_order;
  Rule rule{order, calculus_.refined(effort == Effort::picture ? for_picture[d] : equal[d]),
            calculus_.refined(for_peak[d]), true};
  // If each event has its own mesh, the meshes take much memory, so the rule is smaller.
  if (d == 0 && !calculus_.are_discrete(calculus_.needs(features)))
    rule = {12, calculus_.refined(6), rule.peak_panels, true};
  // Many kinks make short panels, in which few points are enough.
  Index kinks = std::ssize(features.kinks);
  for (const Features::Edges& edges : features.edges) kinks += edges.rows.size();
  while (rule.order > 4 && kinks * rule.order > Index{4} * equal[d] * order) rule.order /= 2;
  rule.crowds_ends = rule.order >= most_order / 2;
  return rule;
}

// Returns quasi-random points from the additive recurrence of the generalised golden ratio, folded
// by the tent transform.
Integrator::Measure Integrator::low_discrepancy_measure(const Variables& over, const Box& box,
                                                        Effort effort) {
  const Index size =
      calculus_.refined(calculus_.refined(effort == Effort::picture ? 1 << 12 : 1 << 18));
  double ratio = 2;
  for (int round = 0; round < 40; ++round)
    ratio = std::pow(1 + ratio, 1.0 / static_cast<double>(over.size() + 1));
  const Value numbers = calculus_.graph().constant(counting(size));
  Rows rows;
  double step = 1, weight = 1 / static_cast<double>(size);
  for (const Variable v : over) {
    const auto [low, high] = box.at(v);
    const Expression turns = (Expression::input(0) + 0.5) * (step /= ratio);
    rows.columns[v] =
        elementwise("mesh", {numbers}, low + (high - low) * abs(2 * (turns - floor(turns)) - 1));
    weight *= high - low;
  }
  return {{rows}, weight};
}

Integrator::Measure Integrator::measure(const Part& part, const Variables& over, const Box& box,
                                        Effort effort) {
  Measure measure;
  Variables continuous;
  for (const Variable v : over) {
    if (is_sampled(over) && sampled_.contains(v)) continue;
    if (calculus_.is_discrete(v)) {
      measure.axes.emplace_back(Rows{{{v, calculus_.graph().constant(categories_in(v, box))}}});
    } else {
      continuous.insert(v);
    }
  }
  if (continuous.size() > 4) {
    const Measure scattered = low_discrepancy_measure(std::exchange(continuous, {}), box, effort);
    measure.axes.push_back(scattered.axes[0]);
    measure.weight = scattered.weight;
  }
  // A peak may depend on the variables that the integral depends on, and on the variables of
  // earlier axes.
  Variables given = calculus_.needs(part.value);
  std::erase_if(given, [&](Variable v) {
    return over.contains(v) && (!calculus_.is_discrete(v) || sampled_.contains(v));
  });
  for (const Variable v : continuous) {
    Features features = part.features_along(v);
    if (!std::ranges::includes(given, calculus_.needs(features))) features = typical(features);
    const Variable weight = calculus_.add_variable();
    measure.axes.emplace_back(Quadrature{v, weight, box.at(v).low, box.at(v).high, features,
                                         rule_for(features, continuous.size(), effort)});
    measure.weight = measure.weight * calculus_[weight];
    given.insert(v);
  }
  if (is_sampled(over)) {
    measure.axes.emplace_back(sample_);
    measure.weight = measure.weight * sample_weight_ * is_inside(sampled_, box);
  }
  return measure;
}

Expression Integrator::integral(const Part& part, const Variables& over, const Box& box,
                                Effort effort) {
  Variables continuous = over;
  std::erase_if(continuous, [&](Variable v) {
    return calculus_.is_discrete(v) && !(is_sampled(over) && sampled_.contains(v));
  });
  const bool is_closed = part.area && continuous == Variables{part.x} && !is_sampled(over);
  Part rest = part;
  if (is_closed) rest.value = part.area(box.at(part.x).low, box.at(part.x).high);
  for (const Variable v : over) {
    if (!continuous.contains(v))
      rest.value = sum_over_categories(calculus_, rest.value, v, categories_in(v, box));
  }
  if (is_closed || continuous.empty()) return rest.value;
  const auto [axes, weight] = measure(rest, continuous, box, effort);
  return calculus_.sum(weighted(weight, rest.value), axes);
}

Expression Integrator::norm(const Part& part, const Box& box) {
  const Expression total = part.total ? *part.total : integral(part, part.of, box);
  const Expression valid = checked(total, part.is_valid, part.description + ": " + part.demand);
  return checked(valid, (total > 0) & isfinite(total),
                 part.description +
                     ": its integral over the range is not a positive number, or it is not finite "
                     "in part of the range");
}

}  // namespace knode::detail::density
