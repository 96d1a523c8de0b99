#pragma once

#include "arrays.hpp"

#include <knode/inference/signal_grid.hpp>
#include <knode/io/job.hpp>

namespace knode::python {

/// What an Evaluator is needed for. One that was made for a purpose also serves the earlier ones.
enum class Purpose { values, gradients, fit };

/// A graph with all that it needs, and the Evaluator of its last computation.
class Model {
 public:
  explicit Model(std::unique_ptr<io::Job> job) : job_(std::move(job)) {}

  io::Job& job() { return *job_; }
  Graph& graph() { return job_->graph(); }

  /// Registers a value, and returns the number by which Python refers to it.
  Index number_of(const Value& value);
  Value value(Index number) const { return values_.at(number); }
  /// Keeps something alive that the graph points to.
  void keep(std::shared_ptr<const void> object) { kept_.push_back(std::move(object)); }
  /// Returns the results of each call of an op, in the order of the calls.
  std::vector<Results>& built() { return built_; }
  /// Returns all points of a patchset, if this is the model of the patchset's first point.
  std::optional<SignalGrid>& signal_grid() { return signal_grid_; }

  /// Calls `work` within `compute`, and discards the Evaluator if that throws.
  void run(const Work& work, const Work& tick = {});

  // Call the following functions only within `run`. Their `point` has a value for each of the
  // graph's parameters.

  /// Returns an Evaluator whose single entry is set to the point.
  Evaluator& evaluator(std::span<const double> point, Purpose purpose);
  /// Returns an Evaluator whose fixed parameters are set to the point. The caller must set the rows
  /// of the free parameters. The Evaluator has room for `batch` entries if the memory allows.
  Evaluator& evaluator_for_rows(std::span<const double> point, Purpose purpose, Index batch);
  void discard_evaluator() { evaluator_.reset(); }

 private:
  std::vector<std::shared_ptr<const void>> kept_;
  std::unique_ptr<io::Job> job_;
  std::vector<Value> values_;
  std::vector<Results> built_;
  std::optional<SignalGrid> signal_grid_;
  std::optional<Evaluator> evaluator_;
  Purpose purpose_ = Purpose::values;
  Index wanted_batch_ = 0;
  std::vector<double> point_, row_;
};

/// The handle through which Python holds a Model. One thread builds the Model, and then any thread
/// may compute it.
struct Program {
  std::shared_ptr<Model> model;

  Model* operator->() const { return model.get(); }
};

inline std::span<const double> span_of(const Doubles& array) {
  return {array.data(), array.size()};
}

void bind_building(nb::module_& module, nb::class_<Program>& program);
void bind_evaluation(nb::module_& module, nb::class_<Program>& program);
void bind_inference(nb::class_<Program>& program);
void bind_workspaces(nb::module_& module);

}  // namespace knode::python
