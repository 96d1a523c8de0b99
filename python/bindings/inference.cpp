// Fits, scans, toys, intervals and tests. Each returns the datasets of its output file, its table
// as text, and its warnings.

#include "program.hpp"
#include "progress.hpp"

#include <knode/core/detail/text.hpp>
#include <knode/graph/detail/traversal.hpp>
#include <knode/inference/derived.hpp>
#include <knode/inference/detail/campaign_text.hpp>
#include <knode/io/checkpoint.hpp>
#include <knode/io/detail/job_fit.hpp>
#include <knode/io/detail/test_contents.hpp>
#include <knode/io/fit_file.hpp>
#include <knode/parallel/ranks.hpp>

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cmath>

namespace knode::python {
namespace {

using detail::text;
using detail::inference::Failures;
using detail::inference::failures_of;
using io::detail::contents_of;

template <class T>
T option(const nb::dict& options, const char* key) {
  return nb::cast<T>(options[key]);
}

// Reads an option that Python leaves out if it has its default value. Such an option is then
// missing from the fingerprint of a checkpoint too.
template <class T>
void read_if_given(const nb::dict& options, const char* key, T& setting) {
  if (options.contains(key)) setting = option<T>(options, key);
}

MinimizerOptions minimizer_of(const nb::dict& options) {
  return {.tolerance = option<double>(options, "tolerance"),
          .max_evaluations = option<Index>(options, "max_evaluations"),
          .kinks = option<bool>(options, "kinks")};
}

// Gives a graph's parameters other values for its own lifetime. It throws if a value lies outside
// its limits.
class MovedParameters {
 public:
  MovedParameters(Graph& graph, std::span<const double> point)
      : parameters_(graph.parameters()), before_(parameters_) {
    Parameters moved = before_;
    for (Index p = 0; p < std::min(moved.size(), std::ssize(point)); ++p) {
      if (point[p] != moved[p].value) moved.set(moved[p].name, point[p]);
    }
    parameters_ = std::move(moved);
  }
  // This also restores the graph's revision, so its Evaluator stays valid.
  ~MovedParameters() { parameters_ = std::move(before_); }
  MovedParameters(const MovedParameters&) = delete;
  MovedParameters& operator=(const MovedParameters&) = delete;

 private:
  Parameters& parameters_;
  Parameters before_;
};

// Runs a fit. The tuple also has the failure, the notes, and the true values of the free
// parameters.
nb::tuple run_fit(const Program& program, const Doubles& start, const nb::dict& options) {
  FitOptions settings{option<std::vector<std::string>>(options, "minos"), minimizer_of(options),
                      option<bool>(options, "minuit2") ? FitMethod::minuit2 : FitMethod::builtin,
                      option<bool>(options, "errors")};
  settings.starts = option<Index>(options, "starts");
  settings.seed = option<std::uint64_t>(options, "seed");
  const auto start_file = option<std::optional<std::filesystem::path>>(options, "start_file");
  const int refreshes = option<int>(options, "refresh");
  io::detail::JobFit done;
  std::vector<std::string> notes;
  std::vector<double> best;
  Progress progress("fitting");
  const auto work = [&] {
    { const MovedParameters within_limits(program->graph(), span_of(start)); }
    if (start_file) settings.start = io::read_fit(*start_file);
    // The covariances are frozen at the graph's own values, which only a new Evaluator has.
    if (refreshes > 0) program->discard_evaluator();
    Evaluator& evaluator = program->evaluator(span_of(start), Purpose::fit);
    detail::require(refreshes == 0 || evaluator.refresh(), "'refresh' needs a covariance node");
    notes = io::detail::notes_of(program->job(), evaluator);
    done = io::detail::fit_job(program->job(), evaluator, settings, refreshes, true);
    best = evaluator.point();
    if (refreshes > 0) program->discard_evaluator();
  };
  program->run(work, progress.tick());
  return nb::make_tuple(to_datasets(std::move(done.contents)), to_str(text(done.result)),
                        to_list(done.result.warnings), to_str(done.failure), to_list(notes), best);
}

nb::tuple run_derive(const Program& program, Index number, const Doubles& point,
                     const std::vector<std::string>& names, const Doubles& values,
                     const Doubles& covariance) {
  FitResult fit{.names = names,
                .values = to_host_array(values).values(),
                .covariance = to_host_array(covariance)};
  const Index n = std::ssize(names);
  detail::require(
      std::ssize(fit.values) == n && (fit.covariance.size() == n * n || fit.covariance.size() == 0),
      "the fit's values and covariance do not match its names");
  fit.errors.resize(n, detail::not_a_number);
  for (Index k = 0; k * n < fit.covariance.size(); ++k)
    fit.errors[k] = std::sqrt(fit.covariance[k * (n + 1)]);
  DerivedQuantity quantity;
  Progress progress("computing");
  const auto work = [&] {
    const MovedParameters moved(program->graph(), span_of(point));
    quantity = derive("the quantity", program->value(number), fit);
  };
  program->run(work, progress.tick());
  return nb::make_tuple(to_numpy(quantity.value), to_numpy(quantity.error),
                        quantity.covariance ? to_numpy(*quantity.covariance) : nb::none(),
                        quantity.blind);
}

struct Outcome {
  io::detail::Contents contents;
  std::string table;
  std::vector<std::string> warnings;
  std::vector<Failures> failures;
};

// Calls `run` with the graph at the point, and with the options including their checkpoint and
// their progress.
nb::tuple run_campaign(const Program& program, const Doubles& point, const nb::dict& options,
                       const std::function<Outcome(const Graph&, const ToyOptions&)>& run) {
  ToyOptions settings;
  settings.minimizer = minimizer_of(options);
  settings.batch = option<Index>(options, "batch");
  settings.seed = option<std::uint64_t>(options, "seed");
  settings.count = option<Index>(options, "count");
  settings.kind = static_cast<ToyKind>(option<int>(options, "kind"));
  settings.errors = option<bool>(options, "errors");
  read_if_given(options, "save_data", settings.save_data);
  read_if_given(options, "fit_at", settings.fit_at);
  read_if_given(options, "fit_fixed", settings.fit_fixed);
  read_if_given(options, "fit_free", settings.fit_free);
  const auto file = option<std::optional<std::filesystem::path>>(options, "checkpoint");
  const auto fingerprint = option<std::string>(options, "fingerprint");
  const auto seconds = option<double>(options, "checkpoint_every");
  Progress progress("working");
  settings.progress = [&](std::string_view items, Index done, Index total) {
    if (Ranks::own() == 0) progress.meter().show(items, done, total);
  };
  Outcome outcome;
  const auto work = [&] {
    const MovedParameters moved(program->graph(), span_of(point));
    std::optional<io::CheckpointFile> checkpoint;
    if (file && Ranks::own() == 0)
      settings.checkpoint = &checkpoint.emplace(*file, program->graph(), fingerprint, seconds);
    outcome = run(program->graph(), settings);
    if (checkpoint) checkpoint->remove();
  };
  program->run(work, progress.tick());
  for (const Failures& failures : outcome.failures)
    std::ranges::move(failures.warnings(), std::back_inserter(outcome.warnings));
  return nb::make_tuple(to_datasets(std::move(outcome.contents)), to_str(outcome.table),
                        to_list(outcome.warnings));
}

Grid grid_of(const nb::dict& options) {
  Grid grid;
  for (const auto& [name, values] :
       option<std::vector<std::pair<std::string, Doubles>>>(options, "grid"))
    grid.push_back({name, to_host_array(values).values()});
  return grid;
}

nb::tuple run_scan(const Program& program, const Doubles& point, const nb::dict& options) {
  const Grid grid = grid_of(options);
  const bool profile = option<bool>(options, "profile");
  return run_campaign(program, point, options, [&](const Graph& graph, const ToyOptions& settings) {
    const ScanResult result = scan(graph, grid, {settings, profile});
    return Outcome{contents_of(result), text(result), result.warnings, failures_of(result)};
  });
}

nb::tuple run_toys(const Program& program, const Doubles& point, const nb::dict& options) {
  return run_campaign(program, point, options, [](const Graph& graph, const ToyOptions& settings) {
    const ToyResult result = toys(graph, settings);
    return Outcome{contents_of(result),
                   text(settings.count, " toys; ", result.failed(), " failed\n\n", result),
                   result.warnings, failures_of(result)};
  });
}

nb::tuple run_interval(const Program& program, const Doubles& point, const nb::dict& options) {
  const Grid grid = grid_of(options);
  const auto starts = option<std::optional<Index>>(options, "starts");
  const auto level = option<double>(options, "level");
  int statistic = 0;
  read_if_given(options, "statistic", statistic);
  detail::require(level > 0 && level < 1, "the level must be between 0 and 1, such as 0.9, not ",
                  level);
  return run_campaign(program, point, options, [&](const Graph& graph, const ToyOptions& settings) {
    const IntervalResult result =
        interval(graph, grid, {settings, starts, static_cast<TestStatistic>(statistic)});
    return Outcome{
        contents_of(result, level),
        detail::inference::interval_table(result, graph.parameters(), level, settings.count),
        result.warnings, failures_of(result, settings.count)};
  });
}

// Runs a hypothesis test, by calling `test` with the graph and the TestOptions.
template <class Test>
nb::tuple run_test(const Program& program, const Doubles& point, const nb::dict& options,
                   Test test) {
  const auto poi = option<std::string>(options, "poi");
  const auto statistic = static_cast<TestStatistic>(option<int>(options, "statistic"));
  const auto null = option<double>(options, "null");
  return run_campaign(program, point, options, [&](const Graph& graph, const ToyOptions& toys) {
    const auto result =
        test(graph, TestOptions{toys,
                                program->signal_grid() && poi.empty()
                                    ? program->job().poi()
                                    : program->job().tested_parameter(poi),
                                statistic, null, toys.count, toys.seed, toys.kind, toys.save_data});
    return Outcome{contents_of(result), text(result), result.warnings};
  });
}

nb::tuple run_cls(const Program& program, const Doubles& point, const nb::dict& options) {
  const auto value = option<double>(options, "value");
  if (const std::optional<SignalGrid>& grid = program->signal_grid()) {
    return run_test(program, point, options,
                    [&](const Graph&, const TestOptions& test) { return cls(*grid, value, test); });
  }
  return run_test(program, point, options, [&](const Graph& graph, const TestOptions& test) {
    return cls(graph, value, test);
  });
}

nb::tuple run_limit(const Program& program, const Doubles& point, const nb::dict& options) {
  const auto level = option<double>(options, "level");
  const auto values = option<std::vector<double>>(options, "values");
  const auto points = option<Index>(options, "points");
  if (const std::optional<SignalGrid>& grid = program->signal_grid()) {
    return run_test(program, point, options, [&](const Graph&, const TestOptions& test) {
      return limit(*grid, {test, level, values, points});
    });
  }
  return run_test(program, point, options, [&](const Graph& graph, const TestOptions& test) {
    return limit(graph, {test, level, values, points});
  });
}

nb::tuple run_significance(const Program& program, const Doubles& point, const nb::dict& options) {
  const auto signal = option<std::optional<double>>(options, "signal");
  const auto starts = option<Index>(options, "starts");
  return run_test(program, point, options, [&](const Graph& graph, const TestOptions& test) {
    return significance(graph, {test, signal, starts});
  });
}

nb::tuple run_impacts(const Program& program, const Doubles& point, const nb::dict& options) {
  return run_test(program, point, options, [](const Graph& graph, const TestOptions& test) {
    return impacts(graph, {test, test.poi});
  });
}

// Returns the new program, its data by name, and the warnings that the first one did not have.
nb::tuple make_asimov(const Program& program, const Doubles& truth) {
  Program made;
  Progress progress("computing");
  const auto work = [&] {
    { const MovedParameters within_limits(program->graph(), span_of(truth)); }
    made = {make_retiring<Model>(
        std::make_unique<io::Job>(program->job(), to_host_array(truth).values()))};
    made->keep(program.model);
  };
  program->run(work, progress.tick());
  nb::dict data;
  for (const auto& [name, path, value] : made->job().attachments()) {
    if (!path.starts_with("/asimov/")) continue;
    const HostArray& numbers = made->graph().vertex(detail::graph::storage_of(value).node()).data;
    data[to_str(name)] = to_numpy({value.shape(), numbers.values()});
  }
  const std::vector<std::string>& warnings = made->job().warnings();
  return nb::make_tuple(
      made, data,
      to_list({warnings.begin() + std::ssize(program->job().warnings()), warnings.end()}));
}

}  // namespace

void bind_inference(nb::class_<Program>& program) {
  program.def("fit", run_fit)
      .def("derive", run_derive)
      .def("scan", run_scan)
      .def("toys", run_toys)
      .def("interval", run_interval)
      .def("cls", run_cls)
      .def("limit", run_limit)
      .def("significance", run_significance)
      .def("impacts", run_impacts)
      .def("asimov", make_asimov);
}

}  // namespace knode::python
