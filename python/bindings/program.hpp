#pragma once

#include "arrays.hpp"

#include <knode/inference/signal_grid.hpp>
#include <knode/io/job.hpp>

namespace knode::python {

/// An Evaluator that was made for one of these also serves those before it.
enum class Purpose { values, gradients, fit };

/// A graph with all that it needs, and the Evaluator of its last computation.
class Model {
 public:
  explicit Model(std::unique_ptr<io::Job> job) : job_(std::move(job)) {}

  io::Job& job() { return *job_; }
  Graph& graph() { return job_->graph(); }

  /// Python knows a value by this number.
  Index number_of(const Value& value);
  Value value(Index number) const { return values_.at(number); }
  /// Keeps something alive that the graph points to.
  void keep(std::shared_ptr<const void> object) { kept_.push_back(std::move(object)); }
  /// Each node that an op has built.
  std::vector<Results>& built() { return built_; }
  /// For the first point of a patchset: all of its points.
  std::optional<SignalGrid>& signal_grid() { return signal_grid_; }

  /// Calls `work` within `compute`, and discards the Evaluator if that throws.
  void run(const Work& work, const Work& tick = {});

  // These are for that work. `point` has a value for each of the graph's parameters.

  /// An Evaluator with one entry at the point.
  Evaluator& evaluator(std::span<const double> point, Purpose purpose);
  /// One whose fixed parameters are at the point, and whose rows the caller must set. It has room
  /// for `batch` entries if the memory allows.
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

/// The form in which Python holds one. One thread builds it, and then any thread may compute it.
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
