#include <knode/tracking/detail/track_arrays.hpp>
#include <knode/tracking/propagate.hpp>

namespace knode {
namespace {

using namespace detail;
using namespace detail::tracking;

// A thread takes as many neighbouring tracks as a Pack has lanes.
template <bool with_covariance>
struct PropagateKernel {
  static constexpr int lanes = lanes_of<Pack>;

  Stepping stepping;
  TrackArrays tracks;
  Index rows, total;
  LinearGoal<double> goal;
  Axes<double> goal_axes;
  double sense;
  ResultRows position, momentum, path_length, status, covariance;

  KOKKOS_FUNCTION void operator()(Index pack) const {
    const Index first = pack * lanes;
    const int count = static_cast<int>(Kokkos::min<Index>(lanes, total - first));
    Track<Pack> track;
    Axes<Pack> axes;
    Pack bending_slope{};
    track.status = splat<Pack>(code(TrackStatus::invalid));
    for (int l = 0; l < count && l < lanes; ++l) {
      const Row row = Row::of(first + l, rows);
      const GivenTrack given = tracks[row];
      if (!given.sound()) continue;
      if constexpr (with_covariance) {
        if (!tracks.has_sound_covariance(row, given.direction)) continue;
        set_lane3(axes.u, l, tracks.axes(row).u);
        set_lane3(axes.v, l, tracks.axes(row).v);
        set_lane(bending_slope, l, given.bending_slope());
      }
      set_lane3(track.position, l, given.position);
      set_lane3(track.direction, l, given.direction);
      set_lane(track.bending, l, given.bending());
      set_lane(track.status, l, code(TrackStatus::ok));
    }

    const LinearGoal<Pack> goals{splat<Pack>(goal.normal), splat<Pack>(goal.level), goal.per_path};
    if constexpr (with_covariance) {
      Tangents<Pack> tangents(axes, track.direction, bending_slope);
      follow(stepping, track, goals, tangents, track.status == 0, sense);
      if (goal.per_path == 0) axes = {splat<Pack>(goal_axes.u), splat<Pack>(goal_axes.v)};
      const auto jacobian = tangents.jacobian(axes, track.direction, track.curvature);
      for (int l = 0; l < count && l < lanes; ++l) {
        store_covariance(Row::of(first + l, rows), lane(track.status, l),
                         [&](int i, int k) { return lane(jacobian(i, k), l); });
      }
    } else {
      NoTangents none;
      follow(stepping, track, goals, none, track.status == 0, sense);
    }
    for (int l = 0; l < count && l < lanes; ++l) store(Row::of(first + l, rows), track, l);
  }

  template <class Jacobian>
  KNODE_INLINE void store_covariance(const Row& row, double outcome, Jacobian jacobian) const {
    if (outcome != code(TrackStatus::ok)) return fill_row(covariance, row, 25, not_a_number);
    Symmetric<5> result = transported(jacobian, tracks.covariance(row));
    if (tracks.lacks_momentum(row)) result(4, 4) = infinity;
    store_symmetric(covariance[row], result);
  }

  KNODE_INLINE void store(const Row& row, const Track<Pack>& track, int l) const {
    const double outcome = lane(track.status, l);
    const double unless_invalid = outcome == code(TrackStatus::invalid) ? not_a_number : 1;
    Vector end = lane3(track.position, l);
    // On the plane to the last bit.
    if (outcome == code(TrackStatus::ok)) end += goal.normal * (goal.level - dot(goal.normal, end));
    store3(position[row], end * unless_invalid);
    if (momentum) {
      store3(momentum[row],
             unit(lane3(track.direction, l)) * (tracks[row].momentum * unless_invalid));
    }
    if (path_length) *path_length[row] = lane(track.path, l) * unless_invalid;
    if (status) *status[row] = outcome;
  }
};

void check_options(std::string_view function, const PropagateOptions& options) {
  require(options.to.has_value() != options.length.has_value(), function,
          ": it needs either a plane or a length");
  if (options.to) options.to->check();
  require(std::isfinite(options.length.value_or(0)), function, ": the length must be finite");
  require(options.to || options.direction == Direction::nearest, function,
          ": a length takes no direction; a negative one goes backwards");
  detail::tracking::check_options(function, options.steps);
}

template <bool with_covariance>
void launch(const Context& context, const Field& field, const Tracks<ConstArrayRef>& tracks,
            const PropagateOptions& options, const Propagated<ArrayRef>& results, Index rows) {
  const Plane plane = options.to.value_or(Plane());
  const Axes<double> axes{load3(plane.u.data()), load3(plane.v.data())};
  const Vector normal = unit(axes.normal());
  const LinearGoal<double> goal =
      options.length ? LinearGoal<double>{{}, *options.length, 1}
                     : LinearGoal<double>{normal, dot(normal, load3(plane.origin.data()))};
  constexpr double senses[] = {0, 1, -1};
  const Index total = rows * results.position.batch;
  for_each_track<with_covariance ? 2 : 4>(
      "knode::propagate", context, ceil_div(total, lanes_of<Pack>),
      PropagateKernel<with_covariance>{{field.on_device(context.space()), options.steps},
                                       TrackArrays(tracks),
                                       rows,
                                       total,
                                       goal,
                                       axes,
                                       senses[static_cast<int>(options.direction)],
                                       {results.position, 3},
                                       {results.momentum, 3},
                                       {results.path_length, 1},
                                       {results.status, 1},
                                       {results.covariance, 25}});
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

void propagate(const Context& context, const Field& field, const Tracks<ConstArrayRef>& tracks,
               const PropagateOptions& options, const Propagated<ArrayRef>& results) {
  const char* function = "knode::propagate";
  check_options(function, options);
  const Index n = check_tracks(function, tracks);
  check_results(function,
                {{"position", results.position, {n, 3}},
                 {"momentum", results.momentum, {n, 3}},
                 {"path_length", results.path_length, {n}},
                 {"status", results.status, {n}},
                 {"covariance", results.covariance, {n, 5, 5}}},
                {tracks.position, tracks.momentum, tracks.charge, tracks.covariance, tracks.axes});
  if (!results.covariance) return launch<false>(context, field, tracks, options, results, n);
  require(static_cast<bool>(tracks.covariance), function,
          ": a covariance is wanted, but the tracks have none");
  launch<true>(context, field, tracks, options, results, n);
}

Propagated<Value> propagate(const Field& field, const Tracks<Value>& tracks,
                            const PropagateOptions& options) {
  check_options("propagate", options);
  const Index n = check_tracks("propagate", tracks);
  const SparseInputs inputs{tracks.position, tracks.momentum, tracks.charge, tracks.covariance,
                            tracks.axes};
  std::vector<Shape> shapes{{n, 3}, {n, 3}, {n}, {n}};
  if (tracks.covariance) shapes.push_back({n, 5, 5});
  const Value position = tracks.position.graph().add(
      {.op = "propagate",
       .inputs = inputs.present(),
       .outputs = shapes,
       .forward = [=](const Context& context, const Frame& f) {
         propagate(context, field, inputs.tracks(f), options,
                   {f.out[0], f.out[1], f.out[2], f.out[3], optional_output(f, 4)});
       }});
  return {position, position.with_port(1), position.with_port(2),
          position.graph().declare_integer(position.with_port(3)),
          tracks.covariance ? position.with_port(4) : Value()};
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
