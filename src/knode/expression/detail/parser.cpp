#include <knode/core/detail/text.hpp>
#include <knode/expression/detail/formula_functions.hpp>
#include <knode/expression/detail/parser.hpp>

#include <algorithm>
#include <cctype>
#include <numbers>
#include <utility>

namespace knode::detail::expression {
namespace {

using enum Opcode;

// Bytes beyond ASCII count as letters, for names such as θ13.
bool is_letter(unsigned char c) { return std::isalpha(c) || c == '_' || c >= 0x80; }
bool is_digit(unsigned char c) { return std::isdigit(c); }

// Returns a hint for unexpected text that would be right in Python or C++.
std::string_view advice_on(std::string_view unexpected) {
  if (unexpected.starts_with('['))
    return "; to pick elements, use a node with the op slice or take";
  if (unexpected.starts_with('&') || unexpected.starts_with('|'))
    return "; join conditions with 'and' and 'or'";
  if (unexpected.starts_with('=')) return "; to compare, write '==', '<=' or '>='";
  if (unexpected.starts_with('!') || unexpected.starts_with('~'))
    return "; negate a condition with 'not'";
  if (unexpected.starts_with('%')) return "; write the remainder a % b as a - b * floor(a / b)";
  return "";
}

// Recursive descent, from the loosest binding to the tightest:
//   or   and   not   comparison   sum   product   signed   power   atom
class Parser {
 public:
  /// If `definitions` is not null, even if it is empty, the formula has the larger limits of a
  /// node.
  Parser(const std::function<bool(const std::string&)>& is_defined, const Definitions* definitions)
      : definitions_(definitions), pi_is_name_(is_defined("pi")), not_is_name_(is_defined("not")) {}

  ParsedFormula parse(std::string_view text, Expression* imaginary) {
    const Number result = whole(text);
    detail::require(imaginary || !result.imag,
                    "formula: its result is complex; take real(), imag(), abs() or abs2() of it");
    const std::array roots{tape_->copy(result.real), tape_->copy(result.complex().imag)};
    const auto terms =
        std::ranges::count(tape_->needed(std::span(roots).first(imaginary ? 2 : 1)), true);
    const int most = definitions_ ? ExpressionLimits::node_terms : ExpressionLimits::terms;
    detail::require(terms <= most, "formula: it has ", terms,
                    " different names, numbers and operations, and the limit is ", most,
                    "; split it into several nodes");
    if (imaginary) *imaginary = Tape::handle(tape_, roots[1]);
    return {Tape::handle(tape_, roots[0]), std::move(names_)};
  }

 private:
  Number whole(std::string_view text) {
    detail::require(text.size() <= FormulaLimits::characters, "formula: it has ", text.size(),
                    " characters, and the limit is ", FormulaLimits::characters);
    const std::string_view outer = std::exchange(text_, text);
    const std::size_t place = std::exchange(at_, 0);
    Number result = disjunction();
    if (peek() != '\0' || at_ < text_.size()) expected("an operator");
    text_ = outer, at_ = place;
    return result;
  }

  Expression constant(double value) { return Tape::handle(tape_, tape_->number(value)); }

  Number make(Opcode op, const Number& a, const Number& b = {}) const try {
    return apply(op, a, b);
  } catch (const InputError& error) {
    fail(text("a comparison or a condition ends here, and ", error.what()));
  }

  char peek() {
    while (at_ < text_.size() && std::isspace(static_cast<unsigned char>(text_[at_]))) ++at_;
    return at_ < text_.size() ? text_[at_] : '\0';
  }

  bool take(std::string_view token) {
    peek();
    if (!text_.substr(at_).starts_with(token)) return false;
    at_ += token.size();
    return true;
  }

  // Returns the name or keyword that comes next, if there is one.
  std::string_view next_word() {
    if (!is_letter(peek())) return {};
    std::size_t end = at_;
    while (end < text_.size() && is_name_character(text_[end])) ++end;
    return text_.substr(at_, end - at_);
  }

  bool take_word(std::string_view word) { return next_word() == word && take(word); }

  [[noreturn]] void fail(const std::string& message) const {
    const auto starts_character = [](unsigned char c) { return (c & 0xC0) != 0x80; };
    const auto position = std::ranges::count_if(text_.substr(0, at_), starts_character) + 1;
    throw InputError(text("formula, character ", position, ": ", message));
  }

  [[noreturn]] void expected(std::string_view what) const {
    const std::string_view rest = text_.substr(at_, text_.find_first_of(" \n", at_) - at_);
    fail(text("expected ", what, " but found ",
              rest.empty() ? "the end" : text("'", rest.substr(0, 24), "'"), advice_on(rest)));
  }

  Number disjunction() {
    Number left = conjunction();
    while (take_word("or")) left = make(logical_or, left, conjunction());
    return left;
  }

  Number conjunction() {
    Number left = negation();
    while (take_word("and")) left = make(logical_and, left, negation());
    return left;
  }

  Number negation() {
    int count = 0;
    while (!not_is_name_ && take_word("not")) ++count;
    const Number value = comparison();
    return count == 0 ? value : make(count % 2 == 1 ? equal : not_equal, value, constant(0));
  }

  Number comparison() {
    Number result = compared(sum());
    if (peek() == '<' || peek() == '>')
      fail("comparisons cannot be chained; write 'a < b and b < c'");
    return result;
  }

  Number compared(const Number& left) {
    if (take("<=")) return make(less_equal, left, sum());
    if (take(">=")) return make(less_equal, sum(), left);
    if (take("<")) return make(less, left, sum());
    if (take(">")) return make(less, sum(), left);
    if (take("==")) return make(equal, left, sum());
    if (take("!=")) return make(not_equal, left, sum());
    return left;
  }

  Number sum() {
    Number left = product();
    while (peek() == '+' || peek() == '-') {
      const Opcode op = text_[at_++] == '+' ? add : subtract;
      left = make(op, left, product());
    }
    return left;
  }

  Number product() {
    Number left = signed_power();
    while (peek() == '*' || peek() == '/') {
      const Opcode op = text_[at_++] == '*' ? multiply : divide;
      left = make(op, left, signed_power());
    }
    return left;
  }

  // Every recursion passes through this function, so it checks the depth.
  Number signed_power() {
    if (depth_++ > FormulaLimits::nesting)
      fail(text("it is nested more than ", FormulaLimits::nesting, " deep"));
    Number value;
    if (take("-")) {
      value = make(negate, signed_power());
    } else if (take("+")) {
      value = signed_power();
    } else {
      value = atom();
      if (take("^") || take("**")) value = make(pow, value, signed_power());
    }
    --depth_;
    return value;
  }

  Number atom() {
    if (take("(")) {
      Number inner = disjunction();
      if (!take(")")) expected("')'");
      return inner;
    }
    if (is_digit(peek()) || peek() == '.') return number();
    const std::string_view word = next_word();
    if (word.empty()) expected("a name, a number or '('");
    const std::size_t start = std::exchange(at_, at_ + word.size());
    return take("(") ? call(word, start) : name(word);
  }

  Number number() {
    const std::optional<LeadingNumber> number = leading_number(text_.substr(at_));
    if (!number) expected("a number in the range of a double");
    at_ += number->length;
    if (text_.substr(at_).starts_with('j') && take_word("j"))
      return ComplexExpression{constant(0), constant(number->value)};
    return constant(number->value);
  }

  Number name(std::string_view word) {
    if (definitions_ && definitions_->contains(word)) return definition(std::string(word));
    if (word == "pi" && !pi_is_name_) return constant(std::numbers::pi);
    const auto input = std::ranges::find(names_, word) - names_.begin();
    const int most = definitions_ ? ExpressionLimits::inputs : FormulaLimits::names;
    if (input == most) fail(text("it has more than ", most, " names"));
    if (input == std::ssize(names_)) names_.emplace_back(word);
    return Tape::handle(tape_, tape_->load(static_cast<int>(input)));
  }

  Number definition(const std::string& word) {
    const auto [place, is_new] = defined_.try_emplace(word);
    std::optional<Number>& value = place->second;
    if (value) return *value;
    if (!is_new) fail(text("'", word, "' is defined in terms of itself"));
    try {
      return value.emplace(whole(definitions_->at(word)));
    } catch (const InputError& error) {
      throw InputError(text("in the definition of '", word, "': ", error.what()));
    }
  }

  Number call(std::string_view word, std::size_t start) {
    const auto function = formula_functions().find(word);
    if (function == formula_functions().end()) {
      at_ = start;
      if (word == "sum" || word == "prod")
        fail(text("a formula works on each element, so use a node with the op ",
                  word == "sum" ? "sum_axis" : "product_axis", " in place of '", word, "'"));
      fail(text("unknown function '", word, "'", suggestion(word, keys_of(formula_functions()))));
    }
    std::vector<Number> x{disjunction()};
    while (take(",")) x.push_back(disjunction());
    if (!take(")")) expected("',' or ')'");
    const int count = function->second.arguments;
    if (std::ssize(x) != count) {
      at_ = start;
      fail(text("'", word, "' takes ", count, count == 1 ? " argument" : " arguments", ", not ",
                x.size()));
    }
    try {
      return function->second.call(x);
    } catch (const InputError& error) {
      at_ = start;
      fail(text("'", word, "': ", error.what()));
    }
  }

  const Definitions* definitions_;
  /// A definition is empty while it is being read.
  std::map<std::string, std::optional<Number>> defined_;
  std::string_view text_;
  bool pi_is_name_, not_is_name_;
  std::size_t at_ = 0;
  int depth_ = 0;
  std::shared_ptr<Tape> tape_ = std::make_shared<Tape>();
  std::vector<std::string> names_;
};

}  // namespace

bool is_name_character(unsigned char c) { return is_letter(c) || is_digit(c) || c == '.'; }

ParsedFormula parse_formula(std::string_view text,
                            const std::function<bool(const std::string&)>& is_defined) {
  return Parser(is_defined, nullptr).parse(text, nullptr);
}

ParsedFormula parse_long_formula(std::string_view text,
                                 const std::function<bool(const std::string&)>& is_defined,
                                 const Definitions& definitions, Expression* imaginary) {
  return Parser(is_defined, &definitions).parse(text, imaginary);
}

}  // namespace knode::detail::expression
