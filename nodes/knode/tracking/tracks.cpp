#include <knode/core/detail/text.hpp>
#include <knode/core/numbers.hpp>
#include <knode/tracking/tracks.hpp>

#include <cmath>
#include <numeric>

namespace knode {

Plane Plane::at_z(double z, double angle) {
  const double cosine = std::cos(angle), sine = std::sin(angle);
  return {{0, 0, z}, {cosine, sine, 0}, {-sine, cosine, 0}};
}

void Plane::check() const {
  const auto dot = [](const Point& a, const Point& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  };
  detail::require(std::isfinite(dot(origin, origin)), "a plane's origin must be finite");
  const double defect = std::abs(dot(u, u) - 1) + std::abs(dot(v, v) - 1) + std::abs(dot(u, v));
  detail::require(defect < detail::tracking::axes_rounding,
                  "a plane's axes must have length 1 and be at right angles, to ",
                  detail::tracking::axes_rounding);
}

namespace detail::tracking {

void check_options(std::string_view function, const StepOptions& options) {
  constexpr double least_tolerance = 1e-12;
  constexpr Index most_steps = 1'000'000'000;
  require(options.tolerance >= least_tolerance && options.tolerance < infinity, function,
          ": the tolerance must be at least ", least_tolerance, " cm and finite, not ",
          options.tolerance);
  require(options.max_steps > 0 && options.max_steps <= most_steps, function,
          ": max_steps must be from 1 to ", most_steps, ", not ", options.max_steps);
  require(options.max_turns > 0, function, ": max_turns must be positive, not ", options.max_turns);
}

void check_cut(std::string_view function, const std::optional<double>& outlier_cut) {
  const double cut = outlier_cut.value_or(1);
  require(cut > 0 && cut < infinity, function, ": the outlier cut must be positive, not ", cut);
}

void check_shape(std::string_view function, std::string_view name, const Shape& shape,
                 const Shape& expected) {
  require(shape.squeezed() == expected.squeezed() || (shape.size() == 0 && expected.size() == 0),
          function, ": '", name, "' has the shape ", shape, ", not ", expected);
}

Index point_count(std::string_view function, std::string_view name, const Shape& shape) {
  require(shape.size() == 0 || shape == Shape{3} || (shape.rank() == 2 && shape[1] == 3), function,
          ": '", name, "' has the shape ", shape, ", not [n, 3]");
  return shape.size() / 3;
}

std::optional<Shape> shape_of(const ConstArrayRef& array) {
  // An empty View has no memory.
  return array || array.size() == 0 ? std::optional(array.shape) : std::nullopt;
}

std::optional<Shape> shape_of(const Value& value) {
  return value ? std::optional(value.shape()) : std::nullopt;
}

namespace {

Index check_shapes(std::string_view function, const Tracks<std::optional<Shape>>& shapes) {
  require(shapes.position && shapes.momentum && shapes.charge, function,
          ": tracks need a position, a momentum and a charge");
  const Index n = point_count(function, "position", *shapes.position);
  require(n != 1 || shapes.momentum->size() <= 3, function,
          ": 'position' has one row, but 'momentum' has the shape ", *shapes.momentum,
          "; each track needs its own position");
  check_shape(function, "momentum", *shapes.momentum, {n, 3});
  if (shapes.charge->size() != 1) check_shape(function, "charge", *shapes.charge, {n});
  if (shapes.covariance) check_shape(function, "covariance", *shapes.covariance, {n, 5, 5});
  if (shapes.axes && *shapes.axes != Shape{2, 3})
    check_shape(function, "axes", *shapes.axes, {n, 2, 3});
  return n;
}

template <class Array>
Tracks<std::optional<Shape>> shapes_of(const Tracks<Array>& tracks) {
  return {shape_of(tracks.position), shape_of(tracks.momentum), shape_of(tracks.charge),
          shape_of(tracks.covariance), shape_of(tracks.axes)};
}

}  // namespace

Index check_tracks(std::string_view function, const Tracks<ConstArrayRef>& tracks) {
  return check_shapes(function, shapes_of(tracks));
}

Index check_tracks(std::string_view function, const Tracks<Value>& tracks) {
  return check_shapes(function, shapes_of(tracks));
}

Index check_results(std::string_view function, std::initializer_list<ResultCheck> results,
                    std::initializer_list<ConstArrayRef> inputs) {
  const ResultCheck& first = *results.begin();
  require(first.array || first.shape.size() == 0, function, ": it needs the result '", first.name,
          "'");
  check_batches(function, first.array, inputs);
  for (const auto& [name, array, shape] : results) {
    if (!array) continue;
    check_shape(function, name, array.shape, shape);
    require(array.batch == first.array.batch, function, ": '", name, "' has a batch of ",
            array.batch, ", and '", first.name, "' one of ", first.array.batch);
    check_distinct(function, array, inputs);
  }
  return first.array.batch;
}

SparseInputs::SparseInputs(std::initializer_list<Value> values) {
  for (const Value& value : values) {
    positions_.push_back(value ? static_cast<int>(present_.size()) : -1);
    if (value) present_.push_back(value);
  }
}

SparseOutputs::SparseOutputs(std::initializer_list<std::optional<Shape>> shapes) {
  for (const std::optional<Shape>& shape : shapes) {
    positions_.push_back(shape ? static_cast<int>(present_.size()) : -1);
    if (shape) present_.push_back(*shape);
  }
}

}  // namespace detail::tracking
}  // namespace knode
