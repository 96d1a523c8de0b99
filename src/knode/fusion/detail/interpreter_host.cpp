// On a CPU each instruction is a vector loop over a tile of elements in the first-level cache.

#include <knode/core/detail/launch.hpp>
#include <knode/fusion/detail/launch.hpp>

namespace knode::detail::fusion {
namespace {

using expression::Instruction;
using expression::Opcode;

// All loops run over whole groups, so that no element meets another form of a library function than
// its neighbours do. A sum is kept in `parts` pieces, whatever the width of the CPU's vectors.
constexpr int group = 8, tile_size = 128, parts = 32;
// Across items, one thread takes so many at a time.
constexpr Index span = 8 * tile_size;

// With a step of 0, it is one group of equal numbers.
struct Register {
  const double* values;
  Index step;
};

template <class Function>
void apply(Function function, Register a, Register b, Register c, double* result, int groups) {
  constexpr int operands = Function::operands;
  for (const double* end = result + groups * group; result < end; result += group) {
#pragma omp simd simdlen(group)
    for (int k = 0; k < group; ++k)
      result[k] =
          function(a.values[k], operands > 1 ? b.values[k] : 0, operands > 2 ? c.values[k] : 0);
    a.values += a.step, b.values += b.step, c.values += c.step;
  }
}

// Sets target[i & wrap] = function(a[i], b[i], target[i & wrap]) for the first `count` elements.
template <class Function>
void combine(Function function, Register a, Register b, double* target, int wrap, int count) {
  int i = 0;
  for (; i + group <= count; i += group, a.values += a.step, b.values += b.step) {
    double* to = target + (i & wrap);
#pragma omp simd simdlen(group)
    for (int k = 0; k < group; ++k) to[k] = function(a.values[k], b.values[k], to[k]);
  }
  double* to = target + (i & wrap);
  for (int k = 0; k < count - i; ++k) to[k] = function(a.values[k], b.values[k], to[k]);
}

void combine(Opcode op, bool adds, Register a, Register b, double* target, int wrap, int count) {
  using expression::Function;
  const auto with = [&](auto function) { combine(function, a, b, target, wrap, count); };
  if (op == Opcode::emit_product)
    return adds ? with(Function<Opcode::gate_add>()) : with(Function<Opcode::gate>());
  if (adds) return with([](double x, double, double old) { return old + x; });
  with([](double x, double, double) { return x; });
}

bool holds(Opcode op, double value) { return op == Opcode::require ? value != 0 : 0 * value == 0; }

template <Opcode op>
bool holds_for_all(Register a, int groups) {
  double failures[group] = {};
  for (int g = 0; g < (a.step == 0 ? 1 : groups); ++g, a.values += group) {
#pragma omp simd simdlen(group)
    for (int k = 0; k < group; ++k) failures[k] = holds(op, a.values[k]) ? failures[k] : 1;
  }
  double any = 0;
#pragma omp simd simdlen(group) reduction(+ : any)
  for (const double failure : failures) any += failure;
  return any == 0;
}

// A thread's memory for the registers of one program.
class RegisterFile {
 public:
  void reserve(int count) {
    if (count <= std::ssize(registers_)) return;
    registers_.resize(count);
    tiles_.resize(count);
    uniforms_.resize(count);
  }

  Register& operator[](int r) { return registers_[r]; }
  double* tile(int r) { return tiles_[r].values; }
  double* uniform(int r) { return uniforms_[r].values; }

 private:
  template <int size>
  struct alignas(64) Doubles {
    double values[size];
  };

  std::vector<Register> registers_;
  std::vector<Doubles<tile_size>> tiles_;
  std::vector<Doubles<group>> uniforms_;
};

// Runs the programs along a line: the elements of some axes, at fixed coordinates along the others.
class Walker {
 public:
  Walker(const Launch& launch, const Programs& programs, Axes line, Index entry)
      : launch_(launch),
        grid_(launch.tiling.grid),
        programs_(programs),
        line_(line),
        entry_(entry) {
    static thread_local RegisterFile files[2];
    files_ = files;
    files[0].reserve(programs.main.registers);
    files[1].reserve(programs.diagnosis.registers);
  }

  // The lanes share one item, and the line is its summed axes.
  void along(Index item) {
    const Tiling& tiling = launch_.tiling;
    const Index split = item / tiling.kept_size, begin = split * tiling.length;
    grid_.locate(tiling.kept, item - split * tiling.kept_size, at_);
    alignas(64) double sums[KernelLimits::arrays][parts];
    sums_ = sums;
    std::fill_n(&sums[0][0], launch_.outputs.size() * parts, 0.0);
    walk(begin, std::min(begin + tiling.length, tiling.summed_size));
    for (int slot = 0; const Destination& output : launch_.outputs) {
      double* sum = sums[slot++];
      if (!output.is_sum) continue;
      for (int half = parts / 2; half > 0; half /= 2) {
        for (int k = 0; k < half; ++k) sum[k] += sum[k + half];
      }
      double& target = output.data[entry_][item];
      target = output.adds ? target + sum[0] : sum[0];
    }
    sums_ = nullptr;
  }

  // The line is the innermost kept axes. `row` counts along the other kept axes.
  void across(Index split, Index row, Index begin, Index end) {
    const Tiling& tiling = launch_.tiling;
    grid_.locate(tiling.kept & ~line_, row, at_);
    first_item_ = split * tiling.kept_size + row * grid_.size(line_);
    const Index first = split * tiling.length;
    for (Index r = first; r < std::min(first + tiling.length, tiling.summed_size); ++r) {
      grid_.locate(tiling.summed, r, at_);
      starts_sums_ = r == first;
      walk(begin, end);
    }
  }

 private:
  // Whether the elements of a line are adjacent in an array with these axes.
  bool is_dense(Axes axes) const { return (axes & -(line_ & -line_)) == line_; }

  void walk(Index begin, Index end) {
    for (std::size_t k = 0; k < launch_.inputs.size(); ++k) {
      const Input& input = launch_.inputs[k];
      rows_[k] = input.data[entry_] + grid_.offset(input.axes, at_);
    }
    for (begin_ = begin; begin_ < end; begin_ += tile_size) {
      count_ = static_cast<int>(std::min<Index>(tile_size, end - begin_));
      run(programs_.main, files_[0], false);
    }
  }

  // Calls use(offset, k) for each element k of the tile, with its place in an array of these axes.
  template <class Use>
  void for_each_place(Axes axes, Use use) const {
    const int last = std::bit_width(line_) - 1;
    const Index stride = grid_.stride(axes, last);
    Index at[Shape::max_rank];
    std::ranges::copy(at_, at);
    grid_.locate(line_, begin_, at);
    for (int k = 0; k < count_;) {
      const Index run = std::min<Index>(count_ - k, grid_.extents[last] - at[last]);
      for (Index i = 0, first = grid_.offset(axes, at); i < run; ++i) use(first + i * stride, k++);
      at[last] = 0;
      for (int d = last - 1; d >= 0; --d) {
        if (!has(line_, d)) continue;
        if (++at[d] < grid_.extents[d]) break;
        at[d] = 0;
      }
    }
  }

  Register load(int slot, RegisterFile& file, int r) const {
    const Input& input = launch_.inputs[slot];
    if ((input.axes & line_) == 0) return fill(file.uniform(r), *rows_[slot]);
    double* own = file.tile(r);
    if (is_dense(input.axes)) {
      const double* first = rows_[slot] + begin_;
      if (count_ % group == 0) return {first, group};
      std::copy_n(first, count_, own);
    } else {
      for_each_place(input.axes,
                     [own, data = input.data[entry_]](Index i, int k) { own[k] = data[i]; });
    }
    std::fill(own + count_, own + round_up(count_, group), own[count_ - 1]);
    return {own, group};
  }

  static Register fill(double* own, double value) {
    std::fill_n(own, group, value);
    return {own, 0};
  }

  void emit(const Instruction& step, Register a, Register b) const {
    constexpr int no_wrap = ~0;
    const Destination& output = launch_.outputs[step.result];
    double* data = output.data[entry_];
    const Axes axes = launch_.tiling.kept | launch_.tiling.summed;
    if (output.is_sum && sums_)
      return combine(step.op, true, a, b, sums_[step.result], parts - 1, count_);
    if (output.is_sum || is_dense(axes)) {
      const Index first = begin_ + (output.is_sum ? first_item_ : grid_.offset(axes, at_));
      const bool adds = output.adds || (output.is_sum && !starts_sums_);
      return combine(step.op, adds, a, b, data + first, no_wrap, count_);
    }
    alignas(64) double buffer[tile_size];
    combine(step.op, false, a, b, buffer, no_wrap, count_);
    for_each_place(
        axes, [&](Index i, int k) { data[i] = output.adds ? data[i] + buffer[k] : buffer[k]; });
  }

  void complain(const Instruction& step, Register a) const {
    const FaultSite& site = launch_.sites[step.result];
    FaultSink sink = launch_.faults;
    sink.tag += site.tag;
    Index at[Shape::max_rank];
    std::ranges::copy(at_, at);
    for (int k = 0; k < count_; ++k) {
      if (holds(step.op, a.values[a.step == 0 ? 0 : k])) continue;
      grid_.locate(line_, begin_ + k, at);
      return record(sink, entry_, grid_.offset(static_cast<Axes>(site.axes), at));
    }
  }

  __attribute__((noinline)) void run(const expression::Program& program, RegisterFile& file,
                                     bool is_diagnosis) const {
    const int groups = static_cast<int>(ceil_div(count_, group));
    bool checks = launch_.faults.words != nullptr;
    for (const Instruction& step : program.instructions) {
      if (step.op < Opcode::load) {
        const Register a = file[step.a], b = file[step.b], c = file[static_cast<int>(step.c)];
        const Index varies = a.step | b.step | c.step;
        double* result = varies != 0 ? file.tile(step.result) : file.uniform(step.result);
        with_function(step.op,
                      [&](auto f) { apply(f, a, b, c, result, varies != 0 ? groups : 1); });
        file[step.result] = {result, varies};
      } else if (step.op == Opcode::load) {
        file[step.result] = load(step.a, file, step.result);
      } else if (step.op == Opcode::constant) {
        file[step.result] = fill(file.uniform(step.result), step.number());
      } else if (step.op < Opcode::require) {
        emit(step, file[step.a], file[step.b]);
      } else if (is_diagnosis) {
        complain(step, file[step.a]);
      } else if (checks) {
        checks = step.op == Opcode::require
                     ? holds_for_all<Opcode::require>(file[step.a], groups)
                     : holds_for_all<Opcode::require_finite>(file[step.a], groups);
        if (!checks) run(programs_.diagnosis, files_[1], true);
      }
    }
  }

  const Launch& launch_;
  const Grid& grid_;
  const Programs& programs_;
  Axes line_;
  Index entry_;
  RegisterFile* files_;

  Index at_[Shape::max_rank] = {};            ///< 0 along the line
  const double* rows_[KernelLimits::arrays];  ///< where each input is at those coordinates
  Index begin_ = 0;
  int count_ = 0;

  double (*sums_)[parts] = nullptr;  ///< of one item; null across items
  Index first_item_ = 0;
  bool starts_sums_ = true;
};

}  // namespace

void interpret(const Context& context, const Launch& launch, const Programs& programs,
               const Instruction* /*on_device*/) {
  const Tiling& tiling = launch.tiling;
  const Index work = launch.batch * tiling.kept_size * tiling.summed_size *
                     std::ssize(programs.main.instructions) / 2;
  const Axes row = innermost(tiling.kept);
  const Axes line = !tiling.across                           ? tiling.summed
                    : tiling.grid.size(row) >= tile_size / 2 ? row
                                                             : tiling.kept;
  const Index width = tiling.grid.size(line), spans = ceil_div(width, span);
  const Index rows = tiling.kept_size / width;
  const Index blocks = tiling.across ? tiling.splits * rows * spans : tiling.items();
  const bool shares_inputs = launch.shares_inputs();
  for_each_block(launch.label, context, launch.batch * blocks, work, [&](const Block& block) {
    const Index rank = block.rank(), own = shares_inputs ? rank / launch.batch : rank % blocks;
    Walker walker(launch, programs, line, shares_inputs ? rank % launch.batch : rank / blocks);
    if (!tiling.across) return walker.along(own);
    const Index begin = own % spans * span;
    walker.across(own / spans / rows, own / spans % rows, begin, std::min(begin + span, width));
  });
}

}  // namespace knode::detail::fusion
