// Sizes at which an index of 32 bits would wrap. They need a GPU with 40 GiB.

#include "support/on_device.hpp"
#include "support/support.hpp"

#include <bit>

namespace knode::test {
namespace {

using detail::Buffer;

void need_memory() {
  if (!on_gpu || detail::device_memory_bytes() < 40 * 0x1p30) SKIP("it needs a GPU with 40 GiB");
}

template <class T>
void put(const Buffer& buffer, Index first, const std::vector<T>& values) {
  detail::copy_to_device(default_space(), buffer.data<T>() + first, values.data(),
                         std::span(values).size_bytes());
}

template <class T>
std::vector<T> get(const Buffer& buffer, Index first, Index count) {
  std::vector<T> values(count);
  detail::copy_to_host(default_space(), values.data(), buffer.data<T>() + first, count * sizeof(T));
  return values;
}

}  // namespace

TEST_CASE("a row of more than 2^31 elements is selected from, and packed", "[search]") {
  need_memory();
  constexpr Index period = 1 << 24, size = 129 * period;
  std::vector<float> ramp(period);
  std::iota(ramp.begin(), ramp.end(), 0.0F);
  const Buffer memory("test", size / 2);
  for (Index first = 0; first < size; first += period) put(memory, first, ramp);
  put(memory, size - 2, std::vector{3e7F, 2e7F});
  const BasicArrayRef<const float> in(memory.data<float>(), {1, size});
  const OnDevice<Index> best({4}), one({});
  top_k(default_space(), in, 4, {{}, best.ref()});
  CHECK(best.values() == std::vector{size - 2, size - 1, period - 1, 2 * period - 1});
  // Each small value is there 129 times.
  kth_value(default_space(), in, 129 * (period - 5), {{}, one.ref()}, {.largest = false});
  CHECK(one.values()[0] == size - 6);

  const Buffer bits("test", size / 64);
  const BitMatrixRef row(bits.data<std::uint64_t>(), {1, size / 64});
  const OnDevice<double> count({1, 1});
  pack_bits(default_space(), in, row);
  cooccurrence(default_space(), row, row, count.ref());
  CHECK(count.values()[0] == size - 129);
}

TEST_CASE("46,341 terms squared are counted, and the best of each found", "[search]") {
  need_memory();
  constexpr Index terms = 46341;
  std::vector<std::uint64_t> words(terms);
  std::ranges::generate(words, std::mt19937_64(1));
  const OnDevice<std::uint64_t> a({terms, 1}, words), copy({terms, 1}, words);
  const Buffer memory("test", terms * terms);
  const ArrayRef counts(memory.data(), {terms, terms});
  for (const auto* b : {&a, &copy}) {
    put(memory, (terms - 1) * terms, std::vector(terms, -1.0));
    cooccurrence(default_space(), a.ref(), b->ref(), counts);
    check_close(get<double>(memory, (terms - 1) * terms, terms),
                tabulate({terms}, [&](Index j) { return std::popcount(words.back() & words[j]); }),
                0);
  }
  const OnDevice<double> best({terms, 1});
  top_k(default_space(), counts, 1, {best.ref()});
  check_close(best.values(), tabulate({terms}, [&](Index i) { return std::popcount(words[i]); }),
              0);
}

TEST_CASE("more than 2^31 neighbours are found", "[search]") {
  need_memory();
  constexpr Index k = 31, size = (Index{1} << 31) / k + 1000;
  const KdTree tree(default_space(), OnDevice({size}, linspace(0, size - 1, size).values()).ref());
  const Buffer indices("test", size * k), distances("test", size * k);
  knn(default_space(), tree, {}, k, {indices.data(), NumberType::int64, {size, k}},
      {distances.data(), {size, k}});
  CHECK(get<Index>(indices, (size - 2) * k, 4) ==
        std::vector{size - 2, size - 3, size - 1, size - 4});
  CHECK(get<double>(distances, size * k - 1, 1)[0] == k - 1);
}

}  // namespace knode::test
