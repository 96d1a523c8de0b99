#include "support/support.hpp"

#include <knode/io/output_file.hpp>

#include <sys/wait.h>

#include <algorithm>
#include <fstream>

namespace knode::test {

namespace fs = std::filesystem;

HostArray Random::array(const Shape& shape, double low, double high) {
  return tabulate(shape, [&](Index) { return uniform(low, high); });
}

Shape Random::broadcastable(const Shape& shape) {
  Shape result;
  for (int d = static_cast<int>(integer(0, 2) == 0 ? integer(0, shape.rank()) : 0);
       d < shape.rank(); ++d) {
    result.push_back(integer(0, 2) == 0 ? 1 : shape[d]);
  }
  return result;
}

double broadcast_at(const HostArray& array, const Shape& shape, Index i) {
  Index offset = 0, stride = 1;
  for (int from_end = 1; from_end <= array.shape().rank(); ++from_end) {
    const Index extent = shape[shape.rank() - from_end],
                own = array.shape()[array.shape().rank() - from_end];
    offset += i % extent % own * stride;
    stride *= own;
    i /= extent;
  }
  return array[offset];
}

HostArray tabulate(const Shape& shape, const std::function<double(Index)>& function) {
  HostArray result = HostArray::zeros(shape);
  for (Index i = 0; i < result.size(); ++i) result[i] = function(i);
  return result;
}

HostArray evaluate(const Value& value) { return Evaluator(value.graph()).read(value); }

void check_close(const HostArray& actual, const HostArray& expected, double tolerance) {
  REQUIRE(actual.shape() == expected.shape());
  const auto is_close = [&](double a, double e) {
    return std::abs(a - e) <= tolerance * (1 + std::abs(e));
  };
  const auto [a, e] = std::ranges::mismatch(actual.values(), expected.values(), is_close);
  const bool all_close = a == actual.values().end();
  INFO((all_close ? ""
                  : text("element ", a - actual.values().begin(), " is ", *a, ", not ", *e,
                         ": off by ", *a - *e)));
  CHECK(all_close);
}

void check_gradient(const Graph& graph, double tolerance) {
  constexpr Index most_directions = 24;
  constexpr double step = 1e-5;
  Evaluator evaluator(graph, {.gradient = true});
  const std::vector<double> point = evaluator.point(), gradient = evaluator.gradient().gradient;
  const double rounding = 1e-9 * std::abs(evaluator.objective().objective[0]);
  const Index n = std::ssize(point);
  REQUIRE(n > 0);
  Random random(7);
  for (Index k = 0; k < (n <= most_directions ? n : 4); ++k) {
    const HostArray direction = n <= most_directions
                                    ? tabulate({n}, [&](Index i) { return i == k; })
                                    : random.array({n}, -1, 1);
    const auto at = [&](double t) {
      evaluator.set_points(
          tabulate({n}, [&](Index i) { return point[i] + t * direction[i]; }).values());
      return evaluator.objective().objective[0];
    };
    const double exact =
        std::inner_product(gradient.begin(), gradient.end(), direction.data(), 0.0);
    INFO("direction " << k);
    CHECK_THAT(exact, WithinAbs((at(step) - at(-step)) / (2 * step),
                                tolerance * (std::abs(exact) + 1e-2) + rounding));
  }
}

void minimize_projection(const Value& value) {
  const Value weights = value.graph().constant(Random(3).array(value.shape(), -1, 2));
  value.graph().minimize(sum_all(product({value, weights})));
}

Folder::Folder() {
  std::string pattern = fs::temp_directory_path() / "knode-test-XXXXXX";
  REQUIRE(mkdtemp(pattern.data()) != nullptr);
  path_ = pattern;
}

Folder::~Folder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string Folder::write(const std::string& name, const std::string& content) const {
  std::ofstream(path_ / name, std::ios::binary) << content;
  return *this / name;
}

std::string Folder::write_datasets(const std::string& name,
                                   const std::map<std::string, HostArray>& datasets) const {
  io::OutputFile file(path_ / name);
  for (const auto& [path, array] : datasets) file.write(path, array);
  file.commit();
  return *this / name;
}

std::vector<std::string> Folder::list() const {
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(path_)) names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

std::string read_file(const std::string& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

std::string job_in(const std::string& page) {
  const std::string manual = read_file(page);
  const std::size_t start = manual.find('\n', manual.find("```yaml"));
  return manual.substr(start, manual.find("```", start) - start);
}

std::string reference_file(const std::string& name) {
  const char* folder = std::getenv("KNODE_REFERENCE_DATA");
  std::string path = text(folder ? folder : "", "/", name);
  if (!fs::exists(path)) SKIP("KNODE_REFERENCE_DATA does not lead to " << name);
  return path;
}

void check_row(const std::string& page, const std::string& name,
               const std::vector<std::string>& keys) {
  const std::size_t start = page.find("| `" + name + "` |");
  INFO("The manual's table needs a row for `" << name << "` that names all its keys.");
  REQUIRE(start != std::string::npos);
  const std::string row = page.substr(start, page.find('\n', start) - start);
  for (const std::string& key : keys) CHECK_THAT(row, ContainsSubstring("`" + key + "`"));
}

std::vector<FitMethod> available_methods() {
  std::vector methods{FitMethod::builtin};
  if (has_minuit2) methods.push_back(FitMethod::minuit2);
  return methods;
}

Finished shell(const std::string& command) {
  const Folder folder;
  const fs::path programs = fs::canonical("/proc/self/exe").parent_path();
  const std::string line =
      text("(PATH=", programs, ":$PATH; ", command, ") >", folder / "out", " 2>", folder / "err");
  const int status = std::system(line.c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read_file(folder / "out"),
          read_file(folder / "err")};
}

Finished run_or_fail(const std::string& command) {
  Finished finished = shell(command);
  INFO(command << '\n' << finished.out << finished.err);
  REQUIRE(finished.status == 0);
  return finished;
}

void check_failure(const std::string& command, int status, const std::string& message) {
  INFO(command);
  const Finished finished = shell(command);
  CHECK(finished.status == status);
  CHECK_THAT(finished.err, ContainsSubstring(message));
  CHECK(std::ranges::count(finished.err, '\n') == 1);
}

// Open MPI keeps memory to the end, which is none of the sanitizer's business.
std::string mpirun(int ranks) {
  if (!has_mpi) SKIP("this build has no MPI");
  return text(
      "ASAN_OPTIONS=detect_leaks=0 OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 "
      "OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe "
      "OMPI_MCA_odls_base_sigkill_timeout=0 timeout 300 mpirun -n ",
      ranks, " ");
}

}  // namespace knode::test
