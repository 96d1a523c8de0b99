#include <knode/core/detail/text.hpp>
#include <knode/expression/detail/parser.hpp>
#include <knode/expression/detail/tape.hpp>

#include <algorithm>
#include <cctype>
#include <numbers>
#include <utility>

namespace knode::detail::expression {
namespace {

using enum Opcode;

const std::map<std::string, Opcode, std::less<>>& functions() {
  static const auto table = [] {
    std::map<std::string, Opcode, std::less<>> all{{"ln", log}};
    for (const Opcode op : {abs, sign, floor,  sqrt, exp,   expm1, log,  log1p, log2,  log10, sin,
                            cos, tan,  asin,   acos, atan,  sinh,  cosh, tanh,  asinh, acosh, atanh,
                            erf, erfc, lgamma, pow,  atan2, hypot, min,  max,   where}) {
      all.emplace(operation(op).name, op);
    }
    return all;
  }();
  return table;
}

// Bytes beyond ASCII count as letters, for names such as θ13.
bool is_letter(unsigned char c) { return std::isalpha(c) || c == '_' || c >= 0x80; }
bool is_digit(unsigned char c) { return std::isdigit(c); }

// For text that would be right in Python or C++.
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
  Parser(std::string_view text, const std::function<bool(const std::string&)>& is_defined)
      : text_(text), pi_is_name_(is_defined("pi")), not_is_name_(is_defined("not")) {}

  ParsedFormula parse() {
    detail::require(text_.size() <= FormulaLimits::characters, "formula: it has ", text_.size(),
                    " characters, and the limit is ", FormulaLimits::characters);
    const Id root = disjunction();
    if (peek() != '\0' || at_ < text_.size()) expected("an operator");
    const auto terms = std::ranges::count(tape_->needed({&root, 1}), true);
    detail::require(terms <= ExpressionLimits::terms, "formula: it has ", terms,
                    " different names, numbers and operations, and the limit is ",
                    ExpressionLimits::terms, "; split it into several nodes");
    return {Tape::handle(tape_, root), std::move(names_)};
  }

 private:
  Id make(Opcode op, Id a, Id b = 0) { return tape_->make(op, a, b); }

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

  // The name or keyword that comes next, if any.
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

  Id disjunction() {
    Id left = conjunction();
    while (take_word("or")) left = make(logical_or, left, conjunction());
    return left;
  }

  Id conjunction() {
    Id left = negation();
    while (take_word("and")) left = make(logical_and, left, negation());
    return left;
  }

  Id negation() {
    int count = 0;
    while (!not_is_name_ && take_word("not")) ++count;
    const Id value = comparison();
    return count == 0 ? value : make(count % 2 == 1 ? equal : not_equal, value, tape_->number(0));
  }

  Id comparison() {
    const Id left = sum(), result = compared(left);
    if (peek() == '<' || peek() == '>')
      fail("comparisons cannot be chained; write 'a < b and b < c'");
    return result;
  }

  Id compared(Id left) {
    if (take("<=")) return make(less_equal, left, sum());
    if (take(">=")) return make(less_equal, sum(), left);
    if (take("<")) return make(less, left, sum());
    if (take(">")) return make(less, sum(), left);
    if (take("==")) return make(equal, left, sum());
    if (take("!=")) return make(not_equal, left, sum());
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
      if (take("^") || take("**")) value = make(pow, value, signed_power());
    }
    --depth_;
    return value;
  }

  Id atom() {
    if (take("(")) {
      const Id inner = disjunction();
      if (!take(")")) expected("')'");
      return inner;
    }
    if (is_digit(peek()) || peek() == '.') return number();
    const std::string_view word = next_word();
    if (word.empty()) expected("a name, a number or '('");
    const std::size_t start = std::exchange(at_, at_ + word.size());
    return take("(") ? call(word, start) : name(word);
  }

  Id number() {
    const std::optional<LeadingNumber> number = leading_number(text_.substr(at_));
    if (!number) expected("a number in the range of a double");
    at_ += number->length;
    return tape_->number(number->value);
  }

  Id name(std::string_view word) {
    if (word == "pi" && !pi_is_name_) return tape_->number(std::numbers::pi);
    const auto input = std::ranges::find(names_, word) - names_.begin();
    if (input == FormulaLimits::names)
      fail(text("it has more than ", FormulaLimits::names, " names"));
    if (input == std::ssize(names_)) names_.emplace_back(word);
    return tape_->load(static_cast<int>(input));
  }

  Id call(std::string_view word, std::size_t start) {
    const auto function = functions().find(word);
    if (function == functions().end()) {
      at_ = start;
      if (word == "sum" || word == "prod")
        fail(text("a formula works on each element, so use a node with the op ",
                  word == "sum" ? "sum_axis" : "product_axis", " in place of '", word, "'"));
      fail(text("unknown function '", word, "'", suggestion(word, keys_of(functions()))));
    }
    std::vector<Id> x{disjunction()};
    while (take(",")) x.push_back(disjunction());
    if (!take(")")) expected("',' or ')'");
    const Opcode op = function->second;
    const int count = operation(op).operands;
    if (std::ssize(x) != count) {
      at_ = start;
      fail(text("'", word, "' takes ", count, count == 1 ? " argument" : " arguments", ", not ",
                x.size()));
    }
    x.resize(3);
    return tape_->make(op, x[0], x[1], x[2]);
  }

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
  return Parser(text, is_defined).parse();
}

}  // namespace knode::detail::expression
