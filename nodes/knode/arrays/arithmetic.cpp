#include <knode/arrays/arithmetic.hpp>
#include <knode/core/detail/broadcast.hpp>
#include <knode/core/detail/contraction.hpp>
#include <knode/core/detail/launch.hpp>

namespace knode {
namespace {

using namespace detail;
using namespace detail::arrays;

struct Add {
  static constexpr double identity = 0;
  KOKKOS_FUNCTION static double apply(double total, double weight, double x) {
    return total + weight * x;
  }
};

struct Multiply {
  static constexpr double identity = 1;
  KOKKOS_FUNCTION static double apply(double total, double /*weight*/, double x) {
    return total * x;
  }
};

// Folds up to max_terms inputs into the result. Several inputs are read at a time, because the
// memory system needs that many requests in flight to reach its bandwidth.
template <class Operation>
struct FoldKernel {
  static constexpr int max_terms = 64;
  static constexpr Index cpu_tile = 2048;

  Broadcast broadcast;
  Broadcast::Operand inputs[max_terms];
  Source weights[max_terms];
  int count;
  Source fill;
  bool resume;  ///< from what an earlier launch left in the result
  Target out;
  FaultSink faults;

  KOKKOS_FUNCTION double weight(int k, Index entry) const {
    return weights[k] ? *weights[k][entry] : 1;
  }
  KOKKOS_FUNCTION double start(Index entry) const {
    return fill ? *fill[entry] : Operation::identity;
  }

#ifdef KNODE_BACKEND_CUDA
  template <class Offset>
  KOKKOS_FUNCTION double fold(Index entry, double total, Offset offset) const {
    constexpr int group = 8;
    for (int first = 0; first < count; first += group) {
      double x[group];
#pragma unroll
      for (int k = 0; k < group; ++k) {
        if (first + k < count) x[k] = inputs[first + k].source[entry][offset(inputs[first + k])];
      }
#pragma unroll
      for (int k = 0; k < group; ++k) {
        if (first + k < count) total = Operation::apply(total, weight(first + k, entry), x[k]);
      }
    }
    return total;
  }

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    using Input = const Broadcast::Operand&;
    tile.inspect([&](Index i) {
      const double before = resume ? out[tile.entry][i] : start(tile.entry);
      const double total =
          broadcast.is_flat()
              ? fold(tile.entry, before, [&](Input input) { return input.axes != 0 ? i : 0; })
              : fold(tile.entry, before, [&](Input input) { return broadcast.offset(input, i); });
      out[tile.entry][i] = total;
      if (!Kokkos::isfinite(total)) record(faults, tile.entry, i);
    });
  }
#else
  template <int group>
  void fold(const Tile& tile, int first) const {
    double buffers[group][cpu_tile], w[group];
    const double* x[group];
    for (int k = 0; k < group; ++k) {
      x[k] = broadcast.strip(inputs[first + k], tile.entry, tile.begin, tile.end - tile.begin,
                             buffers[k]);
      w[k] = weight(first + k, tile.entry);
    }
    double* result = out[tile.entry];
    const auto fold_onto = [&](auto before) {
      const auto total = [&, begin = tile.begin](Index i) {
        double value = before(i);
#pragma GCC unroll 4
        for (int k = 0; k < group; ++k) value = Operation::apply(value, w[k], x[k][i - begin]);
        return value;
      };
      tile.store(result, total, std::identity(), [&](Index i) { record(faults, tile.entry, i); });
    };
    if (resume || first > 0) return fold_onto([=](Index i) { return result[i]; });
    fold_onto([value = start(tile.entry)](Index) { return value; });
  }

  void operator()(const Tile& tile) const {
    int first = 0;
    for (; first + 4 <= count; first += 4) fold<4>(tile, first);
    if (first + 2 <= count) fold<2>(tile, std::exchange(first, first + 2));
    if (first < count) fold<1>(tile, first);
  }
#endif
};

// Returns a reference to each single element of the arrays. Each reference keeps its array's shape,
// which sets the stride between the entries of a batch.
template <class Ref>
std::vector<Ref> elements_of(std::span<const Ref> arrays) {
  std::vector<Ref> elements;
  for (const Ref& array : arrays) {
    for (Index j = 0; j < array.size(); ++j) {
      elements.emplace_back(array ? array.data + j : nullptr, array.shape, array.batch);
    }
  }
  return elements;
}

void check_weights(Index inputs, Index weights, const Shape& fill) {
  require(weights <= inputs, "weighted_sum: ", weights, " weights for ", inputs,
          " inputs (a weight is one number; 'product' multiplies arrays)");
  require(fill.size() == 1, "weighted_sum: the fill must be a scalar, not of shape ", fill);
}

template <class Operation>
void fold(const char* label, const Context& context, std::span<const ConstArrayRef> inputs,
          std::span<const ConstArrayRef> weight_arrays, const ConstArrayRef& fill,
          const ArrayRef& out) {
  using Kernel = FoldKernel<Operation>;
  const Shape shape = broadcast_all(label, inputs);
  const std::vector<ConstArrayRef> weights = elements_of(weight_arrays);
  check_weights(std::ssize(inputs), std::ssize(weights), fill.shape);
  check_result(label, out, shape, {fill});
  check_batches(label, out, inputs);
  check_batches(label, out, weights);
  for (std::size_t first = 0; first < inputs.size(); first += Kernel::max_terms) {
    const int count =
        static_cast<int>(std::min<std::size_t>(Kernel::max_terms, inputs.size() - first));
    Kernel kernel{.count = count,
                  .fill = fill,
                  .resume = first > 0,
                  .out = out,
                  .faults = context.faults(out.batch, not_finite_message)};
    kernel.broadcast = Broadcast(shape, inputs.subspan(first, count), kernel.inputs);
    for (int k = 0; k < count && first + k < weights.size(); ++k)
      kernel.weights[k] = weights[first + k];
    Tiling tiling{out.batch, out.size(), count};
    // On a GPU, several inputs keep enough loads in flight with one element for each lane.
    if (!on_gpu || count >= 4) tiling.tile = on_gpu ? Block::lanes : Kernel::cpu_tile;
    for_each_tile(label, context, tiling, kernel);
  }
}

// A node with more inputs than this is not described by one expression.
constexpr std::size_t most_described = 64;

// A weighted sum's inputs are its terms, then its weights, then perhaps its fill.
struct SumInputs {
  std::size_t terms, weights;
  bool has_fill;

  void forward(const char* label, const Context& context, const Frame& frame) const {
    const std::span in(frame.in);
    fold<Add>(label, context, in.first(terms), in.subspan(terms, weights),
              has_fill ? in.back() : ConstArrayRef(), frame.out[0]);
  }

  void backward(const Context& context, const Frame& frame) const {
    const ConstArrayRef& seed = frame.out_adjoint[0];
    const auto w = elements_of(std::span(frame.in).subspan(terms, weights));
    const auto w_adjoint = elements_of(std::span(frame.in_adjoint).subspan(terms, weights));
    std::vector<Contraction> contractions;
    const auto add = [&](const ConstArrayRef& factor, const ArrayRef& target) -> Contraction& {
      return contractions.emplace_back(
          broadcast_contraction(seed.shape, seed, factor, target, true));
    };
    // Each contraction is planned for a scalar, and then pointed at one element of an array.
    for (std::size_t k = 0; k < terms; ++k) {
      if (frame.in_adjoint[k])
        add({}, frame.in_adjoint[k]).b = k < w.size() ? w[k] : ConstArrayRef();
      if (k < w.size() && w_adjoint[k]) add(frame.in[k], {}).target = w_adjoint[k];
    }
    if (has_fill && frame.in_adjoint.back()) add({}, {}).target = frame.in_adjoint.back();
    contract("knode::weighted_sum::backward", context, contractions);
  }

  // Returns no description for a vector of weights, because an expression cannot pick its elements.
  std::optional<Description> describe(const std::vector<Value>& inputs, const Shape& shape) const {
    const auto is_scalar = [](const Value& value) { return value.shape().size() == 1; };
    if (inputs.size() > most_described ||
        !std::ranges::all_of(std::span(inputs).subspan(terms), is_scalar))
      return std::nullopt;
    const auto input = [](std::size_t k) { return Expression::input(static_cast<int>(k)); };
    Expression total = has_fill ? input(inputs.size() - 1) : 0;
    for (std::size_t k = 0; k < terms; ++k) {
      const Expression term = k < weights ? input(terms + k) * input(k) : input(k);
      total = k > 0 || has_fill ? total + term : term;
    }
    return Description{total, shape};
  }
};

Value add_sum(const char* op, const char* label, const std::vector<Value>& inputs,
              const Shape& shape, SumInputs roles) {
  Graph& graph = inputs.front().graph();
  return graph.add(
      {.op = op,
       .inputs = inputs,
       .outputs = {shape},
       .forward = [=](const Context& c, const Frame& f) { roles.forward(label, c, f); },
       .backward = [=](const Context& c, const Frame& f) { roles.backward(c, f); },
       .adds_elements = op == std::string_view("sum"),
       .description = roles.describe(inputs, shape)});
}

}  // namespace

void sum(const Context& context, const std::vector<ConstArrayRef>& inputs, const ArrayRef& out) {
  fold<Add>("knode::sum", context, inputs, {}, {}, out);
}

void product(const Context& context, const std::vector<ConstArrayRef>& inputs,
             const ArrayRef& out) {
  fold<Multiply>("knode::product", context, inputs, {}, {}, out);
}

void weighted_sum(const Context& context, const std::vector<ConstArrayRef>& inputs,
                  const std::vector<ConstArrayRef>& weights, const ConstArrayRef& fill,
                  const ArrayRef& out) {
  fold<Add>("knode::weighted_sum", context, inputs, weights, fill, out);
}

Value sum(const std::vector<Value>& inputs) {
  return add_sum("sum", "knode::sum", inputs, broadcast_all("sum", inputs),
                 {inputs.size(), 0, false});
}

Value product(const std::vector<Value>& inputs) {
  const Shape shape = broadcast_all("product", inputs);
  if (inputs.size() > most_described) {
    const auto middle = inputs.begin() + std::ssize(inputs) / 2;
    const Value first = product({inputs.begin(), middle});
    return product({first, product({middle, inputs.end()})});
  }
  Expression total = 1;
  for (int k = 0; k < std::ssize(inputs); ++k) total = total * Expression::input(k);
  return inputs.front().graph().add(
      {.op = "product",
       .inputs = inputs,
       .outputs = {shape},
       .forward = [](const Context& c, const Frame& f) { product(c, f.in, f.out[0]); },
       .description = Description{total, shape}});
}

Value weighted_sum(const std::vector<Value>& inputs, const std::vector<Operand>& weights,
                   const std::optional<Operand>& fill) {
  const Shape shape = broadcast_all("weighted_sum", inputs);
  Graph& graph = inputs.front().graph();
  std::vector<Value> all = inputs;
  Index weight_count = 0;
  for (const Operand& weight : weights)
    weight_count += all.emplace_back(weight.in(graph)).shape().size();
  if (fill) all.push_back(fill->in(graph));
  check_weights(std::ssize(inputs), weight_count, fill ? all.back().shape() : Shape());
  return add_sum("weighted_sum", "knode::weighted_sum", all, shape,
                 {inputs.size(), weights.size(), fill.has_value()});
}

void detail::arrays::add_arithmetic_ops(Registry& registry) {
  const Op::Key in{"in", "a list of arrays that broadcast together"};
  registry.add({"sum",
                "The element-wise sum of arrays",
                {in},
                [](const Arguments& a) { return sum(a.values("in")); },
                true});
  registry.add({"product",
                "The element-wise product of arrays",
                {in},
                [](const Arguments& a) { return product(a.values("in")); },
                true});
  registry.add(
      {"weighted_sum",
       "fill + the sum of weight times array",
       {in,
        {"weights", "a list of scalars, or of vectors of them; further inputs get the weight 1"},
        {"fill", "a scalar (0)"}},
       [](const Arguments& a) {
         const auto weights = a.has("weights") ? a.values("weights") : std::vector<Value>();
         std::optional<Operand> fill;
         if (a.has("fill")) fill = a.value("fill");
         return weighted_sum(a.values("in"), {weights.begin(), weights.end()}, fill);
       },
       true});
}

}  // namespace knode
