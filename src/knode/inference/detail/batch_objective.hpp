#pragma once

#include <knode/graph/device_evaluator.hpp>
#include <knode/inference/objective.hpp>

namespace knode::detail::inference {

/// Copies row ids[r] of `from` to row r of `to`. The ids are on the device.
void gather_rows(const Context& context, const ConstArrayRef& from, const Index* ids,
                 const ArrayRef& to);

/// The objectives of a set of fits that differ only in their data, which is on the device. A fit's
/// id is its row in that data. Any selection of the fits can be put into the entries of one batch.
class BatchObjective : public Objective {
 public:
  /// `inputs` are the values that differ from fit to fit.
  BatchObjective(const Graph& graph, const std::vector<Index>& variables,
                 const std::vector<Value>& inputs, Index capacity, bool time_nodes);

  /// Returns the memory that each entry of the batch takes.
  static double entry_bytes(const Graph& graph, const std::vector<Index>& variables,
                            const std::vector<Value>& inputs);

  Index variables() const { return variables_; }
  Index capacity() const { return evaluator_.evaluator().capacity(); }
  const Evaluator& evaluator() const { return evaluator_.evaluator(); }

  /// Sets the arrays that hold the inputs of all fits, and the centres of their constraints.
  void set_data(std::vector<ConstArrayRef> inputs, const ConstArrayRef& centers);
  /// Puts the fits with these ids into the batch.
  void select(std::span<const Index> ids);

  // The arrays of the batch, which are on the device.
  Index batch() const { return std::ssize(selected_); }
  const Index* ids() const { return ids_.data<Index>(); }
  ArrayRef points() const { return rows(points_); }
  ArrayRef values() const { return {values_.data(), {}, batch()}; }
  ArrayRef gradients() const { return rows(gradients_); }
  /// Computes the values and the gradients at the points, without waiting for the device.
  void evaluate();
  /// Computes only the values, with all fits at the same point.
  void evaluate_at(const ConstArrayRef& point);

  /// Evaluates points for the minimiser on the host. That changes which fits are in the batch.
  void evaluate(std::span<const Index> ids, std::span<const double> points,
                std::span<double> values, std::span<double> gradients) override;

 private:
  ArrayRef rows(const Buffer& buffer) const { return {buffer.data(), {variables_}, batch()}; }
  ArrayRef centers() const { return all_centers_ ? rows(centers_) : ArrayRef(); }

  DeviceEvaluator evaluator_;
  Index variables_;
  std::vector<Value> inputs_;
  std::vector<ConstArrayRef> all_inputs_;
  ConstArrayRef all_centers_;
  std::vector<Index> selected_;
  Buffer ids_, points_, values_, gradients_, centers_;
};

}  // namespace knode::detail::inference
