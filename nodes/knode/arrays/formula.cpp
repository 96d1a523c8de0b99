#include <knode/arrays/formula.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/expression/detail/parser.hpp>
#include <knode/fusion/detail/kernel.hpp>

#include <algorithm>

namespace knode {
namespace {

using namespace detail;
using expression::parse_formula;
using expression::ParsedFormula;

Value add_formula(Graph& graph, const ParsedFormula& parsed,
                  const std::function<Value(const std::string&)>& resolve) {
  std::vector<Value> inputs;
  Shape shape;
  for (const std::string& name : parsed.names) {
    shape =
        broadcast("formula, at '" + name + "'", shape, inputs.emplace_back(resolve(name)).shape());
  }
  return graph.add({.op = "formula",
                    .inputs = inputs,
                    .outputs = {shape},
                    .description = Description{parsed.expression, shape}});
}

}  // namespace

struct arrays::FormulaKernel : fusion::Kernel {
  using Kernel::Kernel;
};

Formula::Formula(const ExecutionSpace& space, std::string_view text,
                 const std::vector<std::string>& names)
    : input_count_(names.size()) {
  const ParsedFormula parsed = parse_formula(
      text, [&](const std::string& name) { return std::ranges::count(names, name) > 0; });
  for (const std::string& name : parsed.names) {
    used_inputs_.push_back(std::ranges::find(names, name) - names.begin());
    if (used_inputs_.back() == names.size()) {
      throw InputError("formula: nothing is named '" + name + "'" + suggestion(name, names));
    }
  }
  fusion::Code code;
  code.outputs = {code.tape.copy(parsed.expression)};
  code.checks = {{code.outputs[0], true, {0, fusion::every_axis}}};
  kernel_ = std::make_shared<arrays::FormulaKernel>(space, std::move(code));
}

void Formula::operator()(const Context& context, const std::vector<ConstArrayRef>& inputs,
                         const ArrayRef& out) const {
  static constexpr const char* messages[] = {"element {0} of the result is not finite"};
  require(inputs.size() == input_count_, "knode::Formula: ", inputs.size(), " arrays for ",
          input_count_, " names");
  const Shape shape = inputs.empty() ? out.shape : broadcast_all("knode::Formula", inputs);
  check_result("knode::Formula", out, shape, {});
  std::vector<fusion::Input> used;
  bool in_place = false;
  for (const std::size_t k : used_inputs_) {
    check_batches("knode::Formula", out, {&inputs[k], 1});
    used.push_back({inputs[k], fusion::axes_of(inputs[k].shape, shape)});
    in_place |= inputs[k].data == out.data;
  }
  std::vector<fusion::Axes*> sets;
  std::ranges::transform(used, std::back_inserter(sets), [](auto& input) { return &input.axes; });
  const fusion::Grid grid = fusion::coalesce(shape, sets);
  const fusion::Output output{out, grid.all()};
  kernel_->run(context, {.label = "knode::formula",
                         .grid = grid,
                         .axes = grid.all(),
                         .batch = out.batch,
                         .inputs = used,
                         .outputs = {&output, 1},
                         .faults = context.faults(out.batch, messages),
                         .in_place = in_place});
}

Value formula(Graph& graph, std::string_view text, const std::map<std::string, Value>& bindings) {
  const auto is_defined = [&](const std::string& name) {
    return bindings.contains(name) || graph.contains(name);
  };
  return add_formula(graph, parse_formula(text, is_defined), [&](const std::string& name) {
    const auto bound = bindings.find(name);
    return bound != bindings.end() ? bound->second : graph[name];
  });
}

void detail::arrays::add_formula_op(Registry& registry) {
  registry.add(
      {"formula",
       "An element-wise expression of any named arrays, in one kernel",
       {{"formula", "the expression, with + - * / ^, comparisons and the usual functions"}},
       [](const Arguments& a) {
         const auto is_defined = [&](const std::string& name) { return a.defines(name); };
         return add_formula(a.graph(), parse_formula(a["formula"].text(), is_defined),
                            [&](const std::string& name) { return a.resolve(name); });
       }});
}

}  // namespace knode
