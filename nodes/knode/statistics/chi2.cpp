#include <knode/arrays/arithmetic.hpp>
#include <knode/arrays/axes.hpp>
#include <knode/expression/functions.hpp>
#include <knode/graph/detail/traversal.hpp>
#include <knode/linalg/cholesky.hpp>
#include <knode/linalg/matrix_product.hpp>
#include <knode/statistics/chi2.hpp>
#include <knode/statistics/detail/binned.hpp>
#include <knode/statistics/detail/pseudo_data.hpp>
#include <knode/statistics/detail/quadratic_form.hpp>

namespace knode {
namespace {

using namespace detail;
using namespace detail::statistics;

struct Bin {
  double mu, n, variance;
};

struct Bins {
  Source mu, n, variance;
  Index variance_step;
  Variance kind;  ///< if there is no array of variances

  Bins(const ConstArrayRef& mu, const ConstArrayRef& n, const ConstArrayRef& variance,
       Variance kind)
      : mu(mu), n(n), variance(variance), variance_step(variance.size() > 1 ? 1 : 0), kind(kind) {}

  KOKKOS_FUNCTION Bin load(Index entry, Index i) const {
    return {mu[entry][i], n[entry][i], variance ? variance[entry][i * variance_step] : 0};
  }

  KOKKOS_FUNCTION static double quotient(const Bin& bin, double v) {
    return (v > 0 ? (bin.mu - bin.n) / v : not_a_number) * (bin.mu - bin.n);
  }

  // Returns NaN if the bin is invalid.
  KOKKOS_FUNCTION double term(const Bin& bin) const {
    if (variance) return quotient(bin, bin.variance);
    if (kind == Variance::neyman) return quotient(bin, bin.n);
    const double expected = bin.mu >= 0 ? bin.mu : not_a_number;
    if (kind == Variance::pearson) return bin.n == 0 ? expected : quotient(bin, bin.mu);
    // 1 / v is a third of Neyman's and two thirds of Pearson's.
    return bin.n == 0 ? 2 * expected : (quotient(bin, bin.n) + 2 * quotient(bin, bin.mu)) / 3;
  }

  static constexpr const char* messages[] = {
      "bin {0}: a value is not finite", "bin {0}: the variance is not positive",
      "bin {0}: the count is not positive, and so cannot be a variance",
      "bin {0}: the expectation is not positive, and so cannot be a variance"};

  KOKKOS_FUNCTION int message(const Bin& bin) const {
    if (variance) return bin.variance <= 0 ? 1 : 0;
    if (kind == Variance::neyman) return bin.n <= 0 ? 2 : 0;
    return bin.mu <= 0 ? 3 : kind == Variance::cnp && bin.n < 0 ? 2 : 0;
  }
};

void check_variance(const Shape& bins, const Shape& variance) {
  require(variance.size() == 1 || variance.squeezed() == bins.squeezed(),
          "chi2: the data has the shape ", bins, " but the variance ", variance);
}

void forward(const Context& context, const ConstArrayRef& mu, const ConstArrayRef& n,
             const ConstArrayRef& variance, Variance kind, const ArrayRef& out) {
  check_bins("knode::chi2", mu.shape, n.shape);
  check_variance(n.shape, variance.shape);
  check_result("knode::chi2", out, {}, {mu, n, variance});
  const Bins bins(mu, n, variance, kind);
  const Target result = out;
  const FaultSink faults = context.faults(out.batch, Bins::messages);
  sum_tiles(
      "knode::chi2", context, {out.batch, n.size(), 4},
      KOKKOS_LAMBDA(const Tile& tile) {
        return checked_sum(
            tile, [&](Index i) { return bins.load(tile.entry, i); },
            [&](const Bin& bin) { return bins.term(bin); },
            [&](Index i, const Bin& bin) { record(faults, tile.entry, i, bins.message(bin)); });
      },
      KOKKOS_LAMBDA(Index b, double sum) { *result[b] = sum; });
}

// Returns Bins::term as an expression, with the faults of Bins::message.
Expression term_expression(bool has_variance, Variance kind) {
  const Expression mu = Expression::input(0), n = Expression::input(1);
  const auto quotient = [&](const Expression& v) { return (mu - n) / v * (mu - n); };
  if (has_variance || kind == Variance::neyman) {
    const Expression v = has_variance ? Expression::input(2) : n;
    return check(quotient(v), ~(v <= 0), Bins::messages[has_variance ? 1 : 2]);
  }
  // In an empty bin, -2 n only supplies the derivative.
  const Expression term = kind == Variance::pearson
                              ? where(n, quotient(mu), mu - 2 * n)
                              : where(n, (quotient(n) + 2 * quotient(mu)) / 3, 2 * mu);
  const Expression checked = check(term, ~where(n, mu <= 0, mu < 0), Bins::messages[3]);
  return kind == Variance::pearson ? checked : check(checked, ~(n < 0), Bins::messages[2]);
}

Value add_chi2(const std::vector<Value>& inputs, Variance kind) {
  const Shape bins = inputs[0].shape();
  check_bins("chi2", bins, inputs[1].shape());
  return inputs[0].graph().add(
      {.op = "chi2",
       .inputs = inputs,
       .outputs = {Shape()},
       .forward =
           [=](const Context& c, const Frame& f) {
             forward(c, f.in[0], f.in[1], graph::optional_input(f, 2), kind, f.out[0]);
           },
       .description = Description{term_expression(inputs.size() == 3, kind), bins, all_axes(bins),
                                  Bins::messages[0]}});
}

// A covariance that no free parameter changes is inverted once. `variance` may be empty.
Value add_correlated(BinnedData data, Value variance) {
  const Value &mu = data.mu, &n = data.n, &covariance = data.covariance;
  check_bins("chi2", mu.shape(), n.shape());
  const Index bins = n.shape().size();
  require(covariance.shape() == Shape{bins, bins}, "chi2: ", bins,
          " bins need a covariance of shape ", Shape{bins, bins}, ", not ", covariance.shape());
  const Value residuals = weighted_sum({reshape(n, {bins}), reshape(mu, {bins})}, {-1.0});
  if (variance) variance = reshape(variance, {-1});
  if (graph::depends_on_free_parameters(covariance) ||
      (variance && graph::depends_on_free_parameters(variance))) {
    const Value zeros = n.graph().constant(HostArray::zeros({bins}));
    return observe(quadratic_form(residuals, covariance, variance ? sum({variance, zeros}) : zeros),
                   data);
  }
  const Value whole = variance ? plus_diagonal(covariance, variance) : covariance;
  data.pulls = matrix_product({linalg::whitening_matrix(whole), residuals});
  return observe(matrix_product({data.pulls, data.pulls}), data);
}

Value build(const Arguments& a) {
  const std::vector<Value> in = a.values("in");
  if (in.size() != 2) a["in"].fail("'in' must be [expectation, data]");
  require(a.has("variance") || a.has("covariance"),
          "chi2: give either 'variance' or 'covariance', or both");
  if (!a.has("variance")) return chi2_with_covariance(in[0], in[1], a.value("covariance"));
  const auto with = [&](const auto& variance) {
    return a.has("covariance") ? chi2_with_covariance(in[0], in[1], a.value("covariance"), variance)
                               : chi2(in[0], in[1], variance);
  };
  const Setting& variance = a["variance"];
  const std::vector<std::string> kinds{"pearson", "neyman", "cnp"};
  const std::string& word = variance.word;
  // A bare word that names nothing is a misspelt kind. Anything else is a value.
  const auto is_letter = [](unsigned char c) { return std::isalnum(c) || c == '_' || c >= 0x80; };
  const bool is_array = word.empty() || is_numeral(word) || a.defines(word) || word == "pi" ||
                        !std::all_of(word.begin(), word.end(), is_letter);
  if (is_array && std::count(kinds.begin(), kinds.end(), word) == 0)
    return with(Operand(a.value("variance")));
  return with(static_cast<Variance>(variance.choice(kinds)));
}

}  // namespace

void chi2(const Context& context, const ConstArrayRef& mu, const ConstArrayRef& n,
          Variance variance, const ArrayRef& out) {
  forward(context, mu, n, {}, variance, out);
}

void chi2(const Context& context, const ConstArrayRef& mu, const ConstArrayRef& n,
          const ConstArrayRef& variance, const ArrayRef& out) {
  forward(context, mu, n, variance, {}, out);
}

Value chi2(const Value& mu, const Value& n, Variance variance) {
  return observe(add_chi2({mu, n}, variance), {mu, n});
}

Value chi2(const Value& mu, const Value& n, const Operand& variance) {
  const Value given = variance.in(mu.graph());
  check_variance(n.shape(), given.shape());
  return observe(add_chi2({mu, n, given}, {}), {mu, n, false, given});
}

Value chi2_with_covariance(const Value& mu, const Value& n, const Value& covariance) {
  return add_correlated({mu, n, false, {}, covariance}, {});
}

Value chi2_with_covariance(const Value& mu, const Value& n, const Value& covariance,
                           const Operand& variance) {
  const Value given = variance.in(mu.graph());
  check_variance(n.shape(), given.shape());
  return add_correlated({mu, n, false, given, covariance}, given);
}

Value chi2_with_covariance(const Value& mu, const Value& n, const Value& covariance,
                           Variance variance) {
  check_bins("chi2", mu.shape(), n.shape());
  Value own = variance == Variance::pearson ? mu : n;
  if (variance == Variance::cnp) {
    const auto [expected, count] = Expression::inputs<2>();
    const Expression combined = where(count, 3 / (1 / count + 2 / expected), expected / 2);
    own = elementwise("chi2", {reshape(mu, {-1}), reshape(n, {-1})},
                      check(combined, (min(count, expected) >= 0) & isfinite(combined),
                            "element {0}: the count or the expectation is negative or not finite"));
  }
  return add_correlated({mu, n, true, {}, covariance}, own);
}

void detail::statistics::add_chi2_op(Registry& registry) {
  registry.add({"chi2",
                "The chi-square of data for an expectation",
                {{"in", "[expectation, data]"},
                 {"variance", "an array, a scalar, pearson, neyman or cnp"},
                 {"covariance", "a matrix; a variance is added to its diagonal"}},
                build,
                true});
}

}  // namespace knode
