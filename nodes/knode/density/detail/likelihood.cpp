#include <knode/arrays/axes.hpp>
#include <knode/arrays/operators.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/density/detail/likelihood.hpp>
#include <knode/density/detail/simulation.hpp>
#include <knode/graph/detail/toy_builder.hpp>
#include <knode/pdf/detail/dataset.hpp>

#include <algorithm>

namespace knode::detail::density {
namespace {

Value sum_over_events(Calculus& calculus, Events& events, const Expression& term) {
  return calculus.apply(weighted(events.weight, term), events.points, {"unbinned_nll", 1});
}

// The logarithm reveals a negative total, but not a negative factor among several, so those factors
// are checked one by one.
Expression with_sign_checks(const Density& density, const Expression& weight, Expression term) {
  for (const SpeciesDensity& one : density.species) {
    for (const Block& block : one.blocks) {
      if (block.sign != Part::Sign::any || (density.species.size() == 1 && one.blocks.size() == 1))
        continue;
      term = checked(term, (block.value >= 0) | equal(weight, 0),
                     block.description + ": it is negative or not finite", " at event ");
    }
  }
  return term;
}

Value add_nll(Calculus& calculus, const Density& density, Events& events, bool is_weighted) {
  const bool extended = density.domain.extended,
             is_common = calculus.needs(density.expected).empty();
  const Expression count = extended ? expected_events(calculus, density, events) : 0;
  const Expression scale = !extended   ? 1 / density.expected
                           : is_common ? 1
                                       : count / density.expected;
  const SpeciesDensity& first = density.species[0];
  const bool has_exponent = density.species.size() == 1 && known(first.exponent) != 0;
  const Expression plain =
      log((has_exponent ? first.factor : density.total) * calculus.precomputed(scale));
  const Expression log_density =
      with_sign_checks(density, events.weight, has_exponent ? plain + first.exponent : plain);
  const char* fault = "the density at event {0} is not positive, or is too small for a double";
  if (is_weighted) {
    const Value logs = calculus.apply(where(events.weight, log_density, 0), events.points,
                                      {"unbinned_nll", 0, fault});
    return add_weighted_nll(calculus.value_of(count), logs,
                            calculus.apply(events.weight, events.points),
                            events.points.events.value());
  }
  const Value sum = calculus.apply(weighted(events.weight, log_density), events.points,
                                   {"unbinned_nll", 1, fault});
  return calculus.value_of(count - calculus.scalar(sum),
                           {"unbinned_nll", 0, "the likelihood is not finite", 2});
}

Value event_count(const pdf::Dataset& data, Index slot) {
  return reshape(slice(data.event_counts, {slot, slot + 1}), {});
}

}  // namespace

// The share of the events that lies in the sub-ranges may depend on the conditional observables.
// The fitted events' values of those observables are then biased by that share. The mean share
// among all events is therefore the harmonic mean among the fitted events.
Expression expected_events(Calculus& calculus, const Density& density, Events& events) {
  if (calculus.needs(density.expected).empty()) return density.expected;
  const Expression weights = calculus.scalar(sum_over_events(calculus, events, 1));
  return calculus.precomputed(
      weights / calculus.scalar(sum_over_events(calculus, events, 1 / density.expected)));
}

Likelihood::Likelihood(const Model& model, std::shared_ptr<const pdf::Dataset> data,
                       const std::map<std::string, Value>& columns)
    : model_(model),
      columns_(columns),
      data_(std::move(data)),
      density_(data_->event_counts.graph(), model, *data_->domain, columns),
      calculus_(density_.calculus),
      events_(select_events(calculus_, *data_)) {
  require(!model.species.empty(), "a model has 1 to ", pdf::ModelLimits::species,
          " species, not 0");
}

Value Likelihood::nll() { return add_nll(calculus_, density_, events_, data_->is_weighted()); }

Value Likelihood::toy_nll(graph::ToyBuilder& builder,
                          const std::function<Index(const Value&)>& rows_for) const {
  Calculus drawing = calculus_.in(builder.drawing.graph(), std::ref(builder.drawing));
  pdf::Dataset real = *data_;
  const bool is_conditional = !density_.conditional.empty(), extended = density_.domain.extended;
  if (is_conditional || !extended) real.event_counts = builder.drawing(real.event_counts);
  std::optional<Events> events;
  if (is_conditional) {
    for (Value& column : real.columns) column = builder.drawing(column);
    events = select_events(drawing, real);
  }
  Expression size = !extended ? drawing.scalar(event_count(real, pdf::CountTerms::inside))
                    : events  ? expected_events(drawing, density_, *events)
                              : density_.expected;

  if (events) {
    size = checked(size, drawing.scalar(event_count(real, pdf::CountTerms::inside)) > 0,
                   "there are no fitted events to take the conditional observables from");
  }

  pdf::Dataset toy{.domain = data_->domain, .is_asimov = builder.kind == ToyKind::asimov};
  Simulation simulation(density_, drawing);
  if (toy.is_asimov) {
    toy.columns = simulation.asimov_data(size, events);
  } else {
    Simulation::Request request{.seed = builder.next_seed(),
                                .toy = builder.toy,
                                .size = drawing.value_of(size * simulation.oversampling()),
                                .is_poisson = extended};
    request.rows = rows_for(request.size);
    if (events) {
      request.conditions =
          subsample(drawing, *events, density_.conditional, std::max<Index>(real.total, 1)).rows;
      request.condition_count = event_count(real, pdf::CountTerms::inside);
    }
    toy.columns = simulation.draw(request).columns;
  }
  for (Value& column : toy.columns) column = builder.feed(column);
  toy.arrange({}, false);
  Calculus fitting = calculus_.in(builder.fitting.graph(), std::ref(builder.fitting));
  Events drawn = select_events(fitting, toy);
  return add_nll(fitting, density_, drawn, false);
}

std::pair<Value, Value> Likelihood::ratios() {
  require(calculus_.needs(density_.expected).empty(),
          "sWeights need sub-ranges whose share of the events does not depend on a conditional "
          "observable");
  std::vector<Expression> ratios;
  for (const SpeciesDensity& one : density_.species) {
    // The yield is left out, so that a species has a PDF even if its yield is 0.
    const Expression scale = one.counted.empty() ? 1 : one.yield;
    Expression pdf = scale / density_.marginal(one, {}, density_.fitted,
                                               Integrator::Effort::normalisation, scale);
    for (const Block& block : one.blocks) pdf = pdf * block.value / block.norm;
    const Variable column = calculus_.add_variable();
    events_.points.values[column] =
        calculus_.apply(where(events_.weight, pdf / density_.total, 0), events_.points,
                        {"pdf_ratios", 0, "the density at event {0} is not positive"});
    ratios.push_back(calculus_[column]);
  }
  const Index count = std::ssize(ratios);
  std::vector<Value> matrix, rows;
  for (Index i = 0; i < count; ++i) {
    rows.push_back(reshape(calculus_.apply(events_.weight * ratios[i], events_.points), {-1, 1}));
    for (Index j = 0; j < count; ++j)
      matrix.push_back(j <= i ? sum_over_events(calculus_, events_, ratios[i] * ratios[j])
                              : calculus_.graph().constant(0.0));
  }
  return {reshape(concatenate(matrix), {count, count}),
          slice(concatenate(rows, 1), {0, data_->rows.size()})};
}

const Subsample& Likelihood::some_events(Index rows) {
  rows = std::clamp<Index>(data_->total, 1, rows);
  if (!subsamples_.contains(rows))
    subsamples_[rows] = subsample(calculus_, events_, density_.observables(), rows);
  return subsamples_[rows];
}

int Likelihood::dimensions() const {
  int most = 0;
  for (const SpeciesDensity& one : density_.species) {
    for (const Block& block : one.blocks) {
      const auto is_mesh = [&](Variable v) {
        return !calculus_.is_discrete(v) && !density_.integrator.sampled().contains(v);
      };
      most = std::max(most, static_cast<int>(std::ranges::count_if(block.of, is_mesh)));
    }
  }
  return most;
}

}  // namespace knode::detail::density
