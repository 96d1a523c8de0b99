#include "job_command.hpp"

#include <knode/core/detail/text.hpp>
#include <knode/graph/detail/traversal.hpp>
#include <knode/inference/warnings.hpp>
#include <knode/io/detail/job_fit.hpp>
#include <knode/io/points.hpp>

#include <algorithm>

namespace knode::app {
namespace {

// One dataset of the output file, with a row for each point.
struct Column {
  std::string label, path;
  Shape row_shape;
  HostArray data;
  Value source;  ///< the value, if the column is an output

  Column(std::string label, std::string path, const Shape& shape,
         const std::optional<io::Points>& points)
      : label(std::move(label)),
        path(std::move(path)),
        row_shape(shape),
        data(HostArray::zeros(points ? shape.batched(points->rows()) : shape)) {}

  double* row(Index r) { return data.data() + r * row_shape.size(); }

  void print() const { print_array(label, data.shape(), data.values()); }
};

class Run {
 public:
  Run(const JobCommand& command, const RunFlags& flags, bool time_nodes)
      : command_(command), graph_(command.graph()), flags_(flags) {
    if (flags.points) points_.emplace(*flags.points, graph_);
    evaluator_.emplace(graph_, options(time_nodes));
    for (const io::Job::Output& output : command.outputs()) {
      columns_.emplace_back(output.name, output.path, output.value.shape(), points_).source =
          output.value;
    }
    if (graph_.has_objective()) columns_.emplace_back("objective", "/objective", Shape(), points_);
    for (const Value& parameter :
         flags.gradient ? graph_.free_parameters() : std::vector<Value>()) {
      const std::string& name = graph_.vertex(parameter.node()).name;
      gradient_columns_[parameter.node()] = columns_.size();
      columns_.emplace_back("d objective / d " + name, "/gradient/" + io::path_part(name),
                            parameter.shape(), points_);
    }
    for (Index first = 0; first < rows(); first += evaluator_->capacity()) evaluate_rows(first);
  }

  std::vector<Column>& columns() { return columns_; }
  Evaluator& evaluator() { return *evaluator_; }

 private:
  Index rows() const { return points_ ? points_->rows() : 1; }

  EvaluatorOptions options(bool time_nodes) const {
    constexpr double batch_bytes = 1 << 30;
    std::vector<Value> varying = points_ ? points_->parameters() : std::vector<Value>();
    if (flags_.gradient) std::ranges::copy(graph_.free_parameters(), std::back_inserter(varying));
    EvaluatorOptions options{
        .gradient = flags_.gradient, .varying = varying, .time_nodes = time_nodes};
    for (const io::Job::Output& output : command_.outputs())
      options.outputs.push_back(output.value);
    options.batch = Evaluator::batch_within(graph_, options, rows(), batch_bytes);
    return options;
  }

  void check(const std::vector<Fault>& faults, Index first) const {
    if (faults.empty()) return;
    throw ComputeError(
        faults[0].message +
        (points_ ? detail::text(", in row ", first + faults[0].entry, " of ", *flags_.points)
                 : ""));
  }

  void evaluate_rows(Index first) {
    const Index count = std::min(evaluator_->capacity(), rows() - first);
    if (points_) points_->load(*evaluator_, first, count);
    std::vector<Value> outputs;
    for (const io::Job::Output& output : command_.outputs()) outputs.push_back(output.value);
    if (graph_.has_objective()) {
      const Evaluation& evaluation =
          flags_.gradient ? evaluator_->gradient() : evaluator_->objective();
      check(evaluation.faults, first);
      std::ranges::copy(evaluation.objective, columns_[outputs.size()].row(first));
      if (flags_.gradient) take_gradient(evaluation, first, count);
    }
    check(evaluator_->compute(outputs), first);
    for (std::size_t k = 0; k < outputs.size(); ++k) {
      // An output that is the same at all points is downloaded only once.
      const HostArray values = evaluator_->read(outputs[k]);
      const Index size = columns_[k].row_shape.size(), stride = values.size() > size ? size : 0;
      for (Index r = 0; r < count; ++r)
        std::copy_n(values.data() + r * stride, size, columns_[k].row(first + r));
    }
  }

  void take_gradient(const Evaluation& evaluation, Index first, Index count) {
    const std::vector<Index>& variables = evaluator_->variables();
    for (Index v = 0; v < std::ssize(variables); ++v) {
      const int node = graph_.parameters()[variables[v]].node;
      const auto column = gradient_columns_.find(node);
      if (column == gradient_columns_.end()) continue;
      const Index element = variables[v] - graph_.vertex(node).first_parameter;
      for (Index r = 0; r < count; ++r) {
        columns_[column->second].row(first + r)[element] =
            evaluation.gradient[r * std::ssize(variables) + v];
      }
    }
  }

  const JobCommand& command_;
  const Graph& graph_;
  const RunFlags& flags_;
  std::optional<io::Points> points_;
  std::optional<Evaluator> evaluator_;
  std::vector<Column> columns_;
  std::map<int, std::size_t> gradient_columns_;  ///< by the parameter's node
};

}  // namespace

void run_command(const JobFlags& job_flags, const RunFlags& flags) {
  JobCommand command(job_flags, {flags.points.value_or("")});
  if (flags.gradient) command.require_objective("--gradient");
  command.require(command.graph().has_objective() || !command.outputs().empty(),
                  "there is nothing to compute: add the key 'outputs' or 'minimize'");
  Run run(command, flags, job_flags.report);
  io::detail::Contents contents;
  if (!flags.points) {
    std::vector<Value> computed = detail::graph::term_values(command.graph());
    for (const io::Job::Output& output : command.outputs()) computed.push_back(output.value);
    warn(point_warnings(run.evaluator(), computed));
    contents = io::detail::labels_of(command.job());
    for (const auto& [name, path, value] : command.attachments())
      contents.push_back(io::detail::value_entry(path, value, run.evaluator().read(value)));
  }
  command.print_notes(run.evaluator());
  if (!job_flags.quiet) std::ranges::for_each(run.columns(), &Column::print);
  command.save([&](io::OutputFile& file) {
    for (Column& column : run.columns()) {
      contents.push_back(
          io::detail::value_entry(column.path, column.source, std::move(column.data)));
    }
    write(file, contents);
  });
  command.report(run.evaluator());
}

}  // namespace knode::app
