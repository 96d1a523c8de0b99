#include <knode/core/detail/launch.hpp>
#include <knode/fusion/detail/vector_kernel.hpp>

namespace knode::detail::fusion {
namespace {

using expression::Opcode;
using Step = VectorProgram::Step;

constexpr int tile_size = 256;
// When the vector lanes have different items, one thread takes this many items at a time.
constexpr Index span = 4 * tile_size;
// An input of this many elements does not stay in a core's own cache.
constexpr Index beyond_cache = 1 << 17;

// Prefetches one tile of each row while the tile before it is computed. A burst of requests would
// stall the core, so they are spread evenly over the steps of the program.
class Prefetcher {
 public:
  Prefetcher(std::span<const double* const> rows, Index first, Index steps)
      : rows_(rows),
        first_(first),
        lines_(std::ssize(rows) * lines_in_tile),
        lines_in_step_(ceil_div(lines_, std::max<Index>(steps, 1))) {}

  // A request beyond the end of an array does no harm.
  void advance() {
    for (const Index end = std::min(next_ + lines_in_step_, lines_); next_ < end; ++next_) {
      const double* tile = rows_[next_ / lines_in_tile] + first_;
      __builtin_prefetch(tile + next_ % lines_in_tile * line_size, 0, 2);
    }
  }

 private:
  static constexpr Index line_size = 8, lines_in_tile = tile_size / line_size;

  std::span<const double* const> rows_;
  Index first_, lines_, lines_in_step_, next_ = 0;
};

// Returns the axes along which the tiles run.
Axes line_of(const Tiling& tiling) {
  if (!tiling.across) return tiling.summed;
  const Axes row = innermost(tiling.kept);
  return tiling.grid.size(row) >= tile_size / 4 ? row : tiling.kept;
}

// A thread's memory for the registers of one program.
struct RegisterFile {
  struct alignas(64) Group {
    double values[vector_group];
  };

  void arrange(const VectorProgram& program) {
    constexpr int groups_in_tile = tile_size / vector_group;
    const std::size_t size =
        program.uniforms + (program.registers - program.uniforms) * groups_in_tile;
    memory.resize(std::max(memory.size(), size));
    own.resize(program.registers);
    for (int r = 0, next = 0; r < program.registers; ++r) {
      own[r] = reinterpret_cast<double*>(memory.data() + next);
      next += r < program.uniforms ? 1 : groups_in_tile;
    }
    values.assign(own.begin(), own.end());
  }

  std::vector<Group> memory;
  std::vector<double*> own;
  /// Points to each register's numbers. For a load, it may point directly into the input.
  std::vector<const double*> values;
};

// Runs the programs along a line: the elements of some axes, at fixed coordinates along the others.
class Walker {
 public:
  Walker(const Launch& launch, const VectorKernel& kernel, Axes line, Index entry)
      : launch_(launch), grid_(launch.tiling.grid), kernel_(kernel), line_(line), entry_(entry) {
    static thread_local RegisterFile files[2];
    files_ = files;
    files[0].arrange(kernel.main);
  }

  // Computes one item, which the vector lanes share. The line consists of the item's summed axes.
  void along(Index item) {
    const Tiling& tiling = launch_.tiling;
    const Index split = item / tiling.kept_size, begin = split * tiling.length;
    grid_.locate(tiling.kept, item - split * tiling.kept_size, at_);
    alignas(64) double sums[KernelLimits::arrays][sum_parts];
    sums_ = sums;
    const std::span outputs = launch_.outputs;
    const auto add_up = [&](Pass pass) {
      std::fill_n(&sums[0][0], outputs.size() * sum_parts, 0.0);
      walk(begin, std::min(begin + tiling.length, tiling.summed_size), pass);
      bool has_nan = false;
      for (double* sum : std::span(sums, outputs.size())) {
        for (int half = sum_parts / 2; half > 0; half /= 2) {
          for (int k = 0; k < half; ++k) sum[k] += sum[k + half];
        }
        has_nan |= std::isnan(sum[0]);
      }
      return has_nan;
    };
    if (add_up(Pass::main)) add_up(Pass::retry);
    for (std::size_t slot = 0; slot < outputs.size(); ++slot) {
      if (!outputs[slot].is_sum) continue;
      double& target = outputs[slot].data[entry_][item];
      target = outputs[slot].adds ? target + sums[slot][0] : sums[slot][0];
    }
    sums_ = nullptr;
  }

  // Computes many items, one in each vector lane. The line consists of the innermost kept axes, and
  // `row` counts along the other kept axes.
  void across(Index split, Index row, Index begin, Index end) {
    const Tiling& tiling = launch_.tiling;
    grid_.locate(tiling.kept & ~line_, row, at_);
    first_item_ = split * tiling.kept_size + row * grid_.size(line_);
    const Index first = split * tiling.length;
    for (Index r = first; r < std::min(first + tiling.length, tiling.summed_size); ++r) {
      grid_.locate(tiling.summed, r, at_);
      starts_sums_ = r == first;
      walk(begin, end, Pass::main);
    }
  }

 private:
  // The careful program serves both to find a fault and to compute the sums again.
  enum class Pass { main, diagnosis, retry };

  // Returns whether the elements of a line are adjacent in an array with these axes.
  bool is_dense(Axes axes) const { return (axes & -(line_ & -line_)) == line_; }

  const VectorProgram& program(Pass pass) const {
    return pass == Pass::main ? kernel_.main : kernel_.careful;
  }
  RegisterFile& file(Pass pass) const { return files_[pass == Pass::main ? 0 : 1]; }

  void start(Pass pass) const {
    RegisterFile& registers = file(pass);
    if (pass != Pass::main) registers.arrange(kernel_.careful);
    double* const* own = registers.own.data();
    for (const Step& step : program(pass).prologue) {
      if (step.loop) {
        step.loop(own[step.a], own[step.b], own[step.c], own[step.result], vector_group);
      } else {
        std::fill_n(own[step.result], vector_group,
                    step.op == Opcode::load ? *rows_[step.a] : program(pass).constants[step.a]);
      }
    }
  }

  void walk(Index begin, Index end, Pass pass) {
    for (std::size_t k = 0; k < launch_.inputs.size(); ++k) {
      const Input& input = launch_.inputs[k];
      rows_[k] = input.data[entry_] + grid_.offset(input.axes, at_);
    }
    start(pass);
    long_row_count_ = 0;
    for (std::size_t k = 0; sums_ && k < launch_.inputs.size(); ++k) {
      const Axes axes = launch_.inputs[k].axes;
      if (is_dense(axes) && grid_.size(axes) >= beyond_cache)
        long_rows_[long_row_count_++] = rows_[k];
    }
    for (begin_ = begin; begin_ < end; begin_ += tile_size) {
      count_ = static_cast<int>(std::min<Index>(tile_size, end - begin_));
      run(pass);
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

  const double* load(int slot, double* own) const {
    const Input& input = launch_.inputs[slot];
    if (is_dense(input.axes)) {
      const double* first = rows_[slot] + begin_;
      if (count_ % vector_group == 0) return first;
      std::copy_n(first, count_, own);
    } else {
      for_each_place(input.axes,
                     [own, data = input.data[entry_]](Index i, int k) { own[k] = data[i]; });
    }
    std::fill(own + count_, own + round_up(count_, vector_group), own[count_ - 1]);
    return own;
  }

  // Writes or adds the values of an emit instruction to consecutive elements.
  void store(const Step& step, const double* a, const double* b, double* target, bool adds) const {
    if (step.op != Opcode::emit) {
      operation_loop(adds ? Opcode::gate_add : Opcode::gate, step.scalars)(a, b, target, target,
                                                                           count_);
    } else {
      operation_loop(adds ? Opcode::add : Opcode::stop_gradient, step.scalars)(a, target, a, target,
                                                                               count_);
    }
  }

  void emit(const Step& step, const double* a, const double* b) const {
    const Destination& output = launch_.outputs[step.result];
    if (output.is_sum && sums_) return step.loop(a, b, b, sums_[step.result], count_);
    double* data = output.data[entry_];
    const Axes axes = launch_.tiling.kept | launch_.tiling.summed;
    if (output.is_sum || is_dense(axes)) {
      const Index first = begin_ + (output.is_sum ? first_item_ : grid_.offset(axes, at_));
      return store(step, a, b, data + first, output.adds || (output.is_sum && !starts_sums_));
    }
    alignas(64) double buffer[tile_size];
    store(step, a, b, buffer, false);
    for_each_place(
        axes, [&](Index i, int k) { data[i] = output.adds ? data[i] + buffer[k] : buffer[k]; });
  }

  static bool holds(const Step& check, const double* a, int count) {
    double fails = 0;
    check.loop(a, a, a, &fails, check.scalars != 0 ? 1 : count);
    return fails == 0;
  }

  void record_fault(const Step& step, const double* a) const {
    if (holds(step, a, count_)) return;
    int k = 0;
    while (holds(step, a + k, 1)) ++k;
    const FaultSite& site = launch_.sites[step.result];
    FaultSink sink = launch_.faults;
    sink.tag += site.tag;
    Index at[Shape::max_rank];
    std::ranges::copy(at_, at);
    grid_.locate(line_, begin_ + k, at);
    record(sink, entry_, grid_.offset(static_cast<Axes>(site.axes), at));
  }

  __attribute__((noinline)) void run(Pass pass) const {
    const int padded_count = static_cast<int>(round_up(count_, vector_group));
    double* const* own = file(pass).own.data();
    const double** values = file(pass).values.data();
    bool checks = pass != Pass::retry && launch_.faults.words != nullptr;
    const std::vector<Step>& steps = program(pass).body;
    Prefetcher next_tile({long_rows_, pass == Pass::main ? long_row_count_ : 0}, begin_ + tile_size,
                         std::ssize(steps));
    for (const Step& step : steps) {
      next_tile.advance();
      if (step.op < Opcode::load) {
        step.loop(values[step.a], values[step.b], values[step.c], own[step.result], padded_count);
        values[step.result] = own[step.result];
      } else if (step.op == Opcode::load) {
        values[step.result] = load(step.a, own[step.result]);
      } else if (step.op < Opcode::require) {
        if (pass != Pass::diagnosis) emit(step, values[step.a], values[step.b]);
      } else if (pass == Pass::diagnosis) {
        record_fault(step, values[step.a]);
      } else if (checks && !holds(step, values[step.a], count_)) {
        checks = false;
        start(Pass::diagnosis);
        run(Pass::diagnosis);
      }
    }
  }

  const Launch& launch_;
  const Grid& grid_;
  const VectorKernel& kernel_;
  Axes line_;
  Index entry_;
  RegisterFile* files_;

  Index at_[Shape::max_rank] = {};                 ///< 0 along the line
  const double* rows_[KernelLimits::arrays];       ///< where each input is at those coordinates
  const double* long_rows_[KernelLimits::arrays];  ///< those of them that come from main memory
  std::size_t long_row_count_ = 0;
  Index begin_ = 0;
  int count_ = 0;

  double (*sums_)[sum_parts] = nullptr;  ///< of one item; null across items
  Index first_item_ = 0;
  bool starts_sums_ = true;
};

}  // namespace

Specialization VectorKernel::specialization(const Launch& launch) {
  const Axes line = line_of(launch.tiling);
  Specialization result;
  for (const Input& input : launch.inputs)
    result.uniform_inputs.push_back((input.axes & line) == 0);
  // Across items, a sum is added up in its output, and so cannot be begun again.
  for (const Destination& output : launch.outputs)
    result.retried_outputs.push_back(output.is_sum && !launch.tiling.across);
  return result;
}

void VectorKernel::launch(const Context& context, const Launch& launch) const {
  const Tiling& tiling = launch.tiling;
  const Index work =
      launch.batch * tiling.kept_size * tiling.summed_size * std::ssize(main.body) / 2;
  const Axes line = line_of(tiling);
  const Index width = tiling.grid.size(line), spans = ceil_div(width, span);
  const Index rows = tiling.kept_size / width;
  const Index blocks = tiling.across ? tiling.splits * rows * spans : tiling.items();
  const bool shares_inputs = launch.shares_inputs();
  for_each_block(launch.label, context, launch.batch * blocks, work, [&](const Block& block) {
    const Index rank = block.rank(), own = shares_inputs ? rank / launch.batch : rank % blocks;
    Walker walker(launch, *this, line, shares_inputs ? rank % launch.batch : rank / blocks);
    if (!tiling.across) return walker.along(own);
    const Index begin = own % spans * span;
    walker.across(own / spans / rows, own / spans % rows, begin, std::min(begin + span, width));
  });
}

}  // namespace knode::detail::fusion
