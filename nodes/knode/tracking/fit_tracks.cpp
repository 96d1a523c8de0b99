#include <knode/tracking/detail/mass_warnings.hpp>
#include <knode/tracking/detail/seed.hpp>
#include <knode/tracking/detail/track_results.hpp>
#include <knode/tracking/fit_tracks.hpp>

namespace knode {
namespace {

using namespace detail;
using namespace detail::tracking;

constexpr int resident = 2, lanes = lanes_of<Pack>;

struct Sizes {
  Index tracks, layers;
  int slots, width;

  /// Returns the shape of the errors and the residuals. A point in space has two of each.
  Shape on_layers(const Shape& hits) const { return width == 3 ? hits.with(2, 2) : hits; }
};

// A worker is a team of threads with scratch memory for one Pack of tracks. It fits many Packs in
// turn.
struct Workers {
  Index count;
  /// On a GPU, at least two threads share a track even if there are many tracks, because the cache
  /// then needs to hold only half as many trajectories.
  int team_shift = on_gpu ? 1 : 0;
  Index rows;  ///< the number of points in each thread's part of a trajectory

  Workers(const Context& context, Index tracks, int slots) {
    // There are as many threads as a GPU holds at once, or enough to balance the load of a CPU.
    // Their scratch memory is at most 1.2 GB.
    constexpr Index most_points = 1 << 22;
    const Index concurrency = context.space().concurrency();
    const Index threads = on_gpu ? concurrency * resident / 16 : concurrency * 64;
    count = std::min(
        {ceil_div(tracks, lanes), threads >> team_shift, most_points / std::max(slots * lanes, 1)});
    // Threads that would be idle join the teams, which then finish each track sooner.
    while ((1 << team_shift) < Block::warp && count << (team_shift + 1) <= threads) ++team_shift;
    rows = ceil_div(slots, 1 << team_shift);
  }

  Index threads() const { return count << team_shift; }
  Index points() const { return round_up(threads(), Block::warp) * lanes * rows; }
};

struct FitKernel {
  using Point = TrajectoryPoint<Pack>;

  KalmanSettings settings;
  Workers workers;
  Index tracks, total;
  double* exact;
  float* rounded;
  DetectorTable detector;
  HitSlots slots;
  TrackResults results;

  KOKKOS_FUNCTION void operator()(Index thread) const {
    const Team team(thread, workers.team_shift);
    const Index before = thread / Block::warp * workers.rows * interleaved_tracks;
    // On a GPU neighbouring workers take neighbouring tracks.
    const Index worker = thread >> team.shift(), packs = ceil_div(total, lanes);
    const Index share = on_gpu ? 1 : ceil_div(packs, workers.count);
    const Index end = on_gpu ? packs : Kokkos::min((worker + 1) * share, packs);
    KNODE_NO_UNROLL
    for (Index pack = worker * share; pack < end; pack += on_gpu ? workers.count : 1) {
      const PackRows rows{pack * lanes, total, tracks};
      fit(rows, {exact + before * Point::doubles + team.first_lane(),
                 rounded + before * Point::floats + team.first_lane(), team,
                 detector.for_lanes<Pack>([&](int l) { return rows[l].entry; })});
      team.sync();
    }
  }

  KNODE_INLINE void fit(const PackRows& rows, const Trajectory<Pack>& trajectory) const {
    TrajectorySummary<Pack> summary;
    Pack status{}, place{};
    KNODE_LANE_BY_LANE
    for (int l = 0; l < lanes; ++l) {
      set_lane(status, l, code(load(rows[l], trajectory.of_lane(l), summary, l)));
      set_lane(place, l, l);
    }
    Seed<Pack>(settings.stepping.field, summary).write(trajectory, largest_of(summary.size));
    trajectory.team.sync();
    KalmanFit<Pack>(settings, trajectory, summary)
        .run(place < rows.count(), status,
             [&](const MaskOf<Pack>& ended, const KalmanResult<Pack>& result) {
               KNODE_LANE_BY_LANE
               for (int l = 0; l < lanes; ++l) {
                 if (!lane(ended, l)) continue;
                 results.store(rows[l], trajectory.of_lane(l),
                               static_cast<int>(lane(summary.size, l)),
                               {lane(result.status, l), lane_matrix(result.covariance, l),
                                lane(result.chi2, l), lane(result.ndf, l)});
               }
             });
  }

  // Fills lane l of the trajectory and of the summary. Returns `ok` if the track can be fitted.
  KNODE_INLINE TrackStatus load(const Row& row, const Trajectory<double>& trajectory,
                                TrajectorySummary<Pack>& summary, int l) const {
    const Team& team = trajectory.team;
    KNODE_NO_UNROLL
    for (int slot = team.member(); slot < slots.slots; slot += team.size())
      slots.load(row, slot, trajectory);
    team.sync();
    if (slots.layers || detector.has_shapes()) {
      if (team.member() == 0) slots.compact(trajectory);
      team.sync();
    }
    TrajectorySummary<double> own;
    const bool valid = slots.summarize(trajectory, own);
    team.sync();
    if (!valid) return TrackStatus::invalid;
    if (own.measurements < 4) return TrackStatus::underdetermined;
    summary.set_lane(l, own);
    return TrackStatus::ok;
  }
};

template <class Array>
Sizes checked(std::string_view function, const Array& detector, const Hits<Array>& hits,
              const TrackFitOptions& options) {
  check_options(function, options.steps);
  check_mass(function, options.mass);
  require(options.assumed_momentum >= 1e-6 && options.assumed_momentum <= 1e6, function,
          ": the assumed momentum must be from 1e-6 to 1e6 GeV/c, not ", options.assumed_momentum);
  require(options.max_iterations >= 2 && options.max_iterations <= 1000, function,
          ": max_iterations must be from 2 to 1000, not ", options.max_iterations);
  check_cut(function, options.outlier_cut);
  const Index layers = check_detector(function, shape_of(detector).value_or(Shape()));
  const Shape shape = shape_of(hits.coordinates).value_or(Shape());
  require(
      shape.rank() == 2 || (shape.rank() == 3 && shape[2] >= 1 && shape[2] <= 3), function,
      ": 'hits' has the shape ", shape,
      ", not [tracks, slots] or [tracks, slots, 2], nor [tracks, slots, 3] for points in space");
  require(shape[1] <= TrackFitOptions::max_slots, function, ": a track can have at most ",
          TrackFitOptions::max_slots, " slots, not ", shape[1]);
  const Sizes sizes{shape[0], layers, static_cast<int>(shape[1]),
                    shape.rank() == 3 ? static_cast<int>(shape[2]) : 1};
  if (const auto given = shape_of(hits.errors))
    check_shape(function, "errors", *given, sizes.on_layers(shape));
  if (const auto given = shape_of(hits.layers)) {
    check_shape(function, "layers", *given, {shape[0], shape[1]});
  } else {
    require(shape[1] == layers, function, ": 'hits' has ", shape[1], " slots and the detector ",
            layers, " layers: ",
            shape.rank() == 2 && shape[0] == layers && shape[1] <= 3
                ? text("a single track needs the shape [1, slots, ", shape[1], "], or else ")
                : "",
            "say in 'layers' where each slot is");
  }
  return sizes;
}

}  // namespace

void fit_tracks(const Context& context, const Field& field, const ConstArrayRef& detector,
                const Hits<ConstArrayRef>& hits, const TrackFitOptions& options,
                const FittedTracks<ArrayRef>& results) {
  const char* function = "knode::fit_tracks";
  const Sizes sizes = checked(function, detector, hits, options);
  const Index n = sizes.tracks, slots = sizes.slots;
  const Tracks<ArrayRef>& tracks = results.tracks;
  const Index total =
      n * check_results(function,
                        {{"status", results.status, {n}},
                         {"position", tracks.position, {n, 3}},
                         {"momentum", tracks.momentum, {n, 3}},
                         {"charge", tracks.charge, {n}},
                         {"covariance", tracks.covariance, {n, 5, 5}},
                         {"axes", tracks.axes, {n, 2, 3}},
                         {"state", results.state, {n, 5}},
                         {"chi2", results.chi2, {n}},
                         {"ndf", results.ndf, {n}},
                         {"residuals", results.residuals, sizes.on_layers(hits.coordinates.shape)},
                         {"states", results.states, {n, slots, 5}},
                         {"covariances", results.covariances, {n, slots, 5, 5}},
                         {"outliers", results.outliers, {n, slots}}},
                        {detector, hits.coordinates, hits.layers, hits.errors});

  if (total == 0) return;
  const Workers workers(context, total, sizes.slots);
  const Index points = workers.points();
  const Scratch memory(context,
                       points * (FitKernel::Point::doubles + FitKernel::Point::floats / 2));
  const int measured = std::min(sizes.width, 2);
  const double cut = options.outlier_cut.value_or(0);
  for_each_track<resident>(function, context, workers.threads(),
                           FitKernel{{{field.on_device(context.space()), options.steps},
                                      options.mass,
                                      options.assumed_momentum,
                                      cut,
                                      static_cast<int>(options.max_iterations),
                                      cut > 0 || static_cast<bool>(results.covariances)},
                                     workers,
                                     n,
                                     total,
                                     memory.data(),
                                     memory.data<float>() + 2 * points * FitKernel::Point::doubles,
                                     DetectorTable(detector),
                                     {{hits.coordinates, slots * sizes.width},
                                      {hits.layers, slots},
                                      {hits.errors, slots * measured},
                                      sizes.slots,
                                      sizes.width},
                                     {{tracks.position, 3},
                                      {tracks.momentum, 3},
                                      {tracks.charge, 1},
                                      {tracks.covariance, 25},
                                      {tracks.axes, 6},
                                      {results.state, 5},
                                      {results.chi2, 1},
                                      {results.ndf, 1},
                                      {results.status, 1},
                                      {results.residuals, slots * measured},
                                      {results.states, 5 * slots},
                                      {results.covariances, 25 * slots},
                                      {results.outliers, slots},
                                      sizes.slots,
                                      measured,
                                      options.assumed_momentum}});
}

FittedTracks<Value> fit_tracks(const Field& field, const Value& detector, const Hits<Value>& hits,
                               const TrackFitOptions& options) {
  const Sizes sizes = checked("fit_tracks", detector, hits, options);
  const Index n = sizes.tracks, slots = sizes.slots;
  const SparseInputs inputs{detector, hits.coordinates, hits.layers, hits.errors};
  const SparseOutputs outputs{Shape{n, 3},
                              Shape{n, 3},
                              Shape{n},
                              Shape{n, 5, 5},
                              Shape{n, 2, 3},
                              Shape{n, 5},
                              Shape{n},
                              Shape{n},
                              Shape{n},
                              sizes.on_layers(hits.coordinates.shape()),
                              only_if(options.smoothed, {n, slots, 5}),
                              only_if(options.smoothed, {n, slots, 5, 5}),
                              only_if(options.outlier_cut.has_value(), {n, slots})};
  const auto gathered = [](auto port) {
    return FittedTracks<decltype(port(0))>{{port(0), port(1), port(2), port(3), port(4)},
                                           port(5),
                                           port(6),
                                           port(7),
                                           port(8),
                                           port(9),
                                           port(10),
                                           port(11),
                                           port(12)};
  };
  const Value first = detector.graph().add(
      {.op = "fit_tracks",
       .inputs = inputs.present(),
       .outputs = outputs.present(),
       .forward = [=](const Context& context, const Frame& f) {
         fit_tracks(context, field, f.in[0], {f.in[1], inputs.at(f, 2), inputs.at(f, 3)}, options,
                    gathered([&](int k) { return outputs.at(f, k); }));
       }});
  const auto fit = gathered([&](int k) { return outputs.at(first, k); });
  first.graph().declare_integer(fit.status);
  if (fit.outliers) first.graph().declare_integer(fit.outliers);
  add_mass_warnings(first, options.mass);
  return fit;
}

}  // namespace knode
