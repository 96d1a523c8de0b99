#include <knode/core/detail/text.hpp>
#include <knode/expression/functions.hpp>
#include <knode/templates/detail/curves.hpp>
#include <knode/templates/interpolation.hpp>

#include <algorithm>

namespace knode {
namespace {

std::vector<Value> values_of(const char* op, const std::vector<Operand>& operands) {
  const auto given = std::ranges::find_if(operands, &Operand::value);
  detail::require(given != operands.end(), op, ": at least one operand must be a Value");
  std::vector<Value> values;
  values.reserve(operands.size());
  for (const Operand& operand : operands) values.push_back(operand.in(given->value()->graph()));
  return values;
}

}  // namespace

Value normsys(const Operand& alpha, const Operand& low, const Operand& high) {
  const auto [a, down, up] = Expression::inputs<3>();
  const auto c =
      detail::templates::Code4Polynomial<Expression>::between(down, up, log(down), log(up));
  const Expression inside =
      1 + a * (c.c1 + a * (c.c2 + a * (c.c3 + a * (c.c4 + a * (c.c5 + a * c.c6)))));
  const Expression factor = where(abs(a) < 1, inside, exp(a * where(a > 0, log(up), -log(down))));
  return elementwise(
      "normsys", values_of("normsys", {alpha, low, high}),
      check(factor, (down > 0) & (up > 0), "element {0}: 'low' or 'high' is not positive"));
}

Value histosys(const Operand& alpha, const Operand& low, const Operand& high,
               const Operand& nominal) {
  const auto [a, center, down, up] = Expression::inputs<4>();
  const Expression square = a * a;
  const Expression size = where(square < 1, square * (15 + square * (3 * square - 10)) / 8, abs(a));
  return elementwise("histosys", values_of("histosys", {alpha, nominal, low, high}),
                     a * ((up - down) / 2) + size * ((up + down) / 2 - center));
}

void detail::templates::add_interpolation_ops(Registry& registry) {
  registry.add({"normsys",
                "A factor that is low at alpha = -1, 1 at 0 and high at +1 (HistFactory's code 4)",
                {{"alpha", "the nuisance parameter"},
                 {"low", "the factor at -1"},
                 {"high", "the factor at +1"}},
                [](const Arguments& a) {
                  return normsys(a.value("alpha"), a.value("low"), a.value("high"));
                }});
  registry.add({"histosys",
                "The shift that takes the nominal yields to low at alpha = -1 and to high at +1 "
                "(HistFactory's code 4p)",
                {{"alpha", "the nuisance parameter"},
                 {"low", "the yields at -1"},
                 {"high", "the yields at +1"},
                 {"nominal", "the yields at 0"}},
                [](const Arguments& a) {
                  return histosys(a.value("alpha"), a.value("low"), a.value("high"),
                                  a.value("nominal"));
                }});
}

}  // namespace knode
