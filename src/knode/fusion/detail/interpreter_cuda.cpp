// On a GPU each lane interprets its own elements, with its registers in local memory. The loops are
// those that source.cpp prints.

#include <knode/core/detail/launch.hpp>
#include <knode/fusion/detail/launch.hpp>

namespace knode::detail::fusion {
namespace {

using expression::Instruction;
using expression::Opcode;

template <int most_arrays, int most_registers>
struct InterpreterKernel {
  Tiling tiling;
  Index batch, warps;
  bool shares_inputs;
  const Instruction *main, *diagnosis, *end;
  FaultSink faults;
  const FaultSite* sites;
  int input_count, output_count;
  Source inputs[most_arrays];
  Target outputs[most_arrays];
  Axes input_axes[most_arrays];
  bool is_sum[most_arrays], adds[most_arrays];

  KOKKOS_FUNCTION void operator()(const Block& block) const {
    const Index warp = block.rank() * (Block::lanes / warp_size) + block.lane() / warp_size;
    if (warp >= warps * batch) return;
    const Index outer = warp / (shares_inputs ? batch : warps);
    const Index inner = warp - outer * (shares_inputs ? batch : warps);
    const Index entry = shares_inputs ? inner : outer;
    const int lane = block.lane() % warp_size, own_lane = lane & (tiling.lanes - 1);
    const Index item =
        (shares_inputs ? outer : inner) * (warp_size / tiling.lanes) + lane / tiling.lanes;
    const Index split = item / tiling.kept_size;
    Index at[Shape::max_rank] = {};
    tiling.grid.locate(tiling.kept, item - split * tiling.kept_size, at);

    prefetch(entry, lane);

    double sums[most_arrays];
    for (int slot = 0; slot < output_count; ++slot) sums[slot] = 0;
    const Index last = Kokkos::min((split + 1) * tiling.length, tiling.summed_size);
    KNODE_NO_UNROLL
    for (Index r = split * tiling.length + own_lane; r < last; r += tiling.lanes) {
      tiling.grid.locate(tiling.summed, r, at);
      compute(entry, at, sums);
    }

    KNODE_NO_UNROLL
    for (int slot = 0; slot < output_count; ++slot) {
      if (!is_sum[slot]) continue;
      double sum = sums[slot];
#ifdef __CUDA_ARCH__
      for (int gap = tiling.lanes / 2; gap > 0; gap /= 2) sum += __shfl_xor_sync(~0U, sum, gap);
#endif
      if (own_lane > 0 || split >= tiling.splits) continue;
      double& target = outputs[slot][entry][item];
      target = adds[slot] ? target + sum : sum;
    }
  }

  // Without this prefetch, a small kernel would wait for memory at each instruction and each
  // scalar.
  KOKKOS_FUNCTION void prefetch(Index entry, int lane) const {
    const auto fetch = []([[maybe_unused]] const void* address) {
#ifdef __CUDA_ARCH__
      asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
#endif
    };
    KNODE_NO_UNROLL
    for (Index k = lane; k < diagnosis - main; k += warp_size) fetch(main + k);
    KNODE_NO_UNROLL
    for (int k = lane; k < input_count; k += warp_size) fetch(inputs[k][entry]);
  }

  // The last output is written only after the diagnosis, since it may replace an input.
  KOKKOS_FUNCTION void compute(Index entry, const Index* at, double* sums) const {
    double registers[most_registers][1];
    const Index element = tiling.grid.offset(tiling.kept | tiling.summed, at);
    double* deferred = nullptr;
    double deferred_value = 0;
    bool is_valid = true;
    const auto load = [&](int slot, int) {
      return inputs[slot][entry][tiling.grid.offset(input_axes[slot], at)];
    };
    // This loop has one or two rounds, so that the interpreter's code is inlined only once.
    KNODE_NO_UNROLL
    for (int round = 0; round < (is_valid || !faults.words ? 1 : 2); ++round) {
      const auto use = [&](const Instruction& step, const double* a, const double* b) {
        const int slot = step.result;
        if (step.op >= Opcode::require) {
          if (step.op == Opcode::require ? *a != 0 : Kokkos::isfinite(*a)) return;
          is_valid = false;
          if (round == 0) return;
          record({faults.words, faults.stride, faults.tag + sites[slot].tag}, entry,
                 tiling.grid.offset(static_cast<Axes>(sites[slot].axes), at));
          return;
        }
        double* target = is_sum[slot] ? sums + slot : outputs[slot][entry] + element;
        const bool onto = is_sum[slot] || adds[slot];
        const double old = onto ? *target : 0;
        if (deferred) *deferred = deferred_value;
        deferred = target;
        deferred_value = step.op == Opcode::emit_gate
                             ? expression::Function<Opcode::gate_add>()(*a, *b, old)
                         : onto ? old + *a
                                : *a;
      };
      expression::interpret<1>(round == 0 ? main : diagnosis, round == 0 ? diagnosis : end,
                               registers, load, use);
    }
    if (deferred) *deferred = deferred_value;
  }
};

template <int most_arrays, int most_registers>
bool try_launch(const Context& context, const Launch& launch, const Programs& programs,
                const Instruction* on_device) {
  if (std::max(std::ssize(launch.inputs), std::ssize(launch.outputs)) > most_arrays ||
      std::max(programs.main.registers, programs.careful.registers) > most_registers) {
    return false;
  }
  const Instruction* diagnosis = on_device + programs.main.instructions.size();
  InterpreterKernel<most_arrays, most_registers> kernel{
      launch.tiling,
      launch.batch,
      launch.warps(),
      launch.shares_inputs(),
      on_device,
      diagnosis,
      diagnosis + programs.careful.instructions.size(),
      launch.faults,
      launch.sites,
      static_cast<int>(launch.inputs.size()),
      static_cast<int>(launch.outputs.size())};
  for (int k = 0; const Input& input : launch.inputs) {
    kernel.inputs[k] = input.data;
    kernel.input_axes[k++] = input.axes;
  }
  for (int k = 0; const Destination& output : launch.outputs) {
    kernel.outputs[k] = output.data;
    kernel.is_sum[k] = output.is_sum;
    kernel.adds[k++] = output.adds;
  }
  for_each_block(launch.label, context,
                 ceil_div(launch.batch * launch.warps(), Block::lanes / warp_size), 0, kernel);
  return true;
}

}  // namespace

// The driver reserves local memory for every lane of the device, so most kernels ask for little.
void interpret(const Context& context, const Launch& launch, const Programs& programs,
               const Instruction* on_device) {
  if (try_launch<16, 48>(context, launch, programs, on_device)) return;
  if (try_launch<KernelLimits::arrays, 160>(context, launch, programs, on_device)) return;
  try_launch<KernelLimits::arrays, KernelLimits::registers>(context, launch, programs, on_device);
}

}  // namespace knode::detail::fusion
