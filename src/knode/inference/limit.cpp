#include <knode/core/detail/text.hpp>
#include <knode/inference/detail/asymptotics.hpp>
#include <knode/inference/detail/toy_tests.hpp>
#include <knode/parallel/ranks.hpp>

namespace knode {
namespace {

using namespace detail;
using namespace detail::inference;

// The five expected limits, and then the observed one.
constexpr std::size_t observed_place = 5;
using Limits = std::array<double, observed_place + 1>;

// Finds where an increasing function that is nearly a straight line crosses 0, by the secant method
// within a bracket. The caller evaluates one trial at a time, so that several searches can share
// their fits.
class RootSearch {
 public:
  // The function has the negative value `first` at `low`, and cannot be computed beyond `end`.
  RootSearch(double low, double first, double end, double trial)
      : origin_(low),
        low_(low),
        end_(end),
        last_(low),
        last_value_(first),
        trial_(std::min(trial, end)) {}

  bool is_open() const { return !root_; }
  double trial() const { return trial_; }
  // Returns NaN if the function stays negative.
  double root() const { return *root_; }
  // Returns the last trial at which the function could not be computed, if that ended the search.
  std::optional<double> obstacle() const { return std::isnan(*root_) ? obstacle_ : std::nullopt; }

  // Takes the function's value at the trial, which is NaN if it could not be computed.
  void advance(double value) {
    constexpr double close = 1e-4, most_growth = 30;
    constexpr int most_rounds = 60, most_secants = 12;
    const double secant = trial_ - value * (trial_ - last_) / (value - last_value_);
    (value < 0 ? low_ : high_) = trial_;
    if (!(value < 0)) obstacle_ = std::isnan(value) ? std::optional(trial_) : std::nullopt;
    const bool is_inside = low_ <= secant && secant <= std::min(high_, end_);
    if (!std::isnan(value)) {
      last_ = trial_;
      last_value_ = value;
    }
    const bool is_bracketed = high_ < infinity;
    if (std::abs(value) < close) {
      root_ = is_inside ? secant : trial_;
    } else if (is_bracketed && high_ - low_ < close * close * (high_ - origin_)) {
      root_ = obstacle_ ? not_a_number : high_;
    } else if (low_ == end_ || ++rounds_ == most_rounds) {
      root_ = is_bracketed && !obstacle_ ? (low_ + high_) / 2 : not_a_number;
    } else if (is_bracketed) {
      const bool is_new = is_inside && low_ < secant && secant < high_;
      trial_ =
          is_new && (rounds_ <= most_secants || rounds_ % 2 == 0) ? secant : (low_ + high_) / 2;
    } else {
      const double farthest = std::min(end_, origin_ + most_growth * (low_ - origin_));
      trial_ = secant > low_ ? std::min(secant, farthest) : farthest;
    }
  }

 private:
  double origin_, low_, high_ = infinity, end_, last_, last_value_, trial_;
  std::optional<double> root_, obstacle_;
  int rounds_ = 0;
};

// All six searches advance together, so that each round is one batch of fits of the Asimov data.
// They share their first trial.
Limits search_limits(TestModel& model, double level) {
  const double null = model.options.null, alpha = 1 - level;
  // separation_for gives the separation at which an expected CLs is alpha. `straightened` maps the
  // observed ln CLs to a function that is nearly linear in the tested value.
  const auto separation_for = [&](double sigmas) {
    return normal_tail_inverse(alpha * normal_tail(-sigmas)) + sigmas;
  };
  const auto straightened = [](double log_cls) { return std::sqrt(1 - 2 * log_cls); };
  Limits goals;
  std::ranges::transform(band_sigmas, goals.begin(), separation_for);
  goals[observed_place] = straightened(std::log(alpha)) - 1;
  const auto distance = [&](std::size_t k, double value) {
    if (!model.asimov().has(value) || (k == observed_place && !model.real().has(value)))
      return not_a_number;
    const double separation = std::sqrt(model.asimov().statistic(model.statistic, value));
    if (k != observed_place) return separation / goals[k] - 1;
    const double sigmas = observed_sigmas(asymptotic_cls(model, value), model.is_bounded());
    return (straightened(log_cls(sigmas, separation)) - 1) / goals[k] - 1;
  };

  const double above = std::max(null, model.real().best().point[model.poi]);
  std::vector searches(observed_place,
                       RootSearch(null, -1, model.upper_limit(), null + 2 * model.scale()));
  searches.emplace_back(null, -1, model.upper_limit(), above + 2 * model.scale());
  while (std::ranges::any_of(searches, &RootSearch::is_open)) {
    Vector trials;
    for (const RootSearch& search : searches) {
      if (search.is_open()) trials.push_back(search.trial());
    }
    model.asimov().prepare(trials);
    for (std::size_t k = 0; k < searches.size(); ++k) {
      if (searches[k].is_open()) searches[k].advance(distance(k, searches[k].trial()));
    }
  }
  Limits limits;
  for (std::size_t k = 0; k < searches.size(); ++k) {
    limits[k] = searches[k].root();
    // This throws the cause of the fit's failure.
    if (const auto obstacle = searches[k].obstacle()) asymptotic_cls(model, *obstacle);
  }
  return limits;
}

Limits asymptotic_limits(TestModel& model, double level) {
  model.make_asimov(model.options.null);
  const double before = model.real().best().value;
  const Limits limits = search_limits(model, level);
  // If the search has led to a lower minimum, its earlier statistics were too small.
  return model.real().best().value < before ? search_limits(model, level) : limits;
}

// Returns the default values of the curve of CLs. For toys they form a geometric series, from well
// below the asymptotic limits to well above them. Otherwise they are evenly spaced.
Vector values_around(const Limits& limits, TestModel& model, Index count) {
  const double null = model.options.null, room = model.upper_limit() - null;
  double low = infinity, high = 0;
  for (const double limit : limits) {
    const double distance = !std::isnan(limit)    ? limit - null
                            : std::isfinite(room) ? room
                                                  : 5 * model.scale();
    low = std::min(low, distance / 2);
    high = std::max(high, std::min(room, (model.options.toys > 0 ? 1.5 : 1.2) * distance));
  }
  Vector values;
  for (Index k = 0; k < count; ++k) {
    const double share = count > 1 ? static_cast<double>(k) / static_cast<double>(count - 1) : 1;
    const double step = model.options.toys > 0 ? low * std::pow(high / low, share) : high * share;
    values.push_back(std::min(null + step, model.upper_limit()));
  }
  parallel::take_from_first_rank(values);
  return values;
}

// Returns the value at which CLs falls to alpha for the last time. ln CLs is interpolated linearly
// between the points.
double interpolated_limit(const std::vector<ClsPoint>& curve, std::size_t k, double alpha) {
  const auto cls_of = [&](const ClsPoint& point) {
    return k == observed_place ? point.observed : point.expected[k];
  };
  const auto allowed = std::find_if(curve.rbegin(), curve.rend(),
                                    [&](const ClsPoint& point) { return cls_of(point) > alpha; });
  if (allowed == curve.rbegin() || allowed == curve.rend()) return not_a_number;
  const ClsPoint& excluded = *std::prev(allowed);
  const double high = cls_of(*allowed), low = cls_of(excluded);
  return std::lerp(
      allowed->value, excluded.value,
      low > 0 ? std::log(alpha / high) / std::log(low / high) : (high - alpha) / (high - low));
}

// Linear interpolation of ln CLs is poor between two values whose ratio is large.
void warn_of_coarse_steps(const Limits& limits, const Vector& values, TestModel& model,
                          LimitResult& result) {
  for (const std::size_t k : std::array<std::size_t, 6>{observed_place, 2, 1, 3, 0, 4}) {
    const auto above = std::ranges::upper_bound(values, limits[k]);
    if (above == values.begin() || above == values.end()) continue;
    const double low = *std::prev(above), null = model.options.null;
    if (*above - null <= 1.7 * (low - null)) continue;
    result.warnings.push_back(
        text(k == observed_place ? "the observed" : "an expected", " limit lies somewhere between ",
             model.name(), " = ", low, " and ", *above,
             ", which are too far apart to tell where; test more values there"));
    return;
  }
}

Limits toy_limits(TestModel& model, const Vector& values, LimitResult& result) {
  std::vector<Ensemble> ensembles;
  for (const double value : values)
    ensembles.insert(ensembles.end(), {{model.options.null, value}, {value, value}});
  const ToyTests tests(model, ensembles);
  tests.describe(result);
  for (Index k = 0; k < std::ssize(values); ++k) {
    result.curve.push_back(
        toy_cls(model, values[k], tests.distribution(2 * k), tests.distribution(2 * k + 1)));
  }
  Limits limits;
  const double alpha = 1 - result.level;
  for (std::size_t k = 0; k < limits.size(); ++k)
    limits[k] = interpolated_limit(result.curve, k, alpha);
  // The interpolation is coarsest where CLs has fallen to 0, which can put the band out of order.
  for (std::size_t k = band_sigmas.size() - 1; k > 0; --k) {
    if (limits[k - 1] > limits[k]) limits[k - 1] = limits[k];
  }
  warn_of_coarse_steps(limits, values, model, result);

  // At a limit, the share of the toys with a signal that lie beyond the statistic is alpha CLb.
  const auto beside = std::ranges::find_if(
      result.curve, [&](const ClsPoint& point) { return !(point.observed > alpha); });
  const double clb = std::min(0.5, beside == result.curve.end() ? 1 : beside->clb);
  const double toys = static_cast<double>(model.options.toys), lowest_clb = normal_tail(2);
  if (toys * alpha * clb < few_toys) {
    result.warnings.push_back(text("fewer than ", few_toys,
                                   " toys decide the observed or the median limit, so it is poorly "
                                   "known; use more toys"));
  } else if (toys * alpha * lowest_clb < 1) {
    result.warnings.push_back(
        text("less than one toy decides the lowest expected limit, so it is "
             "poorly known; that end of the band needs at least ",
             std::ceil(1 / (alpha * lowest_clb)), " toys"));
  }
  return limits;
}

void warn_of_missing(const Limits& limits, TestModel& model, LimitResult& result) {
  const bool lacks_observed = std::isnan(limits[observed_place]);
  const auto expected =
      std::ranges::count_if(result.expected, [](double x) { return std::isnan(x); });
  if (!lacks_observed && expected == 0) return;
  const std::string which = text(lacks_observed ? "the observed limit" : "",
                                 lacks_observed && expected > 0 ? " and " : "",
                                 expected > 0 ? text(expected, " of the expected limits") : "",
                                 expected + (lacks_observed ? 1 : 0) > 1 ? " are NaN" : " is NaN");
  const std::string& name = model.name();
  if (model.options.toys > 0) {
    result.warnings.push_back(
        text(which, ", because CLs does not cross ", 1 - result.level, " between ", name, " = ",
             result.curve.front().value, " and ", result.curve.back().value,
             result.curve.back().value < model.upper_limit()
                 ? "; give other values to test"
                 : "; raise the parameter's upper limit, or give other values to test"));
  } else if (std::isfinite(model.upper_limit())) {
    result.warnings.push_back(text(which, ", because even the largest allowed value, ", name, " = ",
                                   model.upper_limit(),
                                   ", is not excluded; raise the parameter's upper limit"));
  } else {
    result.warnings.push_back(text(which, ", because no value of '", name, "' is excluded"));
  }
}

}  // namespace

LimitResult limit(const Graph& graph, const LimitOptions& options) {
  constexpr Index most_points = 10'000;
  TestModel model(graph, options, "a limit", {TestStatistic::q_tilde, TestStatistic::q});
  require(options.level > 0 && options.level < 1,
          "the level must be between 0 and 1, such as 0.95, not ", options.level);
  require(!options.save_data, "a limit cannot save the data of its toys; CLs at one value can");
  Vector values = options.values;
  for (const double value : values) model.check_tested("the tested value", value);
  require(std::ranges::adjacent_find(values, std::greater_equal()) == values.end(),
          "the tested values of '", model.name(), "' must rise");
  const Index points = values.empty() ? options.points : std::ssize(values);
  const Index least_points = options.toys > 0 ? 2 : 0;
  require(points >= least_points && points <= most_points, "this limit takes between ",
          least_points, " and ", most_points, " points, not ", points);

  LimitResult result;
  result.level = options.level;
  Limits limits{};
  if (options.toys == 0 || values.empty()) limits = asymptotic_limits(model, options.level);
  if (values.empty()) values = values_around(limits, model, points);
  if (options.toys > 0) {
    limits = toy_limits(model, values, result);
  } else {
    model.real().prepare(values);
    model.asimov().prepare(values);
    for (const double value : values) {
      if (model.real().has(value) && model.asimov().has(value))
        result.curve.push_back(asymptotic_cls(model, value));
    }
    if (result.curve.size() < values.size()) {
      result.warnings.push_back(text(values.size() - result.curve.size(), " of ", values.size(),
                                     " points are left out of the curve, because a fit failed"));
    }
  }
  result.observed = limits[observed_place];
  std::copy_n(limits.begin(), result.expected.size(), result.expected.begin());
  warn_of_missing(limits, model, result);
  model.describe(result, result.expected[2], idle_in_cls);
  return result;
}

}  // namespace knode
