// A least-significant-digit radix sort, in which each thread counts and moves a part of the keys.

#include <knode/core/detail/interruption.hpp>
#include <knode/core/runtime.hpp>
#include <knode/search/detail/radix_sort.hpp>

#include <algorithm>
#include <array>
#include <vector>

namespace knode::detail::search {

void KeyedIndices::sort(const Context& context, int bits) {
  constexpr const char* label = "knode::radix_sort";
  constexpr int digit_bits = 11, bins = 1 << digit_bits;
  constexpr Index least_part = 1 << 14;
  if (context.dry_run() || size_ == 0) return;
  const auto parts =
      static_cast<int>(std::clamp<Index>(size_ / least_part, 1, host_threads(context.space())));
  std::vector<std::array<std::uint32_t, bins>> places(parts);
  for (int shift = 0; shift < bits; shift += digit_bits, current_ ^= 1) {
    InterruptScope::check();
    const std::uint64_t* from = keys();
    const auto for_each_key = [&](auto use) {
      on_host_threads(label, context.space(), parts, [&](int part) {
        for (Index i = size_ * part / parts, end = size_ * (part + 1) / parts; i < end; ++i)
          use(i, places[part][(from[i] >> shift) % bins]);
      });
    };
    for (auto& counts : places) counts.fill(0);
    for_each_key([](Index, std::uint32_t& count) { ++count; });
    std::uint32_t total = 0;
    for (int bin = 0; bin < bins; ++bin) {
      for (auto& counts : places) total += std::exchange(counts[bin], total);
    }
    for_each_key([from, from_indices = indices(), to = keys_[1 - current_],
                  to_indices = indices_[1 - current_]](Index i, std::uint32_t& next) {
      const std::uint32_t place = next++;
      to[place] = from[i];
      to_indices[place] = from_indices[i];
    });
  }
}

}  // namespace knode::detail::search
