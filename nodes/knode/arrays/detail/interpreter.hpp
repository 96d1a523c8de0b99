#pragma once

#include <knode/arrays/detail/expression.hpp>
#include <knode/core/array_ref.hpp>
#include <knode/core/context.hpp>

namespace knode::detail::arrays {

/// A compiled expression in device memory, and the kernel that runs it on every element.
class Interpreter {
 public:
  Interpreter(const ExecutionSpace& space, const Expression& expression);

  /// For an expression that emits result 0.
  void evaluate(const Context& context, std::span<const ConstArrayRef> inputs,
                const ArrayRef& out) const;

  /// For an expression that emits result k for each non-null sums[k]. The inputs broadcast to
  /// `shape`, and each result is added to its array, summed along the axes that the array lacks.
  void accumulate(const Context& context, std::span<const ConstArrayRef> inputs, const Shape& shape,
                  Index batch, std::span<const ArrayRef> sums) const;

 private:
  struct Arguments;
  Index tile() const;
  void launch(const char* label, const Context& context, std::span<const ConstArrayRef> inputs,
              const Shape& shape, Index batch, Arguments& arguments) const;

  Buffer instructions_;
  int count_ = 0, registers_ = 0;
};

}  // namespace knode::detail::arrays
