#pragma once

#include <knode/arrays/detail/expression.hpp>
#include <knode/core/detail/special_functions.hpp>

#include <type_traits>

namespace knode::detail::arrays {

/// Calls use(f) with the function of one or two doubles that the opcode stands for.
template <class Use>
KNODE_INLINE void with_function(Opcode op, Use use) {
  // clang-format off
  switch (op) {
    case Opcode::negate:     return use([](double x) { return -x; });
    case Opcode::abs:        return use([](double x) { return std::abs(x); });
    case Opcode::sign:       return use([](double x) { return x > 0 ? 1 : x < 0 ? -1 : x; });
    case Opcode::floor:      return use([](double x) { return std::floor(x); });
    case Opcode::sqrt:       return use([](double x) { return std::sqrt(x); });
    case Opcode::exp:        return use([](double x) { return std::exp(x); });
    case Opcode::expm1:      return use([](double x) { return std::expm1(x); });
    case Opcode::log:        return use([](double x) { return std::log(x); });
    case Opcode::log1p:      return use([](double x) { return std::log1p(x); });
    case Opcode::log2:       return use([](double x) { return std::log2(x); });
    case Opcode::log10:      return use([](double x) { return std::log10(x); });
    case Opcode::sin:        return use([](double x) { return std::sin(x); });
    case Opcode::cos:        return use([](double x) { return std::cos(x); });
    case Opcode::tan:        return use([](double x) { return std::tan(x); });
    case Opcode::asin:       return use([](double x) { return std::asin(x); });
    case Opcode::acos:       return use([](double x) { return std::acos(x); });
    case Opcode::atan:       return use([](double x) { return std::atan(x); });
    case Opcode::sinh:       return use([](double x) { return std::sinh(x); });
    case Opcode::cosh:       return use([](double x) { return std::cosh(x); });
    case Opcode::tanh:       return use([](double x) { return std::tanh(x); });
    case Opcode::erf:        return use([](double x) { return std::erf(x); });
    case Opcode::erfc:       return use([](double x) { return std::erfc(x); });
    case Opcode::lgamma:     return use([](double x) { return log_gamma(x); });
    case Opcode::digamma:    return use([](double x) { return digamma(x); });
    case Opcode::add:        return use([](double x, double y) { return x + y; });
    case Opcode::subtract:   return use([](double x, double y) { return x - y; });
    case Opcode::multiply:   return use([](double x, double y) { return x * y; });
    case Opcode::divide:     return use([](double x, double y) { return x / y; });
    case Opcode::power:      return use([](double x, double y) { return std::pow(x, y); });
    case Opcode::atan2:      return use([](double x, double y) { return std::atan2(x, y); });
    case Opcode::min:        return use([](double x, double y) { return x < y || std::isnan(x) ? x : y; });
    case Opcode::max:        return use([](double x, double y) { return x > y || std::isnan(x) ? x : y; });
    case Opcode::less:       return use([](double x, double y) { return x < y ? 1.0 : 0.0; });
    case Opcode::less_equal: return use([](double x, double y) { return x <= y ? 1.0 : 0.0; });
    case Opcode::equal:      return use([](double x, double y) { return x == y ? 1.0 : 0.0; });
    case Opcode::gate:       return use([](double x, double y) { return x == 0 || y == 0 ? 0 : x * y; });
    default:                 return;
  }
  // clang-format on
}

template <class Function>
inline constexpr bool is_unary = std::is_invocable_v<Function, double>;

}  // namespace knode::detail::arrays
