#include "workload.hpp"

#include <knode/bits/cooccurrence.hpp>
#include <knode/bits/detail/count.hpp>

#include <bit>

namespace knode::perf {
namespace {

using detail::Buffer;

// One word at a time: the compiler must not turn the peer into the vector code that it stands
// beside.
Index plain_count(const std::uint64_t* a, const std::uint64_t* b, Index words) {
  Index count = 0;
#pragma GCC unroll 4
  for (Index w = 0; w < words; ++w) {
    std::uint64_t both = a[w] & b[w];
    asm("" : "+r"(both));
    count += std::popcount(both);
  }
  return count;
}

// A term is in 3 of 32 documents.
std::vector<std::uint64_t> random_bits(Index words) {
  return generated<std::uint64_t>(words, [](Index, auto& draw) {
    std::uint64_t word = draw();
    word |= draw();
    for (int k = 0; k < 3; ++k) word &= draw();
    return word;
  });
}

struct Problem {
  Index documents;
  bool with_itself = false;
  /// "plain" for the peer, or one of the CPU's forms. Neither is for a GPU.
  std::string form;

  Call operator()(Index terms) const {
    struct State {
      Buffer a, b, out;
    };
    detail::require(form.empty() || !on_gpu, "this workload is for a CPU");
    const Index words = packed_words(documents);
    const std::vector<std::uint64_t> a = random_bits(terms * words);
    const std::vector<std::uint64_t> b = with_itself ? a : random_bits(terms * words);
    const auto state = std::make_shared<State>(State{detail::uploaded("a", default_space(), a),
                                                     detail::uploaded("b", default_space(), b),
                                                     {"out", terms * terms}});
    const auto* left = state->a.data<std::uint64_t>();
    const auto* right = with_itself ? left : state->b.data<std::uint64_t>();
    Call call = [=] {
      cooccurrence(default_space(), {left, {terms, words}}, {right, {terms, words}},
                   {state->out.data(), {terms, terms}});
      fence(default_space());
    };
    if (form == "plain") {
      call = [=] {
        detail::on_host_threads("plain", default_space(), static_cast<int>(terms), [&](int i) {
          for (Index j = 0; j < terms; ++j)
            state->out.data()[i * terms + j] =
                plain_count(left + i * words, right + j * words, words);
        });
      };
    }
    for (const detail::bits::HostForm& each : detail::bits::host_forms()) {
      if (form != each.name) continue;
      call = [=] {
        count_on_host(default_space(),
                      {{left, terms, words}, {right, terms, words}, state->out.data()}, each);
      };
    }
    count_memory(call);
    for (Index i = 0; i < terms; i += 1 + terms / 50) {
      const Index j = (7 * i + 3) % terms;
      verify(element_of<double>(state->out, i * terms + j),
             plain_count(&a[i * words], &b[j * words], words), 0);
    }
    return call;
  }
};

}  // namespace

Workloads cooccurrences() {
  Workloads all{{"cooccurrence_1280000", Problem{1280000}},
                {"cooccurrence_512000", Problem{512000}},
                {"cooccurrence_128000", Problem{128000}},
                {"cooccurrence_self", Problem{128000, true}},
                {"cooccurrence_plain", Problem{128000, false, "plain"}}};
  for (const detail::bits::HostForm& form : detail::bits::host_forms())
    all[detail::text("cooccurrence_", form.name)] = Problem{128000, false, form.name};
  return all;
}

}  // namespace knode::perf
