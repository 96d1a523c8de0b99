#include <knode/core/detail/text.hpp>
#include <knode/inference/detail/fit_messages.hpp>
#include <knode/inference/detail/profile_likelihood.hpp>
#include <knode/inference/detail/search.hpp>

#include <set>

namespace knode::detail::inference {

ProfileLikelihood::ProfileLikelihood(const Graph& graph, const Variables& variables, Index poi,
                                     const CampaignOptions& options, std::string data,
                                     const Vector& start, const Matrix& guess)
    : variables_(variables),
      poi_(poi),
      tolerance_(options.minimizer.tolerance),
      data_(std::move(data)),
      fits_(graph, variables, options) {
  fits_.set_guess(guess, start);
  Minimum minimum = fits_.fit({{.starts = {start}}}).front();
  if (!minimum.found_value())
    throw ComputeError("for " + data_ + ", " + failure_of(minimum, fits_.evaluator()));
  // A search that computes a covariance measures a Hessian after each of its rounds. To keep those
  // rounds few, that search starts at the minimum which is already known.
  if (guess.size == 0 && variables.size() <= largest_dense) {
    Minimum measured = fits_.fit({{.starts = {minimum.point}}}, true).front();
    if (measured.found_value()) minimum = std::move(measured);
  }
  keep_as_best(std::move(minimum));
}

void ProfileLikelihood::keep_as_best(Minimum minimum) {
  fits_.set_guess(minimum.covariance);
  minimum.covariance = Vector();
  best_ = found_[minimum.point[poi_]] = std::move(minimum);
}

void ProfileLikelihood::improve(const std::vector<Vector>& starts) {
  Minimum minimum = fits_.fit({{.starts = starts}}, true).front();
  if (minimum.found_value() && minimum.value < best_.value) keep_as_best(std::move(minimum));
}

HeldFits::Request ProfileLikelihood::request(double value) const {
  std::vector<const Vector*> near;
  near.reserve(found_.size());
  for (const auto& [place, minimum] : found_) near.push_back(&minimum.point);
  std::ranges::stable_sort(near, {}, [&](const Vector* x) { return std::abs((*x)[poi_] - value); });
  HeldFits::Request request = fits_.holding(poi_, value, *near[0]);
  request.starts.push_back(variables_.start);
  if (near.size() > 1) {
    const Vector &a = *near[0], &b = *near[1];
    Vector& on_line = request.starts.emplace_back(a);
    for (Index i = 0; i < variables_.size(); ++i)
      on_line[i] += (b[i] - a[i]) * (value - a[poi_]) / (b[poi_] - a[poi_]);
  }
  for (Vector& start : request.starts) start[poi_] = value;
  return request;
}

void ProfileLikelihood::prepare(const Vector& values) {
  Vector open;
  std::vector<HeldFits::Request> requests;
  for (const double value : std::set(values.begin(), values.end())) {
    if (found_.contains(value) || failed_.contains(value)) continue;
    open.push_back(value);
    requests.push_back(request(value));
  }
  std::vector<Minimum> minima = fits_.fit(requests);
  std::vector<Vector> lower;
  for (std::size_t k = 0; k < minima.size(); ++k) {
    Minimum& minimum = minima[k];
    minimum.covariance = Vector();
    if (minimum.value < best_.value - 10 * tolerance_) lower.push_back(minimum.point);
    auto& kept = minimum.found_value() ? found_ : failed_;
    kept[open[k]] = std::move(minimum);
  }
  if (!lower.empty()) improve(lower);
}

bool ProfileLikelihood::has(double value) {
  prepare({value});
  return found_.contains(value);
}

const Minimum& ProfileLikelihood::at(double value) {
  if (has(value)) return found_.at(value);
  throw ComputeError(text("for ", data_, " with ", variables_.names[poi_], " = ", value, ", ",
                          failure_of(failed_.at(value), fits_.evaluator())));
}

double ProfileLikelihood::statistic(TestStatistic statistic, double value) {
  const double there = at(value).value;
  return statistic_of(statistic, there - best_.value, best_.point[poi_], value);
}

}  // namespace knode::detail::inference
