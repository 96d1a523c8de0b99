#include <knode/core/numbers.hpp>
#include <knode/density/detail/plain_shapes.hpp>
#include <knode/expression/functions.hpp>
#include <knode/pdf/detail/fused_density.hpp>

#include <algorithm>

namespace knode::detail::pdf {
namespace {

using expression::Id;
using expression::Opcode;
using expression::Tape;

// The functions of a Dual would hide these.
using knode::exp, knode::log;

using density::Factors;

// Writes the terms of one event onto a tape.
class EventTerms {
 public:
  EventTerms(const Dataset& data, const DeviceModel& model)
      : plan_(*data.plan),
        model_(model.host_view()),
        numbers_(Table::head_size(model_)),
        table_(model_, numbers_.data()),
        columns_(static_cast<int>(data.columns.size())) {}

  /// Returns code with two outputs: weight * ln(density), and the weight. The result is empty if a
  /// shape has no expression.
  std::optional<fusion::Code> value_code() {
    Expression total = 0;
    for (int j = 0; j < model_.species; ++j) {
      const Expression term = from_table(&table_.yield(j)) * species(j);
      total = j == 0 ? term : total + term;
    }
    if (!is_complete_) return std::nullopt;
    const Expression weight = event_weight();
    const Expression is_usual = is_positive_ & (total > 0x1p-125) & (total < 0x1p125);
    const Expression term =
        Tape::apply(Opcode::gate, weight, log(total) + where(is_usual, 0, not_a_number));
    const std::vector<Id> outputs{tape_->copy(term), tape_->copy(weight)};
    return fusion::Code{*tape_, outputs};
  }

  /// Returns the inputs that have a slot for their derivative, in the order of those slots.
  std::vector<int> wanted(int slots) {
    std::vector<int> inputs(slots - fixed_slots);
    for (int p = 0; p < model_.argument_count; ++p) {
      const int slot = model_.arguments[p].slot;
      if (slot >= 0) inputs[slot - fixed_slots] = input_of(table_.arguments() + p);
    }
    return inputs;
  }

  const std::vector<Index>& positions() const { return positions_; }

 private:
  Expression input(int k) const { return Tape::handle(tape_, tape_->load(k)); }

  int input_of(const double* number) {
    const Index position = number - numbers_.data();
    const auto k = std::ranges::find(positions_, position) - positions_.begin();
    if (k == std::ssize(positions_)) positions_.push_back(position);
    return columns_ + static_cast<int>(k);
  }

  Expression from_table(const double* number) { return input(input_of(number)); }

  Expression event_weight() const {
    Expression inside = 0;
    for (int region = model_.first_fitted(); region < model_.regions; ++region) {
      Expression here;
      for (int o = 0; o < model_.observables; ++o) {
        const auto [low, high] = model_.interval(region, o);
        const Expression within = (input(o) >= low) & (input(o) <= high);
        here = o == 0 ? within : here & within;
      }
      inside = region == model_.first_fitted() ? here : inside | here;
    }
    if (columns_ == model_.observables) return inside;
    const Expression weight = input(model_.observables);
    return where(inside & equal(weight, weight), weight, 0);
  }

  Factors shape(int c) {
    const Component& component = model_.components[c];
    const Expression x = input(component.observable);
    std::vector<Expression> settings(component.count);
    for (int i = 0; i < component.count; ++i)
      settings[i] = from_table(table_.arguments() + component.first + i);
    std::optional<Factors> factors;
    if (const auto formula = plan_.formulas.find(c); formula != plan_.formulas.end()) {
      settings.push_back(x);
      factors = {expression::substitute(formula->second, settings)};
    } else {
      const auto [low, high] = model_.interval(0, component.observable);
      factors = density::plain_shape(shape_infos()[component.kind].name, x, settings, {low, high});
    }
    is_complete_ &= factors.has_value();
    Factors found = factors.value_or(Factors());
    if (!component.positive) is_positive_ = is_positive_ & (found.amplitude >= 0);
    return found;
  }

  static Expression normalized(const Factors& factors, const Expression& log_norm) {
    return factors.amplitude * exp(factors.exponent ? *factors.exponent + log_norm : log_norm);
  }

  Factors mixture(const Component& component) {
    Expression sum = 0;
    for (int c = component.first; c < component.first + component.count; ++c) {
      const Expression weight = from_table(table_.arguments() + model_.components[c].weight);
      sum = sum + weight * normalized(shape(c), from_table(&table_.log_norm(c)));
    }
    is_positive_ = is_positive_ & (sum >= 0);
    return {sum};
  }

  Expression species(int j) {
    Factors product;
    for (int f = j * model_.observables; f < (j + 1) * model_.observables; ++f) {
      const Component& component = model_.components[f];
      const auto [amplitude, exponent] =
          component.kind == Component::mixture ? mixture(component) : shape(f);
      product.amplitude = product.amplitude * amplitude;
      if (exponent) product.exponent = product.exponent ? *product.exponent + *exponent : exponent;
    }
    return normalized(product, from_table(&table_.species_log_norm(j)));
  }

  const Plan& plan_;
  ModelView model_;
  std::vector<double> numbers_;  ///< Only their addresses are used.
  Table table_;
  int columns_;
  std::shared_ptr<Tape> tape_ = std::make_shared<Tape>();
  std::vector<Index> positions_;
  Expression is_positive_ = 1;
  bool is_complete_ = true;
};

}  // namespace

std::unique_ptr<FusedDensity> FusedDensity::make(const ExecutionSpace& space, const Dataset& data,
                                                 const DeviceModel& model) {
  using expression::ExpressionLimits;
  if (data.plan->formulas.empty() || model.view().argument_count > ExpressionLimits::inputs)
    return nullptr;
  EventTerms terms(data, model);
  std::optional<fusion::Code> code = terms.value_code();
  if (!code || code->tape.size() > ExpressionLimits::terms ||
      data.columns.size() + terms.positions().size() > ExpressionLimits::inputs) {
    return nullptr;
  }
  auto fused = std::make_unique<FusedDensity>();
  fused->slots_ = model.slots();
  fused->value_.emplace(space, *code);
  if (const std::vector<int> wanted = terms.wanted(model.slots()); !wanted.empty()) {
    const Id root = code->outputs[log_density_slot], seed = code->tape.number(1);
    std::ranges::copy(differentiate(code->tape, {&root, 1}, {&seed, 1}, wanted),
                      std::back_inserter(code->outputs));
    fused->gradient_.emplace(space, std::move(*code));
  }
  fused->table_positions_ = terms.positions();
  return fused;
}

void FusedDensity::run(const Context& context, const Sample& sample, const ConstArrayRef& tables,
                       bool gradient, const ArrayRef& sums) {
  constexpr fusion::Axes events = 1;
  std::vector<fusion::Input> inputs;
  inputs.reserve(sample.observables + 1 + table_positions_.size());
  for (int o = 0; o < sample.observables; ++o) inputs.push_back({sample.columns[o], events});
  if (sample.weights) inputs.push_back({sample.weights, events});
  for (const Index position : table_positions_)
    inputs.push_back({ConstArrayRef(tables.data + position, tables.shape, tables.batch), 0});

  fusion::Kernel& kernel = (gradient && gradient_ ? gradient_ : value_).value();
  std::vector<fusion::Output> outputs;
  outputs.reserve(slots_);
  for (int slot = 0; slot < (gradient ? slots_ : fixed_slots); ++slot)
    outputs.push_back({{sums.data + slot * sums.shape[1], sums.shape, sums.batch}, 0});
  kernel.run(context, {.label = "knode::pdf::fused",
                       .grid = {1, {sample.size}},
                       .axes = events,
                       .batch = sample.batch,
                       .inputs = inputs,
                       .outputs = outputs,
                       .partial_length = sample.chunk});
}

}  // namespace knode::detail::pdf
