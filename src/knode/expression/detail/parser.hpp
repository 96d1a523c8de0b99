#pragma once

#include <knode/expression/expression.hpp>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace knode::detail::expression {

struct FormulaLimits {
  static constexpr int characters = 8192, nesting = 64, names = 63;
};

struct ParsedFormula {
  Expression expression;
  std::vector<std::string> names;  ///< of its inputs, in the order of their first use
};

/// Whether a name in a formula can have this character after its first one.
bool is_name_character(unsigned char c);

/// `pi` is the number and `not` the operator, unless `is_defined` says that they name something.
ParsedFormula parse_formula(std::string_view text,
                            const std::function<bool(const std::string&)>& is_defined);

}  // namespace knode::detail::expression
