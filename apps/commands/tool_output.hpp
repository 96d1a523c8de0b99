#pragma once

#include "job_command.hpp"

namespace knode::app {

/// FILE:/PATH, or a FILE with the usual path.
struct DataSource {
  std::string file, path;

  explicit DataSource(const std::string& word, const char* usual = "/");
  std::string name() const { return file + ":" + path; }
};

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

  /// A line with the first values of each, unless the user wants none.
  void print() const;
  /// Puts the file in place, and prints the report.
  void finish();

 private:
  struct Result {
    std::string name;
    Shape shape;
    std::vector<double> first_values;
  };

  Result& enlist(const std::string& name, const Shape& shape);
  static void remember(Result& result, const ConstNumberArrayRef& part, Index row, Index column);

  const JobFlags& flags_;
  std::optional<io::OutputFile> file_;
  std::optional<Activity> activity_;
  std::vector<Result> results_;
};

}  // namespace knode::app
