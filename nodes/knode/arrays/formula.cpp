#include <knode/arrays/detail/interpreter.hpp>
#include <knode/arrays/formula.hpp>
#include <knode/core/detail/text.hpp>

#include <algorithm>

namespace knode {
namespace {

using namespace detail;
using namespace detail::arrays;

std::shared_ptr<const Interpreter> value_interpreter(const ExecutionSpace& space,
                                                     ParsedFormula parsed) {
  parsed.expression.emit(0, parsed.root);
  return std::make_shared<Interpreter>(space, parsed.expression);
}

struct Programs {
  std::shared_ptr<const Interpreter> value, derivatives;
};

Node formula_node(const ParsedFormula& parsed,
                  const std::function<Value(const std::string&)>& resolve) {
  std::vector<Value> inputs;
  Shape shape;
  for (const std::string& name : parsed.names) {
    shape =
        broadcast("formula, at '" + name + "'", shape, inputs.emplace_back(resolve(name)).shape());
  }
  const auto prepare = [parsed](const ExecutionSpace& space, const Frame& frame) {
    Programs programs{value_interpreter(space, parsed)};
    std::vector<bool> wanted;
    for (const ArrayRef& adjoint : frame.in_adjoint) wanted.push_back(adjoint.data != nullptr);
    if (std::ranges::count(wanted, true) > 0) {
      programs.derivatives = std::make_shared<Interpreter>(space, differentiate(parsed, wanted));
    }
    return programs;
  };
  const auto forward = [](const Context& context, const Frame& frame) {
    std::any_cast<const Programs&>(frame.state).value->evaluate(context, frame.in, frame.out[0]);
  };
  const auto backward = [](const Context& context, const Frame& frame) {
    std::vector<ConstArrayRef> seeded = frame.in;
    const ConstArrayRef& seed = seeded.emplace_back(frame.out_adjoint[0]);
    std::any_cast<const Programs&>(frame.state)
        .derivatives->accumulate(context, seeded, seed.shape, seed.batch, frame.in_adjoint);
  };
  return {.op = "formula",
          .inputs = inputs,
          .outputs = {shape},
          .forward = forward,
          .backward = backward,
          .prepare = prepare};
}

Node formula_node(Graph& graph, std::string_view text,
                  const std::map<std::string, Value>& bindings) {
  return formula_node(parse_formula(text, bindings.contains("pi") || graph.contains("pi")),
                      [&](const std::string& name) {
                        const auto bound = bindings.find(name);
                        return bound != bindings.end() ? bound->second : graph[name];
                      });
}

}  // namespace

Formula::Formula(const ExecutionSpace& space, std::string_view text,
                 const std::vector<std::string>& names)
    : input_count_(names.size()) {
  const ParsedFormula parsed = parse_formula(text, std::ranges::count(names, "pi") > 0);
  for (const std::string& name : parsed.names) {
    used_inputs_.push_back(std::ranges::find(names, name) - names.begin());
    if (used_inputs_.back() == names.size()) {
      throw InputError("formula: nothing is named '" + name + "'" + suggestion(name, names));
    }
  }
  interpreter_ = value_interpreter(space, parsed);
}

void Formula::operator()(const Context& context, const std::vector<ConstArrayRef>& inputs,
                         const ArrayRef& out) const {
  require(inputs.size() == input_count_, "knode::Formula: ", inputs.size(), " arrays for ",
          input_count_, " names");
  std::vector<ConstArrayRef> used;
  used.reserve(used_inputs_.size());
  for (const std::size_t k : used_inputs_) used.push_back(inputs[k]);
  const Shape shape = inputs.empty() ? out.shape : broadcast_all("knode::Formula", inputs);
  check_result("knode::Formula", out, shape, {});
  check_batches("knode::Formula", out, used);
  interpreter_->evaluate(context, used, {out.data, shape, out.batch});
}

Value formula(Graph& graph, std::string_view text, const std::map<std::string, Value>& bindings) {
  return graph.add(formula_node(graph, text, bindings));
}

Value detail::arrays::guarded_formula(Graph& graph, const std::string& op, std::string_view text,
                                      std::string_view condition, const std::string& cause,
                                      const std::map<std::string, Value>& bindings) {
  Node node = formula_node(graph, detail::text('(', text, ") / (", condition, ')'), bindings);
  node.op = op;
  node.explain = [cause](Fault& fault) {
    fault.message = detail::text("element ", fault.element, ": ", cause);
  };
  return graph.add(std::move(node));
}

void detail::arrays::add_formula_op(Registry& registry) {
  registry.add(
      {"formula",
       "An element-wise expression of any named arrays, in one kernel",
       {{"formula", "the expression, with + - * / ^, comparisons and the usual functions"}},
       [](const Arguments& a) {
         return a.graph().add(
             formula_node(parse_formula(a["formula"].text(), a.defines("pi")),
                          [&](const std::string& name) { return a.resolve(name); }));
       }});
}

}  // namespace knode
