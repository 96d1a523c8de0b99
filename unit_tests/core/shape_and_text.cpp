#include "support/support.hpp"

namespace knode::test {

TEST_CASE("shapes broadcast as in NumPy", "[core]") {
  CHECK(broadcast("f", {8, 1, 6, 1}, {7, 1, 5}) == Shape{8, 7, 6, 5});
  CHECK(broadcast("f", {}, {3}) == Shape{3});
  CHECK(broadcast("f", {0}, {1}) == Shape{0});
  CHECK_THROWS_WITH(broadcast("f", {2, 3}, {2}),
                    "f: the shapes [2, 3] and [2] do not broadcast together");
}

TEST_CASE("sizes are 64-bit, and never wrap", "[core]") {
  CHECK(Shape{100000, 100000}.size() == 10'000'000'000);
  CHECK_THROWS_AS((Shape{Index{1} << 32, Index{1} << 32}), InputError);
  CHECK_THROWS_AS((Shape{0, Index{1} << 32, Index{1} << 32}), InputError);
  CHECK_THROWS_AS((Shape{1, 1, 1, 1, 1, 1, 1, 1, 1}), InputError);
  CHECK_THROWS_AS(Shape{-2}, InputError);
  CHECK_THROWS_WITH(HostArray::zeros({Shape::max_size}), ContainsSubstring("needs 2.0 TiB"));
}

TEST_CASE("linspace hits both ends", "[core]") {
  const HostArray x = linspace(0.1, 0.7, 7);
  CHECK(x[0] == 0.1);
  CHECK(x[6] == 0.7);
  CHECK_THAT(x[3], WithinRel(0.4, 1e-15));
  CHECK(linspace(2, 5, 1).values() == std::vector{2.0});
}

TEST_CASE("a number is a whole word", "[core]") {
  CHECK(detail::parse_number("+1.5e3") == 1500);
  CHECK(detail::parse_number("-.5") == -0.5);
  CHECK(detail::parse_number("-.inf") == -infinity);
  for (const char* word : {"", "1,5", "1.5x", "--1", "+-1", "1e999", "."})
    CHECK_FALSE(detail::parse_number(word));
}

TEST_CASE("a near miss is suggested, and otherwise the choices", "[core]") {
  CHECK(detail::suggestion("wieghts", {"in", "weights"}) == "; did you mean 'weights'?");
  CHECK(detail::suggestion("zzz", {"in", "weights"}) == "; the choices are in, weights");
}

}  // namespace knode::test
