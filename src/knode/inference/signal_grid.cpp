#include <knode/core/detail/text.hpp>
#include <knode/inference/detail/search.hpp>
#include <knode/inference/detail/test_model.hpp>
#include <knode/inference/signal_grid.hpp>
#include <knode/parallel/ranks.hpp>

#include <cctype>

namespace knode {
namespace {

using namespace detail;
using namespace detail::inference;

// A point's row has its observed value, the expected band, its failed toys and its warnings' count.
constexpr Index failed_column = 6, warnings_column = 7, width = 8;

// Returns the fit with the parameter of interest at its null value, or null if that fit fails.
// Every rank gets the first rank's numbers, so that no result depends on the rank that computes it.
std::shared_ptr<const FitResult> fit_background(TestModel& model) {
  const Variables& variables = model.variables;
  const Index n = variables.size();
  HeldFits fits(model.graph, variables, model.options);
  Vector start = variables.start;
  start[model.poi] = model.options.null;
  Minimum minimum = fits.fit({{model.poi, {start}}}).front();
  if (minimum.found_value()) minimum = fits.fit({{model.poi, {minimum.point}}}, true).front();
  Vector sizes{minimum.found_value() ? 1.0 : 0.0, static_cast<double>(minimum.covariance.size())};
  parallel::take_from_first_rank(sizes);
  if (sizes[0] == 0) return nullptr;
  minimum.covariance.resize(static_cast<std::size_t>(sizes[1]));
  parallel::take_from_first_rank(minimum.point);
  parallel::take_from_first_rank(minimum.covariance);
  const Index rows = minimum.covariance.empty() ? 0 : n;
  return std::make_shared<FitResult>(FitResult{.names = variables.names,
                                               .values = minimum.point,
                                               .covariance = {{rows, rows}, minimum.covariance}});
}

// Collects the warnings of the points. Warnings that differ only in their numbers are given once.
class PointWarnings {
 public:
  void add(Index point, const std::string& warning) {
    for (const char letter : text(point, ' ', warning, '\0')) own_.push_back(letter);
  }

  // Gathers the warnings of all ranks, so all ranks must call it. `rows` tell which points had
  // warnings, even in a run that was resumed.
  std::vector<std::string> collect(const std::vector<std::string>& names,
                                   const Vector& rows) const {
    const std::vector<char> all = parallel::gather_from_ranks(own_);
    std::multimap<Index, std::string> by_point;
    for (std::size_t first = 0; first < all.size();) {
      const std::string entry(&all[first]);
      by_point.emplace(std::stoll(entry), entry.substr(entry.find(' ') + 1));
      first += entry.size() + 1;
    }
    for (Index point = 0; point < std::ssize(names); ++point) {
      if (rows[point * width + warnings_column] > 0 && !by_point.contains(point))
        by_point.emplace(
            point,
            "there was a warning before the run was resumed; test the point alone to see it");
    }

    struct Kind {
      std::string words, example;
      Index first, count;
    };
    std::vector<Kind> kinds;
    for (const auto& [point, warning] : by_point) {
      std::string words = warning;
      if (const std::size_t at = words.find(names[point]); at != std::string::npos)
        words.erase(at, names[point].size());
      std::erase_if(words, [](unsigned char letter) { return std::isalpha(letter) == 0; });
      const auto known = std::ranges::find(kinds, words, &Kind::words);
      if (known == kinds.end()) {
        kinds.push_back({words, warning, point, 1});
      } else {
        ++known->count;
      }
    }
    std::vector<std::string> warnings;
    warnings.reserve(kinds.size());
    for (const Kind& kind : kinds) {
      warnings.push_back(
          text("for '", names[kind.first], "'",
               kind.count > 1 ? text(", and likewise for ", kind.count - 1, " more") : "", ": ",
               kind.example));
    }
    return warnings;
  }

 private:
  std::vector<char> own_;
};

bool lacks(const Graph& graph, const std::string& poi) {
  return !poi.empty() && !graph.contains(poi) &&
         std::ranges::count(graph.parameters(), poi, &Parameter::name) == 0;
}

// Fills a point's row, except for the count of its warnings, and returns the warnings.
template <class Options, class Test>
std::vector<std::string> test_point(const Graph& graph, const Options& options, Test test,
                                    std::span<double> row) try {
  if (lacks(graph, options.poi)) {
    std::fill_n(row.begin(), failed_column, std::is_same_v<Options, LimitOptions> ? infinity : 1.0);
    return {text("it has no parameter '", options.poi,
                 "', so it counts as having no signal and is not excluded")};
  }
  const auto found = test(graph, options);
  row[0] = found.observed;
  std::ranges::copy(found.expected, row.begin() + 1);
  row[failed_column] = static_cast<double>(found.failed);
  return found.warnings;
} catch (const ComputeError& error) {
  std::fill_n(row.begin(), failed_column, not_a_number);
  return {text("the results are NaN, because ", error.what())};
}

// test(graph, options) returns a ClsResult or a LimitResult.
template <class Options, class Test>
SignalGridResult test_points(const SignalGrid& grid, const Options& options, std::string_view name,
                             Test test) {
  require(!grid.names.empty() && grid.graph, "a grid of signals needs at least one point");
  require(grid.labels.empty() ||
              grid.values.shape() == Shape{std::ssize(grid.names), std::ssize(grid.labels)},
          "a grid of signals needs a row of coordinates for each point");
  require(!options.save_data,
          "a grid of signals cannot save the data of its toys; a single point can");
  SignalGridResult result{grid};
  Options each = options;
  each.checkpoint = nullptr;
  each.progress = nullptr;
  each.inspect = nullptr;
  {
    std::shared_ptr<const Graph> first = grid.graph(0);
    for (Index point = 1; point < std::ssize(grid.names) && lacks(*first, each.poi); ++point)
      first = grid.graph(point);
    TestModel model(*first, each, name, {TestStatistic::q_tilde, TestStatistic::q});
    each.poi = result.poi = model.name();
    result.statistic = model.statistic;
    if (!each.start) each.start = fit_background(model);
  }
  result.toys = options.toys;

  PointWarnings warnings;
  const Index batch = options.toys > 0 ? 1 : 4;
  const Vector rows =
      Campaign("points", static_cast<double>(grid.names.size()), width)
          .run(options, batch, [&](Index first, Index count, std::span<double> out) {
            const parallel::Alone alone;
            for (Index point = first; point < first + count; ++point) {
              const std::span<double> row = out.subspan((point - first) * width, width);
              std::vector<std::string> own;
              try {
                own = test_point(*grid.graph(point), each, test, row);
              } catch (const InputError& error) {
                throw InputError(text("for '", grid.names[point], "': ", error.what()));
              }
              row[warnings_column] = static_cast<double>(own.size());
              for (const std::string& warning : own) warnings.add(point, warning);
            }
          });
  for (auto row = rows.begin(); row != rows.end(); row += width) {
    result.observed.push_back(row[0]);
    std::copy_n(row + 1, ExpectedBand().size(), result.expected.emplace_back().begin());
    result.failed += static_cast<Index>(row[failed_column]);
  }
  result.warnings = warnings.collect(grid.names, rows);
  if (std::ranges::all_of(result.observed, [](double x) { return std::isnan(x); }) &&
      options.toys == 0)
    throw ComputeError("no point has a result: " + result.warnings.front());
  return result;
}

}  // namespace

SignalGridResult cls(const SignalGrid& grid, double value, const TestOptions& options) {
  SignalGridResult result = test_points(
      grid, options, "CLs",
      [&](const Graph& graph, const TestOptions& each) { return cls(graph, value, each); });
  result.value = value;
  return result;
}

SignalGridResult limit(const SignalGrid& grid, const LimitOptions& options) {
  SignalGridResult result =
      test_points(grid, options, "a limit", [](const Graph& graph, LimitOptions each) {
        if (each.toys > 0) return limit(graph, each);
        // The curve of CLs is not kept, and the asymptotic limits do not need it.
        each.values.clear();
        each.points = 0;
        LimitResult found = limit(graph, each);
        const auto unbounded = [](double x) { return std::isnan(x) ? infinity : x; };
        found.observed = unbounded(found.observed);
        std::ranges::transform(found.expected, found.expected.begin(), unbounded);
        for (std::string& warning : found.warnings) {
          if (const std::size_t at = warning.find(" NaN, because"); at != std::string::npos)
            warning.replace(at + 1, 3, "infinite");
        }
        return found;
      });
  result.level = options.level;
  return result;
}

}  // namespace knode
