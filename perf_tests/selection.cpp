#include "workload.hpp"

#include <knode/search/top_k.hpp>

#include <algorithm>

namespace knode::perf {
namespace {

using detail::Buffer;
using Values = std::vector<float> (*)(Index size);

std::vector<float> normal(Index size) {
  return generated<float>(size, [draw = std::normal_distribution<float>()](
                                    Index, auto& engine) mutable { return draw(engine); });
}

std::vector<float> equal(Index size) { return std::vector(size, 1.5F); }

std::vector<float> rising(Index size) {
  return generated<float>(size, [](Index i, auto&) { return static_cast<float>(i); });
}

std::vector<float> falling(Index size) {
  return generated<float>(size, [](Index i, auto&) { return static_cast<float>(-i); });
}

// They differ only in their last 8 bits.
std::vector<float> narrow(Index size) {
  return generated<float>(size,
                          [](Index, auto& engine) { return 1 + 0x1p-23F * (engine() % 256); });
}

struct Problem {
  Values make;
  Index k;        ///< 0 for the median alone
  Index row = 0;  ///< its length, if there are several

  Call operator()(Index size) const {
    struct State {
      Buffer in, values, indices;
      ScratchPool pool;
    };
    const std::vector<float> host = make(size);
    const Index length = row > 0 ? row : size, rows = size / length, each = std::max<Index>(k, 1);
    const auto state = std::make_shared<State>(State{detail::uploaded("in", default_space(), host),
                                                     {"values", rows * each},
                                                     {"indices", rows * each}});
    const Index rank = k > 0 ? k : (length + 1) / 2;
    const auto select = [=,
                         kernel = k > 0 ? top_k_kernel : kth_value_kernel](const Context& context) {
      kernel(context, {state->in.data(), NumberType::float32, {rows, length}}, rank,
             {{state->values.data(), NumberType::float32, {rows, each}},
              {state->indices.data(), NumberType::int64, {rows, each}}},
             {});
      fence(context.space());
    };
    count_memory([&] { select(default_space()); });
    for (const Index j : {Index{0}, each / 2, each - 1}) {
      const auto at = element_of<Index>(state->indices, j);
      Index better = 0;
      for (Index i = 0; i < length; ++i)
        better += i < at ? host[i] >= host[at] : host[i] > host[at];
      verify(better, rank - each + j, 0);
      verify(element_of<float>(state->values, j), host[at], 0);
    }
    return [=] { select({default_space(), state->pool}); };
  }

  using Kernel = void (*)(const Context&, const ConstNumberArrayRef&, Index, const SelectResults&,
                          const SelectOptions&);
  static constexpr Kernel top_k_kernel = top_k, kth_value_kernel = kth_value;
};

}  // namespace

Workloads selections() {
  return {{"top_32", Problem{normal, 32}},
          {"top_1024", Problem{normal, 1024}},
          {"top_1048576", Problem{normal, 1 << 20}},
          {"top_1024_equal", Problem{equal, 1024}},
          {"top_1024_rising", Problem{rising, 1024}},
          {"top_1024_falling", Problem{falling, 1024}},
          {"top_1024_narrow", Problem{narrow, 1024}},
          {"top_32_rows", Problem{normal, 32, 4096}},
          {"median", Problem{normal, 0}}};
}

}  // namespace knode::perf
