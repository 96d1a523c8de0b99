#include <knode/arrays/axes.hpp>
#include <knode/arrays/indexing.hpp>
#include <knode/arrays/operators.hpp>
#include <knode/expression/functions.hpp>
#include <knode/graph/detail/caution.hpp>
#include <knode/statistics/detail/pseudo_data.hpp>
#include <knode/statistics/observe.hpp>
#include <knode/templates/detail/barlow_beeston.hpp>

#include <algorithm>

namespace knode::detail::templates {
namespace {

using namespace workspace;

// The constraints of all bins' factors. A bin without one has a factor that is fixed at 1.
struct Constraints {
  std::vector<double> declared, lower, upper, is_poisson;
  /// The centre and the variance, or the counts and tau.
  std::vector<double> observed, width;
  std::vector<double> gaussian_bins, poisson_bins;

  void add(const ParameterSet* set, Index element) {
    const ParameterSettings p = set ? set->elements[element] : ParameterSettings{1, 0, 2, true};
    const bool has_counts = set && set->type == ModifierType::shapesys;
    if (has_counts || p.sigma)
      (has_counts ? poisson_bins : gaussian_bins).push_back(static_cast<double>(declared.size()));
    declared.push_back(p.value);
    lower.push_back(p.fixed ? p.value : p.min);
    upper.push_back(p.fixed ? p.value : p.max);
    is_poisson.push_back(has_counts ? 1 : 0);
    observed.push_back(has_counts ? set->counts[element] : p.center.value_or(1));
    width.push_back(has_counts ? set->tau[element] : p.sigma.value_or(1) * p.sigma.value_or(1));
  }
};

// Returns the factor g that minimises 2 (nu - n ln nu) with nu = a + g b, plus its constraint. Each
// root is written in the form in which nothing cancels.
Expression best_factor() {
  const auto [a, b, n, observed, width, is_poisson, lower, upper] = Expression::inputs<8>();
  // With (g - observed)^2 / width, nu solves nu^2 - u nu - n v = 0.
  const Expression v = width * b * b, u = a + b * observed - v, r = sqrt(u * u + 4 * n * v);
  const Expression n_per_nu = where(n, where(u > 0, 2 * n / (u + r), (r - u) / (2 * v)), 0);
  const Expression gaussian = observed - width * b * (1 - n_per_nu);

  // With 2 (width g - observed ln g), g solves rate b g^2 + linear g - observed a = 0.
  const Expression rate = b + width, linear = rate * a - (n + observed) * b;
  const Expression root = sqrt(linear * linear + 4 * rate * b * observed * a);
  const Expression with_counts =
      where(linear > 0, 2 * observed * a / (linear + root), (root - linear) / (2 * rate * b));
  const Expression poisson = where(n, with_counts, where(rate > 0, observed / rate, upper));

  // If the bin is invalid for every factor, its term reports that.
  const Expression best = where(is_poisson, poisson, gaussian);
  return where(isfinite(best), min(max(best, lower), upper), lower);
}

std::vector<double> picked(const std::vector<double>& numbers, const std::vector<double>& bins) {
  std::vector<double> result;
  result.reserve(bins.size());
  for (const double bin : bins) result.push_back(numbers[static_cast<Index>(bin)]);
  return result;
}

// The constraints of one kind, of the bins that have it.
struct Auxiliary {
  Value bins, observed, width;

  Auxiliary(Graph& graph, const Constraints& all, const std::vector<double>& which) {
    if (which.empty()) return;
    bins = graph.constant(which);
    observed = graph.constant(picked(all.observed, which));
    width = graph.constant(picked(all.width, which));
  }
};

}  // namespace

std::vector<Index> sets_to_solve(const Specification& specification,
                                 const std::vector<bool>& kept) {
  std::vector<Index> sets;
  for (const Channel& channel : specification.channels) {
    Index best = -1;
    double largest = -1;
    for (const Sample& sample : channel.samples) {
      for (const Modifier& modifier : sample.modifiers) {
        const ParameterSet& set = specification.sets[modifier.set];
        if (set.type < ModifierType::shapesys || kept[modifier.set] ||
            set.elements.size() != channel.data.size() ||
            std::ranges::all_of(set.elements, &ParameterSettings::fixed))
          continue;
        double variance = set.type == ModifierType::staterror ? infinity : 0;
        for (const double error : modifier.high) variance += error * error;
        if (variance <= largest) continue;
        largest = variance;
        best = modifier.set;
      }
    }
    sets.push_back(best);
  }
  return sets;
}

SolvedBins solve_bins(const Specification& specification, const std::vector<Index>& sets,
                      const Value& rest, const Value& scaled, const Value& data,
                      const statistics::BinNames& names) {
  Graph& graph = data.graph();
  Constraints all;
  for (std::size_t c = 0; c < sets.size(); ++c) {
    for (Index bin = 0; bin < std::ssize(specification.channels[c].data); ++bin)
      all.add(sets[c] < 0 ? nullptr : &specification.sets[sets[c]], bin);
  }
  const Auxiliary gaussian(graph, all, all.gaussian_bins), counted(graph, all, all.poisson_bins);
  const Value width = graph.constant(all.width), is_poisson = graph.constant(all.is_poisson);
  const Value lower = graph.constant(all.lower), upper = graph.constant(all.upper);
  const auto observed = [&] {
    Value numbers = graph.constant(HostArray::zeros(data.shape()));
    for (const Auxiliary* kind : {&gaussian, &counted}) {
      if (kind->bins)
        numbers = numbers + scatter_add(kind->observed, kind->bins, data.shape().size());
    }
    return numbers;
  };
  const auto solve = [&](const Value& auxiliary) {
    return elementwise("barlow_beeston",
                       {rest, scaled, data, auxiliary, width, is_poisson, lower, upper},
                       best_factor());
  };
  const Value stiffness = graph.constant(0.0);

  SolvedBins result;
  const Value auxiliary = observed();
  const Value factors = result.factors = solve(auxiliary);
  const Value expected = result.expected = rest + factors * scaled;
  Value sum =
      statistics::poisson_term("poisson", expected, data, PoissonForm::full, stiffness, names);
  if (gaussian.bins) {
    const Value distance = take(factors, gaussian.bins) - gaussian.observed;
    sum = sum + sum_all(distance * distance / gaussian.width);
  }
  if (counted.bins) {
    sum = sum + statistics::poisson_term("poisson_constraint",
                                         take(factors, counted.bins) * counted.width,
                                         counted.observed, PoissonForm::full);
  }
  result.statistic = elementwise("poisson_barlow_beeston", {sum}, Expression::input(0));

  // A toy is drawn with the factors that suit the real data, and is fitted with those that suit its
  // own. So the drawing has nodes of its own, which keep the real data.
  const Value truth = solve(observed());
  statistics::observe(result.statistic,
                      {.mu = rest + truth * scaled, .n = data, .stiffness = stiffness});
  if (gaussian.bins)
    observe_gaussian(result.statistic, take(truth, gaussian.bins), gaussian.observed,
                     gaussian.width);
  if (counted.bins)
    observe_poisson(result.statistic, take(truth, counted.bins) * counted.width, counted.observed);
  graph::add_warnings(result.statistic, graph::Caution::Occasion::given_truth,
                      {"the expectation has the per-bin factors that suit the real data best, "
                       "because they are solved for; leave out the Barlow-Beeston option to have "
                       "them at their declared values"});

  result.declared_factors = graph.constant(all.declared);
  const Value squares = where(lower < upper, scaled * scaled, 0);
  result.prefit_variance = squares * where(is_poisson, 1 / width, width);
  const Value curvature = where(is_poisson, auxiliary / (factors * factors), 1 / width) +
                          where(data, data * scaled * scaled / (expected * expected), 0);
  result.postfit_variance = where(curvature > 0, squares / curvature, 0);
  return result;
}

}  // namespace knode::detail::templates
