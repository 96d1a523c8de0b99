#include <knode/arrays/arithmetic.hpp>
#include <knode/arrays/axes.hpp>
#include <knode/arrays/normalize.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/density/detail/tracer.hpp>
#include <knode/pdf/detail/plan.hpp>

#include <algorithm>
#include <utility>

namespace knode::detail::pdf {
namespace {

// A formula of one observable in the form that a Plan needs. Its inputs are the scalars, followed
// by the observable.
struct PlainFormula {
  Expression expression;
  std::vector<Value> scalars;
};

// The result is empty if the formula is too long, or uses anything but scalars and the observable.
std::optional<PlainFormula> plain_formula(const density::Calculus& calculus,
                                          const Expression& formula, int observable) {
  const auto tape = std::make_shared<expression::Tape>();
  const expression::Id root = tape->copy(formula);
  std::vector<Value> scalars;
  std::vector<int> inputs;
  for (expression::Id id = 0; id < tape->size(); ++id) {
    const int input = (*tape)[id].input;
    if ((*tape)[id].op != expression::Opcode::load || input == observable) continue;
    const auto* scalar = std::get_if<Value>(&calculus.symbol(input).meaning);
    if (!scalar) return std::nullopt;
    scalars.push_back(*scalar);
    inputs.push_back(input);
  }
  if (tape->size() > expression::ExpressionLimits::terms) return std::nullopt;
  inputs.push_back(observable);
  std::vector<Expression> renumbered(std::ranges::max(inputs) + 1);
  for (int k = 0; const int input : inputs) renumbered[input] = Expression::input(k++);
  return PlainFormula{expression::substitute(expression::Tape::handle(tape, root), renumbered),
                      scalars};
}

// An invalid factor counts as plain, so that the Planner reports what is wrong with it.
bool is_plain(const Factor& factor, int observable, density::Calculus& calculus,
              density::Tracer& tracer) {
  if (!shape_kind(factor.pdf) || !factor.observables.empty() || factor.integral) return false;
  if (factor.pdf == "formula") {
    try {
      return !factor.settings.contains("peaks") &&
             plain_formula(calculus, tracer.formula(factor), observable);
    } catch (const InputError&) {
      return true;
    }
  }
  for (const auto& [key, operands] : factor.settings) {
    for (const Operand& item : operands.items) {
      if (item.value() && &item.value()->graph() == &calculus.graph() &&
          tracer.is_per_event(*item.value()))
        return false;
    }
  }
  return std::ranges::all_of(factor.components, [&](const Factor& component) {
    return component.pdf != "mixture" && is_plain(component, observable, calculus, tracer);
  });
}

class Planner {
 public:
  Planner(Graph& graph, const Model& model, const std::vector<SubRange>& sub_ranges)
      : graph_(graph), plan_(model, sub_ranges), calculus_(graph), tracer_(calculus_, model, {}) {
    plan_.species = static_cast<int>(model.species.size());
    require(plan_.species >= 1 && plan_.species <= ModelLimits::species, "a model has 1 to ",
            ModelLimits::species, " species, not ", plan_.species);
    add_yields(model.species);
    plan_.components.resize(plan_.species * width());
    for (int j = 0; j < plan_.species; ++j) add_factors(j, model.species[j].factors);
    if (std::ssize(plan_.inputs) > ModelLimits::inputs) merge_scalars();
    link_repeats();
  }

  Plan take() { return std::move(plan_); }

 private:
  int width() const { return plan_.width(); }
  int argument_count() const { return static_cast<int>(plan_.arguments.size()); }

  std::vector<Value> values_of(const Operands& operands) {
    std::vector<Value> values;
    for (const Operand& operand : operands.items) {
      graph_.check_owns(values.emplace_back(operand.in(graph_)));
      require(values.back().shape().squeezed().rank() <= 1,
              "expected scalars or vectors but found the shape ", values.back().shape());
    }
    return values;
  }

  Value scalar(const std::string& what, const Operands& operands) {
    const std::vector<Value> values = values_of(operands);
    require(values.size() == 1 && values[0].shape().size() == 1, what, " must be one number");
    return values[0];
  }

  Value joined(std::vector<Value> values) {
    for (Value& value : values) value = reshape(value, {value.shape().size()});
    return values.size() == 1 ? values[0] : concatenate(values);
  }

  int add_input(const Value& value) {
    const auto input = std::ranges::find(plan_.inputs, value) - plan_.inputs.begin();
    if (input == std::ssize(plan_.inputs)) plan_.inputs.push_back(value);
    return static_cast<int>(input);
  }

  void add_arguments(const Value& value, int owner) {
    require(argument_count() + value.shape().size() <= ModelLimits::arguments,
            "a model takes at most ", ModelLimits::arguments, " numbers");
    const int input = add_input(value);
    for (int i = 0; i < value.shape().size(); ++i) plan_.arguments.push_back({input, i, owner});
  }

  // Returns 1 minus the sum of the values' elements.
  Value remainder(const std::vector<Value>& values) {
    if (values.empty()) return graph_.constant(1);
    return weighted_sum({sum_all(joined(values))}, {-1}, 1);
  }

  void add_yields(const std::vector<Species>& species) {
    std::vector<Value> yields;
    for (const Species& each : species) {
      std::string& name = plan_.species_names.emplace_back(text("species ", yields.size()));
      require(each.yield || (!plan_.extended && &each == &species.back()), name,
              " needs a yield; only the last one of a model that is not extended can do without");
      yields.push_back(each.yield ? scalar(name + ": the yield", {*each.yield})
                                  : remainder(yields));
      const std::string& label = graph_.vertex(yields.back().node()).name;
      if (each.yield && !label.empty()) name += " ('" + label + "')";
      add_arguments(yields.back(), -1);
    }
  }

  void add_factors(int j, const std::vector<Factor>& factors) try {
    std::vector<const Factor*> by_observable(width());
    for (const Factor& factor : factors) {
      const Factor*& place = by_observable[plan_.position_of(factor.of)];
      require(!place, "it has two factors of '", factor.of,
              "', whose product would not be normalised: use a mixture or one formula");
      place = &factor;
    }
    for (int o = 0; o < width(); ++o) {
      const int c = j * width() + o;
      plan_.components[c].species = j;
      plan_.components[c].observable = o;
      add_component(c, by_observable[o] ? *by_observable[o] : Factor{"flat"});
    }
  } catch (const InputError& error) {
    throw InputError(plan_.species_names[j] + ": " + error.what());
  }

  void add_component(int c, const Factor& factor) {
    const int kind = plan_.components[c].kind = shape_kind(factor.pdf).value();
    const std::string name = plan_.observables[plan_.components[c].observable].name;
    try {
      require(factor.of.empty() || factor.of == name, "a component cannot be of '", factor.of, "'");
      require(factor.formula.empty() || factor.pdf == "formula", "it takes no formula");
      if (kind == Component::mixture) return add_mixture(c, factor);
      require(factor.components.empty(), "it takes no components");
      const int first = argument_count();
      factor.pdf == "formula" ? add_formula(c, factor) : add_settings(c, factor);
      plan_.components[c].first = first;
      plan_.components[c].count = argument_count() - first;
      plan_.components[c].positive = shape_infos()[kind].positive;
      plan_.components[c].heavy = shape_infos()[kind].heavy;
    } catch (const InputError& error) {
      throw InputError(text(factor.pdf, " of '", name, "': ", error.what()));
    }
  }

  static void allow_keys(const Factor& factor, const std::vector<std::string>& keys) {
    for (const auto& [key, value] : factor.settings) {
      if (std::ranges::count(keys, key) == 0)
        throw InputError("unknown key '" + key + "'" + suggestion(key, keys));
    }
  }

  static const Operands& setting(const Factor& factor, const std::string& key) {
    require(factor.settings.contains(key), "the key '", key, "' is missing");
    return factor.settings.at(key);
  }

  void add_settings(int c, const Factor& factor) {
    const ShapeInfo& info = shape_infos()[plan_.components[c].kind];
    allow_keys(factor, info.keys);
    const int first = argument_count();
    for (const std::string& key : info.keys) {
      if (info.positive) {
        add_arguments(scalar("'" + key + "'", setting(factor, key)), c);
      } else if (key == "edges") {
        add_edges(c, factor, argument_count() - first);
      } else {
        for (const Value& value : values_of(setting(factor, key))) add_arguments(value, c);
      }
    }
  }

  // The key "edges" follows a list of bins, is optional, and has no derivative.
  void add_edges(int c, const Factor& factor, int bins) {
    require(bins > 0, "it needs at least one bin");
    const auto [low, high] = plan_.observables[plan_.components[c].observable].range;
    const Operands edges = factor.settings.contains("edges")
                               ? setting(factor, "edges")
                               : graph_.constant(linspace(low, high, bins + 1));
    const int first = argument_count();
    for (const Value& value : values_of(edges)) {
      add_arguments(value, c);
      plan_.constant_inputs.push_back(add_input(value));
    }
    require(argument_count() - first == bins + 1, bins, " bins need ", bins + 1, " edges, not ",
            argument_count() - first);
  }

  void add_formula(int c, const Factor& factor) {
    const PlainFormula formula =
        plain_formula(calculus_, tracer_.formula(factor), plan_.components[c].observable).value();
    for (const Value& value : formula.scalars) add_arguments(value, c);
    plan_.formulas[c] = formula.expression;
  }

  void add_mixture(int c, const Factor& factor) {
    allow_keys(factor, {"weights"});
    const int count = static_cast<int>(factor.components.size());
    require(count >= 2 && count <= ModelLimits::components, "it needs 2 to ",
            ModelLimits::components, " components, not ", count);
    std::vector<Value> weights = values_of(setting(factor, "weights"));
    Index given = 0;
    for (const Value& weight : weights) given += weight.shape().size();
    require(given == count || given == count - 1, count, " components need ", count - 1,
            " fractions or ", count, " weights, not ", given);
    if (given == count) {
      weights = {normalize(joined(weights))};
    } else {
      weights.push_back(remainder(weights));
    }

    const int first = static_cast<int>(plan_.components.size()), first_weight = argument_count();
    for (const Value& weight : weights) add_arguments(weight, c);
    for (int k = 0; k < count; ++k) {
      Component part = plan_.components[c];
      part.weight = first_weight + k;
      plan_.arguments[part.weight].owner = first + k;
      plan_.components.push_back(part);
    }
    plan_.components[c].first = first;
    plan_.components[c].count = count;
    for (int k = 0; k < count; ++k) add_component(first + k, factor.components[k]);
  }

  // Reduces the number of inputs by passing all scalars as one vector. The price is that each of
  // those scalars then gets a derivative.
  void merge_scalars() {
    const std::vector<Value> inputs = std::exchange(plan_.inputs, {Value()});
    std::vector<Value> scalars;
    std::vector<Argument> places;
    for (int k = 0; k < std::ssize(inputs); ++k) {
      if (inputs[k].shape().size() == 1 && std::ranges::count(plan_.constant_inputs, k) == 0) {
        places.push_back({0, static_cast<int>(scalars.size())});
        scalars.push_back(inputs[k]);
      } else {
        places.push_back({add_input(inputs[k]), 0});
      }
    }
    require(std::ssize(plan_.inputs) <= ModelLimits::inputs, "a model takes at most ",
            ModelLimits::inputs - 1, " different vectors");
    plan_.inputs[0] = joined(scalars);
    for (int& input : plan_.constant_inputs) input = places[input].input;
    for (Argument& argument : plan_.arguments) {
      argument.element += places[argument.input].element;
      argument.input = places[argument.input].input;
    }
  }

  void link_repeats() {
    std::map<std::pair<int, int>, int> latest;
    for (int p = 0; p < argument_count(); ++p) {
      Argument& argument = plan_.arguments[p];
      const auto [place, is_new] = latest.try_emplace({argument.input, argument.element}, p);
      argument.is_repeat = !is_new;
      if (!is_new) plan_.arguments[std::exchange(place->second, p)].next_repeat = p;
    }
  }

  Graph& graph_;
  Plan plan_;
  density::Calculus calculus_;
  density::Tracer tracer_;
};

}  // namespace

bool fits_plan(Graph& graph, const Model& model, const std::map<std::string, Value>& columns) {
  if (!model.categories.empty() || !model.conditional.empty() || !model.sample.columns.empty() ||
      model.sample.weights)
    return false;
  density::Calculus calculus(graph);
  density::Tracer tracer(calculus, model, columns);
  for (const auto& [yield, factors] : model.species) {
    if (yield && yield->value() && &yield->value()->graph() == &graph &&
        tracer.is_per_event(*yield->value()))
      return false;
    for (const Factor& factor : factors) {
      const auto own = std::ranges::find(model.observables, factor.of, &Observable::name);
      if (own == model.observables.end() ||
          !is_plain(factor, static_cast<int>(own - model.observables.begin()), calculus, tracer))
        return false;
    }
  }
  return true;
}

Plan make_plan(Graph& graph, const Model& model, const std::vector<SubRange>& sub_ranges) {
  return Planner(graph, model, sub_ranges).take();
}

}  // namespace knode::detail::pdf
