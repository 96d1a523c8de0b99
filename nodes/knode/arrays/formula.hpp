#pragma once

// Element-wise expressions in one kernel, with NumPy's broadcasting. docs/nodes.md has the syntax.

#include <knode/graph/registry.hpp>

#include <map>
#include <memory>

namespace knode {
namespace detail::arrays {
class Interpreter;
void add_formula_op(Registry& registry);
}  // namespace detail::arrays

/// A compiled formula for use on one's own arrays. It holds device memory.
class Formula {
 public:
  /// `names` gives the order in which a call passes the arrays.
  Formula(const ExecutionSpace& space, std::string_view text,
          const std::vector<std::string>& names);

  void operator()(const Context& context, const std::vector<ConstArrayRef>& inputs,
                  const ArrayRef& out) const;

 private:
  std::size_t input_count_;
  std::vector<std::size_t> used_inputs_;
  std::shared_ptr<const detail::arrays::Interpreter> interpreter_;
};

/// A name in the text stands for its value in `bindings`, or else for the graph's value of that
/// name.
Value formula(Graph& graph, std::string_view text,
              const std::map<std::string, Value>& bindings = {});

namespace detail::arrays {

/// A formula for a part of the node `op`. Where the condition fails, it has a fault with this
/// cause.
Value guarded_formula(Graph& graph, const std::string& op, std::string_view text,
                      std::string_view condition, const std::string& cause,
                      const std::map<std::string, Value>& bindings);

}  // namespace detail::arrays

}  // namespace knode
