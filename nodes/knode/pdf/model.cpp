#include <knode/arrays/indexing.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/density/detail/tracer.hpp>
#include <knode/pdf/model.hpp>

namespace knode {

Value symbol(Graph& graph, const std::string& observable) {
  const auto refuse = [observable](const Context&, const Frame&) {
    throw InputError("the observable '" + observable +
                     "' has no values of its own: an expression of it must be element-wise, and "
                     "can only be part of a model");
  };
  const Value value =
      graph.add({.op = detail::density::symbol_op, .outputs = {{}}, .forward = refuse});
  graph.label_nodes(value.node(), observable, "");
  return value;
}

Value by_category(const Value& observable, const std::vector<double>& categories,
                  const Value& choices) {
  detail::require(choices.shape().size() == std::ssize(categories), "there are ", categories.size(),
                  " categories but ", choices.shape().size(), " values for them");
  Expression index = 0;
  for (std::size_t k = 1; k < categories.size(); ++k)
    index = index + (Expression::input(0) >= categories[k]);
  return take(choices, elementwise("category", {observable}, index));
}

}  // namespace knode
