#include <knode/core/detail/text.hpp>
#include <knode/graph/detail/asimov_builder.hpp>
#include <knode/graph/detail/traversal.hpp>
#include <knode/graph/evaluator.hpp>

#include <algorithm>

namespace knode::detail::graph {

AsimovBuilder::AsimovBuilder(const Graph& source, Graph& target, const std::vector<double>& truth)
    : source_(source),
      builder_(source, ToyKind::asimov, 0, {truth}),
      copy_(builder_.fitting.graph(), &target),
      is_real_data_(source.size()) {
  fill_data(truth);
  copy_.copy_objective();
  copy_.set_centers(truth);
  // A fit would return the known truth plus the offset, and so would reveal the offset.
  copy_.remove_blinding();

  // The real data are the inputs that the objective no longer needs.
  for (const Term& term : source.terms()) {
    const std::vector<bool> used = ancestors(source, {term.value});
    for (int n = 0; n < source.size(); ++n) {
      if (used[n] && source.vertex(n).node.inputs.empty())
        is_real_data_[n] = !builder_.fitting.has(term.value.graph().value(n));
    }
  }
  forward_observations();
  for (Caution caution : source.cautions()) {
    if (!builder_.fitting.has(caution.subject)) continue;
    caution.subject = (*this)(caution.subject);
    const bool has_probe = static_cast<bool>(caution.probe);
    if (has_probe) caution.probe = (*this)(caution.probe);
    if (!has_probe || caution.probe) target.caution(std::move(caution));
  }
}

void AsimovBuilder::fill_data(const std::vector<double>& truth) {
  EvaluatorOptions options{.varying = std::vector<Value>()};
  for (const ToyBuilder::Feed& feed : builder_.feeds()) options.outputs.push_back(feed.drawn);
  if (options.outputs.empty()) return;
  Evaluator evaluator(builder_.drawing.graph(), options);
  for (Index p = 0; p < std::ssize(truth); ++p) {
    const Parameter& parameter = source_.parameters()[p];
    if (truth[p] != parameter.value) evaluator.set(parameter.name, truth[p]);
  }
  if (const std::vector<Fault> faults = evaluator.compute(options.outputs); !faults.empty())
    throw ComputeError(faults[0].message + ", so there is no Asimov data");
  Graph& target = copy_.graph();
  auto label = builder_.labels().begin();
  for (const ToyBuilder::Feed& feed : builder_.feeds()) {
    const Value data = target.constant(evaluator.read(feed.drawn));
    copy_.replace(feed.input, data);
    data_[label->name] = target.view(data, label->shape);
    ++label;
  }
}

// A toy of the target is a toy of the source, whose statistic then stands for the target's.
void AsimovBuilder::forward_observations() {
  const std::vector<Observation> observations = observations_in_use(source_);
  for (auto real = observations.begin(); real != observations.end(); ++real) {
    Observation own{(*this)(real->statistic)};
    for (const Value& value : real->model) own.model.push_back((*this)(value));
    if (real->data) own.data = storage_of((*this)(real->data));
    if (const auto& [mean, variance] = real->least_squares; mean) {
      own.least_squares = {(*this)(mean), variance ? (*this)(variance) : Value()};
      if (variance && !own.least_squares.variance) own.least_squares = {};
    }
    if (const auto& [positions, tau] = real->constraint; tau && (*this)(tau))
      own.constraint = {positions, (*this)(tau)};
    const bool is_last = std::none_of(real + 1, observations.end(), [&](const Observation& later) {
      return later.statistic.node() == real->statistic.node();
    });
    own.simulate = [own, real = *real, is_last](ToyBuilder& builder) {
      GraphCopy& fitting = builder.fitting;
      for (std::size_t k = 0; k < own.model.size(); ++k)
        fitting.replace(real.model[k], fitting(own.model[k]));
      real.simulate(builder);
      if (own.data)
        fitting.replace(own.data, fitting.graph().view(fitting(real.data), own.data.shape()));
      if (is_last) fitting.replace(own.statistic, fitting(real.statistic));
    };
    copy_.graph().observe(std::move(own));
  }
}

Value AsimovBuilder::operator()(const Value& original) {
  const std::vector<bool> needed = builder_.fitting.missing(original);
  for (std::size_t n = 0; n < needed.size(); ++n) {
    if (needed[n] && is_real_data_[n]) return {};
  }
  return copy_(builder_.fitting(original));
}

void AsimovBuilder::copy_names() {
  for (const auto& [name, original] : builder_.fitting.source_names()) {
    if (copy_.graph().contains(name)) continue;
    if (const Value value = (*this)(original)) value.named(name);
  }
}

}  // namespace knode::detail::graph
