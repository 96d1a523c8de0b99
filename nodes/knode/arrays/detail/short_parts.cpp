#include <knode/arrays/detail/short_parts.hpp>
#include <knode/core/detail/launch.hpp>

namespace knode::detail::arrays {
namespace {

// A block takes one entry of the batch, and each of its lanes takes whole parts.
template <class Inner, class Outer>
struct CopyKernel {
  static constexpr int capacity = 128;  // which keeps it within the arguments of a CUDA kernel

  struct Part {
    Inner* data;
    Index start;
    int size, stride;
  };

  Batched<Outer> whole;
  int count = 0;
  Part parts[capacity] = {};

  KOKKOS_FUNCTION void operator()(const Block& block) const {
    Tile{block, block.rank(), 0, count}.inspect([&](Index k) {
      const Part part = parts[k];
      Inner* inner = part.data + block.rank() * part.stride;
      Outer* outer = whole[block.rank()] + part.start;
      if (part.size == 1) return move(*inner, *outer);
      for (int i = 0; i < part.size; ++i) move(inner[i], outer[i]);
    });
  }

  KOKKOS_FUNCTION static void move(const double& input, double& result) { result = input; }
  KOKKOS_FUNCTION static void move(double& input_adjoint, const double& result_adjoint) {
    input_adjoint += result_adjoint;
  }
};

template <class Inner, class Outer>
void copy_parts(const char* label, const Context& context,
                const std::vector<BasicArrayRef<Inner>>& inputs, const BasicArrayRef<Outer>& whole,
                std::span<const ShortPart> parts) {
  CopyKernel<Inner, Outer> kernel{whole};
  const auto launch = [&] {
    if (kernel.count > 0)
      for_each_block(label, context, whole.batch, 2 * whole.batch * kernel.count, kernel);
    kernel.count = 0;
  };
  for (const ShortPart& part : parts) {
    const BasicArrayRef<Inner>& input = inputs[part.input];
    if (!input) continue;
    const int size = static_cast<int>(part.size);
    kernel.parts[kernel.count++] = {input.data, part.start, size, input.batch > 1 ? size : 0};
    if (kernel.count == kernel.capacity) launch();
  }
  launch();
}

}  // namespace

void join_parts(const Context& context, const Frame& frame, std::span<const ShortPart> parts) {
  copy_parts("knode::concatenate::parts", context, frame.in, frame.out[0], parts);
}

void split_adjoint(const Context& context, const Frame& frame, std::span<const ShortPart> parts) {
  copy_parts("knode::concatenate::parts::backward", context, frame.in_adjoint, frame.out_adjoint[0],
             parts);
}

}  // namespace knode::detail::arrays
