// The full form is the ratio form plus the saturated model's 2 sum(ln n! - n ln n + n). Summed
// that way, no large terms cancel.

#include <knode/arrays/axes.hpp>
#include <knode/arrays/operators.hpp>
#include <knode/core/detail/special_functions.hpp>
#include <knode/expression/detail/tape.hpp>
#include <knode/expression/functions.hpp>
#include <knode/graph/detail/traversal.hpp>
#include <knode/statistics/detail/binned.hpp>
#include <knode/statistics/detail/poisson_term.hpp>
#include <knode/statistics/detail/pseudo_data.hpp>

namespace knode {
namespace {

using namespace detail;
using namespace detail::statistics;

constexpr const char* messages[] = {
    "bin {0}: the expectation is negative", "bin {0}: the count is negative",
    "bin {0}: the expectation is 0 but the count is not",
    "bin {0}: the expectation, the count or their ratio is not finite"};

// Returns mu - n + n ln(n / mu), which is half the Poisson deviance of a bin. The result is finite
// if and only if the bin is valid.
KOKKOS_INLINE_FUNCTION double half_deviance(double mu, double n) {
  const double ratio = n == 0 ? 1 : n / mu;
  // This is what the division rounded away. For large counts it would be most of the term's error.
  const double remainder = n == 0 ? 0 : Kokkos::fma(-ratio, mu, n);
  const double term = mu - n + n * Kokkos::log(ratio) + remainder;
  return mu < 0 ? not_a_number : term;
}

// Returns ln n! - n ln n + n. For large n, Stirling's series gives it without the cancellation.
KOKKOS_INLINE_FUNCTION double saturated_term(double n) {
  if (n < 100) return log_gamma(n + 1) + (n == 0 ? 0 : n - n * Kokkos::log(n));
  const double r = 1 / (n * n);
  return Kokkos::log(2 * Kokkos::numbers::pi * n) / 2 + (1.0 / 12 - r * (1.0 / 360 - r / 1260)) / n;
}

void saturated(const Context& context, const ConstArrayRef& counts, const ArrayRef& out) {
  const Source n = counts;
  const Target result = out;
  sum_tiles(
      "knode::poisson::saturated", context, {out.batch, counts.size(), 4 * transcendental},
      KOKKOS_LAMBDA(const Tile& tile) {
        return tile.sum(elements(n[tile.entry]),
                        [](Index, double count) { return saturated_term(count); });
      },
      KOKKOS_LAMBDA(Index b, double sum) { *result[b] = 2 * sum; });
}

// Computes the ratio form, plus the scalar `offset` unless that is null.
void deviance(const Context& context, const ConstArrayRef& expected, const ConstArrayRef& counts,
              const ConstArrayRef& offset, const ArrayRef& out) {
  const Source mu = expected, n = counts, constant = offset;
  const Target result = out;
  const FaultSink faults = context.faults(out.batch, messages);
  sum_tiles(
      "knode::poisson", context, {out.batch, counts.size(), transcendental},
      KOKKOS_LAMBDA(const Tile& tile) {
        return checked_sum(
            tile, pairs(mu[tile.entry], n[tile.entry]),
            [](Pair bin) { return half_deviance(bin.first, bin.second); },
            [&](Index i, Pair bin) {
              record(faults, tile.entry, i,
                     bin.first < 0    ? 0
                     : bin.second < 0 ? 1
                     : bin.first == 0 ? 2
                                      : 3);
            });
      },
      KOKKOS_LAMBDA(Index b, double sum) { *result[b] = 2 * sum + (constant ? *constant[b] : 0); });
}

// Describes a bin's term as twice half_deviance. In the full form, each bin also gets an equal
// share of the third input. The derivative for n includes that of the saturated part.
Description describe(const Shape& bins, PoissonForm form, bool allows_negative) {
  const auto [mu, n, offset] = Expression::inputs<3>();
  const Expression ratio = where(n, n / mu, 1);
  Expression term = 2 * (mu - n + n * log(ratio) + where(n, fma(-ratio, mu, n), 0));
  term = check(term, allows_negative ? ~(mu < 0) | ~n : ~(mu < 0), messages[0]);
  term = check(term, ~(n < 0), messages[1]);
  term = check(term, mu | ~n, messages[2]);
  const bool is_full = form == PoissonForm::full;
  if (is_full) term = term + offset / static_cast<double>(bins.size());
  const Expression by_n = (is_full ? expression::digamma(n + 1) : log(n)) - log(mu);
  term = with_derivatives(term, {{mu, where(n, 2 * (1 - ratio), 2)}, {n, 2 * by_n}});
  if (allows_negative) {
    const Expression deficit = min(mu, 0), stiffness = Expression::input(is_full ? 3 : 2);
    term = term + stiffness * deficit * deficit;
  }
  return {term, bins, all_axes(bins), messages[3]};
}

Value add_poisson(const std::string& op, const Value& mu, const Value& n, PoissonForm form,
                  NegativeExpectation negative) {
  const Value stiffness =
      negative == NegativeExpectation::refused ? Value() : mu.graph().constant(0.0);
  return observe(poisson_term(op, mu, n, form, stiffness),
                 {.mu = mu, .n = n, .stiffness = stiffness});
}

std::vector<std::string> negative_bins(const HostArray& mu, const BinNames& names) {
  const auto is_negative = [](double x) { return x < 0; };
  const auto count = std::ranges::count_if(mu.values(), is_negative);
  if (count == 0) return {};
  const Index first = std::ranges::find_if(mu.values(), is_negative) - mu.values().begin();
  return {text("the expectation is negative in bin ", first, names ? names(first) : "",
               count > 1 ? text(" and in ", count - 1, " more") : "",
               ", which lowers the objective although no experiment could expect that")};
}

Results build(const Arguments& a) {
  const std::vector<Value> in = a.values("in");
  if (in.empty() || in.size() % 2 != 0) {
    a["in"].fail(
        text("'in' must list pairs of expectation and counts, but its length is ", in.size()));
  }
  const auto form =
      static_cast<PoissonForm>(a.has("form") ? a["form"].choice({"full", "ratio"}) : 0);
  const auto negative = a.has("allow_negative") && a["allow_negative"].boolean()
                            ? NegativeExpectation::allowed_if_empty
                            : NegativeExpectation::refused;
  const bool single = in.size() == 2;
  std::vector<Value> pairs;
  for (std::size_t k = 0; k < in.size(); k += 2) {
    pairs.push_back(add_poisson(single ? "poisson" : text("poisson, pair ", k / 2 + 1), in[k],
                                in[k + 1], form, negative));
  }
  const Value per_pair = single ? reshape(pairs[0], {1}) : concatenate(pairs);
  Results results(single ? pairs[0] : sum_all(per_pair));
  results.ports.emplace_back("per_pair", per_pair);
  return results;
}

}  // namespace

void poisson(const Context& context, const ConstArrayRef& mu, const ConstArrayRef& n,
             const ArrayRef& out, PoissonForm form) {
  check_bins("knode::poisson", mu.shape, n.shape);
  check_result("knode::poisson", out, {}, {mu, n});
  if (form == PoissonForm::full) saturated(context, n, out);
  deviance(context, mu, n, form == PoissonForm::full ? out : ArrayRef(), out);
}

Value detail::statistics::poisson_term(const std::string& op, const Value& mu, const Value& n,
                                       PoissonForm form, const Value& stiffness,
                                       const BinNames& names) {
  check_bins(op, mu.shape(), n.shape());
  std::vector inputs{mu, n};
  if (form == PoissonForm::full) {
    inputs.push_back(n.graph().add(
        {.op = "poisson_saturated",
         .inputs = {n},
         .outputs = {Shape()},
         .forward = [](const Context& c, const Frame& f) { saturated(c, f.in[0], f.out[0]); },
         .backward = [](const Context&, const Frame&) {}}));
  }
  Node node{.op = op,
            .inputs = inputs,
            .outputs = {Shape()},
            .description = describe(mu.shape(), form, static_cast<bool>(stiffness))};
  if (names) node.explain = [names](Fault& fault) { fault.message += names(fault.element); };
  if (!stiffness) {
    node.forward = [](const Context& c, const Frame& f) {
      deviance(c, f.in[0], f.in[1], graph::optional_input(f, 2), f.out[0]);
    };
    return mu.graph().add(std::move(node));
  }
  node.inputs.push_back(stiffness);
  const Value statistic = mu.graph().add(std::move(node));
  mu.graph().caution({statistic, graph::Caution::Occasion::point,
                      [names](const HostArray& found) { return negative_bins(found, names); }, mu});
  return statistic;
}

Value poisson(const Value& mu, const Value& n, PoissonForm form) {
  return poisson(mu, n, form, NegativeExpectation::refused);
}

Value poisson(const Value& mu, const Value& n, PoissonForm form, NegativeExpectation negative) {
  return add_poisson("poisson", mu, n, form, negative);
}

Value poisson_constraint(const Value& factors, const Value& tau, const Value& counts) {
  const std::string op = "poisson_constraint";
  for (const auto& [key, value] : {std::pair{"tau", tau}, {"counts", counts ? counts : tau}}) {
    require(value.shape().squeezed() == factors.shape().squeezed(), op,
            ": the factors have the shape ", factors.shape(), " but '", key, "' ", value.shape());
    require(!graph::depends_on_free_parameters(value), op, ": '", key,
            "' cannot depend on a free parameter");
  }
  std::vector<Index> positions;
  const graph::Vertex& source = factors.graph().vertex(graph::storage_of(factors).node());
  for (Index i = 0; source.kind == graph::Vertex::Kind::parameter && i < tau.shape().size(); ++i)
    positions.push_back(source.first_parameter + i);
  // A toy replaces its counts wherever they are used, so they must be a node apart from tau.
  const Value mu = reshape(factors, {-1}) * reshape(tau, {-1}), n = (counts ? counts : tau) + 0;
  return observe(poisson_term(op, mu, n, PoissonForm::full),
                 {.mu = mu, .n = n, .constraint = {positions, tau}});
}

void detail::statistics::add_poisson_ops(Registry& registry) {
  registry.add({"poisson",
                "-2 ln L of counts, summed over pairs of arrays; the port per_pair has each pair's",
                {{"in", "[expectation, counts, expectation, counts, ...]"},
                 {"form", "full, or ratio to the saturated model (full)"},
                 {"allow_negative", "whether a bin without counts may expect less than 0 (false)"}},
                build,
                true});
  registry.add({"poisson_constraint",
                "-2 ln L of auxiliary counts, whose expectations are factors times tau",
                {{"in", "the factors"},
                 {"tau", "for each factor, 1 over the square of its relative error"},
                 {"counts", "the auxiliary counts (tau)"}},
                [](const Arguments& a) {
                  return poisson_constraint(a.value("in"), a.value("tau"),
                                            a.has("counts") ? a.value("counts") : Value());
                }});
}

}  // namespace knode
