#include <knode/core/numbers.hpp>
#include <knode/inference/detail/hessian.hpp>
#include <knode/inference/detail/step_rules.hpp>

#include <optional>

namespace knode::detail::inference {
namespace {

constexpr int most_passes = 10;

// One end of a difference.
struct End {
  double x, value;
  std::span<const double> gradient;
};

class Column {
 public:
  Column(const CurvatureRequest& request, Index variable)
      : request_(&request),
        i_(variable),
        step_(request.curvature.variation * request.curvature.steps[variable]),
        adapts_(step_ == 0) {
    if (adapts_) step_ = request.curvature.relative_step * request.curvature.scales[variable];
  }

  void ask(Probe& probe, Differences differences) {
    const double x = request_->point.x[i_];
    step_ = std::max(step_, smallest_step());
    const double above = std::min(x + step_, request_->box.upper[i_]);
    const double below = std::max(x - step_, request_->box.lower[i_]);
    const bool central = differences == Differences::central, up = above - x >= x - below;
    above_ = central || up ? ask_at(probe, above) : std::nullopt;
    below_ = central || !up ? ask_at(probe, below) : std::nullopt;
  }

  /// Returns whether the column is finished.
  bool take(Probe& probe, Differences purpose) {
    const End above = answer(probe, above_), below = answer(probe, below_);
    const double width = above.x - below.x;
    if (width == 0) {
      step_ /= 100;
      return false;
    }
    const double second = (above.gradient[i_] - below.gradient[i_]) / width;
    Curvature& curvature = request_->curvature;
    const double scale = std::sqrt(2 / std::abs(second)), ideal = curvature.relative_step * scale;
    // Forward differences mostly seed a search, for which a much longer step is still good.
    const double longest = purpose == Differences::forward ? 300 : 30;
    const bool too_long = step_ > longest * ideal && step_ > smallest_step();
    const bool too_short = step_ < ideal / 30 && width > step_ / 2;
    if (adapts_ && (too_long || too_short)) {
      adapt(ideal);
      return false;
    }
    if (!std::isnormal(second)) return true;
    curvature.scales[i_] = scale;
    curvature.steps[i_] = step_;
    const std::span<double> row = curvature.hessian.row(i_);
    const double per_width = 1 / width;
    for (std::size_t j = 0; j < row.size(); ++j)
      row[j] = (above.gradient[j] - below.gradient[j]) * per_width;
    curvature.diagonal[i_] = row[i_];
    const bool is_invalid = (above_ && !probe.valid(*above_)) || (below_ && !probe.valid(*below_));
    curvature.is_irregular[i_] = curvature.relative_step == smooth_step &&
                                 (is_invalid || seems_irregular(above, second, scale) ||
                                  seems_irregular(below, second, scale));
    return true;
  }

 private:
  double smallest_step() const { return 1e-13 * std::abs(request_->point.x[i_]); }

  // Moves the step towards the ideal one. The change is limited, since the curvature may differ at
  // another step. The limit grows while the step keeps changing in the same direction, so that a
  // few passes find the step for a variable of any size.
  void adapt(double ideal) {
    (ideal > step_ ? too_short_ : too_long_) = step_;
    step_ = std::clamp(ideal, step_ / most_change_, step_ * most_change_);
    if (step_ < 10 * too_short_ || 10 * step_ > too_long_) {
      if (too_short_ > 0 && too_long_ < infinity)
        step_ = std::sqrt(too_short_) * std::sqrt(too_long_);
    }
    most_change_ = std::min(most_change_ * most_change_, 1e32);
  }

  // Returns whether the curvature seems to change many times over within one scale, judging by the
  // slopes or by the values. For a single Poisson count, both measures of that change are 2.
  bool seems_irregular(const End& end, double second, double scale) const {
    const Point& centre = request_->point;
    const double move = end.x - centre.x[i_], rise = end.gradient[i_] - centre.gradient[i_];
    if (std::abs(move) < step_ / 2) return false;
    const double by_slopes = 2 * (rise - second * move) / (move * move);
    const double excess = end.value - centre.value - move * (centre.gradient[i_] + rise / 2);
    const double by_values =
        std::abs(excess) > rounding_of(centre.value) ? 12 * excess / move / move / move : 0;
    return std::max(std::abs(by_slopes), std::abs(by_values)) * scale > 20 * std::abs(second);
  }

  std::optional<Index> ask_at(Probe& probe, double position) const {
    if (position == request_->point.x[i_]) return std::nullopt;
    ++request_->curvature.evaluations;
    const Index row = probe.add(request_->curvature.id, request_->point.x);
    probe.x(row)[i_] = position;
    return row;
  }

  // Where a side is missing or invalid, the centre stands in for it.
  End answer(Probe& probe, std::optional<Index> row) const {
    if (row && probe.valid(*row))
      return {probe.x(*row)[i_], probe.value(*row), probe.gradient(*row)};
    return {request_->point.x[i_], request_->point.value, request_->point.gradient};
  }

  const CurvatureRequest* request_;
  Index i_;
  double step_, most_change_ = 1e4;
  bool adapts_;
  double too_short_ = 0, too_long_ = infinity;  ///< the last steps that proved too short or long
  std::optional<Index> above_, below_;
};

// Works on tiles of the matrix, which stay in the cache.
void symmetrize(Curvature& curvature) {
  constexpr Index tile = 32;
  Matrix& hessian = curvature.hessian;
  for (Index top = 0; top < hessian.size; top += tile) {
    for (Index left = 0; left <= top; left += tile) {
      for (Index i = top; i < std::min(top + tile, hessian.size); ++i) {
        for (Index j = left; j < std::min(left + tile, i); ++j) {
          const bool measured = curvature.diagonal[i] != 0 && curvature.diagonal[j] != 0;
          hessian(i, j) = hessian(j, i) = measured ? (hessian(i, j) + hessian(j, i)) / 2 : 0;
        }
      }
    }
  }
}

}  // namespace

void measure_curvature(Objective& objective, std::span<const CurvatureRequest> requests,
                       Differences differences) {
  std::vector<Column> open;
  Index n = 1;
  for (const auto& request : requests) {
    n = std::ssize(request.point.x);
    request.curvature.hessian = Matrix(n);
    request.curvature.diagonal = Vector(n);
    request.curvature.steps.resize(n);
    request.curvature.is_irregular.assign(n, false);
    for (Index i = 0; i < n; ++i) {
      if (!request.box.pins(i)) open.emplace_back(request, i);
    }
    request.curvature.steps = Vector(n);
    request.curvature.variation = 0;
  }
  Probe probe;
  for (int pass = 0; pass < most_passes && !open.empty(); ++pass) {
    std::vector<Column> unfinished;
    for (auto first = open.begin(), end = first; first != open.end();) {
      probe.clear();
      while (end != open.end() && probe.size() + 2 <= rows_in_cache(n))
        end++->ask(probe, pass == 0 ? differences : Differences::central);
      probe.run(objective);
      for (; first != end; ++first) {
        if (!first->take(probe, differences)) unfinished.push_back(*first);
      }
    }
    open = std::move(unfinished);
  }
  for (const CurvatureRequest& request : requests) symmetrize(request.curvature);
}

}  // namespace knode::detail::inference
