#pragma once

#include "job_command.hpp"

#include <knode/io/detail/files.hpp>

namespace knode::app {

using io::detail::DataSource;

/// The results of a command that evaluates no graph, which may come in parts. Only the first rank's
/// go anywhere.
class ToolOutput {
 public:
  /// The output must not replace the inputs.
  ToolOutput(const JobFlags& flags, const std::vector<std::filesystem::path>& inputs);

  /// It becomes /outputs/NAME.
  void reserve(const std::string& name, const Shape& shape, NumberType type = NumberType::float64);
  void write(const std::string& name, const ConstNumberArrayRef& part, Index row = 0,
             Index column = 0);
  /// Both, for one that comes whole.
  void add(const std::string& name, const ConstNumberArrayRef& array);
  void add_texts(const std::string& name, const std::vector<std::string>& texts);

  /// Has `print` say this in place of its values, or leave it out if this is empty.
  void summarize(const std::string& name, const std::string& summary);
  bool has_file() const { return file_.has_value(); }

  /// A line with the first values of each, unless the user wants none.
  void print() const;
  /// Puts the file in place, and prints the report.
  void finish();

 private:
  struct Result {
    std::string name;
    Shape shape;
    std::vector<double> first_values;
    std::optional<std::string> summary;
  };

  Result& enlist(const std::string& name, const Shape& shape);
  static void remember(Result& result, const ConstNumberArrayRef& part, Index row, Index column);

  const JobFlags& flags_;
  std::optional<io::OutputFile> file_;
  std::optional<Activity> activity_;
  std::vector<Result> results_;
};

}  // namespace knode::app
