#pragma once

#include <knode/core/detail/text.hpp>
#include <knode/inference/fit.hpp>
#include <knode/io/job.hpp>
#include <knode/nodes.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <numeric>
#include <random>

namespace knode::test {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::WithinAbs;
using Catch::Matchers::WithinRel;
using knode::detail::not_a_number;
using knode::detail::text;

/// Such a build is so slow that statistical tests take smaller samples.
#ifdef __SANITIZE_ADDRESS__
inline constexpr bool is_sanitized = true;
#else
inline constexpr bool is_sanitized = false;
#endif

class Random {
 public:
  explicit Random(unsigned seed) : engine_(seed) {}

  double uniform(double low, double high) {
    return std::uniform_real_distribution(low, high)(engine_);
  }
  double normal() { return std::normal_distribution()(engine_); }
  /// From low to high, both included.
  Index integer(Index low, Index high) { return std::uniform_int_distribution(low, high)(engine_); }
  HostArray array(const Shape& shape, double low = 0.5, double high = 1.5);
  /// A shape that broadcasts to this one.
  Shape broadcastable(const Shape& shape);

 private:
  std::mt19937_64 engine_;
};

/// The element of `array` at position i of the shape that it broadcasts to.
double broadcast_at(const HostArray& array, const Shape& shape, Index i);

/// An array with the elements function(i).
HostArray tabulate(const Shape& shape, const std::function<double(Index)>& function);

/// Computes a value with an Evaluator of its own.
HostArray evaluate(const Value& value);

/// Checks the shape, and that no element is off by more than tolerance * (1 + |expected|).
void check_close(const HostArray& actual, const HostArray& expected, double tolerance = 1e-13);

/// Checks the gradient of the graph's objective against central differences: for each variable if
/// there are few, and otherwise along random directions.
void check_gradient(const Graph& graph, double tolerance = 1e-6);

/// Makes the objective a sum of the value's elements with random weights.
void minimize_projection(const Value& value);

/// A temporary folder.
class Folder {
 public:
  Folder();
  ~Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;

  std::string operator/(const std::string& name) const { return path_ / name; }
  /// These return the file's path.
  std::string write(const std::string& name, const std::string& content) const;
  std::string write_datasets(const std::string& name,
                             const std::map<std::string, HostArray>& datasets) const;
  std::vector<std::string> list() const;

 private:
  std::filesystem::path path_;
};

std::string read_file(const std::string& path);
/// The first job on a page of the manual.
std::string job_in(const std::string& page);
/// Its path in the folder KNODE_REFERENCE_DATA. Skips the test if it is not there.
std::string reference_file(const std::string& name);
/// Checks that a page has a table's row for this name, with all of these keys.
void check_row(const std::string& page, const std::string& name,
               const std::vector<std::string>& keys);

/// The minimisers of this build.
std::vector<FitMethod> available_methods();

struct Finished {
  int status;
  std::string out, err;
};

/// Runs a shell command with the programs of this build on its path.
Finished shell(const std::string& command);
/// The same for one that must succeed.
Finished run_or_fail(const std::string& command);
/// Checks that it ends with this status and one line that holds the message.
void check_failure(const std::string& command, int status, const std::string& message);
/// What goes before a command to run it on so many ranks. Skips the test in a build without MPI.
std::string mpirun(int ranks);

}  // namespace knode::test
