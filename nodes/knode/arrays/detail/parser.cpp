#include <knode/arrays/detail/expression.hpp>
#include <knode/core/detail/text.hpp>

#include <algorithm>
#include <cctype>
#include <numbers>

namespace knode::detail::arrays {
namespace {

using Id = Expression::Id;
using enum Opcode;

const std::map<std::string, Opcode, std::less<>>& functions() {
  static const std::map<std::string, Opcode, std::less<>> table{
      {"abs", abs},     {"sign", sign}, {"floor", floor},   {"sqrt", sqrt},   {"exp", exp},
      {"expm1", expm1}, {"log", log},   {"ln", log},        {"log1p", log1p}, {"log2", log2},
      {"log10", log10}, {"sin", sin},   {"cos", cos},       {"tan", tan},     {"asin", asin},
      {"acos", acos},   {"atan", atan}, {"sinh", sinh},     {"cosh", cosh},   {"tanh", tanh},
      {"erf", erf},     {"erfc", erfc}, {"lgamma", lgamma}, {"pow", power},   {"atan2", atan2},
      {"min", min},     {"max", max},   {"where", gate}};
  return table;
}

// Bytes beyond ASCII count as letters, for names such as θ13.
bool is_letter(unsigned char c) { return std::isalpha(c) || c == '_' || c >= 0x80; }
bool is_digit(unsigned char c) { return std::isdigit(c); }

// Recursive descent, from the loosest binding to the tightest:
//   comparison   sum   product   signed   power   atom
class Parser {
 public:
  Parser(std::string_view text, bool pi_is_name) : text_(text), pi_is_name_(pi_is_name) {}

  ParsedFormula parse() {
    require(text_.size() <= FormulaLimits::characters, "formula: it has ", text_.size(),
            " characters, and the limit is ", FormulaLimits::characters);
    result_.root = comparison();
    if (peek() != '\0' || at_ < text_.size()) expected("an operator");
    require(std::ssize(result_.expression.terms()) <= FormulaLimits::terms, "formula: it has ",
            result_.expression.terms().size(),
            " different names, numbers and operations, and the limit is ", FormulaLimits::terms,
            "; split it into several nodes");
    return std::move(result_);
  }

 private:
  Id make(Opcode op, Id a, Id b = 0) { return result_.expression.make(op, a, b); }
  Id is_zero(Id x) { return make(equal, x, result_.expression.number(0)); }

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

  [[noreturn]] void fail(const std::string& message) const {
    const auto starts_character = [](unsigned char c) { return (c & 0xC0) != 0x80; };
    const auto position = std::ranges::count_if(text_.substr(0, at_), starts_character) + 1;
    throw InputError(text("formula, character ", position, ": ", message));
  }

  [[noreturn]] void expected(std::string_view what) const {
    const std::string_view rest = text_.substr(at_, text_.find_first_of(" \n", at_) - at_);
    fail(text("expected ", what, " but found ",
              rest.empty() ? "the end" : text("'", rest.substr(0, 24), "'")));
  }

  Id comparison() {
    const Id left = sum();
    if (take("<=")) return make(less_equal, left, sum());
    if (take(">=")) return make(less_equal, sum(), left);
    if (take("<")) return make(less, left, sum());
    if (take(">")) return make(less, sum(), left);
    if (take("==")) return make(equal, left, sum());
    if (take("!=")) return is_zero(make(equal, left, sum()));
    return left;
  }

  Id sum() {
    Id left = product();
    while (peek() == '+' || peek() == '-') {
      const Opcode op = text_[at_++] == '+' ? add : subtract;
      left = make(op, left, product());
    }
    return left;
  }

  Id product() {
    Id left = signed_power();
    while (peek() == '*' || peek() == '/') {
      const Opcode op = text_[at_++] == '*' ? multiply : divide;
      left = make(op, left, signed_power());
    }
    return left;
  }

  // Every recursion passes through here.
  Id signed_power() {
    if (depth_++ > FormulaLimits::nesting)
      fail(text("it is nested more than ", FormulaLimits::nesting, " deep"));
    Id value = 0;
    if (take("-")) {
      value = make(negate, signed_power());
    } else if (take("+")) {
      value = signed_power();
    } else {
      value = atom();
      if (take("^") || take("**")) value = make(power, value, signed_power());
    }
    --depth_;
    return value;
  }

  Id atom() {
    if (take("(")) {
      const Id inner = comparison();
      if (!take(")")) expected("')'");
      return inner;
    }
    if (is_digit(peek()) || peek() == '.') return number();
    if (!is_letter(peek())) expected("a name, a number or '('");
    const std::size_t start = at_;
    while (at_ < text_.size() &&
           (is_letter(text_[at_]) || is_digit(text_[at_]) || text_[at_] == '.'))
      ++at_;
    const std::string_view word = text_.substr(start, at_ - start);
    return take("(") ? call(word, start) : name(word);
  }

  Id number() {
    const std::optional<LeadingNumber> number = leading_number(text_.substr(at_));
    if (!number) expected("a number in the range of a double");
    at_ += number->length;
    return result_.expression.number(number->value);
  }

  Id name(std::string_view word) {
    if (word == "pi" && !pi_is_name_) return result_.expression.number(std::numbers::pi);
    std::vector<std::string>& names = result_.names;
    const auto input = std::ranges::find(names, word) - names.begin();
    if (input == FormulaLimits::names)
      fail(text("it has more than ", FormulaLimits::names, " names"));
    if (input == std::ssize(names)) names.emplace_back(word);
    return result_.expression.load(static_cast<int>(input));
  }

  Id call(std::string_view word, std::size_t start) {
    const auto function = functions().find(word);
    if (function == functions().end()) {
      at_ = start;
      fail(text("unknown function '", word, "'", suggestion(word, keys_of(functions()))));
    }
    std::vector<Id> x{comparison()};
    while (take(",")) x.push_back(comparison());
    if (!take(")")) expected("',' or ')'");
    const Opcode op = function->second;
    const int count = op == gate ? 3 : operand_count(op);
    if (std::ssize(x) != count) {
      at_ = start;
      fail(text("'", word, "' takes ", count, count == 1 ? " argument" : " arguments", ", not ",
                x.size()));
    }
    if (op != gate) return make(op, x.front(), x.back());
    const Id otherwise = is_zero(x[0]), then = make(gate, is_zero(otherwise), x[1]);
    return make(add, then, make(gate, otherwise, x[2]));
  }

  std::string_view text_;
  bool pi_is_name_;
  std::size_t at_ = 0;
  int depth_ = 0;
  ParsedFormula result_;
};

}  // namespace

ParsedFormula parse_formula(std::string_view text, bool pi_is_name) {
  return Parser(text, pi_is_name).parse();
}

}  // namespace knode::detail::arrays
