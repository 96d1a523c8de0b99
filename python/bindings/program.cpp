#include "program.hpp"

#include <knode/core/detail/text.hpp>
#include <knode/inference/fit.hpp>

namespace knode::python {

Index Model::number_of(const Value& value) {
  values_.push_back(value);
  return std::ssize(values_) - 1;
}

void Model::run(const Work& work, const Work& tick) {
  const auto guarded = [this, &work] {
    try {
      work();
    } catch (...) {
      evaluator_.reset();
      throw;
    }
  };
  compute(guarded, tick);
}

Evaluator& Model::evaluator_for_rows(std::span<const double> point, Purpose purpose, Index batch) {
  const Parameters& parameters = graph().parameters();
  detail::require(std::ssize(point) == parameters.size(), "the point has ", point.size(),
                  " values for ", parameters.size(), " parameters");
  if (!evaluator_ || purpose > purpose_ || batch > wanted_batch_) {
    evaluator_.reset();
    EvaluatorOptions options{.gradient = purpose != Purpose::values};
    if (purpose == Purpose::fit) {
      options = options_for_fitting(graph());
    } else if (batch > 1) {
      const double bytes = on_gpu ? detail::device_memory_bytes() / 2 : 1 << 30;
      options.batch = Evaluator::batch_within(graph(), options, batch, bytes);
    }
    evaluator_.emplace(graph(), options);
    purpose_ = purpose;
    wanted_batch_ = batch;
    point_ = parameters.values();
  }
  row_.clear();
  for (Index p = 0; p < parameters.size(); ++p) {
    if (!parameters[p].fixed) {
      row_.push_back(point[p]);
    } else if (point[p] != point_[p]) {
      evaluator_->set(parameters[p].name, point_[p] = point[p]);
    }
  }
  return *evaluator_;
}

Evaluator& Model::evaluator(std::span<const double> point, Purpose purpose) {
  Evaluator& prepared = evaluator_for_rows(point, purpose, 1);
  if (!row_.empty()) prepared.set_points(row_);
  return prepared;
}

}  // namespace knode::python
