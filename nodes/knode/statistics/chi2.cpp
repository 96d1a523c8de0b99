#include <knode/arrays/arithmetic.hpp>
#include <knode/arrays/axes.hpp>
#include <knode/arrays/formula.hpp>
#include <knode/graph/detail/layout.hpp>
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

// A bin's term, which is NaN if the bin is invalid, and its derivatives.
struct BinTerm {
  double value, by_mu, by_n, by_variance;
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

  // (mu - n)^2 / v and its derivatives, with that for v folded into mu or n where v is one of them.
  KOKKOS_FUNCTION static BinTerm quotient(const Bin& bin, double v, double v_by_mu, double v_by_n) {
    const double pull = v > 0 ? (bin.mu - bin.n) / v : not_a_number, by_v = -pull * pull;
    return {pull * (bin.mu - bin.n), 2 * pull + by_v * v_by_mu, -2 * pull + by_v * v_by_n, by_v};
  }

  KOKKOS_FUNCTION BinTerm term(const Bin& bin) const {
    if (variance) return quotient(bin, bin.variance, 0, 0);
    if (kind == Variance::neyman) return quotient(bin, bin.n, 0, 1);
    const double expected = bin.mu >= 0 ? bin.mu : not_a_number;
    if (kind == Variance::pearson)
      return bin.n == 0 ? BinTerm{expected, 1, -2, 0} : quotient(bin, bin.mu, 1, 0);
    if (bin.n == 0) return {2 * expected, 2, 0, 0};
    // 1 / v is a third of Neyman's and two thirds of Pearson's.
    const BinTerm a = quotient(bin, bin.n, 0, 1), b = quotient(bin, bin.mu, 1, 0);
    return {(a.value + 2 * b.value) / 3, (a.by_mu + 2 * b.by_mu) / 3, (a.by_n + 2 * b.by_n) / 3, 0};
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
            [&](const Bin& bin) { return bins.term(bin).value; },
            [&](Index i, const Bin& bin) { record(faults, tile.entry, i, bins.message(bin)); });
      },
      KOKKOS_LAMBDA(Index b, double sum) { *result[b] = sum; });
}

void backward(const Context& context, const Frame& frame, Variance kind) {
  const Bins bins(frame.in[0], frame.in[1], graph::optional_input(frame, 2), kind);
  const Source seed = frame.out_adjoint[0];
  const Target mu_adjoint = frame.in_adjoint[0], n_adjoint = frame.in_adjoint[1];
  const Target variance_adjoint = bins.variance ? frame.in_adjoint[2] : ArrayRef();
  sum_tiles(
      "knode::chi2::backward", context, {frame.out[0].batch, frame.in[0].size(), 8},
      KOKKOS_LAMBDA(const Tile& tile) {
        const Index b = tile.entry;
        return tile.sum([&](Index i) { return bins.load(b, i); },
                        [&](Index i, const Bin& bin) {
                          const BinTerm term = bins.term(bin);
                          if (mu_adjoint) mu_adjoint[b][i] += *seed[b] * term.by_mu;
                          if (n_adjoint) n_adjoint[b][i] += *seed[b] * term.by_n;
                          if (variance_adjoint && bins.variance_step == 1)
                            variance_adjoint[b][i] += *seed[b] * term.by_variance;
                          return term.by_variance;
                        });
      },
      KOKKOS_LAMBDA(Index b, double sum) {
        if (variance_adjoint && bins.variance_step == 0) *variance_adjoint[b] += *seed[b] * sum;
      });
}

Value add_chi2(const std::vector<Value>& inputs, Variance kind) {
  check_bins("chi2", inputs[0].shape(), inputs[1].shape());
  return inputs[0].graph().add(
      {.op = "chi2",
       .inputs = inputs,
       .outputs = {Shape()},
       .forward =
           [=](const Context& c, const Frame& f) {
             forward(c, f.in[0], f.in[1], graph::optional_input(f, 2), kind, f.out[0]);
           },
       .backward = [=](const Context& c, const Frame& f) { backward(c, f, kind); }});
}

// A covariance that no free parameter changes is inverted once. `variance` may be empty.
Value add_correlated(const Value& mu, const Value& n, const Value& covariance, Value variance) {
  check_bins("chi2", mu.shape(), n.shape());
  const Index bins = n.shape().size();
  require(covariance.shape() == Shape{bins, bins}, "chi2: ", bins,
          " bins need a covariance of shape ", Shape{bins, bins}, ", not ", covariance.shape());
  const Value residuals = weighted_sum({reshape(n, {bins}), reshape(mu, {bins})}, {-1.0});
  if (variance) variance = reshape(variance, {-1});
  if (graph::depends_on_free_parameters(covariance) ||
      (variance && graph::depends_on_free_parameters(variance))) {
    const Value zeros = n.graph().constant(HostArray::zeros({bins}));
    return quadratic_form(residuals, covariance, variance ? sum({variance, zeros}) : zeros);
  }
  const Value whole = variance ? plus_diagonal(covariance, variance) : covariance;
  const Value pulls = matrix_product({linalg::whitening_matrix(whole), residuals});
  return matrix_product({pulls, pulls});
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
  const bool is_array = word.empty() || is_numeral(word) || a.defines(word) ||
                        a.defines(word.substr(0, word.rfind('.')));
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
  return observe(add_correlated(mu, n, covariance, {}), {mu, n, false, {}, covariance});
}

Value chi2_with_covariance(const Value& mu, const Value& n, const Value& covariance,
                           const Operand& variance) {
  const Value given = variance.in(mu.graph());
  check_variance(n.shape(), given.shape());
  return observe(add_correlated(mu, n, covariance, given), {mu, n, false, given, covariance});
}

Value chi2_with_covariance(const Value& mu, const Value& n, const Value& covariance,
                           Variance variance) {
  check_bins("chi2", mu.shape(), n.shape());
  Value own = variance == Variance::pearson ? mu : n;
  if (variance == Variance::cnp) {
    own = arrays::guarded_formula(mu.graph(), "chi2", "where(n == 0, mu / 2, 3 / (1 / n + 2 / mu))",
                                  "min(n, mu) >= 0",
                                  "the count or the expectation is negative or not finite",
                                  {{"mu", reshape(mu, {-1})}, {"n", reshape(n, {-1})}});
  }
  return observe(add_correlated(mu, n, covariance, own), {mu, n, true, {}, covariance});
}

void detail::statistics::add_chi2_op(Registry& registry) {
  registry.add({"chi2",
                "The chi-square of data for an expectation",
                {{"in", "[expectation, data]"},
                 {"variance", "an array, a scalar, pearson, neyman or cnp"},
                 {"covariance", "a matrix; a variance is added to its diagonal"}},
                build});
}

}  // namespace knode
