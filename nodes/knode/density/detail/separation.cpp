#include <knode/density/detail/separation.hpp>

#include <algorithm>
#include <utility>

namespace knode::detail::density {
namespace {

using expression::Id;
using expression::Opcode;
using expression::Term;

/// The scalar factors of a product, in rising order.
using Monomial = std::vector<Id>;
using Polynomial = std::map<Monomial, Expression>;

class Expansion {
 public:
  Expansion(const Calculus& calculus, const Expression& expression, std::size_t most_terms)
      : calculus_(calculus), most_terms_(most_terms) {
    const Id root = calculus.tape().copy(expression);
    for (const Id id : calculus.terms_of(root)) {
      const Term& term = calculus.tape()[id];
      Facts& own = facts_[id];
      if (term.op == Opcode::load)
        own = {!calculus.symbol(term.input).needs.empty(), calculus.symbol(term.input).moves};
      for (const Id operand : term.operands()) {
        own.varies |= facts_[operand].varies;
        own.moves |= facts_[operand].moves;
      }
    }
    result = of(root);
  }

  /// This is empty if the expression is not a polynomial, or has too many terms.
  Polynomial result;
  /// The functions whose products make up the basis.
  std::set<Id> factors;

 private:
  struct Facts {
    bool varies = false, moves = false;
  };

  const Polynomial& of(Id id) {
    if (const auto found = expanded_.find(id); found != expanded_.end()) return found->second;
    Polynomial own = !facts_[id].moves    ? Polynomial{{{}, calculus_.handle(id)}}
                     : !facts_[id].varies ? Polynomial{{{id}, 1}}
                                          : expand(Term(calculus_.tape()[id]));
    if (own.size() > most_terms_) own.clear();
    return expanded_[id] = std::move(own);
  }

  Polynomial expand(const Term& term) {
    const auto [a, b, c] = term.all_operands;
    switch (term.op) {
      case Opcode::add:
      case Opcode::subtract:
        // The powers of x - mean are not multiplied out, because their digits would cancel.
        if (is_variable(a) != is_variable(b) && !facts_[is_variable(a) ? b : a].varies) return {};
        return sum(of(a), term.op == Opcode::add ? of(b) : product(of(b), {{{}, -1}}));
      case Opcode::negate:
        return product(of(a), {{{}, -1}});
      case Opcode::multiply:
        return product(of(a), of(b));
      case Opcode::gate:
        return facts_[a].moves ? product(of(a), of(b))
                               : each(of(b), [&, a = a](const Expression& function) {
                                   return weighted(calculus_.handle(a), function);
                                 });
      case Opcode::divide:
        if (!facts_[b].moves) return product(of(a), {{{}, 1 / calculus_.handle(b)}});
        if (facts_[b].varies) return {};
        return product(of(a), {{{calculus_.tape().copy(1 / calculus_.handle(b))}, 1}});
      case Opcode::where: {
        if (facts_[a].moves) return {};
        const Expression test = calculus_.handle(a);
        return sum(
            each(of(b), [&](const Expression& function) { return where(test, function, 0); }),
            each(of(c), [&](const Expression& function) { return where(test, 0, function); }));
      }
      default:
        return {};
    }
  }

  bool is_variable(Id id) const {
    return calculus_.tape()[id].op == Opcode::load && facts_.at(id).varies;
  }

  template <class Change>
  static Polynomial each(Polynomial all, Change change) {
    for (auto& [monomial, function] : all) function = change(function);
    return all;
  }

  static void add(Polynomial& all, const Monomial& monomial, const Expression& function) {
    const auto [place, is_new] = all.try_emplace(monomial, function);
    if (!is_new) place->second = place->second + function;
  }

  static Polynomial sum(Polynomial a, const Polynomial& b) {
    if (a.empty() || b.empty()) return {};
    for (const auto& [monomial, function] : b) {
      if (known(function) != 0) add(a, monomial, function);
    }
    return a;
  }

  Polynomial product(const Polynomial& a, const Polynomial& b) {
    Polynomial all;
    if (a.size() * b.size() > 2 * most_terms_) return all;
    for (const auto& [left, f] : a) {
      for (const auto& [right, g] : b) {
        Monomial monomial;
        std::ranges::merge(left, right, std::back_inserter(monomial));
        add(all, monomial, f * g);
        if (a.size() > 1 && b.size() > 1)
          factors.insert({calculus_.tape().copy(f), calculus_.tape().copy(g)});
      }
    }
    return all;
  }

  const Calculus& calculus_;
  std::size_t most_terms_;
  std::map<Id, Facts> facts_;
  std::map<Id, Polynomial> expanded_;
};

Expression product_of(const Calculus& calculus, const Monomial& monomial) {
  Expression product = 1;
  for (const Id factor : monomial) product = product * calculus.handle(factor);
  return product;
}

Expression plus(const Expression& a, const Expression& b) {
  return known(a) == 0 ? b : known(b) == 0 ? a : a + b;
}

Expression plus_product(const Expression& sum, const Expression& a, const Expression& b) {
  if (known(sum) == 0 || known(a) == 1) return plus(sum, a * b);
  return expression::Tape::apply(Opcode::multiply_add, a, b, sum);
}

// Returns the terms of an expression that depend on a variable.
std::set<Id> dependent_terms(const Calculus& calculus, Id root, Variable variable) {
  std::set<Id> found;
  for (const Id id : calculus.terms_of(root)) {
    const Term& term = calculus.tape()[id];
    if (term.op == Opcode::load
            ? calculus.symbol(term.input).needs.contains(variable)
            : std::ranges::any_of(term.operands(), [&](Id a) { return found.contains(a); }))
      found.insert(id);
  }
  return found;
}

}  // namespace

std::optional<Expression> sum_by_basis(Calculus& calculus, const Expression& term, Points& points) {
  constexpr Index enough_points = 4096;
  constexpr std::size_t most_terms = 1200, terms_in_a_node = 30;
  if (points.shape.size() < enough_points) return std::nullopt;
  const Expansion expansion(calculus, term, most_terms);
  if (expansion.result.empty()) return std::nullopt;
  for (const Id factor : expansion.factors) {
    const Expression function = calculus.handle(factor);
    if (!calculus.needs(function).empty())
      points.stored.try_emplace(factor, calculus.apply(function, points));
  }
  Expression total = 0, part = 0;
  for (std::size_t k = 0; const auto& [monomial, function] : expansion.result) {
    const Value sum = calculus.apply(function, points, {"integral", points.shape.rank()});
    part = plus_product(part, product_of(calculus, monomial), calculus.scalar(sum));
    if (++k % terms_in_a_node == 0)
      total = plus(total, calculus.precomputed(std::exchange(part, 0)));
  }
  return plus(total, part);
}

Expression in_basis(const Calculus& calculus, const Expression& expression) {
  constexpr std::size_t most_terms = 32;
  const Expansion expansion(calculus, expression, most_terms);
  if (expansion.result.empty() || !expansion.factors.empty()) return expression;
  Expression sum = 0;
  for (const auto& [monomial, function] : expansion.result)
    sum = plus_product(sum, product_of(calculus, monomial), function);
  return sum;
}

Expression sum_over_categories(Calculus& calculus, const Expression& expression, Variable variable,
                               const std::vector<double>& categories) {
  if (std::ssize(categories) > few_choices)
    return calculus.sum(expression, {Rows{{{variable, calculus.graph().constant(categories)}}}});
  const Id root = calculus.tape().copy(expression);
  const std::set<Id> dependent = dependent_terms(calculus, root, variable);
  std::map<Id, Expression> sums;
  const std::function<Expression(Id)> sum_of = [&](Id id) -> Expression {
    if (!dependent.contains(id))
      return static_cast<double>(categories.size()) * calculus.handle(id);
    if (sums.contains(id)) return sums[id];
    const Term term = calculus.tape()[id];
    const auto [a, b, c] = term.all_operands;
    Expression sum = 0;
    if (term.op == Opcode::negate) {
      sum = -sum_of(a);
    } else if (term.op == Opcode::add || term.op == Opcode::subtract) {
      sum = plus(sum_of(a), term.op == Opcode::add ? sum_of(b) : -sum_of(b));
    } else if (term.op == Opcode::multiply && dependent.contains(a) != dependent.contains(b)) {
      const Expression inner = sum_of(dependent.contains(a) ? a : b);
      sum = known(inner) == 0 ? 0 : inner * calculus.handle(dependent.contains(a) ? b : a);
    } else if (term.op == Opcode::divide && !dependent.contains(b)) {
      sum = known(sum_of(a)) == 0 ? 0 : sum_of(a) / calculus.handle(b);
    } else {
      for (const double category : categories)
        sum = plus(sum, calculus.substitute(calculus.handle(id), {{variable, category}}));
    }
    return sums[id] = sum;
  };
  return sum_of(root);
}

Features kinks_of(Calculus& calculus, const Expression& expression, Variable x) {
  constexpr std::size_t most_kinks = 48, most_peaks = 8;
  const Id root = calculus.tape().copy(expression);
  std::set<Id> lines, divisors;
  const std::set<Id> dependent = dependent_terms(calculus, root, x);
  const auto is_line = [&](Id id) { return lines.contains(id) || !dependent.contains(id); };
  Features features;
  // Returns the place where a straight line is 0.
  const auto crossing = [&](const Expression& line) {
    const Expression start = calculus.substitute(line, {{x, 0}});
    return start / (start - calculus.substitute(line, {{x, 1}}));
  };
  for (const Id id : dependent) {
    using enum Opcode;
    const Term term = calculus.tape()[id];
    const auto [a, b, c] = term.all_operands;
    if (term.op == load) {
      if (term.input == x) lines.insert(id);
      const auto* table = std::get_if<Calculus::Lookup>(&calculus.symbol(term.input).meaning);
      if (!table || !table->edges ||
          calculus.tape().copy(table->position) != calculus.tape().copy(calculus[x]))
        continue;
      Features::Edges& edges = features.edges.emplace_back();
      edges.place = calculus.add_column(edges.rows, table->edges);
      continue;
    }
    if (term.op == divide && calculus.tape()[b].op == add && features.peaks.size() < most_peaks &&
        divisors.insert(b).second) {
      const auto [first, second, none] = calculus.tape()[b].all_operands;
      for (const auto& [own, rest] : {std::pair(first, second), std::pair(second, first)}) {
        const Term square = calculus.tape()[own];
        const Id line = square.all_operands[0];
        if (square.op != multiply || square.all_operands[1] != line || !lines.contains(line))
          continue;
        const Expression center = crossing(calculus.handle(line));
        const Expression slope = calculus.substitute(calculus.handle(line), {{x, center + 1}});
        features.peaks.push_back(
            {center, knode::sqrt(calculus.substitute(calculus.handle(rest), {{x, center}})) /
                         knode::abs(slope)});
        break;
      }
    }
    const bool compares =
        term.op == less || term.op == less_equal || term.op == min || term.op == max;
    for (const auto& [own, other] : {std::pair(a, b), std::pair(b, a)}) {
      const Term inner = calculus.tape()[own];
      if (!compares || inner.op != abs || !lines.contains(inner.all_operands[0]) || !is_line(other))
        continue;
      for (const double side : {-1, 1})
        features.kinks.push_back(
            crossing(calculus.handle(inner.all_operands[0]) + side * calculus.handle(other)));
    }
    if (!std::ranges::all_of(term.operands(), is_line)) continue;
    if (term.op == negate || term.op == add || term.op == subtract ||
        (term.op == multiply && dependent.contains(a) != dependent.contains(b)) ||
        (term.op == divide && !dependent.contains(b)))
      lines.insert(id);
    if (!compares && term.op != abs && term.op != sign && term.op != sqrt) continue;
    if (features.kinks.size() + features.roots.size() >= most_kinks) continue;
    const Expression line = compares ? calculus.handle(a) - calculus.handle(b) : calculus.handle(a);
    (term.op == sqrt ? features.roots : features.kinks).push_back(crossing(line));
  }
  return features;
}

}  // namespace knode::detail::density
