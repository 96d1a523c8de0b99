#include <knode/core/detail/text.hpp>
#include <knode/inference/detail/asymptotics.hpp>
#include <knode/inference/detail/toy_fits.hpp>
#include <knode/inference/detail/toy_tests.hpp>
#include <knode/parallel/ranks.hpp>

namespace knode::detail::inference {
namespace {

bool is_nan(double x) { return std::isnan(x); }

// Returns a row for each ensemble, with the real data's fit at that ensemble's member `value`.
Vector fitted_points(TestModel& model, const std::vector<Ensemble>& ensembles,
                     double Ensemble::*value) {
  Vector values, rows;
  for (const Ensemble& ensemble : ensembles) values.push_back(ensemble.*value);
  model.real().prepare(values);
  for (const double each : values)
    std::ranges::copy(model.real().at(each).point, std::back_inserter(rows));
  parallel::take_from_first_rank(rows);
  return rows;
}

}  // namespace

Distribution::Distribution(std::span<const double> statistics, double tie) : tie_(tie) {
  std::ranges::remove_copy_if(statistics, std::back_inserter(sorted_), is_nan);
  std::ranges::sort(sorted_);
}

Index Distribution::count_from(double statistic) const {
  return sorted_.end() - std::ranges::lower_bound(sorted_, statistic - tie_);
}

double Distribution::p_value(double statistic) const {
  return static_cast<double>(count_from(statistic)) / static_cast<double>(size());
}

ToyTests::ToyTests(TestModel& model, const std::vector<Ensemble>& ensembles,
                   const std::vector<Vector>& starts)
    : count_(model.options.toys) {
  const TestOptions& test = model.options;
  const ToyOptions options{test, test.seed, count_, test.kind, false, test.save_data};
  const Index n = model.variables.size(), poi = model.poi, rows = std::ssize(ensembles);
  const double total = static_cast<double>(rows) * static_cast<double>(count_);
  const Index items = Campaign("toys", total, 1).total;
  const Vector tested = fitted_points(model, ensembles, &Ensemble::tested);
  const Vector truths = fitted_points(model, ensembles, &Ensemble::truth);
  ToyFits source(model.graph, model.variables, truths, items, options);
  const Campaign campaign("toys", total, 1 + source.saved_width());
  BatchFitter& fitter = source.fitter();
  tie_ = tie_margin(fitter, model.real().best().value);
  Vector candidates;
  for (const Vector& start : starts) std::ranges::copy(start, std::back_inserter(candidates));
  parallel::take_from_first_rank(candidates);

  // All fits take their first guess at the covariance from a toy with a signal. A fit that ends on
  // a limit would not show how the parameter of interest is correlated with the others.
  constexpr Index attempts = 4;
  const Index typical = std::min(rows - 1, rows / 2 | 1);
  for (Index toy = 0; toy < std::min(attempts, count_); ++toy) {
    const Minimum minimum = fitter.calibrate(0, source.draw(typical * count_ + toy, 1));
    if (minimum.converged() && !minimum.at_limit[poi]) break;
  }
  const auto check = model.idle().empty() ? BatchFitter::Check::trust : BatchFitter::Check::hessian;

  const Vector results =
      campaign.run(options, source.batch(), [&](Index first, Index count, std::span<double> out) {
        const Vector drawn_at = source.draw(first, count);
        source.save(out, campaign.width);
        Vector points;
        points.reserve(count * n);
        for (Index item = first; item < first + count; ++item)
          points.insert(points.end(), &tested[item / count_ * n], &tested[item / count_ * n] + n);
        const Vector statistics =
            toy_statistics(fitter, points, drawn_at, {poi}, candidates, model.statistic, check);
        for (Index k = 0; k < count; ++k) out[k * campaign.width] = statistics[k];
      });
  if (options.inspect) options.inspect(source.evaluator());
  for (Index item = 0; item < items; ++item) statistics_.push_back(results[item * campaign.width]);
  data_ = source.saved(results, campaign.width, {rows, count_});

  for (Index row = 0; row < rows; ++row) {
    if (!std::ranges::all_of(statistics(row), is_nan)) continue;
    throw ComputeError(text("all ", count_, " toys that were drawn with ", model.name(), " = ",
                            ensembles[row].truth, " have a failed fit"));
  }
}

std::span<const double> ToyTests::statistics(Index ensemble) const {
  return std::span(statistics_).subspan(ensemble * count_, count_);
}

TestToys ToyTests::toys() const {
  const auto middle = statistics_.begin() + count_;
  return {{statistics_.begin(), middle}, {middle, statistics_.end()}, data_};
}

void ToyTests::describe(TestResult& result) const {
  result.failed = std::ranges::count_if(statistics_, is_nan);
  if (result.failed == 0) return;
  result.warnings.push_back(text(result.failed, " of ", statistics_.size(),
                                 " toys have a failed fit and are left out of the probabilities"));
}

ClsPoint toy_cls(TestModel& model, double value, const Distribution& null,
                 const Distribution& signal) {
  ClsPoint point{value, model.real().statistic(model.statistic, value),
                 model.asimov_statistic_or_nan(model.options.null, value)};
  parallel::take_from_first_rank({&point.observed_statistic, 1});
  point.clsb = signal.p_value(point.observed_statistic);
  point.clb = null.p_value(point.observed_statistic);
  point.observed = point.clb > 0 ? point.clsb / point.clb : not_a_number;
  const auto variance = [](double p, const Distribution& toys) {
    return p * (1 - p) / static_cast<double>(toys.size());
  };
  point.error = std::sqrt(variance(point.clsb, signal) +
                          point.observed * point.observed * variance(point.clb, null)) /
                point.clb;

  // The band holds the quantiles of the CLs that the toys without a signal would observe.
  Vector each;
  for (const double q : null.sorted()) each.push_back(signal.p_value(q) / null.p_value(q));
  std::ranges::sort(each);
  std::ranges::transform(band_sigmas, point.expected.begin(), [&](double sigmas) {
    return each[static_cast<Index>(normal_tail(-sigmas) * static_cast<double>(each.size()))];
  });
  return point;
}

}  // namespace knode::detail::inference
