#include <knode/fusion/detail/source.hpp>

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
constexpr std::string_view prelude = R"(#define INLINE __device__ __forceinline__
typedef unsigned long long Word;
struct Array {{ double* data; long long stride; }};
struct Site {{ Word tag, axes; }};
struct Arguments {{
  long long kept, summed, length, splits, warps, batch, shares_inputs;
  Word* status;
  long long status_stride;
  Word tag;
  const Site* sites;
  long long extents[{rank}];
  Array arrays[{arrays}];
}};
INLINE bool is_zero(double a) {{ return ((__double2hiint(a) & 0x7fffffff) | __double2loint(a)) == 0; }}
INLINE bool is_finite(double a) {{ return (__double2hiint(a) & 0x7ff00000) != 0x7ff00000; }}
INLINE bool either_is_zero(double a, double b) {{ return is_zero(a) | is_zero(b); }}
INLINE double multiply_add(double a, double b, double c) {{ return fma(a, b, c); }}
INLINE double log_gamma(double a) {{ return lgamma(a); }}
__device__ __noinline__ void record(const Arguments& p, unsigned entry, int check, const Word* at) {{
  if (!p.status) return;
  Word element = 0;
  for (int d = 0; d < {rank}; ++d)
    if (p.sites[check].axes >> d & 1) element = element * p.extents[d] + at[d];
  const Word word = ~((p.tag + p.sites[check].tag) | element << {message_bits});
  Word* status = p.status + entry * p.status_stride;
  if (word > *(volatile Word*)status) atomicMax(status, word);
}}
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

bool needs_long_indices(const Tiling& tiling) {
  return tiling.grid.size(tiling.grid.all()) >= Index{1} << 30;
}

// An array has at least one element, even for a kernel of scalars.
int printed_rank(const Launch& launch) { return std::max(launch.tiling.grid.rank, 1); }

class Printer {
 public:
  explicit Printer(const Launch& launch)
      : launch_(launch), tiling_(launch.tiling), grid_(launch.tiling.grid) {}

  std::string print(const Programs& programs) {
    text_ = fmt::format(prelude, fmt::arg("rank", printed_rank(launch_)),
                        fmt::arg("arrays", launch_.inputs.size() + launch_.outputs.size()),
                        fmt::arg("message_bits", FaultWord::message_bits));
    line("typedef {} Integer;", needs_long_indices(tiling_) ? "Word" : "unsigned");
    print_operations(programs);
    const bool has_careful = !programs.careful.instructions.empty();
    if (has_careful) print_careful(programs);
    print_start();
    print_loop(programs.main, false);
    if (has_careful) print_retry(programs.main.lacks_gates);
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
    }
  }

  // Calls use(slot) for each output that is a sum.
  template <class Use>
  void for_each_sum(Use use) const {
    for (int slot = 0; slot < std::ssize(launch_.outputs); ++slot) {
      if (launch_.outputs[slot].is_sum) use(slot);
    }
  }

  void print_careful(const Programs& programs) {
    line(
        "__device__ __noinline__ void careful(const Arguments& p, unsigned entry, Integer kept, "
        "Integer begin, Integer end, double* sums) {{");
    const bool has_sums = programs.main.lacks_gates;
    if (has_sums) for_each_sum([&](int slot) { line("  double sum{} = 0;", slot); });
    print_loop(programs.careful, true);
    if (has_sums) for_each_sum([&](int slot) { line("  sums[{0}] = sum{0};", slot); });
    line("}}");
  }

  void print_retry(bool has_sums) {
    if (has_sums) for_each_sum([&](int slot) { line("  sound &= sum{0} == sum{0};", slot); });
    line("  if (!sound) {{");
    line("    double sums[{}];", has_sums ? launch_.outputs.size() : 1);
    line("    careful(p, entry, kept, begin, end, sums);");
    if (has_sums) for_each_sum([&](int slot) { line("    sum{0} = sums[{0}];", slot); });
    line("  }}");
  }

  void print_start() {
    line(
        "extern \"C\" __global__ __launch_bounds__({}) void {}(const __grid_constant__ Arguments "
        "p) {{",
        compiled_block, kernel_name);
    line("  const unsigned warp = blockIdx.x * {} + threadIdx.x / 32, lane = threadIdx.x % 32;",
         compiled_block / warp_size);
    line("  if (warp >= p.warps * p.batch) return;");
    line("  const unsigned inner_count = p.shares_inputs ? p.batch : p.warps;");
    line("  const unsigned outer = warp / inner_count, inner = warp % inner_count;");
    line("  const unsigned entry = p.shares_inputs ? inner : outer;");
    line("  const Integer item = Integer(p.shares_inputs ? outer : inner) * {} + lane / {};",
         warp_size / tiling_.lanes, tiling_.lanes);
    line("  const Integer items = {};", tiling_.kept == 0 ? "1" : "p.kept");
    line("  const Integer split = item / items, kept = item % items;");
    line("  const Integer begin = split * Integer(p.length) + lane % {};", tiling_.lanes);
    line("  const Integer end = split < p.splits ? min((split + 1) * p.length, p.summed) : 0;");
    line("  bool sound = true;");
    for_each_sum([&](int slot) { line("  double sum{} = 0;", slot); });
  }

  // Declares the coordinates along these axes of the element at `position`.
  void print_coordinates(Axes axes, std::string_view position, std::string_view indent) {
    for (int d = 0; d < grid_.rank; ++d) {
      if (!has(axes, d)) continue;
      const bool is_outermost = (axes & ((1 << d) - 1)) == 0;
      line("{}const Integer i{} = {} / {}{};", indent, d, position, grid_.stride(axes, d),
           is_outermost ? "" : fmt::format(" % {}", grid_.extents[d]));
    }
  }

  std::string offset(Axes axes) const {
    std::string sum;
    for (int d = 0; d < grid_.rank; ++d) {
      if (has(axes, d))
        sum += fmt::format("{}i{} * {}", sum.empty() ? "" : " + ", d, grid_.stride(axes, d));
    }
    return sum.empty() ? "0" : sum;
  }

  static std::string array(std::size_t k) {
    return fmt::format("(p.arrays[{0}].data + entry * p.arrays[{0}].stride)", k);
  }
  std::string output_array(int slot) const { return array(launch_.inputs.size() + slot); }

  // What does not change along the summed axes comes before the loop.
  void print_loop(const Program& program, bool is_careful) {
    const auto is_inside = [](const Instruction& s) {
      return s.op > Opcode::constant || !s.uniform;
    };
    int cost = 0;
    for (const Instruction& step : program.instructions)
      cost += is_inside(step) ? operation(step.op).cost : 0;
    print_coordinates(tiling_.kept, "kept", "  ");
    for (const Instruction& step : program.instructions) {
      if (!is_inside(step)) print_term(program, step, "  ");
    }
    // A short body needs the loads of several elements in flight to keep the memory busy.
    line("#pragma unroll {}", is_careful || cost > 150 ? 1 : cost > 60 ? 2 : 4);
    line("  for (Integer r = begin; r < end; r += {}) {{", tiling_.lanes);
    print_coordinates(tiling_.summed, "r", "    ");
    for (const Instruction& step : program.instructions) {
      if (step.op >= Opcode::require) {
        print_check(step, is_careful);
      } else if (step.op >= Opcode::emit) {
        print_output(step);
      } else if (is_inside(step)) {
        print_term(program, step, "    ");
      }
    }
    line("  }}");
  }

  void print_term(const Program& program, const Instruction& step, std::string_view indent) {
    if (step.op == Opcode::load) {
      return line("{}const double t{} = __ldg({} + ({}));", indent, step.result, array(step.a),
                  offset(launch_.inputs[step.a].axes));
    }
    if (step.op == Opcode::constant) {
      return line("{}const double t{} = __longlong_as_double({:#x}ULL);  // {}", indent,
                  step.result, step.c, step.number());
    }
    if (step.op == Opcode::sin || step.op == Opcode::cos) {
      const Opcode wanted = step.op == Opcode::sin ? Opcode::cos : Opcode::sin;
      const auto other = std::ranges::find_if(program.instructions, [&](const Instruction& s) {
        return s.op == wanted && s.a == step.a;
      });
      if (other != program.instructions.end()) {
        if (other->result < step.result) return;
        const bool is_sine = step.op == Opcode::sin;
        return line("{0}double t{1}, t{2};\n{0}sincos(t{3}, &t{1}, &t{2});", indent,
                    is_sine ? step.result : other->result, is_sine ? other->result : step.result,
                    step.a);
      }
    }
    const int count = operation(step.op).operands;
    line("{}const double t{} = op_{}(t{}{}{});", indent, step.result, operation(step.op).name,
         step.a, count > 1 ? fmt::format(", t{}", step.b) : "",
         count > 2 ? fmt::format(", t{}", step.c) : "");
  }

  void print_check(const Instruction& step, bool is_careful) {
    const std::string holds =
        fmt::format("{}(t{})", step.op == Opcode::require ? "!is_zero" : "is_finite", step.a);
    if (!is_careful) return line("    sound &= {};", holds);
    std::string coordinates;
    for (int d = 0; d < printed_rank(launch_); ++d)
      coordinates += has(tiling_.kept | tiling_.summed, d) ? fmt::format("i{}, ", d) : "0, ";
    line("    if (!({})) {{ const Word at[] = {{{}}}; record(p, entry, {}, at); }}", holds,
         coordinates, step.result);
  }

  void print_output(const Instruction& step) {
    const Destination& output = launch_.outputs[step.result];
    const std::string target = output.is_sum ? fmt::format("sum{}", step.result)
                                             : fmt::format("{}[{}]", output_array(step.result),
                                                           offset(tiling_.kept | tiling_.summed));
    const bool adds = output.is_sum || output.adds;
    if (step.op != Opcode::emit) {
      return line("    {} = op_{}(t{}, t{}, {});", target,
                  step.op == Opcode::emit_gate ? "gate_add" : "multiply_add", step.a, step.b,
                  adds ? target : "0");
    }
    if (adds) return line("    {0} = op_add({0}, t{1});", target, step.a);
    line("    {} = t{};", target, step.a);
  }

  void print_sums() {
    for_each_sum([&](int slot) {
      line("  for (int gap = {0}; gap > 0; gap /= 2) sum{1} += __shfl_xor_sync(~0U, sum{1}, gap);",
           tiling_.lanes / 2, slot);
      line("  if (lane % {} == 0 && split < p.splits) {}[item] {} sum{};", tiling_.lanes,
           output_array(slot), launch_.outputs[slot].adds ? "+=" : "=", slot);
    });
  }

  const Launch& launch_;
  const Tiling& tiling_;
  const Grid& grid_;
  std::string text_;
};

}  // namespace

std::vector<Index> signature(const Launch& launch) {
  const Tiling& tiling = launch.tiling;
  std::vector<Index> key{tiling.grid.rank, tiling.kept, tiling.summed, tiling.lanes,
                         needs_long_indices(tiling)};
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
    specialization.retried_outputs.push_back(output.is_sum);
  return specialization;
}

std::string print_source(const Programs& programs, const Launch& launch) {
  return Printer(launch).print(programs);
}

std::vector<std::int64_t> kernel_arguments(const Launch& launch) {
  const auto address = [](const void* pointer) { return std::bit_cast<std::int64_t>(pointer); };
  const Tiling& tiling = launch.tiling;
  std::vector<std::int64_t> words{
      tiling.kept_size,       tiling.summed_size,
      tiling.length,          tiling.splits,
      launch.warps(),         launch.batch,
      launch.shares_inputs(), address(launch.faults.words),
      launch.faults.stride,   static_cast<std::int64_t>(launch.faults.tag),
      address(launch.sites)};
  words.insert(words.end(), tiling.grid.extents, tiling.grid.extents + printed_rank(launch));
  const auto add = [&](const auto& array) {
    words.insert(words.end(), {address(array.data[0]), array.data[1] - array.data[0]});
  };
  std::ranges::for_each(launch.inputs, add);
  std::ranges::for_each(launch.outputs, add);
  return words;
}

}  // namespace knode::detail::fusion
