#include <knode/arrays/functions.hpp>
#include <knode/core/detail/launch.hpp>
#include <knode/expression/functions.hpp>

namespace knode {
namespace {

using namespace detail;
using namespace detail::arrays;

constexpr double tiny = std::numeric_limits<double>::min();
constexpr const char* self_power_messages[] = {
    not_finite_message[0], "element {0}, divided by the scale, is negative", "the scale is 0"};

// Returns ln u, but a finite number at 0. So u ln u vanishes at 0, and the slope of u^u there is
// steep but finite. An element that is always 0 then adds 0 to the gradient, and not NaN.
KOKKOS_INLINE_FUNCTION double finite_log(double u) { return Kokkos::log(u == 0 ? tiny : u); }

void check_self_power(const Shape& scale, int sign) {
  require(scale.size() == 1, "self_power: the scale must be a scalar, not of shape ", scale);
  require(sign == 1 || sign == -1, "self_power: the sign must be +1 or -1, not ", sign);
}

Expression self_power_expression(int sign) {
  const auto [x, scale] = Expression::inputs<2>();
  const Expression u = x * (1 / check(scale, scale, self_power_messages[2]));
  const Expression logarithm = log(where(u, check(u, ~(u < 0), self_power_messages[1]), tiny));
  const Expression power = exp(sign * u * logarithm);
  return with_derivatives(power, {{u, sign * power * (logarithm + 1)}});
}

}  // namespace

void exp(const Context& context, const ConstArrayRef& in, const ArrayRef& out) {
  check_result("knode::exp", out, in.shape, {in});
  const Source x = in;
  const Target y = out;
  const FaultSink faults = context.faults(out.batch, not_finite_message);
  for_each_tile(
      "knode::exp", context, {out.batch, out.size(), transcendental},
      KOKKOS_LAMBDA(const Tile& tile) {
        tile.store(
            y[tile.entry], elements(x[tile.entry]), [](double value) { return Kokkos::exp(value); },
            [&](Index i) { record(faults, tile.entry, i); });
      });
}

void self_power(const Context& context, const ConstArrayRef& in, const ConstArrayRef& scale,
                int sign, const ArrayRef& out) {
  check_self_power(scale.shape, sign);
  check_result("knode::self_power", out, in.shape, {in, scale});
  const Source x = in, scales = scale;
  const Target y = out;
  const FaultSink faults = context.faults(out.batch, self_power_messages);
  for_each_tile(
      "knode::self_power", context, {out.batch, out.size(), 2 * transcendental},
      KOKKOS_LAMBDA(const Tile& tile) {
        const double a = scales ? *scales[tile.entry] : 1;
        const double inverse = a == 0 ? not_a_number : 1 / a;
        const auto power = [=](double value) {
          const double u = value * inverse;
          return Kokkos::exp(sign * u * finite_log(u));
        };
        tile.store(y[tile.entry], elements(x[tile.entry]), power, [&](Index i) {
          record(faults, tile.entry, i, a == 0 ? 2 : x[tile.entry][i] * inverse < 0 ? 1 : 0);
        });
      });
}

Value exp(const Value& in) {
  return in.graph().add(
      {.op = "exp",
       .inputs = {in},
       .outputs = {in.shape()},
       .forward = [](const Context& c, const Frame& f) { exp(c, f.in[0], f.out[0]); },
       .description = Description{exp(Expression::input(0)), in.shape()}});
}

Value self_power(const Value& in, const Operand& scale, int sign) {
  const Value a = scale.in(in.graph());
  check_self_power(a.shape(), sign);
  return in.graph().add(
      {.op = "self_power",
       .inputs = {in, a},
       .outputs = {in.shape()},
       .forward = [=](const Context& c,
                      const Frame& f) { self_power(c, f.in[0], f.in[1], sign, f.out[0]); },
       .description = Description{self_power_expression(sign), in.shape()}});
}

void detail::arrays::add_function_ops(Registry& registry) {
  registry.add(
      {"exp", "The exponential of each element", {{"in", "an array"}}, [](const Arguments& a) {
         return exp(a.value("in"));
       }});
  registry.add({"self_power",
                "u^(sign u) with u = in / scale; 1 at u = 0",
                {{"in", "an array"}, {"scale", "a scalar (1)"}, {"sign", "+1 or -1 (+1)"}},
                [](const Arguments& a) {
                  const Index sign = a.integer_or("sign", 1);
                  if (sign != 1 && sign != -1) a["sign"].fail("'sign' must be +1 or -1");
                  return self_power(a.value("in"), a.value_or("scale", 1), static_cast<int>(sign));
                }});
}

}  // namespace knode
