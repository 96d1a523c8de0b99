#include <knode/core/detail/text.hpp>
#include <knode/core/numbers.hpp>
#include <knode/expression/detail/tape.hpp>
#include <knode/expression/functions.hpp>

#include <fmt/format.h>

#include <mutex>
#include <numbers>
#include <set>

namespace knode {
namespace {

using Op = detail::expression::Opcode;
using detail::expression::Tape;

}  // namespace

// A Status keeps only pointers to messages, and tells them apart by their addresses.
const char* detail::expression::interned_message(const std::string& message) {
  try {
    static_cast<void>(fmt::format(fmt::runtime(message), 0, 1));
  } catch (const fmt::format_error&) {
    throw InputError("a fault's message can hold {0} and {1}, and other braces must be doubled: " +
                     message);
  }
  static std::mutex guard;
  static std::set<std::string> all;
  const std::lock_guard lock(guard);
  return all.insert(message).first->c_str();
}

Expression Expression::input(int position) {
  detail::require(position >= 0, "Expression::input: the position ", position, " is negative");
  const auto tape = std::make_shared<Tape>();
  return Tape::handle(tape, tape->load(position));
}

Expression operator-(const Expression& a) { return Tape::apply(Op::negate, a); }
Expression operator~(const Expression& a) { return equal(a, 0); }

Expression operator+(const Expression& a, const Expression& b) {
  return Tape::apply(Op::add, a, b);
}
Expression operator-(const Expression& a, const Expression& b) {
  return Tape::apply(Op::subtract, a, b);
}
Expression operator*(const Expression& a, const Expression& b) {
  return Tape::apply(Op::multiply, a, b);
}
Expression operator/(const Expression& a, const Expression& b) {
  return Tape::apply(Op::divide, a, b);
}
Expression operator<(const Expression& a, const Expression& b) {
  return Tape::apply(Op::less, a, b);
}
Expression operator<=(const Expression& a, const Expression& b) {
  return Tape::apply(Op::less_equal, a, b);
}
Expression operator>(const Expression& a, const Expression& b) { return b < a; }
Expression operator>=(const Expression& a, const Expression& b) { return b <= a; }
Expression operator&(const Expression& a, const Expression& b) {
  return Tape::apply(Op::logical_and, a, b);
}
Expression operator|(const Expression& a, const Expression& b) {
  return Tape::apply(Op::logical_or, a, b);
}

Expression abs(const Expression& a) { return Tape::apply(Op::abs, a); }
Expression sign(const Expression& a) { return Tape::apply(Op::sign, a); }
Expression floor(const Expression& a) { return Tape::apply(Op::floor, a); }
Expression sqrt(const Expression& a) { return Tape::apply(Op::sqrt, a); }
Expression exp(const Expression& a) { return Tape::apply(Op::exp, a); }
Expression expm1(const Expression& a) { return Tape::apply(Op::expm1, a); }
Expression log(const Expression& a) { return Tape::apply(Op::log, a); }
Expression log1p(const Expression& a) { return Tape::apply(Op::log1p, a); }
Expression log2(const Expression& a) { return Tape::apply(Op::log2, a); }
Expression log10(const Expression& a) { return Tape::apply(Op::log10, a); }
Expression sin(const Expression& a) { return Tape::apply(Op::sin, a); }
Expression cos(const Expression& a) { return Tape::apply(Op::cos, a); }
Expression tan(const Expression& a) { return Tape::apply(Op::tan, a); }
Expression asin(const Expression& a) { return Tape::apply(Op::asin, a); }
Expression acos(const Expression& a) { return Tape::apply(Op::acos, a); }
Expression atan(const Expression& a) { return Tape::apply(Op::atan, a); }
Expression sinh(const Expression& a) { return Tape::apply(Op::sinh, a); }
Expression cosh(const Expression& a) { return Tape::apply(Op::cosh, a); }
Expression tanh(const Expression& a) { return Tape::apply(Op::tanh, a); }
Expression asinh(const Expression& a) { return Tape::apply(Op::asinh, a); }
Expression acosh(const Expression& a) { return Tape::apply(Op::acosh, a); }
Expression atanh(const Expression& a) { return Tape::apply(Op::atanh, a); }
Expression erf(const Expression& a) { return Tape::apply(Op::erf, a); }
Expression erfc(const Expression& a) { return Tape::apply(Op::erfc, a); }
Expression erfcx(const Expression& a) {
  const Expression is_negative = a < 0, below = where(is_negative, a, 0);
  // For large arguments the two terms of the derivative cancel, so the asymptotic series is used.
  const Expression size = where(is_negative, -a, a), value = Tape::apply(Op::erfcx, size);
  const Expression r = 1 / pow(max(size, 1), 2),
                   far = -std::numbers::inv_sqrtpi * r * (1 - r * (1.5 - r * (3.75 - r * 13.125)));
  const Expression mirrored = where(size > 100, with_derivatives(value, {{size, far}}), value);
  return where(is_negative, 2 * exp(below * below) - mirrored, mirrored);
}
Expression lgamma(const Expression& a) { return Tape::apply(Op::lgamma, a); }
Expression isfinite(const Expression& a) { return abs(a) < infinity; }

Expression pow(const Expression& a, const Expression& b) { return Tape::apply(Op::pow, a, b); }
Expression atan2(const Expression& a, const Expression& b) { return Tape::apply(Op::atan2, a, b); }
Expression hypot(const Expression& a, const Expression& b) { return Tape::apply(Op::hypot, a, b); }
Expression min(const Expression& a, const Expression& b) { return Tape::apply(Op::min, a, b); }
Expression max(const Expression& a, const Expression& b) { return Tape::apply(Op::max, a, b); }
Expression equal(const Expression& a, const Expression& b) { return Tape::apply(Op::equal, a, b); }
Expression not_equal(const Expression& a, const Expression& b) {
  return Tape::apply(Op::not_equal, a, b);
}

Expression fma(const Expression& a, const Expression& b, const Expression& c) {
  return Tape::apply(Op::fma, a, b, c);
}

Expression where(const Expression& condition, const Expression& then, const Expression& otherwise) {
  return Tape::apply(Op::where, condition, then, otherwise);
}

Expression check(const Expression& value, const Expression& condition, const std::string& message) {
  return Tape::apply(Op::check, value, condition, 0, detail::expression::interned_message(message));
}

Expression with_derivatives(const Expression& value, const std::vector<Slope>& slopes) {
  Expression result = Tape::apply(Op::stop_gradient, value);
  for (const auto& [variable, derivative] : slopes)
    result = Tape::apply(Op::with_slope, result, variable, derivative);
  return result;
}

}  // namespace knode
