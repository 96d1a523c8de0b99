#include "support/support.hpp"

#include <knode/core/detail/exact_sum.hpp>
#include <knode/parallel/balance.hpp>

namespace knode::test {
namespace {

// A worker that takes `start` seconds before its first part, and costs the whole run `toll`.
struct Worker {
  double parts_a_second, start = 0, toll = 0;
};

std::vector<Index> simulate(const std::vector<Worker>& workers, double noise = 0,
                            int* rounds = nullptr) {
  Random random(1);
  return balance(static_cast<int>(workers.size()), 1000, [&](const std::vector<Index>& shares) {
    CHECK(std::accumulate(shares.begin(), shares.end(), Index{0}) == 1000);
    if (rounds) ++*rounds;
    Timing timing;
    for (std::size_t w = 0; w < workers.size(); ++w) {
      const double seconds =
          workers[w].start + static_cast<double>(shares[w]) / workers[w].parts_a_second;
      timing.seconds.push_back(shares[w] > 0 ? seconds * (1 + random.uniform(-noise, noise)) : 0);
      timing.total += shares[w] > 0 ? workers[w].toll : 0;
    }
    timing.total += std::ranges::max(timing.seconds);
    return timing;
  });
}

double exact_sum(const std::vector<double>& terms) {
  std::vector<double> bins(detail::ExactSum::bins);
  for (const double term : terms)
    detail::ExactSum::cut(term, [&](int bin, double piece) { bins[bin] += piece; });
  return detail::ExactSum::take(bins.data());
}

}  // namespace

TEST_CASE("shares follow the workers' speeds", "[parallel]") {
  int rounds = 0;
  CHECK(simulate({{100}, {300}, {600}}, 0, &rounds) == std::vector<Index>{100, 300, 600});
  CHECK(rounds <= 4);
  CHECK(simulate({{5}, {5}}) == std::vector<Index>{500, 500});
  CHECK(simulate({{5}}) == std::vector<Index>{1000});
}

TEST_CASE("refinement makes up for a start-up time, and bears noise", "[parallel]") {
  // Both are done after 0.65 s.
  const std::vector<Index> shares = simulate({{1000, 0.3}, {1000}}, 0.01);
  CHECK_THAT(static_cast<double>(shares[0]), WithinAbs(350, 15));
}

TEST_CASE("a worker too slow to help gets nothing", "[parallel]") {
  CHECK(simulate({{1000}, {0.01}}) == std::vector<Index>{1000, 0});
  CHECK(simulate({{1000, 2}, {1000}}) == std::vector<Index>{0, 1000});
  CHECK(simulate({{1000}, {100, 0, 0.2}, {1000}, {50, 0, 0.1}}) ==
        std::vector<Index>{500, 0, 500, 0});
  CHECK(simulate({{900}, {100, 0, 0.01}}) == std::vector<Index>{900, 100});
}

TEST_CASE("a split is read as it is printed, and cuts at whole granules", "[parallel]") {
  const Split split = Split::parse("70+30");
  CHECK(text(split) == "70+30");
  const Split::Rows rows = split.rows(995, 100);
  CHECK((rows.first == 0 && rows.middle == 700 && rows.end == 995));
  CHECK_THROWS_WITH(Split::parse("1,1"), ContainsSubstring("for 2 ranks, but this run has 1"));
  CHECK_THROWS_WITH(Split::parse("0"), ContainsSubstring("to nobody"));
  for (const char* wrong : {"", "0.5", "1+", "1+2+3", "-1+2", "99999999999"}) {
    CHECK_THROWS_AS(Split::parse(wrong), InputError);
  }
}

TEST_CASE("an exact sum loses nothing, in any order", "[parallel]") {
  CHECK(exact_sum({1e100, 1e-100, -1e100}) == 1e-100);
  CHECK(exact_sum({1, infinity}) == infinity);
  CHECK(std::isnan(exact_sum({1, not_a_number})));
  Random random(2);
  std::vector<double> terms{0.1};
  for (int k = 0; k < 5000; ++k) {
    terms.push_back(random.uniform(-1, 1) * std::pow(10, random.uniform(-30, 30)));
  }
  const double sum = exact_sum(terms);
  CHECK_THAT(sum, WithinRel(static_cast<double>(std::accumulate(terms.begin(), terms.end(), 0.0L)),
                            1e-14));
  std::ranges::sort(terms);
  CHECK(exact_sum(terms) == sum);
}

}  // namespace knode::test
