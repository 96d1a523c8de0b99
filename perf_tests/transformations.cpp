// Single nodes, timed through an Evaluator: each call includes the checks for invalid values and
// the download of the status. A size counts elements, or for a matrix its rows.

#include "workload.hpp"

#include <knode/graph/evaluator.hpp>
#include <knode/nodes.hpp>

#include <memory>
#include <numeric>

namespace knode::perf {
namespace {

// A graph of random inputs and one node.
class Case : public std::enable_shared_from_this<Case> {
 public:
  Value input(HostArray data) { return inputs_.emplace_back(graph_.constant(std::move(data))); }
  Value random(const Shape& shape) { return input(uniform(shape, 0.5, 50.5)); }
  const HostArray& operator[](int k) const { return graph_.vertex(inputs_[k].node()).data; }

  /// Checks a hundred elements, from the first to the last. A call then recomputes all that
  /// depends on the first `changing` inputs.
  Call finish(const Value& result, const std::function<double(Index)>& expected, int changing = 1) {
    evaluator_.emplace(graph_);
    const HostArray actual = evaluator_->read(result);
    const Index checks = std::min<Index>(actual.size(), 100);
    for (Index k = 0; k < checks; ++k) {
      const Index i = (actual.size() - 1) * k / std::max<Index>(checks - 1, 1);
      verify(actual[i], expected(i));
    }
    return [self = shared_from_this(), results = std::vector{result}, changing] {
      for (int k = 0; k < changing; ++k) self->evaluator_->touch(self->inputs_[k]);
      self->evaluator_->compute(results);
    };
  }

 private:
  Graph graph_;
  std::vector<Value> inputs_;
  std::optional<Evaluator> evaluator_;
};

double sum_over(Index count, const std::function<double(Index)>& term) {
  long double total = 0;
  for (Index i = 0; i < count; ++i) total += term(i);
  return static_cast<double>(total);
}

Call weighted(Case& c, Index n, int count, std::optional<double> fill) {
  std::vector<Value> terms(count);
  for (Value& term : terms) term = c.random({n});
  const Value result = weighted_sum(terms, {c.random({count})}, fill);
  return c.finish(result, [&](Index i) {
    return fill.value_or(0) +
           sum_over(count, [&](Index k) { return c[count][k] * c[static_cast<int>(k)][i]; });
  });
}

Call self_powers(Case& c, Index n, int sign) {
  return c.finish(self_power(c.random({n}), 7.0, sign),
                  [&](Index i) { return std::pow(c[0][i] / 7, sign * c[0][i] / 7); });
}

Call normalized(Case& c, Index n) {
  const Value result = normalize(c.random({n}));
  const double total = sum_over(n, [&](Index i) { return c[0][i]; });
  return c.finish(result, [&](Index i) { return c[0][i] / total; });
}

Call poisson_sum(Case& c, Index n) {
  const Value mu = c.random({n});
  HostArray counts = c[0];
  for (Index i = 0; i < n; ++i) counts[i] = std::round(counts[i]);
  std::array<double, 52> log_factorial{};
  for (int k = 2; k < std::ssize(log_factorial); ++k)
    log_factorial[k] = log_factorial[k - 1] + std::log(k);
  return c.finish(poisson(mu, c.input(std::move(counts))), [&](Index) {
    return 2 * sum_over(n, [&](Index i) {
             return c[0][i] - c[1][i] * std::log(c[0][i]) +
                    log_factorial[static_cast<int>(c[1][i])];
           });
  });
}

Call renormalized(Case& c, Index n, RenormalizeSettings::Target target) {
  const auto scaled = [&](Index i, Index j) {
    return c[0][i * n + j] *
           ((i == j) == (target == RenormalizeSettings::Target::diagonal) ? 1.1 : 1);
  };
  return c.finish(renormalize(c.random({n, n}), 1.1, {.target = target}), [&](Index at) {
    return scaled(at / n, at % n) / sum_over(n, [&](Index i) { return scaled(i, at % n); });
  });
}

// An element is checked through its row of the first two factors' product.
Call three_matrices(Case& c, Index n) {
  const Value result = matrix_product({c.random({n, n}), c.random({n, n}), c.random({n, n})});
  const auto element = [&](Index at) {
    std::vector<double> row(n);
    for (Index k = 0; k < n; ++k) {
      const double factor = c[0][at / n * n + k];
      std::transform(row.begin(), row.end(), c[1].data() + k * n, row.begin(),
                     [=](double total, double b) { return total + factor * b; });
    }
    return sum_over(n, [&](Index k) { return row[k] * c[2][k * n + at % n]; });
  };
  return c.finish(result, element, 3);
}

// The factor is d on the diagonal and u_i v_j below it, so that its square takes no product.
Call factorization(Case& c, Index n) {
  const HostArray u = uniform({n}, 0.5, 1.5), v = uniform({n}, 0.5, 1.5);
  const auto d = static_cast<double>(n);
  HostArray a = HostArray::zeros({n, n});
  double squares = 0;
  for (Index j = 0; j < n; squares += v[j] * v[j], ++j) {
    for (Index i = j; i < n; ++i)
      a[i * n + j] = a[j * n + i] = u[i] * u[j] * squares + d * (i == j ? d : u[i] * v[j]);
  }
  return c.finish(cholesky(c.input(std::move(a))), [&](Index at) {
    return at / n == at % n ? d : at / n > at % n ? u[at / n] * v[at % n] : 0;
  });
}

}  // namespace

Workloads transformations() {
  using Target = RenormalizeSettings::Target;
  const std::map<std::string, Call (*)(Case&, Index)> cases{
      {"sum",
       [](Case& c, Index n) {
         return c.finish(sum({c.random({n}), c.random({n})}),
                         [&](Index i) { return c[0][i] + c[1][i]; });
       }},
      {"product",
       [](Case& c, Index n) {
         return c.finish(product({c.random({n}), c.random({n})}),
                         [&](Index i) { return c[0][i] * c[1][i]; });
       }},
      {"weighted_sum", [](Case& c, Index n) { return weighted(c, n, 50, {}); }},
      {"weighted_sum_fill", [](Case& c, Index n) { return weighted(c, n, 2, 0.5); }},
      {"exp",
       [](Case& c, Index n) {
         return c.finish(exp(c.random({n})), [&](Index i) { return std::exp(c[0][i]); });
       }},
      {"self_power", [](Case& c, Index n) { return self_powers(c, n, +1); }},
      {"self_power_minus", [](Case& c, Index n) { return self_powers(c, n, -1); }},
      {"normalize", normalized},
      {"poisson", poisson_sum},
      {"transpose",
       [](Case& c, Index n) {
         return c.finish(transpose(c.random({n, n})),
                         [&](Index i) { return c[0][i % n * n + i / n]; });
       }},
      {"renormalize", [](Case& c, Index n) { return renormalized(c, n, Target::diagonal); }},
      {"renormalize_offdiagonal",
       [](Case& c, Index n) { return renormalized(c, n, Target::offdiagonal); }},
      {"matrix_product", three_matrices},
      {"cholesky", factorization}};
  Workloads workloads;
  for (const auto& [name, set_up] : cases) {
    workloads[name] = [set_up = set_up](Index n) { return set_up(*std::make_shared<Case>(), n); };
  }
  return workloads;
}

}  // namespace knode::perf
