// A bin of weighted events has the variance S, the sum of its squared weights, and not the mu that
// a statistic of counts assumes. Half the variance of the statistic's gradient is then the Hessian
// of sum S (mu / mu0 - 1)^2 at mu0, which is the function that Weighting::scores asks for.

#include <knode/arrays/arithmetic.hpp>
#include <knode/core/detail/launch.hpp>
#include <knode/graph/detail/caution.hpp>
#include <knode/graph/detail/traversal.hpp>
#include <knode/spectra/histogram.hpp>
#include <knode/statistics/detail/weighted_counts.hpp>

namespace knode::detail::statistics {
namespace {

enum Input { plain, expectation, squared_weights };

bool is_weighted_histogram(const Node& node) {
  return node.op == "histogram" && node.inputs.size() == 3;
}

// How the weighted histograms of a graph reach some data.
class WeightPaths {
 public:
  explicit WeightPaths(const Value& data) : data_(data), graph_(data.graph()) {
    const std::vector<bool> needed = graph::ancestors(graph_, {data});
    for (int n = 0; n <= data.node(); ++n) {
      if (!needed[n]) continue;
      const Node& node = graph_.vertex(n).node;
      const auto weighted = [&](const Value& input) { return has_weights(input); };
      if (is_weighted_histogram(node)) {
        variances_[n];
      } else if (std::ranges::any_of(node.inputs, weighted)) {
        variances_[n];
        const bool rebins = node.op == "rebin" && std::ranges::count_if(node.inputs, weighted) == 1;
        are_sums_ &= node.adds_elements || (rebins && has_weights(node.inputs[0]));
      }
    }
  }

  bool exist() const { return !variances_.empty(); }
  /// Returns whether the data are only sums of bins, so that their variances add up in the same
  /// way.
  bool are_sums() const { return are_sums_; }

  /// Adds the nodes that sum the variances, and returns the data's variance. Counts without weights
  /// are their own variance.
  Value variance() {
    for (auto& [n, variance] : variances_) {
      Node node = graph_.vertex(n).node;
      std::vector<Value>& in = node.inputs;
      if (is_weighted_histogram(node)) {
        variance = histogram(in[0], in[1], product({in[2], in[2]}));
        continue;
      }
      for (Value& input : in) input = has_weights(input) ? variances_.at(input.node()) : input;
      variance =
          node.forward || node.description ? graph_.add(node) : graph_.view(in[0], node.outputs[0]);
    }
    return variances_.at(data_.node());
  }

 private:
  bool has_weights(const Value& value) const { return variances_.contains(value.node()); }

  Value data_;
  Graph& graph_;
  std::map<int, Value> variances_;  ///< by the nodes that weights reach
  bool are_sums_ = true;
};

double* anchor_of(const Frame& frame) {
  return std::any_cast<const std::shared_ptr<Buffer>&>(frame.state)->data();
}

// Returns the factor on (mu - mu0)^2.
KOKKOS_INLINE_FUNCTION double score_weight(double squares, double anchor) {
  return squares == 0 || anchor == 0 ? 0 : squares / anchor / anchor;
}

void forward(const Context& context, const Frame& frame) {
  const Source statistic = frame.in[plain], mu = frame.in[expectation];
  const Source squares = frame.in[squared_weights];
  const Target result = frame.out[0];
  double* anchor = anchor_of(frame);
  const Index bins = frame.in[expectation].size();
  if (frame.weighting == Weighting::anchor) {
    for_each_tile(
        "knode::weighted_counts::anchor", context, {1, bins},
        KOKKOS_LAMBDA(const Tile& tile) { tile.for_each([&](Index i) { anchor[i] = mu[0][i]; }); });
  }
  // A dry run must find the memory that the scores need.
  const bool scores = frame.weighting == Weighting::scores || context.dry_run();
  sum_tiles(
      "knode::weighted_counts", context, {frame.out[0].batch, scores ? bins : 0},
      KOKKOS_LAMBDA(const Tile& tile) {
        return tile.sum(pairs(mu[tile.entry], squares[tile.entry]), [&](Index i, Pair bin) {
          const double shift = bin.first - anchor[i];
          return score_weight(bin.second, anchor[i]) * shift * shift;
        });
      },
      KOKKOS_LAMBDA(Index b, double sum) { *result[b] = scores ? sum : *statistic[b]; });
}

void backward(const Context& context, const Frame& frame) {
  const bool scores = frame.weighting == Weighting::scores;
  const ArrayRef& wanted = frame.in_adjoint[scores ? expectation : plain];
  if (!wanted) return;
  const Source mu = frame.in[expectation], squares = frame.in[squared_weights];
  const Source seed = frame.out_adjoint[0];
  const Target adjoint = wanted;
  const double* anchor = anchor_of(frame);
  for_each_tile(
      "knode::weighted_counts::backward", context, {frame.out[0].batch, wanted.size()},
      KOKKOS_LAMBDA(const Tile& tile) {
        const Index b = tile.entry;
        tile.inspect([&](Index i) {
          // A factor on the statistic enters the variance of its gradient twice.
          const double slope = scores ? *seed[b] * 2 * score_weight(squares[b][i], anchor[i]) *
                                            (mu[b][i] - anchor[i])
                                      : 1;
          adjoint[b][i] += *seed[b] * slope;
        });
      });
}

}  // namespace

Value account_for_weights(const Value& statistic, const BinnedData& data) {
  using Occasion = graph::Caution::Occasion;
  WeightPaths paths(data.n);
  if (!data.counts || !paths.exist()) return statistic;
  graph::add_warnings(
      statistic, Occasion::toys,
      {"its data are sums of weights, but toys draw plain counts, which fluctuate differently"});
  if (!data.is_builtin || !paths.are_sums() || data.covariance ||
      graph::depends_on_free_parameters(data.n)) {
    graph::add_warnings(
        statistic, Occasion::fits,
        {"its data come from a weighted histogram, but the errors are those of plain counts; use "
         "a chi2 whose 'variance' comes from a histogram of the squared weights"});
    return statistic;
  }
  return statistic.graph().add({.op = statistic.graph().vertex(statistic.node()).node.op,
                                .inputs = {statistic, data.mu, paths.variance()},
                                .outputs = {Shape()},
                                .forward = forward,
                                .backward = backward,
                                .prepare =
                                    [](const ExecutionSpace&, const Frame& frame) {
                                      return std::make_shared<Buffer>(
                                          "knode::weighted_counts::anchor",
                                          frame.in[expectation].size());
                                    },
                                .weighted = true});
}

}  // namespace knode::detail::statistics
