#include <knode/core/detail/contraction.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/fusion/detail/compiled_kernel.hpp>
#include <knode/fusion/detail/kernel.hpp>
#include <knode/fusion/detail/payoff.hpp>
#include <knode/fusion/detail/source.hpp>
#include <knode/fusion/detail/vector_kernel.hpp>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <mutex>

namespace knode::detail::fusion {
namespace {

using expression::Id;
using expression::Opcode;
using expression::Sink;

Compilation compilation_from_environment() {
  const char* setting = std::getenv("KNODE_COMPILE");
  const std::string_view word = setting ? setting : "";
  if (word.empty() || word == "auto") return Compilation::automatic;
  require(word == "never" || word == "always", "KNODE_COMPILE must be auto, never or always, not '",
          word, "'");
  return word == "never" ? Compilation::never : Compilation::always;
}

// Returns the checks that the fast path needs. A term need not be tested for being finite if its
// failure is certain to propagate to a later term that is tested.
std::vector<Sink> essential_checks(const Code& code) {
  std::vector<bool> tested(code.tape.size()), covered(code.tape.size());
  for (const Check& check : code.checks) tested[check.term] = tested[check.term] || check.finite;
  for (Id id = code.tape.size() - 1; id >= 0; --id) {
    if (!tested[id] && !covered[id]) continue;
    const expression::Term& term = code.tape[id];
    for (const Id operand : term.operands().first(operation(term.op).strict))
      covered[operand] = true;
  }
  std::vector<Sink> sinks;
  for (int slot = 0; const Check& check : code.checks) {
    if (!check.finite) sinks.push_back({Opcode::require, check.term, slot});
    if (check.finite && !covered[check.term]) {
      sinks.push_back({Opcode::require_finite, check.term, slot});
      covered[check.term] = true;
    }
    ++slot;
  }
  return sinks;
}

// Decides where the kernel leaves each output, and makes the contractions that complete the sums.
class Routing {
 public:
  explicit Routing(const Call& call) : call_(call) {
    Axes summable = call.axes;
    for (const Output& output : call.outputs) {
      if (output.axes != call.axes) summable &= ~output.axes;
    }
    // Sums without a common axis, or without any term, are all left to the contractions.
    stores_terms_ = summable == 0 || call.grid.size(call.axes) == 0;
    tiling_ = tile(call.grid, call.axes, stores_terms_ ? call.axes : summable, call.partial_length);
  }

  const Tiling& tiling() const { return tiling_; }

  Index scratch_size() const {
    const auto count = std::ranges::count_if(call_.outputs, [&](auto& o) { return !is_direct(o); });
    return count * padded(call_.batch * partials());
  }

  std::vector<Destination> place(double* scratch, std::vector<Contraction>& completions) const {
    std::vector<Destination> destinations;
    for (const Output& output : call_.outputs) {
      const bool is_sum = output.axes != call_.axes && !stores_terms_;
      if (is_direct(output)) {
        destinations.push_back({output.data, is_sum, output.adds});
        continue;
      }
      const ArrayRef partial(scratch, {partials()}, call_.batch);
      scratch += padded(call_.batch * partials());
      destinations.push_back({partial, is_sum, false});
      Contraction& sum =
          completions.emplace_back(Contraction{partial, {}, output.data, output.adds});
      const Grid& grid = call_.grid;
      const Axes left = is_sum ? tiling_.kept : call_.axes;
      if (is_sum) sum.over({tiling_.splits, tiling_.kept_size, 0, 0});
      for (int d = 0; d < grid.rank; ++d) {
        if (has(left, d))
          sum.over({grid.extents[d], grid.stride(left, d), 0, grid.stride(output.axes, d)});
      }
    }
    return destinations;
  }

 private:
  Index partials() const { return stores_terms_ ? call_.grid.size(call_.axes) : tiling_.items(); }

  bool is_direct(const Output& output) const {
    return output.axes == call_.axes || call_.partial_length > 0 ||
           (!stores_terms_ && output.axes == tiling_.kept && tiling_.splits == 1);
  }

  const Call& call_;
  Tiling tiling_;
  bool stores_terms_;
};

}  // namespace

bool Launch::shares_inputs() const {
  constexpr Index beyond_cache = 1 << 17;
  return batch > 1 && std::ranges::any_of(inputs, [&](const Input& input) {
           return input.data[1] == input.data[0] && tiling.grid.size(input.axes) >= beyond_cache;
         });
}

Kernel::Kernel(const ExecutionSpace& space, Code code)
    : code_(std::move(code)),
      from_environment_(compilation_from_environment()),
      programs_(make_programs(nullptr)) {
  require(
      std::max(programs_.main.registers, programs_.careful.registers) <= KernelLimits::registers,
      "an expression has too many intermediate results; split it into several nodes");
  // One allocation and one copy serve all three lists, since on a GPU each waits for the device.
  std::vector<expression::Instruction> packed = programs_.main.instructions;
  std::ranges::copy(programs_.careful.instructions, std::back_inserter(packed));
  const std::size_t count = packed.size();
  static_assert(sizeof(FaultSite) == sizeof(expression::Instruction));
  for (const Check& check : code_.checks)
    std::memcpy(&packed.emplace_back(), &check.site, sizeof(FaultSite));
  memory_ = uploaded("knode::fused::program", space, packed);
  instructions_ = memory_.data<expression::Instruction>();
  sites_ = memory_.data<FaultSite>() + count;
}

Programs Kernel::make_programs(const Specialization* specialization) const {
  std::vector<Sink> main = essential_checks(code_), careful;
  for (int slot = 0; const Check& check : code_.checks)
    careful.push_back(
        {check.finite ? Opcode::require_finite : Opcode::require, check.term, slot++});
  for (int slot = 0; const Id output : code_.outputs) {
    const bool is_retried = specialization && specialization->retried_outputs[slot];
    if (is_retried) careful.push_back({Opcode::emit, output, slot});
    main.push_back({Opcode::emit, output, slot++, is_retried});
  }
  expression::ProgramOptions options{.emit_gates = true, .reuse_registers = !specialization};
  if (specialization)
    options.is_uniform = [&](int input) { return specialization->uniform_inputs[input]; };
  return {compile(code_.tape, main, options), compile(code_.tape, careful, options)};
}

std::string Kernel::source(const Launch& launch) const {
  const Specialization specialization = printed_specialization(launch);
  return print_source(make_programs(&specialization), launch);
}

#ifdef KNODE_BACKEND_CUDA

CompiledKernel* Kernel::compiled_for(const Launch& launch, Compilation compilation,
                                     Workspace* workspace) {
  if (compilation == Compilation::never) return nullptr;
  const std::vector<Index> key = signature(launch);
  if (const auto found = compiled_.find(key); found != compiled_.end()) return found->second.get();
  if (compilation == Compilation::automatic) {
    const Payoff gain = payoff(programs_.main, launch.tiling, launch.batch);
    const Payoff least = workspace && workspace->compiles_small ? Payoff::small : Payoff::large;
    if (gain < least) return nullptr;
    // The batch and other kernels may affect the choice only if both forms give the same bits.
    if (gain != Payoff::clear && !CompiledKernel::matches_interpreter()) return nullptr;
    if (workspace) ++workspace->compiled_kernels;
  }
  return (compiled_[key] = CompiledKernel::start(source(launch))).get();
}

bool Kernel::run_compiled(const Context& context, const Launch& launch) {
  Workspace* workspace = workspace_of(context);
  const bool is_chosen = workspace && workspace->compilation != Compilation::automatic;
  const Compilation compilation = is_chosen ? workspace->compilation : from_environment_;
  // Kernels with the same source share their code, so one lock guards all of them.
  static std::mutex guard;
  const std::lock_guard lock(guard);
  CompiledKernel* compiled = compiled_for(launch, compilation, workspace);
  if (!compiled) return false;
  if (context.dry_run()) return true;
  if (compiled->launch(context, launch)) {
    if (workspace) ++workspace->compiled_launches;
    return true;
  }
  if (compilation != Compilation::always) return false;
  throw ComputeError("a kernel cannot be compiled: " + compiled->failure());
}

void Kernel::execute(const Context& context, const Launch& launch, bool in_place) {
  // Compiled code looks for the place of a fault only after it has written its outputs.
  if (in_place || !run_compiled(context, launch))
    interpret(context, launch, programs_, instructions_);
}

#else

void Kernel::execute(const Context& context, const Launch& launch, bool /*in_place*/) {
  if (context.dry_run()) return;
  const Specialization specialization = VectorKernel::specialization(launch);
  static std::mutex guard;
  std::unique_lock lock(guard);
  std::shared_ptr<VectorKernel>& kernel = vectorized_[specialization];
  if (!kernel) kernel = std::make_shared<VectorKernel>(make_programs(&specialization));
  lock.unlock();
  kernel->launch(context, launch);
}

#endif

std::string Kernel::source(const Call& call) const {
  const Routing routing(call);
  std::vector<Contraction> completions;
  std::vector<double> scratch(routing.scratch_size());
  return source(Launch{call.label, routing.tiling(), call.batch, call.inputs,
                       routing.place(scratch.data(), completions)});
}

void Kernel::run(const Context& context, const Call& call) {
  const Routing routing(call);
  const Scratch scratch(context, routing.scratch_size());
  std::vector<Contraction> completions;
  const std::vector<Destination> destinations = routing.place(scratch.data(), completions);
  const Launch launch{call.label,   routing.tiling(), call.batch, call.inputs,
                      destinations, call.faults,      sites_};
  if (launch.tiling.items() > 0) execute(context, launch, call.in_place);
  if (!completions.empty()) contract("knode::fused::sum", context, completions);
}

}  // namespace knode::detail::fusion
