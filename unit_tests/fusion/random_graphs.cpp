// Random graphs, computed in every way that knode has, against plain loops over dual numbers.

#include "support/support.hpp"

#include <knode/fusion/detail/compiled_kernel.hpp>
#include <knode/graph/detail/traversal.hpp>

#include <catch2/generators/catch_generators_range.hpp>

namespace knode::test {
namespace {

constexpr Index batch = 3;

// A number, and its derivative along one direction in the space of the parameters.
struct Dual {
  double value = 0, slope = 0;
};

Dual operator+(Dual a, Dual b) { return {a.value + b.value, a.slope + b.slope}; }
Dual operator-(Dual a, Dual b) { return {a.value - b.value, a.slope - b.slope}; }
Dual operator*(Dual a, Dual b) {
  return {a.value * b.value, a.slope * b.value + a.value * b.slope};
}
Dual operator/(Dual a, Dual b) {
  return {a.value / b.value, (a.slope - a.value / b.value * b.slope) / b.value};
}
Dual dual_sin(Dual a) { return {std::sin(a.value), a.slope * std::cos(a.value)}; }
Dual dual_cos(Dual a) { return {std::cos(a.value), -a.slope * std::sin(a.value)}; }
Dual dual_exp(Dual a) { return {std::exp(a.value), a.slope * std::exp(a.value)}; }
Dual dual_log(Dual a) { return {std::log(a.value), a.slope / a.value}; }
Dual dual_sqrt(Dual a) { return {std::sqrt(a.value), a.slope / (2 * std::sqrt(a.value))}; }

// A value of the graph with its naive result for each entry. All have the same rank.
struct Twin {
  Value value;
  std::array<std::vector<Dual>, batch> numbers;
  bool is_used = false;
};

Index broadcast_position(const Shape& own, const Shape& shape, Index i) {
  Index position = 0, stride = 1;
  for (int d = shape.rank() - 1; d >= 0; i /= shape[d--]) {
    position += i % shape[d] % own[d] * stride;
    stride *= own[d];
  }
  return position;
}

class RandomGraph {
 public:
  RandomGraph(unsigned seed, bool with_faults) : random_(seed) {
    const Shape shape = random_shape(seed % 4 == 0 && !is_sanitized ? 40000 : 2500);
    add_input(shape);
    for (int k = 0; k < 2; ++k) add_input(part_of(shape, shape.size()));
    for (int k = 0; k < 3; ++k) add_parameter(part_of(shape, k == 0 ? 1 : 400));
    for (Index k = random_.integer(4, 12); k > 0; --k) add_node(with_faults && k % 4 == 0);
    for (const Twin& twin : pool_) {
      if (twin.is_used) continue;
      const double weight = random_.uniform(0.5, 1) / static_cast<double>(twin.numbers[0].size());
      graph.minimize(sum_all(twin.value), weight);
      for (Index entry = 0; entry < batch; ++entry) {
        for (const Dual& number : twin.numbers[entry])
          objective[entry] = objective[entry] + Dual{weight} * number;
      }
    }
  }

  /// For each entry that has one: the first node that the objective needs, and that is not finite.
  std::vector<std::array<Index, 3>> faults() const {
    const std::vector<bool> needed =
        detail::graph::ancestors(graph, detail::graph::term_values(graph));
    std::vector<std::array<Index, 3>> found;
    for (Index entry = 0; entry < batch; ++entry) {
      const auto first = std::ranges::find_if(
          not_finite_, [&](const auto& fault) { return fault[0] == entry && needed[fault[1]]; });
      if (first != not_finite_.end()) found.push_back(*first);
    }
    return found;
  }

  Graph graph;
  std::array<std::vector<double>, batch> points;
  std::vector<double> direction;
  std::array<Dual, batch> objective;

 private:
  Shape random_shape(Index most) {
    constexpr std::array<Index, 10> extents{1, 2, 3, 5, 8, 33, 70, 130, 301, 9001};
    for (;;) {
      std::vector<Index> chosen(random_.integer(1, 4));
      for (Index& extent : chosen) extent = extents[random_.integer(0, extents.size() - 1)];
      if (const Index size = std::reduce(chosen.begin(), chosen.end(), Index{1}, std::multiplies());
          size <= most && size > most / 30) {
        return Shape(chosen);
      }
    }
  }

  Shape part_of(const Shape& shape, Index most) {
    std::vector<Index> extents;
    for (int d = 0; d < shape.rank(); ++d) {
      extents.push_back(shape[d] <= most && random_.integer(0, 1) == 0 ? shape[d] : 1);
      most /= extents.back();
    }
    return Shape(extents);
  }

  void add_input(const Shape& shape) {
    const HostArray data = random_.array(shape);
    Twin& twin = pool_.emplace_back(Twin{graph.constant(data)});
    for (auto& numbers : twin.numbers) {
      for (Index i = 0; i < shape.size(); ++i) numbers.push_back({data[i]});
    }
  }

  void add_parameter(const Shape& shape) {
    const std::vector<ParameterSettings> settings(shape.size(), {.value = 1});
    Twin& twin =
        pool_.emplace_back(Twin{graph.parameter(text("p", pool_.size()), shape, settings)});
    for (Index i = 0; i < shape.size(); ++i) {
      direction.push_back(random_.uniform(-1, 1));
      for (Index entry = 0; entry < batch; ++entry) {
        points[entry].push_back(random_.uniform(0.5, 1.5));
        twin.numbers[entry].push_back({points[entry].back(), direction.back()});
      }
    }
  }

  Twin& pick() {
    const Index last = std::ssize(pool_) - 1;
    Twin& twin = pool_[std::max(random_.integer(0, last), random_.integer(0, last))];
    twin.is_used = true;
    return twin;
  }

  Twin map(const Value& value, const Twin& a, const Twin& b,
           const std::function<Dual(Dual, Dual)>& function) {
    Twin twin{value};
    const Shape shape = value.shape(), left = a.value.shape(), right = b.value.shape();
    for (Index i = 0; i < shape.size(); ++i) {
      const Index j = broadcast_position(left, shape, i), k = broadcast_position(right, shape, i);
      for (Index entry = 0; entry < batch; ++entry)
        twin.numbers[entry].push_back(function(a.numbers[entry][j], b.numbers[entry][k]));
    }
    for (Index entry = 0; entry < batch; ++entry) {
      const std::vector<Dual>& all = twin.numbers[entry];
      const auto bad = std::ranges::find_if(all, [](Dual x) { return !std::isfinite(x.value); });
      if (bad != all.end()) not_finite_.push_back({entry, value.node(), bad - all.begin()});
    }
    return twin;
  }

  Twin mean(const Twin& a) {
    const Shape shape = a.value.shape();
    std::vector<Index> axes, extents;
    for (int d = 0; d < shape.rank(); ++d) {
      if (random_.integer(0, 1) == 0 || (d == shape.rank() - 1 && axes.empty())) axes.push_back(d);
      extents.push_back(!axes.empty() && axes.back() == d ? 1 : shape[d]);
    }
    Twin sum{reshape(sum_axis(a.value, axes), extents)};
    const Shape kept(extents);
    for (auto& numbers : sum.numbers) numbers.resize(kept.size());
    for (Index i = 0; i < shape.size(); ++i) {
      const Index j = broadcast_position(kept, shape, i);
      for (Index entry = 0; entry < batch; ++entry)
        sum.numbers[entry][j] = sum.numbers[entry][j] + a.numbers[entry][i];
    }
    const double share = static_cast<double>(kept.size()) / static_cast<double>(shape.size());
    return map(sum.value * share, sum, sum, [=](Dual x, Dual) { return x * Dual{share}; });
  }

  // No operation lets the numbers grow much.
  Twin combine(const Twin& a, const Twin& b) {
    const Value x = a.value, y = b.value;
    const Dual half{0.5}, one{1};
    switch (random_.integer(0, 6)) {
      case 0:
        return map(x + y, a, b, [](Dual u, Dual v) { return u + v; });
      case 1:
        return map(x * sin(y), a, b, [](Dual u, Dual v) { return u * dual_sin(v); });
      case 2:
        return map(x / (1 + y * y), a, b, [=](Dual u, Dual v) { return u / (one + v * v); });
      case 3:
        return map(exp(cos(x)) - 0.5 * y, a, b,
                   [=](Dual u, Dual v) { return dual_exp(dual_cos(u)) - half * v; });
      case 4:
        return map(log(1 + x * x) * cos(y) - sin(y), a, b, [=](Dual u, Dual v) {
          return dual_log(one + u * u) * dual_cos(v) - dual_sin(v);
        });
      case 5:
        return map(where(x > 0.9, sqrt(x - 0.8), y), a, b,
                   [](Dual u, Dual v) { return u.value > 0.9 ? dual_sqrt(u - Dual{0.8}) : v; });
      default:
        return map(1.5 - (x - y) * 0.3, a, b,
                   [](Dual u, Dual v) { return Dual{1.5} - (u - v) * Dual{0.3}; });
    }
  }

  void add_node(bool may_fail) {
    const Twin& a = pick();
    if (may_fail) {
      const double floor = random_.uniform(0.3, 0.8);
      Twin twin =
          map(log(a.value - floor), a, a, [=](Dual x, Dual) { return dual_log(x - Dual{floor}); });
      // A term of its own, or else a `where` might repeat it without its fault.
      graph.minimize(sum_all(twin.value), 1e-300);
      pool_.push_back(std::move(twin));
    } else {
      pool_.push_back(random_.integer(0, 3) == 0 ? mean(a) : combine(a, pick()));
    }
  }

  Random random_;
  std::deque<Twin> pool_;
  std::vector<std::array<Index, 3>> not_finite_;  ///< entry, node and element
};

Evaluation gradient_of(const RandomGraph& model, EvaluatorOptions options, Index first = 0) {
  std::vector<double> rows;
  for (const auto& point : std::span(model.points).subspan(first, options.batch))
    rows.insert(rows.end(), point.begin(), point.end());
  options.gradient = true;
  Evaluator evaluator(model.graph, options);
  evaluator.set_points(rows);
  const Evaluation alone = evaluator.objective();
  evaluator.set_points(std::vector(rows.size(), 1.0));
  evaluator.set_points(rows);
  Evaluation both = evaluator.gradient();
  if (alone.faults.empty()) CHECK(alone.objective == both.objective);
  return both;
}

const EvaluatorOptions unfused{.batch = batch, .fuse = false, .compilation = Compilation::never},
    fused{.batch = batch, .compilation = Compilation::never},
    compiled{.batch = batch, .compilation = Compilation::always};

std::vector<EvaluatorOptions> all_ways() {
  if (on_gpu) return {unfused, fused, compiled};
  return {unfused, fused};
}

}  // namespace

TEST_CASE("fused, unfused and compiled graphs agree with a naive evaluation", "[fusion]") {
  const unsigned seed = GENERATE(range(0U, is_sanitized ? 24U : 60U));
  const RandomGraph model(seed, false);
  const std::size_t count = model.direction.size();
  std::vector<Evaluation> results;
  for (const EvaluatorOptions& options : all_ways()) {
    CAPTURE(seed, options.fuse, options.compilation);
    const Evaluation& result = results.emplace_back(gradient_of(model, options));
    REQUIRE(result.faults.empty());
    for (Index entry = 0; entry < batch; ++entry) {
      const double slope = std::inner_product(model.direction.begin(), model.direction.end(),
                                              &result.gradient[entry * count], 0.0);
      CHECK_THAT(result.objective[entry], WithinAbs(model.objective[entry].value, 1e-10));
      CHECK_THAT(slope, WithinAbs(model.objective[entry].slope, 1e-10));
    }
    check_close(result.gradient, results[0].gradient, 1e-11);
  }

  CAPTURE(seed);
  const Evaluation last = gradient_of(model, {.compilation = Compilation::never}, batch - 1);
  CHECK(last.objective[0] == results[1].objective.back());
  CHECK(std::ranges::equal(last.gradient, std::span(results[1].gradient).last(count)));
#ifdef KNODE_BACKEND_CUDA
  if (detail::fusion::CompiledKernel::matches_interpreter()) {
    CHECK(results[2].objective == results[1].objective);
    CHECK(results[2].gradient == results[1].gradient);
  }
#endif
}

TEST_CASE("a fault names the same node and element however the graph is computed", "[fusion]") {
  std::size_t met = 0;
  for (unsigned seed = 100; seed < (is_sanitized ? 116U : 130U); ++seed) {
    const RandomGraph model(seed, true);
    met += model.faults().size();
    for (const EvaluatorOptions& options : all_ways()) {
      CAPTURE(seed, options.fuse, options.compilation);
      std::vector<std::array<Index, 3>> found;
      for (const Fault& fault : gradient_of(model, options).faults)
        found.push_back({fault.entry, fault.node, fault.element});
      CHECK(found == model.faults());
    }
  }
  CHECK(met > 20);
}

}  // namespace knode::test
