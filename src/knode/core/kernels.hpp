#pragma once

// Tools for writing the kernels of a node that no expression can describe. This is the only public
// header that includes Kokkos, so a target that uses it must link knode::kernel_options.

#include <knode/core/detail/launch.hpp>

namespace knode {

/// The form of an ArrayRef that a kernel can capture, as in `const KernelArray x(frame.in[0])`.
template <class T>
class KernelArray {
 public:
  explicit KernelArray(const BasicArrayRef<T>& array) : rows_(array) {}

  /// Returns an element of one batch entry, by its row-major position. An array that the whole
  /// batch shares gives the same element for every entry.
  KOKKOS_FUNCTION T& operator()(Index entry, Index element) const { return rows_[entry][element]; }

 private:
  detail::Batched<T> rows_;
};

/// Lets a kernel report one kind of fault. If a batch entry has several faults, it keeps the one
/// with the first node and the lowest element, in whatever order the threads run.
class FaultRecorder {
 public:
  /// `batch` is the batch of the node's result. The message must be a string literal. In it, "{0}"
  /// stands for the element, "{1}" for the element counted from 1, and a doubled brace for a brace.
  template <std::size_t length>
  FaultRecorder(const Context& context, Index batch, const char (&message)[length]) {
    const char* const messages[] = {message};
    sink_ = context.faults(batch, messages);
  }

  KOKKOS_FUNCTION void record(Index entry, Index element) const {
    detail::record(sink_, entry, element);
  }

 private:
  detail::FaultSink sink_;
};

namespace detail {

template <class Body>
struct EachElement {
  Body body;

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    tile.inspect([&](Index i) { body(tile.entry, i); });
  }
};

template <class Term>
struct SumOfElements {
  Term term;

  KOKKOS_FUNCTION double operator()(const Tile& tile) const {
    double sum = 0;
    tile.inspect([&](Index i) { sum += term(tile.entry, i); });
    return tile.block.combine(sum);
  }
};

}  // namespace detail

/// Calls body(entry, element) for `size` elements in each of `batch` entries, in parallel on the
/// context's instance. `body` is a KOKKOS_LAMBDA. In a dry run nothing is called.
template <class Body>
void for_each_element(const char* label, const Context& context, Index batch, Index size,
                      const Body& body) {
  detail::for_each_tile(label, context, {batch, size, detail::transcendental},
                        detail::EachElement<Body>{body});
}

/// Adds up term(entry, element) over the `size` elements of each batch entry, and then calls
/// finish(entry, sum) once for each entry. Both lambdas run on the device. The order of the
/// additions depends only on `size` and the back end, so a sum has the same bits in any batch and
/// with any number of threads.
template <class Term, class Finish>
void sum_elements(const char* label, const Context& context, Index batch, Index size,
                  const Term& term, const Finish& finish) {
  detail::sum_tiles(label, context, {batch, size, detail::transcendental},
                    detail::SumOfElements<Term>{term}, finish);
}

}  // namespace knode
