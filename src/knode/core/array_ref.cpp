#include <knode/core/array_ref.hpp>
#include <knode/core/detail/text.hpp>

namespace knode::detail {

void check_result(std::string_view function, const ConstArrayRef& result, const Shape& shape,
                  std::initializer_list<ConstArrayRef> inputs) {
  require(result.shape == shape || result.shape.squeezed() == shape.squeezed(), function,
          ": the result must have the shape ", shape, ", not ", result.shape);
  check_batches(function, result, {inputs.begin(), inputs.size()});
}

void check_batches(std::string_view function, const ConstArrayRef& result,
                   std::span<const ConstArrayRef> inputs) {
  for (const ConstArrayRef& input : inputs) {
    require(input.batch == 1 || input.batch == result.batch, function, ": an input has a batch of ",
            input.batch, " but the result has ", result.batch);
  }
}

void check_distinct(std::string_view function, const ConstArrayRef& result,
                    std::initializer_list<ConstArrayRef> inputs) {
  for (const ConstArrayRef& input : inputs) {
    require(input.data != result.data || result.size() == 0, function,
            ": the result cannot take the place of an input");
  }
}

}  // namespace knode::detail
