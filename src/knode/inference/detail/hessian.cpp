#include <knode/inference/detail/hessian.hpp>

#include <optional>

namespace knode::detail::inference {
namespace {

constexpr int most_passes = 8;

class Column {
 public:
  Column(const CurvatureRequest& request, Index variable)
      : request_(&request),
        i_(variable),
        step_(request.curvature.relative_step * request.curvature.scales[variable]) {}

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
  bool take(const Probe& probe, Differences purpose) {
    const Point above = answer(probe, above_), below = answer(probe, below_);
    const double width = above.x[i_] - below.x[i_];
    if (width == 0) {
      step_ /= 100;
      return false;
    }
    const double second = (above.gradient[i_] - below.gradient[i_]) / width;
    Curvature& curvature = request_->curvature;
    const double scale = std::sqrt(2 / std::abs(second)), ideal = curvature.relative_step * scale;
    // Forward differences only seed a search, for which a much longer step is still good.
    const double longest = purpose == Differences::forward ? 300 : 30;
    const bool too_long = step_ > longest * ideal && step_ > smallest_step();
    const bool too_short = step_ < ideal / 30 && width > step_ / 2;
    if (too_long || too_short) {
      step_ = std::clamp(ideal, step_ / 1e4, step_ * 1e4);
      return false;
    }
    if (!std::isnormal(second)) return true;
    curvature.scales[i_] = scale;
    curvature.steps[i_] = step_;
    for (Index j = 0; j < curvature.hessian.size; ++j) {
      curvature.hessian(i_, j) = (above.gradient[j] - below.gradient[j]) / width;
    }
    return true;
  }

 private:
  double smallest_step() const { return 1e-13 * std::abs(request_->point.x[i_]); }

  std::optional<Index> ask_at(Probe& probe, double position) const {
    Vector x = request_->point.x;
    if (position == x[i_]) return std::nullopt;
    x[i_] = position;
    ++request_->curvature.evaluations;
    return probe.add(request_->curvature.id, x);
  }

  // Where a side is missing or invalid, the centre stands in for it.
  Point answer(const Probe& probe, std::optional<Index> row) const {
    if (row) {
      if (Point point = probe[*row]; point.valid()) return point;
    }
    return request_->point;
  }

  const CurvatureRequest* request_;
  Index i_;
  double step_;
  std::optional<Index> above_, below_;
};

void symmetrize(Matrix& hessian) {
  for (Index i = 0; i < hessian.size; ++i) {
    for (Index j = 0; j < i; ++j) {
      const bool measured = hessian(i, i) != 0 && hessian(j, j) != 0;
      hessian(i, j) = hessian(j, i) = measured ? (hessian(i, j) + hessian(j, i)) / 2 : 0;
    }
  }
}

}  // namespace

void Curvature::vary_steps() {
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (steps[i] > 0) scales[i] = 4 * steps[i] / relative_step;
  }
}

void measure_curvature(Objective& objective, std::span<const CurvatureRequest> requests,
                       Differences differences) {
  std::vector<Column> open;
  for (const CurvatureRequest& request : requests) {
    request.curvature.hessian = Matrix(std::ssize(request.point.x));
    request.curvature.steps.assign(request.point.x.size(), 0);
    for (Index i = 0; i < request.curvature.hessian.size; ++i) {
      if (!request.box.pins(i)) open.emplace_back(request, i);
    }
  }
  for (int pass = 0; pass < most_passes && !open.empty(); ++pass) {
    Probe probe;
    for (Column& column : open) column.ask(probe, pass == 0 ? differences : Differences::central);
    probe.run(objective);
    std::vector<Column> unfinished;
    for (Column& column : open) {
      if (!column.take(probe, differences)) unfinished.push_back(column);
    }
    open = std::move(unfinished);
  }
  for (const CurvatureRequest& request : requests) symmetrize(request.curvature.hessian);
}

}  // namespace knode::detail::inference
