#include <knode/core/detail/dense.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/graph/detail/graph_copy.hpp>
#include <knode/graph/detail/traversal.hpp>
#include <knode/graph/evaluator.hpp>
#include <knode/linalg/matrix_product.hpp>
#include <knode/linalg/transpose.hpp>
#include <knode/statistics/covariance.hpp>

#include <algorithm>
#include <set>

namespace knode {
namespace {

using namespace detail;
using namespace detail::statistics;

// How far some parameters move for one sigma of a source.
using Direction = std::map<Index, double>;

constexpr double step = 0.1;
constexpr struct {
  double offset, weight;
} stencil[] = {{step / 2, 4 / (3 * step)},
               {-step / 2, -4 / (3 * step)},
               {step, -1 / (6 * step)},
               {-step, 1 / (6 * step)}};
constexpr Index points = std::size(stencil);

std::vector<Direction> directions_of(const Parameters& parameters, const std::set<Index>& chosen) {
  std::vector<Direction> directions;
  for (const auto& [members, covariance] : parameters.constraints()) {
    std::vector<Index> kept;
    for (Index k = 0; k < std::ssize(members); ++k) {
      if (chosen.contains(members[k])) kept.push_back(k);
    }
    const Cholesky root(Matrix(std::ssize(members), covariance).block(kept));
    for (Index j = 0; j < std::ssize(kept); ++j) {
      Direction& direction = directions.emplace_back();
      for (Index i = j; i < std::ssize(kept); ++i) direction[members[kept[i]]] = root.lower(i, j);
    }
  }
  return directions;
}

class Differences {
 public:
  Differences(Value in, std::set<Index> chosen) : in_(in), chosen_(std::move(chosen)) {}

  // The last result is kept, since every Evaluator of the graph asks for it.
  const HostArray& at(std::span<const double> values) {
    if (std::ranges::equal(values, values_)) return slopes_;
    graph::GraphCopy copy(in_.graph());
    copy.set_parameters(values);
    const Value in = copy(in_);
    const std::vector<Direction> directions = directions_of(copy.graph().parameters(), chosen_);
    // Only what a set of parameters touches is recomputed for its sources.
    std::map<std::set<int>, std::vector<Index>> sources;
    for (Index s = 0; s < std::ssize(directions); ++s) {
      std::set<int> nodes;
      for (const auto& [p, length] : directions[s]) nodes.insert(copy.graph().parameters()[p].node);
      sources[nodes].push_back(s);
    }
    values_.clear();
    slopes_ = HostArray::zeros({std::ssize(directions), in.shape().size()});
    for (const auto& [nodes, rows] : sources) measure(in, directions, rows);
    values_.assign(values.begin(), values.end());
    return slopes_;
  }

 private:
  void measure(const Value& in, const std::vector<Direction>& directions,
               const std::vector<Index>& rows) {
    constexpr double batch_bytes = on_gpu ? 1 << 30 : 64 << 20;
    const Graph& graph = in.graph();
    std::vector<Index> moved;
    for (const auto& [p, length] : directions[rows[0]]) moved.push_back(p);
    EvaluatorOptions options{.varying = graph::parameter_values(graph, moved)};
    const Index total = points * std::ssize(rows), size = in.shape().size();
    options.batch = Evaluator::batch_within(graph, options, total, batch_bytes);
    Evaluator evaluator(graph, options);

    for (Index first = 0; first < total; first += options.batch) {
      const Index end = std::min(first + options.batch, total);
      std::vector<double> batch;
      for (Index i = first; i < end; ++i) {
        const Direction& direction = directions[rows[i / points]];
        for (const Index p : evaluator.variables()) {
          const double length = direction.contains(p) ? direction.at(p) : 0;
          batch.push_back(graph.parameters()[p].value + stencil[i % points].offset * length);
        }
      }
      evaluator.set_points(batch);
      if (const std::vector<Fault> faults = evaluator.compute({in}); !faults.empty()) {
        const Index p = directions[rows[(first + faults[0].entry) / points]].begin()->first;
        throw ComputeError(text(faults[0].message, ", when '", graph.parameters()[p].name,
                                "' is moved by up to ", step, " sigma for a covariance"));
      }
      const HostArray values = evaluator.read(in);
      const Index stride = values.size() > size ? size : 0;
      for (Index i = first; i < end; ++i) {
        for (Index k = 0; k < size; ++k) {
          slopes_[rows[i / points] * size + k] +=
              stencil[i % points].weight * values[(i - first) * stride + k];
        }
      }
    }
  }

  Value in_;
  std::set<Index> chosen_;
  std::vector<double> values_;
  HostArray slopes_;
};

Results build(const Arguments& a) {
  std::vector<std::string> names;
  for (const Setting& name : a["parameters"].list()) names.push_back(name.text());
  const Value slopes = jacobian(a.value("in"), names);
  Results results(covariance(slopes));
  results.ports.emplace_back("jacobian", slopes);
  return results;
}

}  // namespace

Value jacobian(const Value& in, const std::vector<std::string>& parameters) {
  const Parameters& all = in.graph().parameters();
  std::set<Index> chosen;
  for (const std::string& name : parameters) {
    for (const Index p : all.find(name)) {
      require(all[p].sigma.has_value(), "covariance: the parameter '", all[p].name,
              "' has no sigma");
      chosen.insert(p);
    }
  }
  require(!chosen.empty(), "covariance: it needs at least one parameter");
  const Shape shape{std::ssize(chosen), in.shape().size()};
  const auto differences = std::make_shared<Differences>(in, chosen);
  const auto take = [differences](std::span<const double> values) {
    return differences->at(values);
  };
  return in.graph().snapshot("jacobian", shape, take, {chosen.begin(), chosen.end()});
}

Value covariance(const Value& jacobian) { return matrix_product({transpose(jacobian), jacobian}); }

void detail::statistics::add_covariance_op(Registry& registry) {
  registry.add({"covariance",
                "The covariance that constrained parameters give to an array, frozen at the start; "
                "port jacobian",
                {{"in", "a prediction"}, {"parameters", "a list of parameters that have a sigma"}},
                build});
}

}  // namespace knode
