#pragma once

// Element-wise expressions in one kernel, with NumPy's broadcasting. docs/nodes.md has the syntax.

#include <knode/graph/registry.hpp>

#include <map>
#include <memory>

namespace knode {
namespace detail::arrays {
struct FormulaKernel;
}

/// A compiled formula for use on one's own arrays. It holds device memory.
class Formula {
 public:
  /// Compiles the text. `names` gives the order in which a call passes the arrays.
  Formula(const ExecutionSpace& space, std::string_view text,
          const std::vector<std::string>& names);

  void operator()(const Context& context, const std::vector<ConstArrayRef>& inputs,
                  const ArrayRef& out) const;

 private:
  std::size_t input_count_;
  std::vector<std::size_t> used_inputs_;
  std::shared_ptr<detail::arrays::FormulaKernel> kernel_;
};

/// Adds a formula to the graph. A name in the text stands for its value in `bindings`, or else for
/// the graph's value of that name.
Value formula(Graph& graph, std::string_view text,
              const std::map<std::string, Value>& bindings = {});

namespace detail::arrays {
void add_formula_op(Registry& registry);
}

}  // namespace knode
