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

/// Returns whether this character may appear in a name, after the name's first character.
bool is_name_character(unsigned char c);

/// Parses a formula. `pi` is the number and `not` is the operator, unless `is_defined` says that
/// they are names.
ParsedFormula parse_formula(std::string_view text,
                            const std::function<bool(const std::string&)>& is_defined);

/// Named formulas, which other formulas can refer to by those names.
using Definitions = std::map<std::string, std::string, std::less<>>;

/// Parses the formula of a density. Such a formula can use definitions, and may be as long as the
/// expression of a whole node. If `imaginary` is not null, the formula may be complex, and
/// `*imaginary` gets its imaginary part.
ParsedFormula parse_long_formula(std::string_view text,
                                 const std::function<bool(const std::string&)>& is_defined,
                                 const Definitions& definitions, Expression* imaginary = nullptr);

}  // namespace knode::detail::expression
