#pragma once

#include <knode/core/array_ref.hpp>
#include <knode/core/context.hpp>

namespace knode::detail {

/// A batch of uninitialised arrays in Scratch memory, until the end of the scope.
struct ScratchArray {
  Scratch memory;
  ArrayRef ref;

  ScratchArray(const Context& context, const Shape& shape, Index batch)
      : memory(context, batch * shape.size()), ref(memory.data(), shape, batch) {}
};

}  // namespace knode::detail
