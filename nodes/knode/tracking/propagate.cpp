#include <knode/tracking/detail/extrapolator.hpp>
#include <knode/tracking/detail/mass_warnings.hpp>
#include <knode/tracking/detail/perigee.hpp>
#include <knode/tracking/propagate.hpp>

namespace knode {
namespace {

using namespace detail;
using namespace detail::tracking;
using Kind = Destination::Kind;

// What the two kernels share. A thread takes as many neighbouring tracks as a Pack has lanes.
struct Propagation {
  Stepping stepping;
  TrackArrays tracks;
  Index rows, total;
  Destination to;
  ResultRows position, momentum, path_length, status;

  KNODE_INLINE PackRows rows_of(Index pack) const { return {pack * lanes_of<Pack>, total, rows}; }

  KNODE_INLINE void store(const Row& row, const Track<Pack>& track, int l, double p,
                          double outcome) const {
    const double unless_invalid = outcome == code(TrackStatus::invalid) ? not_a_number : 1;
    Vector end = lane3(track.position, l);
    // This puts a track that has arrived exactly on its plane, to the last bit.
    if (outcome == code(TrackStatus::ok))
      end += to.surface.normal * (to.surface.level - dot(to.surface.normal, end));
    store3(position[row], end * unless_invalid);
    if (momentum) store3(momentum[row], unit(lane3(track.direction, l)) * (p * unless_invalid));
    if (path_length) *path_length[row] = lane(track.path, l) * unless_invalid;
    if (status) *status[row] = outcome;
  }
};

// The kernel for tracks without a covariance, in vacuum, and to any goal but a line.
struct PlainKernel : Propagation {
  KOKKOS_FUNCTION void operator()(Index pack) const {
    const PackRows own = rows_of(pack);
    Track<Pack> track{.status = splat<Pack>(code(TrackStatus::invalid))};
    for (int l = 0; l < own.count() && l < lanes_of<Pack>; ++l) {
      const GivenTrack given = tracks[own[l]];
      if (!given.is_valid()) continue;
      set_lane3(track.position, l, given.position);
      set_lane3(track.direction, l, given.direction);
      set_lane(track.bending, l, given.bending());
      set_lane(track.status, l, code(TrackStatus::ok));
    }
    DestinationGoal<Pack> goal(to);
    NoTangents none;
    follow(stepping, track, goal, none, track.status == 0, goal.aim(track));
    if (to.kind == Kind::cylinder) refine_arrival(track, goal.expand(track), track.status == 0);
    for (int l = 0; l < own.count() && l < lanes_of<Pack>; ++l)
      store(own[l], track, l, tracks[own[l]].momentum, lane(track.status, l));
  }
};

// The kernel for all other cases.
struct ExtrapolationKernel : Propagation {
  DetectorTable detector;
  double mass;
  Axes<double> plane;
  ResultRows covariance, axes, perigee, perigee_covariance;

  KOKKOS_FUNCTION void operator()(Index pack) const {
    const PackRows own = rows_of(pack);
    Extrapolator<Pack> state;
    for (int l = 0; l < own.count() && l < lanes_of<Pack>; ++l) state.load(l, tracks, own[l], mass);
    const Track<Pack>& track = state.track;
    DestinationGoal<Pack> goal(to);
    state.run(stepping, goal, detector.for_lanes<Pack>([&](int l) { return own[l].entry; }), [&] {
      if (to.kind == Kind::cylinder) return cylinder_axes(track.position);
      if (to.kind == Kind::line) return perigee_axes(splat<Pack>(to.axis), track.direction);
      Axes<Pack> result{splat<Pack>(plane.u), splat<Pack>(plane.v)};
      for (int l = 0; to.kind == Kind::length && l < lanes_of<Pack>; ++l) {
        set_lane3(result.u, l, tracks.axes(own[l]).u);
        set_lane3(result.v, l, tracks.axes(own[l]).v);
      }
      return result;
    });
    for (int l = 0; l < own.count() && l < lanes_of<Pack>; ++l) store_lane(own[l], state, l);
  }

  KNODE_INLINE void store_lane(const Row& row, const Extrapolator<Pack>& state, int l) const {
    const Track<Pack>& track = state.track;
    const Perigee at_line(to.axis, lane3(track.position, l) - to.point,
                          unit(lane3(track.direction, l)));
    double outcome = lane(track.status, l);
    if (outcome == code(TrackStatus::ok) && to.kind == Kind::line && !at_line.exists())
      outcome = code(TrackStatus::underdetermined);
    const double p = lane(state.momentum, l), charge = lane(state.charge, l);
    store(row, track, l, p, outcome);
    if (outcome != code(TrackStatus::ok)) {
      fill_row(covariance, row, 25, not_a_number);
      fill_row(axes, row, 6, not_a_number);
      fill_row(perigee, row, 5, not_a_number);
      fill_row(perigee_covariance, row, 25, not_a_number);
      return;
    }
    const auto store_errors = [&](double* result, const Symmetric<5>& matrix) {
      store_symmetric(result, matrix);
      if (tracks.lacks_momentum(row)) result[24] = infinity;
    };
    const Symmetric<5> errors = lane_matrix(state.covariance, l);
    if (covariance) store_errors(covariance[row], errors);
    if (axes) store_axes(axes[row], {lane3(state.axes.u, l), lane3(state.axes.v, l)});
    if (perigee) at_line.store(perigee[row], over(charge != 0 ? charge : 1, p));
    if (perigee_covariance)
      store_errors(perigee_covariance[row], at_line.covariance(errors, lane3(track.curvature, l)));
  }
};

Vector vector_of(const Point& point) { return load3(point.data()); }

void check_options(std::string_view function, const PropagateOptions& options) {
  const bool to_surface = options.to || options.to_radius;
  require(options.to.has_value() + options.length.has_value() + options.to_radius.has_value() +
                  options.to_line.has_value() ==
              1,
          function, ": it needs either a plane or a length, or else a radius or a line");
  if (options.to) options.to->check();
  require(std::isfinite(options.length.value_or(0)), function, ": the length must be finite");
  const double radius = options.to_radius.value_or(1);
  require(radius >= 1e-6 && radius <= 1e12, function,
          ": the radius must be from 1e-6 to 1e12 cm, not ", radius,
          "; for the z axis itself, go to a line");
  const auto [point, direction] = options.to_line.value_or(Line());
  const double norm = length(vector_of(direction));
  require(std::isfinite(size(vector_of(point)) + norm) && norm > 0, function,
          ": a line needs a finite point, and a finite direction that is not 0");
  require(to_surface || options.direction == Direction::nearest, function,
          options.length ? ": a length takes no direction; a negative one goes backwards"
                         : ": a line takes no direction; each track goes to its nearest approach");
  check_mass(function, options.mass);
  detail::tracking::check_options(function, options.steps);
}

Destination destination_of(const PropagateOptions& options) {
  constexpr double senses[] = {0, 1, -1};
  const double sense = senses[static_cast<int>(options.direction)];
  if (options.length) return {.kind = Kind::length, .length = *options.length};
  if (options.to_radius)
    return {.kind = Kind::cylinder,
            .surface = Quadric<double>::cylinder(*options.to_radius),
            .sense = sense};
  if (const auto& line = options.to_line)
    return {.kind = Kind::line,
            .point = vector_of(line->point),
            .axis = unit(vector_of(line->direction))};
  const auto& [origin, u, v] = options.to.value_or(Plane());
  const Vector normal = unit(cross(vector_of(u), vector_of(v)));
  return {.kind = Kind::plane, .surface = {normal, dot(normal, vector_of(origin))}, .sense = sense};
}

// Returns the number of tracks.
template <class Array>
Index checked(std::string_view function, const Array& detector, const Tracks<Array>& tracks,
              const PropagateOptions& options) {
  check_options(function, options);
  if (detector) check_detector(function, *shape_of(detector));
  return check_tracks(function, tracks);
}

struct FieldKernel {
  FieldLookup field;
  Index rows;
  InputRows points;
  ResultRows result;

  KOKKOS_FUNCTION void operator()(Index i) const {
    const Row row = Row::of(i, rows);
    const Vector point = load3(points[row]);
    const bool inside = Boundary(field.grid()).contains(point);
    const Vector b = inside ? field.sample<false, float>(point).b : Vector();
    store3(result[row], b * (size(point) < infinity ? 1 : not_a_number));
  }
};

}  // namespace

void propagate(const Context& context, const Field& field, const ConstArrayRef& detector,
               const Tracks<ConstArrayRef>& tracks, const PropagateOptions& options,
               const Propagated<ArrayRef>& results) {
  const char* function = "knode::propagate";
  const Index n = checked(function, detector, tracks, options);
  const Index total =
      n * check_results(function,
                        {{"position", results.position, {n, 3}},
                         {"momentum", results.momentum, {n, 3}},
                         {"path_length", results.path_length, {n}},
                         {"status", results.status, {n}},
                         {"covariance", results.covariance, {n, 5, 5}},
                         {"axes", results.axes, {n, 2, 3}},
                         {"perigee", results.perigee, {n, 5}},
                         {"perigee_covariance", results.perigee_covariance, {n, 5, 5}}},
                        {tracks.position, tracks.momentum, tracks.charge, tracks.covariance,
                         tracks.axes, detector});
  const bool has_errors = results.covariance || results.perigee_covariance;
  require(!has_errors || tracks.covariance, function,
          ": a covariance is wanted, but the tracks have none");
  require(options.to_line || !(results.perigee || results.perigee_covariance), function,
          ": a perigee is wanted, but the goal is not a line");

  Tracks<ConstArrayRef> used = tracks;
  if (!has_errors) used.covariance = {};
  const Propagation common{{field.on_device(context.space()), options.steps},
                           TrackArrays(used),
                           n,
                           total,
                           destination_of(options),
                           {results.position, 3},
                           {results.momentum, 3},
                           {results.path_length, 1},
                           {results.status, 1}};
  const Index packs = ceil_div(total, lanes_of<Pack>);
  if (!has_errors && !detector && !options.to_line && !results.axes)
    return for_each_track<4>(function, context, packs, PlainKernel{common});
  const Plane plane = options.to.value_or(Plane());
  for_each_track<2>(function, context, packs,
                    ExtrapolationKernel{common,
                                        DetectorTable(detector),
                                        options.mass,
                                        {vector_of(plane.u), vector_of(plane.v)},
                                        {results.covariance, 25},
                                        {results.axes, 6},
                                        {results.perigee, 5},
                                        {results.perigee_covariance, 25}});
}

void propagate(const Context& context, const Field& field, const Tracks<ConstArrayRef>& tracks,
               const PropagateOptions& options, const Propagated<ArrayRef>& results) {
  propagate(context, field, {}, tracks, options, results);
}

Propagated<Value> propagate(const Field& field, const Value& detector, const Tracks<Value>& tracks,
                            const PropagateOptions& options) {
  const Index n = checked("propagate", detector, tracks, options);
  const SparseInputs inputs{tracks.position,   tracks.momentum, tracks.charge,
                            tracks.covariance, tracks.axes,     detector};
  const bool has_errors = static_cast<bool>(tracks.covariance),
             to_line = options.to_line.has_value();
  const SparseOutputs outputs{Shape{n, 3},
                              Shape{n, 3},
                              Shape{n},
                              Shape{n},
                              only_if(has_errors, {n, 5, 5}),
                              only_if(has_errors && (to_line || options.to_radius), {n, 2, 3}),
                              only_if(to_line, {n, 5}),
                              only_if(to_line && has_errors, {n, 5, 5})};
  const auto gathered = [](auto port) {
    return Propagated<decltype(port(0))>{port(0), port(1), port(2), port(3),
                                         port(4), port(5), port(6), port(7)};
  };
  const Value first = tracks.position.graph().add(
      {.op = "propagate",
       .inputs = inputs.present(),
       .outputs = outputs.present(),
       .forward = [=](const Context& context, const Frame& f) {
         propagate(context, field, inputs.at(f, 5), inputs.tracks(f), options,
                   gathered([&](int k) { return outputs.at(f, k); }));
       }});
  const auto result = gathered([&](int k) { return outputs.at(first, k); });
  first.graph().declare_integer(result.status);
  add_mass_warnings(first, options.mass);
  return result;
}

Propagated<Value> propagate(const Field& field, const Tracks<Value>& tracks,
                            const PropagateOptions& options) {
  return propagate(field, {}, tracks, options);
}

void field_at(const Context& context, const Field& field, const ConstArrayRef& points,
              const ArrayRef& result) {
  const Index n = point_count("knode::field_at", "points", points.shape);
  check_result("knode::field_at", result, points.shape, {points});
  for_each_track<4>(
      "knode::field_at", context, n * result.batch,
      FieldKernel{FieldLookup(field.on_device(context.space())), n, {points, 3}, {result, 3}});
}

Value field_at(const Field& field, const Value& points) {
  point_count("field_at", "position", points.shape());
  return points.graph().add({.op = "field_at",
                             .inputs = {points},
                             .outputs = {points.shape()},
                             .forward = [=](const Context& c, const Frame& f) {
                               field_at(c, field, f.in[0], f.out[0]);
                             }});
}

}  // namespace knode
