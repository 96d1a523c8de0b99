#include <knode/arrays/detail/interpreter.hpp>
#include <knode/arrays/detail/opcode_functions.hpp>
#include <knode/core/detail/broadcast.hpp>
#include <knode/core/detail/contraction.hpp>
#include <knode/core/detail/launch.hpp>

namespace knode::detail::arrays {
namespace {

struct Output {
  enum class Mode { checked, store, add, tile_sum };
  Target target;
  Mode mode;
};

struct Tables {
  const Instruction* instructions;
  int count;
  Index tile_size;
  Broadcast broadcast;
  Broadcast::Operand inputs[FormulaLimits::names + 1];
  Output outputs[FormulaLimits::names];
  FaultSink faults;

  // value(i) is the result for element i of the tile.
  template <class Function>
  KOKKOS_FUNCTION void emit(const Tile& tile, int slot, Function value) const {
    double* target = outputs[slot].target[tile.entry];
    switch (outputs[slot].mode) {
      case Output::Mode::checked:
        return tile.store(
            target, value, [](double x) { return x; },
            [&](Index i) { record(faults, tile.entry, i); });
      case Output::Mode::store:
        return tile.for_each([&](Index i) { target[i] = value(i); });
      case Output::Mode::add:
        return tile.for_each([&](Index i) { target[i] += value(i); });
      case Output::Mode::tile_sum:
        const double sum = tile.sum(value, [](Index, double x) { return x; });
        if (tile.block.lane() == 0) target[tile.begin / tile_size] = sum;
    }
  }
};

#ifdef KNODE_BACKEND_CUDA

// A lane has one element, and its registers in local memory.
template <int max_registers>
struct InterpreterKernel : Tables {
  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    // Lanes past the end repeat the last element, since all must take part in the sums.
    const Index i = Kokkos::min(tile.begin + tile.block.lane(), tile.end - 1);
    double registers[max_registers];
    Instruction next = instructions[0];
    for (int k = 1; k <= count; ++k) {
      const Instruction step = next;
      if (k < count) next = instructions[k];
      if (step.op == Opcode::load) {
        registers[step.result] =
            inputs[step.b].source[tile.entry][broadcast.offset(inputs[step.b], i)];
      } else if (step.op == Opcode::constant) {
        registers[step.result] = step.number;
      } else if (step.op == Opcode::emit) {
        emit(tile, step.b, [value = registers[step.a]](Index) { return value; });
      } else {
        const double x = registers[step.a], y = registers[step.b];
        with_function(step.op, [&](auto function) {
          if constexpr (is_unary<decltype(function)>) {
            registers[step.result] = function(x);
          } else {
            registers[step.result] = function(x, y);
          }
        });
      }
    }
  }
};

#else

constexpr Index cpu_register_file = 8192;  // doubles

// Each instruction is a vector loop over the tile, or one operation if its operands are the same
// all over the tile.
struct InterpreterKernel : Tables {
  struct Register {
    const double* values;  ///< null if they are all `uniform`
    double uniform;
  };

  template <class Use>
  static void with_reader(const Register& r, Use use) {
    if (r.values) return use([values = r.values](Index j) { return values[j]; });
    use([value = r.uniform](Index) { return value; });
  }

  template <class Function>
  static Register apply(const Tile& tile, Function f, Register a, Register b, double* result) {
    const Index n = tile.end - tile.begin;
    if constexpr (is_unary<Function>) {
      if (!a.values) return {nullptr, f(a.uniform)};
      tile.block.for_each(0, n, [&](Index j) { result[j] = f(a.values[j]); });
    } else if (a.values) {
      with_reader(b, [&](auto y) {
        tile.block.for_each(0, n, [&](Index j) { result[j] = f(a.values[j], y(j)); });
      });
    } else if (b.values) {
      tile.block.for_each(0, n, [&](Index j) { result[j] = f(a.uniform, b.values[j]); });
    } else {
      return {nullptr, f(a.uniform, b.uniform)};
    }
    return {result, 0};
  }

  void operator()(const Tile& tile) const {
    alignas(64) double file[cpu_register_file];
    Register registers[FormulaLimits::registers];
    const Index n = tile.end - tile.begin;
    for (const Instruction& step : std::span(instructions, count)) {
      double* own = file + step.result * tile_size;
      Register& result = registers[step.result];
      if (step.op == Opcode::load) {
        const Broadcast::Operand& input = inputs[step.b];
        result =
            broadcast.is_uniform(input, tile.begin, n)
                ? Register{nullptr, input.source[tile.entry][broadcast.offset(input, tile.begin)]}
                : Register{broadcast.strip(input, tile.entry, tile.begin, n, own), 0};
      } else if (step.op == Opcode::constant) {
        result = {nullptr, step.number};
      } else if (step.op == Opcode::emit) {
        with_reader(registers[step.a], [&](auto x) {
          emit(tile, step.b, [x, begin = tile.begin](Index i) { return x(i - begin); });
        });
      } else {
        with_function(step.op, [&](auto f) {
          result = apply(tile, f, registers[step.a],
                         registers[is_unary<decltype(f)> ? step.a : step.b], own);
        });
      }
    }
  }
};

#endif

}  // namespace

struct Interpreter::Arguments : Tables {};

Interpreter::Interpreter(const ExecutionSpace& space, const Expression& expression) {
  const Program program = compile(expression);
  count_ = static_cast<int>(program.instructions.size());
  registers_ = program.registers;
  instructions_ = uploaded("knode::formula::program", space, program.instructions);
}

Index Interpreter::tile() const {
#ifdef KNODE_BACKEND_CUDA
  return Block::lanes;
#else
  return std::min<Index>(256, cpu_register_file / std::max(registers_, 1) / 8 * 8);
#endif
}

void Interpreter::launch(const char* label, const Context& context,
                         std::span<const ConstArrayRef> inputs, const Shape& shape, Index batch,
                         Arguments& arguments) const {
  arguments.instructions = instructions_.data<Instruction>();
  arguments.count = count_;
  arguments.tile_size = tile();
  arguments.broadcast = Broadcast(shape, inputs, arguments.inputs);
  const Tiling tiling{batch, shape.size(), count_, tile()};
#ifdef KNODE_BACKEND_CUDA
  // The driver reserves local memory for every lane of the device, so most formulas ask for little.
  constexpr int few = 64;
  if (registers_ <= few)
    return for_each_tile(label, context, tiling, InterpreterKernel<few>{arguments});
  for_each_tile(label, context, tiling, InterpreterKernel<FormulaLimits::registers>{arguments});
#else
  for_each_tile(label, context, tiling, InterpreterKernel{arguments});
#endif
}

void Interpreter::evaluate(const Context& context, std::span<const ConstArrayRef> inputs,
                           const ArrayRef& out) const {
  Arguments arguments{};
  arguments.outputs[0] = {out, Output::Mode::checked};
  arguments.faults = context.faults(out.batch, not_finite_message);
  launch("knode::formula", context, inputs, out.shape, out.batch, arguments);
}

// A scalar's share is summed within each tile. Other broadcast arrays need theirs in full.
void Interpreter::accumulate(const Context& context, std::span<const ConstArrayRef> inputs,
                             const Shape& shape, Index batch,
                             std::span<const ArrayRef> sums) const {
  const auto is_direct = [&](const ArrayRef& sum) { return !sum || sum.size() == shape.size(); };
  const auto partial_shape = [&](const ArrayRef& sum) {
    return sum.size() == 1 ? Shape{ceil_div(shape.size(), tile())} : shape;
  };
  Index size = 0;
  for (const ArrayRef& sum : sums)
    size += is_direct(sum) ? 0 : padded(batch * partial_shape(sum).size());
  const Scratch memory(context, size);

  Arguments arguments{};
  std::vector<Contraction> reductions;
  double* next = memory.data();
  for (std::size_t k = 0; k < sums.size(); ++k) {
    arguments.outputs[k] = {sums[k], Output::Mode::add};
    if (is_direct(sums[k])) continue;
    const ArrayRef partial(next, partial_shape(sums[k]), batch);
    next += padded(batch * partial.size());
    arguments.outputs[k] = {partial,
                            sums[k].size() == 1 ? Output::Mode::tile_sum : Output::Mode::store};
    reductions.push_back(broadcast_contraction(partial.shape, partial, {}, sums[k], true));
  }
  launch("knode::formula::backward", context, inputs, shape, batch, arguments);
  contract("knode::formula::backward::sum", context, reductions);
}

}  // namespace knode::detail::arrays
