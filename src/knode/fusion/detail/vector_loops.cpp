#include <knode/core/detail/vector_math.hpp>
#include <knode/core/shape.hpp>
#include <knode/expression/detail/arithmetic.hpp>
#include <knode/fusion/detail/vector_loops.hpp>

#include <algorithm>
#include <utility>

namespace knode::detail::fusion {
namespace {

using expression::Function;
using expression::Opcode;

template <bool is_scalar>
struct Operand {
  explicit Operand(const double* values) : values(values), first(is_scalar ? *values : 0) {}
  double operator[](Index i) const { return is_scalar ? first : values[i]; }

  const double* values;
  double first;
};

template <class F, Scalars scalars>
struct Operands {
  Operands(const double* a, const double* b, const double* c) : a(a), b(b), c(c) {}
  double operator()(Index i) const {
    return F()(a[i], F::operands > 1 ? b[i] : 0, F::operands > 2 ? c[i] : 0);
  }

  Operand<(scalars & 1) != 0> a;
  Operand<(scalars & 2) != 0> b;
  Operand<(scalars & 4) != 0> c;
};

template <class F, Scalars scalars>
struct ElementLoop {
  static void run(const double* a, const double* b, const double* c, double* result, int count) {
    // Only a loop of cheap operations gains from being unrolled.
    constexpr int step = F::cost <= 2 ? sum_parts : vector_group;
    const Operands<F, scalars> term(a, b, c);
    Index i = 0;
    for (; i + step <= count; i += step) {
#pragma omp simd simdlen(vector_group)
      for (int k = 0; k < step; ++k) result[i + k] = term(i + k);
    }
    if constexpr (step > vector_group) {
#pragma omp simd
      for (Index k = i; k < count; ++k) result[k] = term(k);
    }
  }
};

template <class F, Scalars scalars>
struct SumLoop {
  static void run(const double* a, const double* b, const double* /*c*/, double* sums, int count) {
    const Operand<(scalars & 1) != 0> x(a);
    const Operand<(scalars & 2) != 0> y(b);
    const auto add = [&](Index i, double sum) { return F()(x[i], y[i], sum); };
    constexpr Index n = sum_parts;
    Index i = 0;
    // Each part is loaded and stored once for four terms.
    for (; i + 4 * n <= count; i += 4 * n) {
#pragma omp simd simdlen(vector_group)
      for (Index k = 0; k < n; ++k)
        sums[k] = add(i + k + 3 * n, add(i + k + 2 * n, add(i + k + n, add(i + k, sums[k]))));
    }
    for (; i < count; i += n) {
      const Index left = std::min(n, count - i);
#pragma omp simd
      for (Index k = 0; k < left; ++k) sums[k] = add(i + k, sums[k]);
    }
  }
};

struct AddFirst {
  double operator()(double a, double /*b*/, double sum) const { return sum + a; }
};

template <Opcode outer, Opcode inner, bool swapped>
struct Pair {
  static constexpr int operands = 3, cost = Function<outer>::cost + Function<inner>::cost;
  double operator()(double a, double b, double c) const {
    const double first = Function<inner>()(a, b, 0);
    return Function<outer>()(swapped ? c : first, swapped ? first : c, 0);
  }
};

template <template <class, Scalars> class Form, class F, int operands>
Loop select(Scalars scalars) {
  return [&]<Scalars... each>(std::integer_sequence<Scalars, each...>) {
    static constexpr Loop loops[] = {Form<F, each>::run...};
    return loops[scalars % sizeof...(each)];
  }
  (std::make_integer_sequence<Scalars, 1 << operands>());
}

template <Opcode outer, bool swapped, Opcode... inners>
Loop pair_among(Opcode inner, Scalars scalars) {
  Loop loop = nullptr;
  ((loop = inner == inners ? select<ElementLoop, Pair<outer, inners, swapped>, 3>(scalars) : loop),
   ...);
  return loop;
}

template <Opcode outer, bool swapped = false>
Loop arithmetic_pair(Opcode inner, Scalars scalars) {
  using enum Opcode;
  return pair_among<outer, swapped, add, subtract, multiply, divide>(inner, scalars);
}

template <Opcode op>
void check(const double* a, const double* /*b*/, const double* /*c*/, double* result, int count) {
  std::uint64_t failed = 0;
#pragma omp simd reduction(| : failed)
  for (int i = 0; i < count; ++i)
    failed |= (op == Opcode::require ? a[i] != 0 : 0 * a[i] == 0) ? 0 : ~std::uint64_t{0};
  *result = failed == 0 ? 0 : 1;
}

}  // namespace

Loop operation_loop(Opcode op, Scalars scalars) {
  Loop loop = nullptr;
  with_function(op, [&]<class F>(F) { loop = select<ElementLoop, F, F::operands>(scalars); });
  return loop;
}

Loop pair_loop(Opcode outer, Opcode inner, bool swapped, Scalars scalars) {
  using enum Opcode;
  switch (outer) {
    case add:
      return arithmetic_pair<add>(inner, scalars);
    case multiply:
      return arithmetic_pair<multiply>(inner, scalars);
    case subtract:
      return (swapped ? arithmetic_pair<subtract, true> : arithmetic_pair<subtract>)(inner,
                                                                                     scalars);
    case divide:
      return (swapped ? arithmetic_pair<divide, true> : arithmetic_pair<divide>)(inner, scalars);
    case logical_and:
      return pair_among<logical_and, false, less, less_equal>(inner, scalars);
    default:
      return nullptr;
  }
}

Loop sum_loop(Opcode op, Scalars scalars) {
  if (op == Opcode::emit) return select<SumLoop, AddFirst, 1>(scalars);
  return op == Opcode::emit_gate ? select<SumLoop, Function<Opcode::gate_add>, 2>(scalars)
                                 : select<SumLoop, Function<Opcode::multiply_add>, 2>(scalars);
}

Loop check_loop(Opcode op) {
  return op == Opcode::require ? check<Opcode::require> : check<Opcode::require_finite>;
}

}  // namespace knode::detail::fusion
