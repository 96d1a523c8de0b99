#include <knode/graph/detail/constraints.hpp>
#include <knode/graph/detail/traversal.hpp>
#include <knode/graph/evaluator.hpp>
#include <knode/inference/detail/hints.hpp>
#include <knode/parallel/ranks.hpp>

#include <limits>

namespace knode::detail::inference {
namespace {

struct Squares : graph::LeastSquares {
  double weight;
};

// Returns the objective's terms as sums of squares. The result is empty unless all terms that
// depend on a free parameter are such sums.
std::vector<Squares> squares_of(const Graph& graph) {
  std::map<int, graph::LeastSquares> offers;
  for (const graph::Observation& observation : graph.observations()) {
    const auto [place, is_new] =
        offers.try_emplace(observation.statistic.node(), observation.least_squares);
    if (!is_new) place->second = {};
  }
  std::vector<double> weights(graph.size());
  for (const graph::Term& term : graph.terms()) weights[term.value.node()] += term.weight;
  std::vector<bool> moves(graph.size());
  for (const Parameter& parameter : graph.parameters())
    moves[parameter.node] = moves[parameter.node] || !parameter.fixed;
  for (int n = 0; n < graph.size(); ++n) {
    for (const Value& input : graph.vertex(n).node.inputs)
      moves[n] = moves[n] || moves[input.node()];
  }

  std::vector<Squares> all;
  for (int n = graph.size() - 1; n >= 0; --n) {
    if (weights[n] == 0 || !moves[n]) continue;
    const Node& node = graph.vertex(n).node;
    if (offers.contains(n) && offers[n].mean && weights[n] > 0) {
      all.push_back({offers[n], weights[n]});
    } else if (node.adds_elements) {
      for (const Value& input : node.inputs) weights[input.node()] += weights[n];
    } else {
      return {};
    }
  }
  return all;
}

class GraphHints : public Hints {
 public:
  explicit GraphHints(Evaluator& evaluator)
      : evaluator_(evaluator), n_(std::ssize(evaluator.variables())) {}

  Vector constraint_widths() const override {
    Vector widths;
    for (const Index p : evaluator_.variables())
      widths.push_back(evaluator_.graph().parameters()[p].sigma.value_or(infinity));
    return widths;
  }

  std::vector<Index> kinked_variables() const override {
    const Graph& graph = evaluator_.graph();
    const std::vector<bool> kinked = graph::kinked_sources(graph);
    std::vector<Index> variables;
    for (Index v = 0; v < n_; ++v) {
      if (kinked[graph.parameters()[evaluator_.variables()[v]].node]) variables.push_back(v);
    }
    return variables;
  }

  void agree(std::span<double> numbers) const override {
    if (evaluator_.graph().split().spans_ranks()) parallel::take_from_first_rank(numbers);
  }

  bool measure(GaussNewton& result, const Vector& x, const Box& box) override {
    if (!squares_) prepare();
    if (squares_->empty()) return false;
    const Vector centre = means_at(x), roots = root_weights();
    ++result.evaluations;
    if (!all_finite(centre)) return false;
    const double length = std::sqrt(
        sum_of(0, bins_, [&](Index k) { return roots[k] * centre[k] * roots[k] * centre[k]; }));
    result.noise = std::numeric_limits<double>::epsilon() * length;

    const Vector jacobian = differentiate(result, x, box, centre, roots, std::max(length, 100.0));
    const auto column = [&](Index i) { return std::span(jacobian).subspan(i * bins_, bins_); };
    result.matrix = Matrix(n_);
    for (Index i = 0; i < n_; ++i) {
      for (Index j = 0; j <= i; ++j)
        result.matrix(i, j) = result.matrix(j, i) = 2 * dot(column(i), column(j));
    }
    for (Index i = 0; i < n_; ++i) {
      for (const auto& [j, precision] : precision_[i]) result.matrix(i, j) += 2 * precision;
    }
    return all_finite(result.matrix.values);
  }

 private:
  void prepare() {
    // The host holds the derivatives of all bins, and multiplies them.
    constexpr Index most_derivatives = Index{1} << 23;
    squares_ = squares_of(evaluator_.graph());
    for (const Squares& squares : *squares_) {
      means_.push_back(squares.mean);
      bins_ += squares.mean.shape().size();
    }
    if (bins_ * n_ > most_derivatives) squares_->clear();
    precision_ = graph::VariableConstraints(evaluator_.graph().parameters(), evaluator_.variables())
                     .precision;
  }

  // Returns the rows of a value that is up to date, or its only row if the batch shares the value.
  Vector download(const Value& value) const {
    Vector rows = evaluator_.download(value).values();
    agree(rows);
    return rows;
  }

  // Returns a row with the expectations of all bins for each point. The row of an invalid point
  // holds a NaN.
  Vector means_at(std::span<const double> points) {
    Vector rows(points.size() / n_ * bins_);
    for (Index first = 0, count = std::ssize(points) / n_; first < count;) {
      const Index batch = std::min(evaluator_.capacity(), count - first);
      evaluator_.set_points(points.subspan(first * n_, batch * n_));
      const std::vector<Fault> faults = evaluator_.compute(means_);
      Index offset = first * bins_;
      for (const Value& mean : means_) {
        const Vector part = download(mean);
        const Index size = mean.shape().size();
        for (Index b = 0; b < batch && size > 0; ++b)
          std::copy_n(&part[b * size % std::ssize(part)], size, &rows[offset + b * bins_]);
        offset += size;
      }
      for (const Fault& fault : faults) rows[(first + fault.entry) * bins_] = not_a_number;
      first += batch;
    }
    return rows;
  }

  // Returns the square root of each bin's weight at the Evaluator's point.
  Vector root_weights() {
    Vector roots;
    for (const auto& squares : *squares_) {
      Vector variances{1};
      if (squares.variance && evaluator_.compute({squares.variance}).empty())
        variances = download(squares.variance);
      for (Index k = 0; k < squares.mean.shape().size(); ++k) {
        const double root = std::sqrt(squares.weight / variances[k % std::ssize(variances)]);
        roots.push_back(std::isfinite(root) ? root : 0);
      }
    }
    return roots;
  }

  // Returns the weighted derivatives of all bins, with a row for each variable. `length` is the
  // weighted norm of the expectations. A forward difference is most accurate if it changes the
  // expectations by about 1e-7 of that norm.
  Vector differentiate(GaussNewton& result, const Vector& x, const Box& box, const Vector& centre,
                       const Vector& roots, double length) {
    Vector jacobian(n_ * bins_);
    std::vector<Index> open;
    for (Index i = 0; i < n_; ++i) {
      if (!box.pins(i)) open.push_back(i);
    }
    for (int passes_left = 3; passes_left > 0 && !open.empty(); --passes_left) {
      Vector points;
      for (const Index i : open) {
        const double step = std::max(result.steps[i], 1e-14 * std::abs(x[i]));
        const bool up = box.upper[i] - x[i] >= std::min(step, x[i] - box.lower[i]);
        points.insert(points.end(), x.begin(), x.end());
        points.end()[i - n_] = std::clamp(x[i] + (up ? step : -step), box.lower[i], box.upper[i]);
      }
      const Vector means = means_at(points);
      result.evaluations += std::ssize(open);
      std::vector<Index> again;
      for (Index r = 0; r < std::ssize(open); ++r) {
        const Index i = open[r];
        const double step = points[r * n_ + i] - x[i];
        const auto row = std::span(jacobian).subspan(i * bins_, bins_);
        for (Index k = 0; k < bins_; ++k)
          row[k] = roots[k] * (means[r * bins_ + k] - centre[k]) / step;
        const double change = std::abs(step) * std::sqrt(dot(row, row)) / length;
        double ideal = std::abs(step) * (std::isnan(change) ? 1e-3 : std::min(1e-7 / change, 1e4));
        // Even if a variable has little effect, the expectations may be nonlinear in it over its
        // own size.
        if (x[i] != 0) ideal = std::min(ideal, std::max(1e-4 * std::abs(x[i]), std::abs(step)));
        if (std::isnan(change)) std::ranges::fill(row, 0);
        if (!(ideal < 300 * std::abs(step) && ideal > std::abs(step) / 300)) again.push_back(i);
        if (std::isnormal(ideal)) result.steps[i] = ideal;
      }
      open = std::move(again);
    }
    return jacobian;
  }

  Evaluator& evaluator_;
  Index n_, bins_ = 0;
  std::optional<std::vector<Squares>> squares_;  ///< found when they are first needed
  std::vector<Value> means_;
  graph::SparseMatrix::Rows precision_;
};

}  // namespace

std::shared_ptr<Hints> hints_of(Evaluator& evaluator) {
  return std::make_shared<GraphHints>(evaluator);
}

}  // namespace knode::detail::inference
