#include "tool_output.hpp"

#include <knode/parallel/ranks.hpp>

#include <iostream>

namespace knode::app {

ToolOutput::ToolOutput(const JobFlags& flags, const std::vector<std::filesystem::path>& inputs)
    : flags_(flags) {
  check_same_on_all_ranks(flags.arguments);
  if (flags.output && Ranks::own() == 0) file_.emplace(*flags.output, inputs);
  if (flags.report) activity_.emplace();
}

void ToolOutput::reserve(const std::string& name, const Shape& shape, NumberType type) {
  add_result(name, shape);
  if (file_) file_->reserve("/outputs/" + name, shape, type);
}

void ToolOutput::write(const std::string& name, const ConstNumberArrayRef& part, Index row,
                       Index column) {
  keep_first_values(*std::ranges::find(results_, name, &Result::name), part, row, column);
  if (file_) file_->write_block("/outputs/" + name, row, column, part);
}

void ToolOutput::add(const std::string& name, const ConstNumberArrayRef& array) {
  keep_first_values(add_result(name, array.shape), array, 0, 0);
  if (file_) file_->write_numbers("/outputs/" + name, array);
}

void ToolOutput::add_texts(const std::string& name, const std::vector<std::string>& texts) {
  if (file_ && !texts.empty()) file_->write_texts("/outputs/" + name, texts);
}

ToolOutput::Result& ToolOutput::add_result(const std::string& name, const Shape& shape) {
  return results_.emplace_back(
      Result{name, shape, std::vector<double>(std::min<Index>(shape.size(), shown_values))});
}

void ToolOutput::keep_first_values(Result& result, const ConstNumberArrayRef& part, Index row,
                                   Index column) {
  if (part.size() == 0) return;
  const auto width = [](const Shape& shape) {
    return shape.rank() > 0 ? shape.size() / shape[0] : 1;
  };
  for (Index k = 0; k < std::ssize(result.first_values); ++k) {
    const Index i = k / width(result.shape) - row, j = k % width(result.shape) - column;
    const Index place = i * width(part.shape) + j;
    if (i < 0 || j < 0 || j >= width(part.shape) || place >= part.size()) continue;
    result.first_values[k] = detail::with_number_type(part.type, [&]<class T>(T) {
      return static_cast<double>(static_cast<const T*>(part.data)[place]);
    });
  }
}

void ToolOutput::summarize(const std::string& name, const std::string& summary) {
  std::ranges::find(results_, name, &Result::name)->summary = summary;
}

void ToolOutput::print() const {
  if (flags_.quiet) return;
  for (const Result& result : results_) {
    if (!result.summary) {
      print_array(result.name, result.shape, result.first_values);
    } else if (!result.summary->empty()) {
      std::cout << result.name << ' ' << result.shape << ": " << *result.summary << '\n';
    }
  }
}

void ToolOutput::finish() {
  if (file_) commit_results(*file_, flags_);
  if (activity_) print_activity(*activity_);
}

}  // namespace knode::app
