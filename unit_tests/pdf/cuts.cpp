// A likelihood with a cut must equal the likelihood of the events that pass it.

#include "pdf/support.hpp"

#include <knode/inference/toys.hpp>
#include <knode/inference/warnings.hpp>
#include <knode/io/input_file.hpp>

namespace knode::test {
namespace {

using Columns = std::map<std::string, HostArray>;

constexpr double threshold = 25;

// Some events lie outside the range of x. Those that fail the cut hold NaN and infinity.
Columns all_events(Index count) {
  Random random(4);
  Columns events{{"pt", random.array({count}, 0, 60)}, {"w", random.array({count}, -0.2, 2)}};
  events["x"] = tabulate({count}, [&](Index i) {
    return i % 3 == 0 ? 5 + 0.5 * random.normal() : random.uniform(-1, 11);
  });
  for (Index i = 0; i < count; ++i) {
    if (i % 97 == 0) events["pt"][i] = not_a_number;
    if (events["pt"][i] > threshold) continue;
    if (i % 5 == 0) events["x"][i] = not_a_number;
    if (i % 7 == 0) events["w"][i] = i % 2 == 0 ? not_a_number : infinity;
  }
  return events;
}

Columns passing(const Columns& events) {
  Columns kept;
  for (const auto& [name, column] : events) {
    std::vector<double> values;
    for (Index i = 0; i < column.size(); ++i) {
      if (events.at("pt")[i] > threshold) values.push_back(column[i]);
    }
    kept[name] = values;
  }
  return kept;
}

struct Choices {
  bool extended = true, weighted = false, sidebands = false;
};

struct Analysis {
  Graph graph;
  std::optional<UnbinnedLikelihood> likelihood;

  Analysis(const Columns& columns, bool cuts, const Choices& choices = {}) {
    for (const auto& [name, column] : columns) graph.input(name, column);
    const Value peak = graph.parameter("peak", {500, 0});
    const Value others = graph.parameter("others", {.value = 1000, .fixed = !choices.extended});
    const Value mean = graph.parameter("mean", 5.1);
    const Model model{{{"x", {0, 10}}},
                      {{peak, {{"gauss", "x", {{"mean", mean}, {"sigma", 0.5}}}}}, {others, {}}},
                      choices.extended};
    EventData events;
    if (cuts) events.where = graph["pt"] > threshold;
    if (choices.weighted) events.weights = graph["w"];
    if (choices.sidebands) events.ranges = {{{"x", {0, 2}}}, {{"x", {4, 10}}}};
    graph.minimize(likelihood.emplace(graph, model, events).nll());
  }
};

std::string job_of(const std::string& file, const std::string& cut) {
  return text("inputs: {x: ", file, ":/x, w: ", file, ":/w, pt: ", file, ":/pt}", R"(
parameters: {peak: 500, others: 1000, mean: 5.1}
outputs: [nll.sweights]
minimize: nll
nodes:
  nll:
    op: unbinned_nll
    observables: {x: [0, 10]}
    weights: w
    species: [{yield: peak, factors: [{pdf: gauss, mean: mean, sigma: 0.5}]},
              {yield: others, factors: []}]
    )",
              cut, "\n");
}

}  // namespace

TEST_CASE("a cut gives the fit, the counts and the projections of the events that pass", "[pdf]") {
  const Choices choices =
      GENERATE(Choices{}, Choices{.extended = false}, Choices{.weighted = true},
               Choices{.sidebands = true}, Choices{false, true, true}, Choices{true, true, true});
  constexpr Index count = 3000;
  const Columns events = all_events(count), kept = passing(events);
  const Analysis cut(events, true, choices), filtered(kept, false, choices);
  const UnbinnedLikelihood &mine = *cut.likelihood, &other = *filtered.likelihood;

  check_close(evaluate(mine.nll()), evaluate(other.nll()));
  check_close(evaluate(mine.inside()), evaluate(other.inside()), 0);
  check_close(evaluate(mine.outside()), evaluate(other.outside()), 0);
  CHECK(evaluate(mine.dropped())[0] == 0);
  CHECK(evaluate(mine.rejected())[0] == count - kept.at("x").size());
  CHECK(evaluate(other.rejected())[0] == 0);
  const Projection a = mine.project("x", 10), b = other.project("x", 10);
  for (const auto part : {&Projection::data, &Projection::errors, &Projection::species})
    check_close(evaluate(a.*part), evaluate(b.*part));

  const FitOptions options{.minimizer = {.tolerance = 1e-10}};
  const FitResult result = fit(cut.graph, options), expected = fit(filtered.graph, options);
  REQUIRE(result.converged);
  check_close(result.values, expected.values, 1e-5);
  check_close(result.errors, expected.errors, 1e-4);
  CHECK(result.warnings.empty());

  if (!choices.extended) return;
  const HostArray theirs = evaluate(other.sweights());
  Index next = 0;
  check_close(
      evaluate(mine.sweights()),
      tabulate({count, 2},
               [&](Index i) { return events.at("pt")[i / 2] > threshold ? theirs[next++] : 0; }),
      1e-11);
}

TEST_CASE("toys of a likelihood with a cut are those of the events that pass", "[pdf]") {
  const Choices choices{.extended = GENERATE(true, false)};
  const Columns events = all_events(600);
  const Analysis cut(events, true, choices), filtered(passing(events), false, choices);
  const ToyOptions options{.seed = 3, .count = 4};
  const ToyResult result = toys(cut.graph, options);
  CHECK(result.failed() == 0);
  check_close(result.values, toys(filtered.graph, options).values, 0);
}

TEST_CASE("a cut follows a fixed parameter, and leaves the other events' NaN a fault", "[pdf]") {
  const std::string inputs =
      "inputs: {x: [1, .nan, 3, 20], pt: [1, 2, 3, 4]}, "
      "parameters: {n: 7, least: {value: 2.5, fixed: true}}";
  const std::string nll = "observables: {x: [0, 10]}, species: [{yield: n, factors: []}], where: ";
  NllJob job(inputs, nll + "pt > least");
  CHECK_THAT(job.nll(), WithinRel(7 - std::log(0.7), 1e-14));
  CHECK(job.read("nll.rejected")[0] == 2);
  CHECK(job.read("nll.outside")[0] == 1);
  CHECK(job.attachment("/events/nll/rejected")[0] == 2);
  job.graph().parameters().set("least", 9);
  CHECK(job.nll() == 7);
  job.graph().parameters().set("least", 0);
  CHECK_THROWS_WITH(job.nll(), ContainsSubstring("'x' is NaN in row 1"));

  NllJob dropping(inputs, nll + "pt > 1, drop_nan: true");
  for (const char* port : {"inside", "outside", "dropped", "rejected"})
    CHECK(dropping.read(text("nll.", port))[0] == 1);

  CHECK_THROWS_WITH(NllJob(inputs, nll + "x").nll(), ContainsSubstring("the cut is NaN in row 1"));
  CHECK_THROWS_WITH(NllJob(inputs, nll + "pt > n"), ContainsSubstring("a free parameter"));
  CHECK_THROWS_WITH(NllJob(inputs, nll + "[1, 0]"),
                    ContainsSubstring("4 events in 'x' but 2 in the cut"));
}

TEST_CASE("only a cut that uses an observable gets a warning", "[pdf]") {
  const auto warnings_of = [](const std::string& cut) {
    NllJob job("parameters: {n: 100}",
               "from: sample, observables: {x: [0, 1]}, species: [{yield: n, factors: []}], "
               "where: " +
                   cut,
               "sample: {op: generate, observables: {x: [0, 1], t: [0, 1]}, events: 100, seed: 1, "
               "species: [{yield: 1, factors: []}]}");
    return objective_warnings(job.graph());
  };
  CHECK(warnings_of("sample.t > 0.5").empty());
  for (const char* cut : {"sample.x", "sample.t > 0.5 and 2 * sample.x < 1"}) {
    const std::vector<std::string> warnings = warnings_of(cut);
    REQUIRE(warnings.size() == 1);
    CHECK_THAT(warnings[0], ContainsSubstring("its cut uses the observable 'x'"));
  }
}

TEST_CASE("a fit warns if none of the events is left", "[pdf]") {
  const Folder folder;
  Columns events = passing(all_events(100));
  folder.write_datasets("all.h5", events);
  events["x"] = std::vector(events["x"].size(), 5000.0);
  folder.write_datasets("outside.h5", events);
  const auto printed = [&](const std::string& file, const std::string& cut) {
    return shell("knode fit " + folder.write("job.yaml", job_of(file, cut))).err;
  };
  const auto warning =
      ContainsSubstring(text("no event is left to fit, out of ", events["x"].size()));
  CHECK_THAT(printed("all.h5", "where: pt > 1000"), warning);
  CHECK_THAT(printed("outside.h5", ""), warning);
  CHECK_THAT(printed("all.h5", "where: pt > 30"), !ContainsSubstring("no event is left"));
}

TEST_CASE("a job with a cut fits the events that pass, on any number of ranks", "[pdf]") {
  const Folder folder;
  const Columns events = all_events(12000), kept = passing(events);
  folder.write_datasets("all.h5", events);
  folder.write_datasets("kept.h5", kept);
  const std::string job = folder.write("cut.yaml", job_of("all.h5", "where: pt > 25")),
                    cut = folder / "cut.h5", filtered = folder / "filtered.h5";
  const Index rejected = 12000 - kept.at("x").size();
  CHECK_THAT(run_or_fail(text("knode fit ", job, " -o ", cut)).out,
             ContainsSubstring(text("Note: ", rejected, " events fail the cut in 'nll'")));
  run_or_fail(
      text("knode fit ", folder.write("kept.yaml", job_of("kept.h5", "")), " -o ", filtered));
  CHECK(io::read_dataset(cut, "/events/nll/rejected")[0] == rejected);
  CHECK(io::dataset_type(cut, "/events/nll/outside") == NumberType::int64);
  const std::vector<std::string> paths{"/fit/values", "/fit/errors", "/events/nll/inside",
                                       "/events/nll/outside", "/projections/nll/x/data"};
  for (const std::string& path : paths)
    check_close(io::read_dataset(cut, path), io::read_dataset(filtered, path), 1e-4);

  const std::string shared = folder / "shared.h5";
  run_or_fail(text(mpirun(3), "knode fit ", job, " -o ", shared));
  for (const std::string& path : paths)
    check_close(io::read_dataset(shared, path), io::read_dataset(cut, path), 0);
  for (const char* path : {"/events/nll/rejected", "/outputs/nll.sweights"})
    check_close(io::read_dataset(shared, path), io::read_dataset(cut, path), 0);
}

}  // namespace knode::test
