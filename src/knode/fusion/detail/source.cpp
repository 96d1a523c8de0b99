#include <knode/fusion/detail/source.hpp>
#include <knode/fusion/detail/source_library.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <set>

namespace knode::detail::fusion {
namespace {

using expression::Instruction;
using expression::Opcode;
using expression::Program;

// The order of the members is that of `kernel_arguments`.
constexpr std::string_view declarations = R"(#define INLINE __device__ __forceinline__
#define OUTLINE static __device__ __noinline__
typedef unsigned long long Word;
typedef {integer} Integer;
typedef unsigned {integer} Natural;
constexpr int rank = {rank}, message_bits = {message_bits};
struct Array {{ char* data; Word bytes_of_entry; }};
struct Site {{ Word tag, axes; }};
struct Divisor {{ Word value, factor, shift; }};
struct Arguments {{
  Divisor inner_warps, kept;
  long long summed, length, splits, all_warps, shares_inputs;
  Word* status;
  long long status_stride;
  Word tag;
  const Site* sites;
  long long extents[rank];
  Array arrays[{arrays}];
}};
)";

// The interpreter rounds after each operation, so no product may be fused with a sum.
std::string_view body_of(Opcode op) {
  switch (op) {
    case Opcode::add:
      return "__dadd_rn(a, b)";
    case Opcode::subtract:
      return "__dsub_rn(a, b)";
    case Opcode::multiply:
      return "__dmul_rn(a, b)";
    case Opcode::gate:
      return "either_is_zero(a, b) ? 0.0 : __dmul_rn(a, b)";
    default:
      return operation(op).source;
  }
}

bool needs_long_indices(const Launch& launch) {
  constexpr Index most = 1 << 28;
  const auto is_long = [](const auto& array) { return array.data[1] - array.data[0] >= most; };
  const Grid& grid = launch.tiling.grid;
  return grid.size(grid.all()) >= most || std::ranges::any_of(launch.inputs, is_long) ||
         std::ranges::any_of(launch.outputs, is_long);
}

// Unless the outermost axis is summed, the source can treat the length of an item's loop as a
// constant.
bool is_one_fixed_item(const Tiling& tiling) {
  return tiling.splits == 1 && !has(tiling.summed, 0);
}

// An output cannot be computed again if the kernel has already added it to an array.
bool can_retry(const Destination& output) { return output.is_sum || !output.adds; }

// An array has at least one element, even for a kernel of scalars.
int printed_rank(const Launch& launch) { return std::max(launch.tiling.grid.rank, 1); }

// A loop with at most this cost is limited by its loads.
constexpr int short_body = 30;

bool is_in_loop(const Instruction& step) { return step.op > Opcode::constant || !step.uniform; }

// In a long careful loop, costly operations are not inlined, so that the kernel compiles much
// faster. In a short loop they are inlined, since a call takes registers from the whole kernel.
bool is_called(Opcode op, const Program& careful) {
  constexpr int long_body = 1000;
  return careful.cost > long_body && operation(op).cost >= operation(Opcode::divide).cost;
}

class Printer {
 public:
  explicit Printer(const Launch& launch)
      : launch_(launch), tiling_(launch.tiling), grid_(launch.tiling.grid) {}

  std::string print(const Programs& programs) {
    text_ = fmt::format(declarations,
                        fmt::arg("integer", needs_long_indices(launch_) ? "long long" : "int"),
                        fmt::arg("rank", printed_rank(launch_)),
                        fmt::arg("arrays", launch_.inputs.size() + launch_.outputs.size()),
                        fmt::arg("message_bits", FaultWord::message_bits));
    text_ += source_library();
    print_operations(programs);
    const bool has_careful = !programs.careful.instructions.empty();
    if (has_careful) print_careful(programs.careful);
    print_start();
    line("  if (is_there) {{");
    print_loop(programs.main, false);
    if (has_careful) print_retry();
    line("  }}");
    print_sums();
    line("}}");
    return std::move(text_);
  }

 private:
  template <class... Parts>
  void line(fmt::format_string<Parts...> format, Parts&&... parts) {
    text_ += fmt::format(format, std::forward<Parts>(parts)...) + '\n';
  }

  void print_operations(const Programs& programs) {
    std::set<Opcode> used{Opcode::add, Opcode::gate_add, Opcode::multiply_add};
    for (const Program* program : {&programs.main, &programs.careful}) {
      for (const Instruction& step : program->instructions) {
        if (step.op < Opcode::load) used.insert(step.op);
      }
    }
    for (const Opcode op : used) {
      line("INLINE double op_{}(double a, double b = 0, double c = 0) {{ return {}; }}",
           operation(op).name, body_of(op));
      if (!is_called(op, programs.careful)) continue;
      called_.insert(op);
      line("OUTLINE double call_{0}(double a, double b = 0, double c = 0) {{ return {1}; }}",
           operation(op).name, body_of(op));
    }
  }

  // Calls use(slot) for each output that is a sum.
  template <class Use>
  void for_each_sum(Use use) const {
    for (int slot = 0; slot < std::ssize(launch_.outputs); ++slot) {
      if (launch_.outputs[slot].is_sum) use(slot);
    }
  }

  void print_careful(const Program& program) {
    line(
        "OUTLINE void careful(const Arguments& p, unsigned entry, Natural kept, "
        "Integer begin, Integer end, double* sums) {{");
    for_each_sum([&](int slot) { line("  double sum{} = 0;", slot); });
    print_loop(program, true);
    for_each_sum([&](int slot) { line("  sums[{0}] = sum{0};", slot); });
    line("}}");
  }

  void print_retry() {
    for_each_sum([&](int slot) { line("  expect_finite(sum{}, alarm);", slot); });
    line("  if (alarm != 0) {{");
    line("    double sums[{}];", launch_.outputs.size() + 1);
    line("    careful(p, entry, kept, begin, end, sums);");
    for_each_sum([&](int slot) { line("    sum{0} = sums[{0}];", slot); });
    line("  }}");
  }

  void print_start() {
    line("extern \"C\" __global__ __launch_bounds__({})", compiled_block);
    line("void {}(const __grid_constant__ Arguments p) {{", kernel_name);
    line("  const unsigned warp = blockIdx.x * {} + threadIdx.x / 32, lane = threadIdx.x % 32;",
         compiled_block / warp_size);
    line("  if (warp >= unsigned(p.all_warps)) return;");
    line("  const unsigned outer = quotient(warp, p.inner_warps);");
    line("  const unsigned inner = warp - outer * unsigned(p.inner_warps.value);");
    line("  const unsigned entry = int(p.shares_inputs) ? inner : outer;");
    line("  const Natural item = Natural(int(p.shares_inputs) ? outer : inner) * {} + lane / {};",
         warp_size / tiling_.lanes, tiling_.lanes);
    if (is_one_fixed_item(tiling_)) {
      line("  const bool is_there = item < Natural(p.kept.value);");
      line("  const Natural kept = item;");
      line("  const Integer begin = lane % {}, end = {};", tiling_.lanes, tiling_.summed_size);
    } else {
      line("  const Natural split = {};", tiling_.kept == 0 ? "item" : "quotient(item, p.kept)");
      line("  const Natural kept = item - split * Natural(p.kept.value);");
      line("  const bool is_there = split < Natural(p.splits);");
      line("  const Integer first = split * Natural(p.length), begin = first + lane % {};",
           tiling_.lanes);
      line("  const Integer end = min(first + Integer(p.length), Integer(p.summed));");
    }
    line("  float alarm = 0;");
    for_each_sum([&](int slot) { line("  double sum{} = 0;", slot); });
  }

  // Declares the coordinates along these axes of the element at `position`.
  void print_coordinates(Axes axes, std::string_view position, std::string_view indent) {
    for (int d = 0; d < grid_.rank; ++d) {
      if (!has(axes, d)) continue;
      const bool is_outermost = (axes & ((1 << d) - 1)) == 0;
      line("{}const Integer i{} = Natural({}) / {}{};", indent, d, position, grid_.stride(axes, d),
           is_outermost ? "" : fmt::format(" % {}", grid_.extents[d]));
    }
  }

  // Returns the source for the part of an array's offset that comes from the coordinates `along`.
  // The array has these `axes`.
  std::string offset(Axes axes, Axes along) const {
    std::string sum;
    for (int d = 0; d < grid_.rank; ++d) {
      if (has(axes & along, d))
        sum += fmt::format("{}i{} * {}", sum.empty() ? "" : " + ", d, grid_.stride(axes, d));
    }
    return sum.empty() ? "0" : sum;
  }

  Axes all_axes() const { return tiling_.kept | tiling_.summed; }

  // Returns whether the loop counts from 0, with row pointers that start at the lane's first
  // element. The addresses in an unrolled loop then differ by constants.
  bool is_relative() const { return !is_careful_ && std::has_single_bit(tiling_.summed); }

  std::string row(std::size_t array, Axes axes) const {
    const Index step = is_relative() ? grid_.stride(axes, std::countr_zero(tiling_.summed)) : 0;
    return fmt::format("row(p.arrays[{}], entry, {} + begin * {})", array,
                       offset(axes, tiling_.kept), step);
  }

  std::string load(const Instruction& step) const {
    return fmt::format("__ldg(in{} + ({}))", step.a,
                       offset(launch_.inputs[step.a].axes, tiling_.summed));
  }

  // Prints the loop. The terms that do not change along the summed axes are printed before it.
  void print_loop(const Program& program, bool is_careful) {
    is_careful_ = is_careful;
    divisors_.clear();
    inverted_.clear();
    for (const Instruction& step : program.instructions) {
      if (!is_quick() || (step.op != Opcode::divide && step.op != Opcode::divide_with)) continue;
      divisors_.insert(step.b);
      if (step.op == Opcode::divide) inverted_.insert(step.b);
    }
    std::vector<Instruction> loads, rest;
    print_coordinates(tiling_.kept, "kept", "  ");
    for (const Instruction& step : program.instructions) {
      if (step.op == Opcode::load)
        line("  const double* in{} = {};", step.a, row(step.a, launch_.inputs[step.a].axes));
      if (step.op > Opcode::constant && step.op < Opcode::require &&
          !launch_.outputs[step.result].is_sum)
        line("  double* out{} = {};", step.result,
             row(launch_.inputs.size() + step.result, all_axes()));
      if (!is_in_loop(step)) {
        print_term(step, "  ");
      } else {
        (step.op == Opcode::load ? loads : rest).push_back(step);
      }
    }
    // A short body is unrolled, so that the loads of several elements are in flight. A long one
    // would then need too many registers, so it fetches the next element of its columns early.
    constexpr int most_early = 8;
    std::vector<Instruction> early;
    if (!is_careful && program.cost > short_body && std::ssize(loads) <= most_early) {
      const auto is_column = [&](const Instruction& s) {
        return launch_.inputs[s.a].axes == all_axes();
      };
      std::ranges::copy_if(loads, std::back_inserter(early), is_column);
      std::erase_if(loads, is_column);
    }
    line("  const Integer start = {}, stop = end - (begin - start);",
         is_relative() ? "0" : "begin");
    for (const Instruction& step : early) line("  double next{} = 0;", step.a);
    print_early_loads(early, "start");
    line("#pragma unroll {}", unrolling(program));
    line("  for (Integer r = start; r < stop; r += {}) {{", tiling_.lanes);
    print_coordinates(tiling_.summed, "r", "    ");
    for (const Instruction& step : loads) print_term(step, "    ");
    for (const Instruction& step : early) define(step, fmt::format("next{}", step.a), "    ");
    print_early_loads(early, fmt::format("r + {}", tiling_.lanes));
    for (const Instruction& step : rest) {
      if (step.op >= Opcode::require) {
        print_check(step);
      } else if (step.op >= Opcode::emit) {
        print_output(step);
      } else {
        print_term(step, "    ");
      }
    }
    line("  }}");
  }

  Index unrolling(const Program& program) const {
    if (is_careful_ || program.cost > 300) return 1;
    if (is_one_fixed_item(tiling_) && tiling_.lanes == 1 && tiling_.summed_size <= 8)
      return tiling_.summed_size;
    return program.cost > short_body ? 1 : 4;
  }

  void print_early_loads(const std::vector<Instruction>& loads, const std::string& position) {
    if (loads.empty()) return;
    line("    if ({} < stop) {{", position);
    print_coordinates(tiling_.summed, position, "      ");
    for (const Instruction& step : loads) line("      next{} = {};", step.a, load(step));
    line("    }}");
  }

  // Returns whether the loop may use the quick functions, which set the alarm instead of branching.
  bool is_quick() const { return !is_careful_ && std::ranges::all_of(launch_.outputs, can_retry); }

  void define(const Instruction& step, const std::string& value, std::string_view indent) {
    line("{}const double t{} = {};", indent, step.result, value);
    if (divisors_.contains(step.result)) line("{}expect_finite(t{}, alarm);", indent, step.result);
    if (inverted_.contains(step.result))
      line("{0}const double reciprocal{1} = quick_reciprocal(t{1});", indent, step.result);
  }

  std::string value_of(const Instruction& step) const {
    if (step.op == Opcode::load) return load(step);
    if (step.op == Opcode::constant) return fmt::format("__longlong_as_double({:#x}ULL)", step.c);
    if (step.op == Opcode::divide && is_quick())
      return fmt::format("quick_divide(t{0}, t{1}, reciprocal{1}, alarm)", step.a, step.b);
    if (step.op == Opcode::divide_with && is_quick())
      return fmt::format("quick_divide(t{}, t{}, t{}, alarm)", step.a, step.b, step.c);
    if ((step.op == Opcode::sin || step.op == Opcode::cos) && is_quick())
      return fmt::format("quick_sine_cosine(t{}, alarm).{}", step.a,
                         step.op == Opcode::sin ? "sine" : "cosine");
    const int count = operation(step.op).operands;
    return fmt::format("{}_{}(t{}{}{})", is_careful_ && called_.contains(step.op) ? "call" : "op",
                       operation(step.op).name, step.a,
                       count > 1 ? fmt::format(", t{}", step.b) : "",
                       count > 2 ? fmt::format(", t{}", step.c) : "");
  }

  void print_term(const Instruction& step, std::string_view indent) {
    define(step, value_of(step), indent);
  }

  void print_check(const Instruction& step) {
    const bool is_condition = step.op == Opcode::require;
    if (!is_careful_ && is_condition) return line("    expect(t{} != 0, alarm);", step.a);
    if (!is_careful_) return line("    expect_finite(t{}, alarm);", step.a);
    const std::string holds = fmt::format("{}(t{})", is_condition ? "0 != " : "isfinite", step.a);
    std::string coordinates;
    for (int d = 0; d < printed_rank(launch_); ++d)
      coordinates += has(all_axes(), d) ? fmt::format("i{}, ", d) : "0, ";
    line("    if (!({})) {{ const Word at[] = {{{}}}; record(p, entry, {}, at); }}", holds,
         coordinates, step.result);
  }

  void print_output(const Instruction& step) {
    const Destination& output = launch_.outputs[step.result];
    const std::string target =
        output.is_sum ? fmt::format("sum{}", step.result)
                      : fmt::format("out{}[{}]", step.result, offset(all_axes(), tiling_.summed));
    const bool adds = output.is_sum || output.adds;
    if (step.op != Opcode::emit) {
      line("    {} = op_{}(t{}, t{}, {});", target,
           step.op == Opcode::emit_gate ? "gate_add" : "multiply_add", step.a, step.b,
           adds ? target : "0");
    } else {
      line("    {} = {};", target,
           adds ? fmt::format("op_add({}, t{})", target, step.a) : fmt::format("t{}", step.a));
    }
    if (!is_careful_ && !adds) line("    expect_finite({}, alarm);", target);
  }

  void print_sums() {
    for_each_sum([&](int slot) {
      line("  for (int gap = {0}; gap > 0; gap /= 2) sum{1} += __shfl_xor_sync(~0U, sum{1}, gap);",
           tiling_.lanes / 2, slot);
      line("  if (lane % {} == 0 && is_there) *row(p.arrays[{}], entry, item) {} sum{};",
           tiling_.lanes, launch_.inputs.size() + slot, launch_.outputs[slot].adds ? "+=" : "=",
           slot);
    });
  }

  const Launch& launch_;
  const Tiling& tiling_;
  const Grid& grid_;
  std::string text_;
  std::set<Opcode> called_;  ///< the operations that the careful loop does not inline
  bool is_careful_ = false;  ///< of the loop that is being printed
  /// The registers that the loop divides by, and those of them whose reciprocals it computes
  /// itself.
  std::set<int> divisors_, inverted_;
};

}  // namespace

std::vector<Index> signature(const Launch& launch) {
  const Tiling& tiling = launch.tiling;
  std::vector<Index> key{tiling.grid.rank,
                         tiling.kept,
                         tiling.summed,
                         tiling.lanes,
                         needs_long_indices(launch),
                         is_one_fixed_item(tiling)};
  for (int d = 1; d < tiling.grid.rank; ++d) key.push_back(tiling.grid.extents[d]);
  for (const Input& input : launch.inputs) key.push_back(input.axes);
  for (const Destination& output : launch.outputs) key.push_back(2 * output.is_sum + output.adds);
  return key;
}

Specialization printed_specialization(const Launch& launch) {
  Specialization specialization;
  for (const Input& input : launch.inputs)
    specialization.uniform_inputs.push_back((input.axes & launch.tiling.summed) == 0);
  for (const Destination& output : launch.outputs)
    specialization.retried_outputs.push_back(can_retry(output));
  return specialization;
}

std::string print_source(const Programs& programs, const Launch& launch) {
  return Printer(launch).print(programs);
}

std::vector<std::int64_t> kernel_arguments(const Launch& launch) {
  const auto address = [](const void* pointer) { return std::bit_cast<std::int64_t>(pointer); };
  const Tiling& tiling = launch.tiling;
  std::vector<std::int64_t> words;
  // Below 2^31, a division is a product and a shift.
  for (const Index divisor :
       {launch.shares_inputs() ? launch.batch : launch.warps(), tiling.kept_size}) {
    const int shift =
        std::min(31 + static_cast<int>(std::bit_width<std::uint64_t>(divisor - 1)), 62);
    words.insert(words.end(), {divisor, ceil_div(Index{1} << shift, divisor), shift});
  }
  words.insert(words.end(),
               {tiling.summed_size, tiling.length, tiling.splits, launch.warps() * launch.batch,
                launch.shares_inputs(), address(launch.faults.words), launch.faults.stride,
                static_cast<std::int64_t>(launch.faults.tag), address(launch.sites)});
  words.insert(words.end(), tiling.grid.extents, tiling.grid.extents + printed_rank(launch));
  const auto add = [&](const auto& array) {
    words.insert(words.end(),
                 {address(array.data[0]), address(array.data[1]) - address(array.data[0])});
  };
  std::ranges::for_each(launch.inputs, add);
  std::ranges::for_each(launch.outputs, add);
  return words;
}

}  // namespace knode::detail::fusion
