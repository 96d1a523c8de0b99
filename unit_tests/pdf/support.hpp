#pragma once

#include "support/support.hpp"

namespace knode::test {

inline std::string literal(const std::vector<double>& values) {
  std::ostringstream stream;
  stream.precision(17);
  for (const double& value : values) stream << (&value == values.data() ? "" : ", ") << value;
  return text("[", stream.str(), "]");
}

/// A job in one line: its sections, and the settings of the node `nll`, which it minimises.
class NllJob {
 public:
  NllJob(const std::string& sections, const std::string& nll, const std::string& nodes = "",
         const Split& split = {})
      : job_(folder_.write("job.yaml",
                           text("{", sections, ", minimize: nll,\nnodes: {nll: {op: unbinned_nll, ",
                                nll, "},\n", nodes, "}}")),
             builtin_ops(), {}, split) {}

  Graph& graph() { return job_.graph(); }
  HostArray read(const std::string& name) { return evaluate(graph()[name]); }
  double nll() { return read("nll")[0]; }
  HostArray attachment(const std::string& path) const {
    const auto found = std::ranges::find(job_.attachments(), path, &io::Job::Output::path);
    REQUIRE(found != job_.attachments().end());
    return evaluate(found->value);
  }

 private:
  Folder folder_;
  io::Job job_;
};

/// By the three-point Gauss rule on equal pieces.
inline double naive_integral(const std::function<double(double)>& f, double a, double b,
                             int pieces = 2000) {
  const double half = (b - a) / pieces / 2, reach = half * std::sqrt(0.6);
  double sum = 0;
  for (int k = 0; k < pieces; ++k) {
    const double middle = a + (2 * k + 1) * half;
    sum += half * (5 * f(middle - reach) + 8 * f(middle) + 5 * f(middle + reach)) / 9;
  }
  return sum;
}

}  // namespace knode::test
