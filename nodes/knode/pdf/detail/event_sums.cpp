#include <knode/core/detail/launch.hpp>
#include <knode/parallel/ranks.hpp>
#include <knode/pdf/detail/sweep.hpp>

namespace knode::detail::pdf {

EventSums::EventSums(const ExecutionSpace& space, int slots, Index capacity) : slots_(slots) {
  device_ = uploaded("knode::pdf::sums", space, std::vector<double>(capacity * ref().entry_size()));
}

void EventSums::add(const Context& context, const Sample& sample, const Terms& terms) const {
  if (context.dry_run()) return;
#ifdef KNODE_BACKEND_CUDA
  sweep_on_gpu(context.space(), sample, terms, ref());
#else
  sweep_on_host(context.space(), sample, terms, ref());
#endif
}

void EventSums::add_on_host(const Context& context, const Sample& sample, const Terms& terms) {
  host_.assign(sample.batch * ref().entry_size(), 0);
  sweep_on_host(context.space(), sample, terms, {host_.data(), slots_});
}

void EventSums::join(const Context& context, Index batch, bool all_ranks) {
  if (context.dry_run() || (host_.empty() && !all_ranks)) return;
  joined_.resize(batch * ref().entry_size());
  const std::size_t bytes = std::span(joined_).size_bytes();
  copy_to_host(context.space(), joined_.data(), device_.data(), bytes);
  const SumsRef joined{joined_.data(), slots_}, host{host_.data(), slots_};
  std::vector<double> faults(batch);
  for (Index entry = 0; entry < batch; ++entry) {
    faults[entry] = std::max(*joined.fault(entry), host_.empty() ? 0 : *host.fault(entry));
  }
  std::ranges::transform(host_, joined_, joined_.begin(), std::plus());
  host_.clear();
  if (all_ranks) parallel::sum_over_ranks(joined_);

  // The sum of the ranks' fault words only tells that there is a fault, so their maximum is needed.
  bool any_fault = false;
  for (Index entry = 0; entry < batch; ++entry) any_fault |= *joined.fault(entry) != 0;
  if (all_ranks && any_fault) parallel::max_over_ranks(faults);
  for (Index entry = 0; entry < batch; ++entry) *joined.fault(entry) = faults[entry];
  copy_to_device(context.space(), device_.data(), joined_.data(), bytes);
}

void EventSums::collect(const Context& context, const ArrayRef& out) const {
  const SumsRef sums = ref();
  const Target totals = out;
  const FaultSink faults = context.faults(out.batch, ModelFault::messages);
  for_each_tile(
      "knode::pdf::collect", context, {out.batch, slots_, ExactSum::bins},
      KOKKOS_LAMBDA(const Tile& tile) {
        tile.inspect([&](Index slot) {
          totals[tile.entry][slot] = ExactSum::take(sums.bins(tile.entry, static_cast<int>(slot)));
          if (slot > 0) return;
          sums.take_fault(tile.entry, [&](Index code) { record(faults, tile.entry, code); });
        });
      });
}

}  // namespace knode::detail::pdf
