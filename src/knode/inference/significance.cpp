#include <knode/core/detail/text.hpp>
#include <knode/inference/detail/asymptotics.hpp>
#include <knode/inference/detail/toy_tests.hpp>
#include <knode/parallel/ranks.hpp>

namespace knode {
namespace {

using namespace detail;
using namespace detail::inference;

// Returns points with a small signal, whose idle variables are spread evenly within their limits.
// If there are several such variables, they step by unrelated irrational fractions of their ranges.
std::vector<Vector> search_points(TestModel& model, Index count) {
  const Box& box = model.variables.box;
  std::vector<Index> idle = model.idle();
  std::erase_if(idle, [&](Index v) { return !std::isfinite(box.upper[v] - box.lower[v]); });
  if (idle.empty()) return {};
  std::vector points(count, model.real().at(model.options.null).point);
  for (Index k = 0; k < count; ++k) {
    points[k][model.poi] = std::min(model.options.null + model.scale(), model.upper_limit());
    for (std::size_t axis = 0; axis < idle.size(); ++axis) {
      const double step =
          axis == 0 ? 1 / static_cast<double>(count) : std::sqrt(static_cast<double>(4 * axis - 2));
      const Index v = idle[axis];
      points[k][v] = std::lerp(box.lower[v], box.upper[v],
                               std::fmod((static_cast<double>(k) + 0.5) * step, 1.0));
    }
  }
  return points;
}

void test_by_toys(TestModel& model, const std::vector<Vector>& starts, double sides,
                  SignificanceResult& result) {
  const double null = model.options.null;
  std::vector<Ensemble> ensembles{{null, null}};
  if (result.signal != null) ensembles.push_back({result.signal, null});
  const ToyTests tests(model, ensembles, starts);
  result.distributions = tests.toys();
  tests.describe(result);

  const Distribution without = tests.distribution(0);
  const auto sigmas = [&](double statistic, const char* which) {
    const Index beyond = without.count_from(statistic);
    if (beyond == 0) {
      const double reach = normal_tail_inverse(1 / (sides * static_cast<double>(without.size())));
      result.warnings.push_back(
          text("none of the ", without.size(), " toys without a signal reaches the ", which,
               " statistic, so that significance is only known to be above about ",
               std::floor(10 * std::max(0.0, reach)) / 10, "; use more toys"));
    } else if (beyond < few_toys) {
      result.warnings.push_back(text("only ", beyond, " of the ", without.size(),
                                     " toys without a signal reach the ", which,
                                     " statistic, so that significance is poorly known; use more "
                                     "toys"));
    }
    return std::max(0.0, normal_tail_inverse(without.p_value(statistic) / sides));
  };
  result.observed_statistic = model.real().statistic(model.statistic, null);
  parallel::take_from_first_rank({&result.observed_statistic, 1});
  result.p_value = without.p_value(result.observed_statistic);
  result.observed = sigmas(result.observed_statistic, "observed");
  if (result.signal == null) return;
  const Distribution with = tests.distribution(1);
  result.expected = sigmas(with.sorted()[with.size() / 2], "expected");
  result.asimov_statistic = model.asimov_statistic_or_nan(result.signal, null);
}

void test_by_formulas(TestModel& model, double sides, SignificanceResult& result) {
  const double null = model.options.null;
  result.observed_statistic = model.real().statistic(model.statistic, null);
  result.observed = std::sqrt(result.observed_statistic);
  result.p_value = sides * normal_tail(result.observed);
  if (result.signal == null) return;
  // If the Asimov data cannot be made or fitted, the observed significance is still returned.
  try {
    model.make_asimov(result.signal);
    result.asimov_statistic = model.asimov().statistic(model.statistic, null);
    result.expected = std::sqrt(result.asimov_statistic);
  } catch (const Error& error) {
    result.warnings.push_back(text("there is no expected significance, because ", error.what()));
  }
}

}  // namespace

SignificanceResult significance(const Graph& graph, const SignificanceOptions& options) {
  constexpr Index most_starts = 100'000;
  TestModel model(graph, options, "a significance", {TestStatistic::q0, TestStatistic::t});
  require(options.starts >= 0 && options.starts <= most_starts,
          "the number of starts must be between 0 and ", most_starts, ", not ", options.starts);
  SignificanceResult result;
  result.expected = result.asimov_statistic = not_a_number;
  result.signal = options.signal.value_or(model.variables.start[model.poi]);
  const double lowest = model.variables.box.lower[model.poi];
  require(std::isfinite(result.signal) && lowest <= result.signal &&
              result.signal <= model.upper_limit(),
          "the signal ", result.signal, " must lie within [", lowest, ", ", model.upper_limit(),
          "], where '", model.name(), "' can be in this test");
  require(options.signal != options.null, "the signal cannot be the null value ", options.null);
  if (result.signal == options.null) {
    result.warnings.push_back(text("there is no expected significance, because '", model.name(),
                                   "' is declared without a signal; give the value to expect as "
                                   "'signal'"));
  }

  model.real().prepare({options.null, result.signal});
  const std::vector<Vector> starts = search_points(model, options.starts);
  if (!starts.empty()) model.real().improve(starts);
  const bool has_two_sides = model.statistic == TestStatistic::t && !model.is_bounded() &&
                             options.null < model.upper_limit();
  const double sides = has_two_sides ? 2 : 1;
  if (options.toys > 0) {
    test_by_toys(model, starts, sides, result);
  } else {
    test_by_formulas(model, sides, result);
  }
  model.describe(
      result, options.null,
      options.toys == 0 && starts.empty()
          ? "the significance is a local one, and the fit looks for a signal only near the start; "
            "give that parameter two limits, and allow some starts"
      : options.toys == 0
          ? "the significance is a local one, which the look-elsewhere effect makes too high; toys "
            "give the global one"
      : starts.empty()
          ? "the look-elsewhere effect matters, but the toys look for a signal only near the "
            "start; give that parameter two limits, and allow some starts"
          : "the toys look for a signal everywhere within the limits, and the significance is the "
            "global one, with the look-elsewhere effect of that range");
  return result;
}

}  // namespace knode
