// Derived quantities and blinding, through job files and the commands.

#include "support/support.hpp"

#include <knode/io/input_file.hpp>

namespace knode::test {
namespace {

using io::read_dataset;

// The best fit has the offset 0.7 and this slope, with the variances 0.175 and 0.05.
constexpr double true_slope = 1234.567;
// For the phrase "sesame" and the scale 100.
constexpr double shift = -46.167659956061313;

// Writes the job, with more settings for the slope and more sections, and returns its path.
std::string line_job(const Folder& folder, const std::string& settings, const std::string& rest) {
  return folder.write("job.yaml", text(R"(
inputs: {x: [0, 1, 2, 3], y: [1, 1235.367, 2468.734, 3705.101]}
parameters: {offset: 0, slope: {value: 1000, )",
                                       settings, R"(}}
nodes:
  line: {op: formula, formula: offset + slope * x}
  stat: {op: chi2, in: [line, y], variance: 0.25}
  both: {op: concatenate, in: [offset, slope]}
  swapped: {op: take, in: both, indices: [1, 0]}
minimize: stat
)",
                                       rest, "\n"));
}

std::vector<double> numbers_in_text(const std::string& printed) {
  std::vector<double> numbers;
  for (const char* at = printed.c_str(); *at != 0;) {
    char* end = nullptr;
    if (*at >= '0' && *at <= '9') numbers.push_back(std::strtod(at, &end));
    at = end ? end : at + 1;
  }
  return numbers;
}

// Of all datasets in a group, and in the groups within it.
std::vector<double> numbers_in_file(const std::string& file, const std::string& path = "") {
  if (path.ends_with("/names") || path.ends_with("/axes")) return {};
  if (!path.empty() && io::is_dataset(file, path)) return read_dataset(file, path).values();
  std::vector<double> numbers;
  for (const std::string& name : io::list_group(file, path.empty() ? "/" : path))
    std::ranges::copy(numbers_in_file(file, text(path, "/", name)), std::back_inserter(numbers));
  return numbers;
}

// Whether one of the numbers is close to the slope, or to the multiple of it that the jobs compute.
bool shows(const std::vector<double>& numbers, double slope) {
  return std::ranges::any_of(numbers, [&](double x) {
    return std::abs(std::abs(x) - slope) < 3 || std::abs(std::abs(x) - 7 * slope) < 21;
  });
}

}  // namespace

TEST_CASE("a fit prints and saves the job's derived quantities", "[apps]") {
  const Folder folder;
  const std::string out = folder / "out.h5";
  const auto fit_with = [&](const std::string& derived) {
    return text("knode fit ", line_job(folder, "min: 0", "derived: " + derived), " -o ", out);
  };
  const std::string printed = run_or_fail(fit_with("{end: offset + 3 * slope, band: line}")).out;
  CHECK_THAT(printed, ContainsSubstring("\nend ") && ContainsSubstring("\nband[3] "));
  CHECK(shows(numbers_in_text(printed), 0.7 + 3 * true_slope));
  check_close(read_dataset(out, "/fit/derived/end/value"), 0.7 + 3 * true_slope, 1e-6);
  check_close(read_dataset(out, "/fit/derived/end/error"), std::sqrt(0.175), 1e-5);
  check_close(read_dataset(out, "/fit/derived/band/covariance"),
              tabulate({4, 4},
                       [](Index k) {
                         const Index i = k / 4, j = k % 4;
                         return 0.0625 + 0.05 * (i - 1.5) * (j - 1.5);
                       }),
              1e-5);
  CHECK(!io::is_dataset(out, "/fit/derived/end/blind"));
  CHECK(!io::is_dataset(out, "/fit/blind"));

  run_or_fail(fit_with("[slope / 2, both]"));
  check_close(read_dataset(out, "/fit/derived/slope %2F 2/error"), std::sqrt(0.05) / 2, 1e-5);
  run_or_fail(fit_with("both"));
  check_close(read_dataset(out, "/fit/derived/both/covariance"),
              read_dataset(out, "/fit/covariance"), 1e-8);

  check_failure(fit_with("[slop]"), 2, "job.yaml:10: derived: nothing is named 'slop'");
  check_failure(fit_with("[slope, slope]"), 2, "'slope' is listed twice");
  check_failure(fit_with("{root: sqrt(-slope), same: slope}"), 1, "so 'root' has no value");
  check_close(read_dataset(out, "/fit/derived/same/value"), true_slope, 1e-6);
}

TEST_CASE("no command that fits prints or saves the true value of a blind parameter", "[apps]") {
  const Folder folder;
  const std::string out = folder / "out.h5";
  const std::string command = GENERATE(
      "fit JOB --minos slope offset", "scan JOB --over GRID", "scan JOB --over GRID --profile",
      "scan JOB --over offset=0:1:3 --profile", "toys JOB -n 20 --set slope=1234.567",
      "interval JOB --over GRID --toys 20", "interval JOB --over GRID offset=0:1:2 --toys 20");
  INFO(command);
  // What the command prints, and what it saves.
  const auto run = [&](const std::string& settings, double middle) {
    std::string line = command;
    line.replace(line.find("JOB"), 3,
                 line_job(folder, settings,
                          "outputs: [slope, 7 * slope, both, swapped, stat]\n"
                          "derived: [slope, 7 * slope, swapped]"));
    if (const std::size_t at = line.find("GRID"); at != std::string::npos)
      line.replace(at, 4, text("slope=", middle - 1, ":", middle + 1, ":5"));
    const Finished finished = run_or_fail(text("knode ", line, " -o ", out));
    return std::pair(finished.out + finished.err, numbers_in_file(out));
  };
  CHECK(shows(run("blind: false", true_slope).second, true_slope));

  const auto [printed, saved] = run("blind: {phrase: sesame, scale: 100}", true_slope + shift);
  INFO(printed);
  CHECK(!shows(numbers_in_text(printed), true_slope));
  CHECK(!shows(saved, true_slope));
  CHECK(shows(saved, true_slope + shift) == !command.starts_with("toys"));
  if (command.find("--over offset") == std::string::npos)
    CHECK(io::is_dataset(out, text("/", command.substr(0, command.find(' ')), "/blind")));
  if (command.ends_with("--profile"))
    check_close(read_dataset(out, "/scan/values_blind"), HostArray{0, 1}, 0);
}

TEST_CASE("a blind fit shifts functions of the parameters, and run shifts nothing", "[apps]") {
  const Folder folder;
  const std::string out = folder / "out.h5";
  const std::string job = line_job(folder, "blind: {phrase: sesame, scale: 100}",
                                   "outputs: [2 * slope, line]\nderived: [2 * slope, 2 * offset]");
  CHECK_THAT(run_or_fail(text("knode fit ", job, " -o ", out)).out, ContainsSubstring("  blind\n"));
  check_close(read_dataset(out, "/fit/values"), HostArray{0.7, true_slope + shift}, 1e-3);
  check_close(read_dataset(out, "/fit/errors"), HostArray{std::sqrt(0.175), std::sqrt(0.05)}, 1e-5);
  check_close(read_dataset(out, "/fit/blind"), HostArray{0, 1}, 0);
  for (const char* path : {"/outputs/2 * slope", "/fit/derived/2 * slope/value"})
    check_close(read_dataset(out, path), 2 * (true_slope + shift), 1e-6);
  CHECK(read_dataset(out, "/fit/derived/2 * slope/blind")[0] == 1);
  CHECK(!io::is_dataset(out, "/fit/derived/2 * offset/blind"));
  // The model is the one that describes the data.
  CHECK_THAT(read_dataset(out, "/outputs/line")[3], WithinAbs(0.7 + 3 * true_slope, 1e-2));

  run_or_fail(text("knode run ", job, " --set slope=4 -o ", out));
  CHECK(read_dataset(out, "/outputs/2 * slope")[0] == 8);
}

TEST_CASE("the key blind takes a phrase, a flag or a map", "[apps]") {
  const Folder folder;
  const auto blinding_of = [&](const std::string& setting) {
    const io::Job job(line_job(folder, "blind: " + setting, ""), builtin_ops());
    const std::optional<Blinding>& blind = job.graph().parameters()[1].blind;
    return blind ? text(blind->phrase, ", ", blind->scale) : "open";
  };
  CHECK(blinding_of("Open Sesame") == "Open Sesame, 1");
  CHECK(blinding_of("{phrase: sesame, scale: 0.5}") == "sesame, 0.5");
  CHECK(blinding_of("{phrase: no}") == "no, 1");
  for (const char* flag : {"true", "True", "yes", "ON"}) CHECK(blinding_of(flag) == "true, 1");
  for (const char* flag : {"false", "False", "no", "OFF"}) CHECK(blinding_of(flag) == "open");
  CHECK_THROWS_WITH(blinding_of("{scale: 2}"), ContainsSubstring("'phrase'"));
  CHECK_THROWS_WITH(blinding_of("{phrase: a, scale: 0}"), ContainsSubstring("must be positive"));
  CHECK_THROWS_WITH(blinding_of("[true, false]"), ContainsSubstring("'blind'"));
}

}  // namespace knode::test
