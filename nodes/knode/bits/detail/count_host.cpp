#include <knode/bits/detail/count.hpp>
#include <knode/core/detail/interruption.hpp>
#include <knode/core/runtime.hpp>

#include <algorithm>
#include <atomic>

namespace knode::detail::bits {
namespace {

constexpr int portable_side = 48;

void count_portably(const BitRows& a, const BitRows& b, int words, std::uint32_t* block) {
  constexpr int side = 3;
  for (int i = 0; i < a.count; i += side) {
    for (int j = 0; j < b.count; j += side) {
      std::uint64_t counts[side][side] = {};
      count_square(a, i, b, j, words, counts);
      for (int k = 0; k < side * side; ++k)
        block[(i + k / side) * portable_side + j + k % side] += counts[k / side][k % side];
    }
  }
}

// A task is a block of the result, over a slice of the words.
class Tasks {
 public:
  Tasks(const BitProduct& product, const HostForm& form, int threads)
      : product_(product), form_(form) {
    across_ = ceil_div(product.b.count, form.width);
    blocks_ = ceil_div(product.a.count, form.height) * across_;
    const Index wanted = threads > 1 ? ceil_div(4 * threads, blocks_) : 1;
    slice_ = std::clamp<Index>(round_up(ceil_div(product.words(), wanted), form.depth), form.depth,
                               most_words_in_a_count);
    slices_ = std::max<Index>(ceil_div(product.words(), slice_), 1);
    if (slices_ > 1 && !product.accumulate)
      std::fill_n(product.out, product.a.count * product.b.count, 0.0);
  }

  Index count() const { return blocks_ * slices_; }

  void work() {
    std::vector<std::uint32_t> block(form_.height * form_.width);
    for (Index task = next_++; task < count() && !InterruptScope::is_stopping(); task = next_++)
      run(task, block);
  }

 private:
  void run(Index task, std::vector<std::uint32_t>& block) const {
    const auto &a = product_.a, &b = product_.b;
    const Index row = task % blocks_ / across_ * form_.height,
                column = task % across_ * form_.width;
    const Index columns = std::min<Index>(form_.width, b.count - column);
    if (product_.skips(row, column + columns)) return;
    const Index end_row = product_.is_symmetric() ? column + columns : a.count;
    const Index rows = std::min<Index>(form_.height, end_row - row);
    std::ranges::fill(block, 0);
    const Index first = task / blocks_ * slice_, end = std::min(first + slice_, product_.words());
    for (Index w = first; w < end; w += form_.depth) {
      form_.count({a[row] + w, rows, a.stride}, {b[column] + w, columns, b.stride},
                  static_cast<int>(std::min<Index>(form_.depth, end - w)), block.data());
    }
    for (Index i = 0; i < rows; ++i) {
      for (Index j = 0; j < columns; ++j) {
        const double count = block[i * form_.width + j];
        product_.elements(row + i, column + j, [&](double& element) {
          if (slices_ > 1) {
            std::atomic_ref(element).fetch_add(count, std::memory_order_relaxed);
          } else {
            element = product_.accumulate ? element + count : count;
          }
        });
      }
    }
  }

  const BitProduct product_;
  const HostForm& form_;
  Index across_, blocks_, slice_, slices_;
  std::atomic<Index> next_ = 0;
};

}  // namespace

const std::vector<HostForm>& host_forms() {
  static const std::vector<HostForm> forms = [] {
    std::vector<HostForm> all = x86_forms();
    all.push_back({"portable", portable_side, portable_side, 512, count_portably});
    return all;
  }();
  return forms;
}

void count_on_host(const ExecutionSpace& space, const BitProduct& product, const HostForm& form) {
  if (product.a.count == 0 || product.b.count == 0) return;
  const int threads = host_threads(space);
  Tasks tasks(product, form, threads);
  on_host_threads("knode::cooccurrence", space,
                  static_cast<int>(std::min<Index>(threads, tasks.count())),
                  [&](int) { tasks.work(); });
}

}  // namespace knode::detail::bits
