#include <knode/core/detail/text.hpp>
#include <knode/core/host_array.hpp>
#include <knode/pdf/detail/domain.hpp>

#include <algorithm>
#include <cmath>

namespace knode::detail::pdf {
namespace {

void check_interval(const std::string& name, const Interval& interval) {
  require(interval.low < interval.high && std::isfinite(interval.high - interval.low), "'", name,
          "': [", interval.low, ", ", interval.high, "] must be finite and increase");
}

std::vector<double> edges_between(const std::vector<double>& categories) {
  const double first = categories.front(), last = categories.back();
  if (categories.size() == 1) return {first - 0.5, first + 0.5};
  std::vector<double> edges{first - (categories[1] - first) / 2};
  for (std::size_t k = 1; k < categories.size(); ++k)
    edges.push_back((categories[k - 1] + categories[k]) / 2);
  edges.push_back(2 * last - edges.back());
  return edges;
}

}  // namespace

Domain::Domain(const Model& model, const std::vector<SubRange>& sub_ranges)
    : observables(model.observables), categories(model.categories), extended(model.extended) {
  require(width() >= 1 && width() <= ModelLimits::observables, "a model has 1 to ",
          ModelLimits::observables, " observables, not ", width());
  for (const auto& [name, values] : categories) {
    require(!values.empty() && values.size() <= ModelLimits::categories &&
                std::ranges::is_sorted(values, std::less_equal()) &&
                std::ranges::all_of(values, [](double value) { return std::isfinite(value); }),
            "'", name, "': its categories must be 1 to ", ModelLimits::categories,
            " rising numbers");
    const std::vector<double> edges = edges_between(values);
    observables[position_of(name)].range = {edges.front(), edges.back()};
  }
  for (const auto& [name, range] : observables) {
    require(std::ranges::count(observables, name, &Observable::name) == 1, "the observable '", name,
            "' is listed twice");
    check_interval(name, range);
    limits.push_back({range.low, range.high});
  }
  require(sub_ranges.size() <= ModelLimits::sub_ranges, "a fit has at most ",
          ModelLimits::sub_ranges, " sub-ranges");
  const auto overlap = [](Limits a, Limits b) { return a.low < b.high && b.low < a.high; };
  for (const SubRange& sub_range : sub_ranges) {
    const std::vector<Limits> box = limits_of(sub_range);
    for (int other = 1; other < regions(); ++other) {
      require(!std::equal(box.begin(), box.end(), &limits[other * width()], overlap),
              "the sub-ranges ", other - 1, " and ", regions() - 1, " overlap");
    }
    limits.insert(limits.end(), box.begin(), box.end());
  }
}

int Domain::position_of(const std::string& observable) const {
  const auto found = std::ranges::find(observables, observable, &Observable::name);
  if (found != observables.end()) return static_cast<int>(found - observables.begin());
  std::vector<std::string> names;
  for (const Observable& known : observables) names.push_back(known.name);
  throw InputError("'" + observable + "' is not one of the observables" +
                   suggestion(observable, names));
}

std::vector<Limits> Domain::limits_of(const SubRange& box) const {
  std::vector<Limits> all(limits.begin(), limits.begin() + width());
  for (const auto& [name, interval] : box) {
    Limits& own = all[position_of(name)];
    if (categories.contains(name)) {
      const std::vector<double>&values = categories.at(name), edges = edges_between(values);
      const auto first = std::ranges::lower_bound(values, interval.low),
                 end = std::ranges::upper_bound(values, interval.high);
      require(first < end, "'", name, "' has no category in [", interval.low, ", ", interval.high,
              "]");
      own = {edges[first - values.begin()], edges[end - values.begin()]};
      continue;
    }
    check_interval(name, interval);
    require(own.low <= interval.low && interval.high <= own.high, "'", name, "': the sub-range [",
            interval.low, ", ", interval.high, "] leaves the range [", own.low, ", ", own.high,
            "]");
    own = {interval.low, interval.high};
  }
  return all;
}

std::vector<std::vector<Limits>> Domain::fitted() const {
  std::vector<std::vector<Limits>> boxes;
  for (int region = regions() > 1 ? 1 : 0; region < regions(); ++region)
    boxes.emplace_back(limits.begin() + region * width(), limits.begin() + (region + 1) * width());
  return boxes;
}

std::vector<double> Domain::edges(int observable, Index bins) const {
  const auto& [name, range] = observables[observable];
  return categories.contains(name) ? edges_between(categories.at(name))
                                   : linspace(range.low, range.high, bins + 1).values();
}

}  // namespace knode::detail::pdf
