#pragma once

#include "job_command.hpp"

#include <knode/io/detail/files.hpp>

namespace knode::app {

using io::detail::DataSource;

/// Prints and saves the results of a command that evaluates no graph. A result may be written in
/// parts. Only the first rank's results are printed and saved.
class ToolOutput {
 public:
  /// The output must not replace the inputs.
  ToolOutput(const JobFlags& flags, const std::vector<std::filesystem::path>& inputs);

  /// Creates the result /outputs/NAME, which `write` must then fill.
  void reserve(const std::string& name, const Shape& shape, NumberType type = NumberType::float64);
  /// Writes a part of a reserved result, starting at this row and column.
  void write(const std::string& name, const ConstNumberArrayRef& part, Index row = 0,
             Index column = 0);
  /// Creates a result and writes all of it.
  void add(const std::string& name, const ConstNumberArrayRef& array);
  void add_texts(const std::string& name, const std::vector<std::string>& texts);

  /// Makes `print` show this summary in place of the result's values. An empty summary hides the
  /// result.
  void summarize(const std::string& name, const std::string& summary);
  bool has_file() const { return file_.has_value(); }

  /// Prints a line with the first values of each result, unless --quiet was given.
  void print() const;
  /// Commits the file, and prints the report if --report was given.
  void finish();

 private:
  struct Result {
    std::string name;
    Shape shape;
    std::vector<double> first_values;
    std::optional<std::string> summary;
  };

  Result& add_result(const std::string& name, const Shape& shape);
  static void keep_first_values(Result& result, const ConstNumberArrayRef& part, Index row,
                                Index column);

  const JobFlags& flags_;
  std::optional<io::OutputFile> file_;
  std::optional<Activity> activity_;
  std::vector<Result> results_;
};

}  // namespace knode::app
