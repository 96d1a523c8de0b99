#pragma once

#include <knode/expression/expression.hpp>

#include <functional>
#include <map>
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

/// Formulas by the names that stand for them in other formulas.
using Definitions = std::map<std::string, std::string, std::less<>>;

/// The same for a formula of a density. It can use definitions, and has the limits of a whole node.
/// If `imaginary` is given, the formula may be complex, and that gets its imaginary part.
ParsedFormula parse_long_formula(std::string_view text,
                                 const std::function<bool(const std::string&)>& is_defined,
                                 const Definitions& definitions, Expression* imaginary = nullptr);

}  // namespace knode::detail::expression
