#include <knode/tracking/detail/kalman.hpp>
#include <knode/tracking/detail/seed.hpp>
#include <knode/tracking/detail/track_arrays.hpp>
#include <knode/tracking/fit_tracks.hpp>

namespace knode {
namespace {

using namespace detail;
using namespace detail::tracking;

constexpr int resident = 2;

struct Sizes {
  Index tracks, layers;
  int slots, coordinates;
};

// A worker has scratch memory for one track, and fits many in turn.
struct FitKernel {
  KalmanSettings settings;
  Sizes sizes;
  Index total, workers;
  double* exact;
  float* rounded;
  Source detector;
  InputRows coordinates, layers, errors;
  ResultRows position, momentum, charge, covariance, axes, state, chi2, ndf, status, residuals,
      states, covariances;

  struct Counts {
    int measurements = 0, space_points = 0;
    bool sound = true;
  };

  KOKKOS_FUNCTION void operator()(Index worker) const {
    // On a GPU neighbouring workers take neighbouring tracks, and their memory is interleaved.
    constexpr int group = Block::warp;
    const Index before = worker / group * group * sizes.slots, lane = worker % group;
    const Index share = ceil_div(total, workers), stride = on_gpu ? workers : 1;
    const Index first = on_gpu ? worker : worker * share;
    const Index end = on_gpu ? total : Kokkos::min(first + share, total);
    for (Index i = first; i < end; i += stride) {
      const Row row = Row::of(i, sizes.tracks);
      Trail trail{exact + before * TrailPoint::doubles + lane,
                  rounded + before * TrailPoint::floats + lane, group, detector[row.entry]};
      const Counts counts = load(row, trail);
      const KalmanFit fit(settings, trail);
      KalmanFit::Result result{
          code(counts.sound ? TrackStatus::underdetermined : TrackStatus::invalid)};
      if (counts.sound && counts.measurements >= 4) {
        seed(trail, counts.space_points);
        result = fit.run();
      }
      *status[row] = result.status;
      const bool has_momentum = result.status == code(TrackStatus::ok);
      if (has_momentum || result.status == code(TrackStatus::no_momentum)) {
        if (ndf) *ndf[row] = counts.measurements - (has_momentum ? 5 : 4);
        store_track(row, trail, result, has_momentum);
      } else {
        store_failure(row);
        trail.size = 0;
      }
      store_layers(row, trail, fit, result.covariance, has_momentum);
    }
  }

  // Each hit is read once, since it may lie across the bus.
  KNODE_INLINE Counts load(const Row& row, Trail& trail) const {
    Counts counts;
    for (int slot = 0, used = 0; slot < sizes.slots; ++slot) {
      const double layer = layers ? layers[row][slot] : slot;
      if (layer == -1) continue;
      if (!(layer >= 0 && layer < sizes.layers && layer == Kokkos::floor(layer)))
        return {.sound = false};
      const TrailPoint point = trail[used++];
      point.layer() = static_cast<float>(layer);
      point.slot() = static_cast<float>(slot);
      int measured = 0;
      each<2>([&](int i) {
        const int place = slot * sizes.coordinates + i;
        const double hit = i < sizes.coordinates ? coordinates[row][place] : not_a_number;
        const double error = Kokkos::isnan(hit) ? infinity
                             : errors           ? errors[row][place]
                                                : trail.layer(used - 1).resolution(i);
        const bool counted = error != infinity;
        counts.sound &= !counted || (error >= 1e-12 && error < 1e12 && magnitude(hit) < infinity);
        point.hit(i) = counted ? hit : 0;
        point.weight(i) = counted ? static_cast<float>(over(1, error * error)) : 0;
        measured += counted;
        trail.finest = least(trail.finest, static_cast<float>(error));
      });
      counts.measurements += measured;
      counts.space_points += measured / 2;
      if (measured > 0) trail.size = used;
    }
    return counts;
  }

  KNODE_INLINE static void store_covariance(double* to, const Symmetric<5>& matrix,
                                            bool has_momentum) {
    store_symmetric(to, matrix);
    if (!has_momentum) to[24] = infinity;
  }

  KNODE_INLINE void store_track(const Row& row, const Trail& trail, const KalmanFit::Result& result,
                                bool has_momentum) const {
    const TrailPoint point = trail[0];
    const Axes<double> plane = trail.layer(0).axes();
    const double q_over_p = most(magnitude(point.state(4)), 1e-30);
    const double p = has_momentum ? over(1, q_over_p) : settings.assumed_momentum;
    if (position) store3(position[row], trail.layer(0).point(point.state(0), point.state(1)));
    if (momentum)
      store3(momentum[row], plane.direction(point.state(2), point.state(3), point.side() * p));
    if (charge) *charge[row] = !has_momentum ? 0 : point.state(4) < 0 ? -1 : 1;
    if (covariance) store_covariance(covariance[row], result.covariance, has_momentum);
    if (axes) {
      store3(axes[row], plane.u);
      store3(axes[row] + 3, plane.v);
    }
    if (state) each<5>([&](int i) { state[row][i] = point.state(i); });
    if (chi2) *chi2[row] = result.chi2;
  }

  KNODE_INLINE void store_failure(const Row& row) const {
    const auto clear = [&](const ResultRows& rows, int width) {
      fill_row(rows, row, width, not_a_number);
    };
    clear(position, 3);
    clear(momentum, 3);
    clear(charge, 1);
    clear(covariance, 25);
    clear(axes, 6);
    clear(state, 5);
    clear(chi2, 1);
    clear(ndf, 1);
  }

  KNODE_INLINE void store_layers(const Row& row, const Trail& trail, const KalmanFit& fit,
                                 Symmetric<5> smoothed, bool has_momentum) const {
    KNODE_NO_UNROLL
    for (int slot = 0, k = 0; slot < sizes.slots; ++slot) {
      const TrailPoint point = trail[k];
      const bool crossed = k < trail.size && point.slot() == static_cast<float>(slot);
      for (int i = 0; residuals && i < sizes.coordinates; ++i) {
        residuals[row][slot * sizes.coordinates + i] =
            crossed && point.weight(i) > 0 ? point.hit(i) - point.state(i) : not_a_number;
      }
      if (states)
        each<5>(
            [&](int i) { states[row][slot * 5 + i] = crossed ? point.state(i) : not_a_number; });
      if (covariances && crossed) {
        store_covariance(covariances[row] + slot * 25, smoothed, has_momentum);
        if (k + 1 < trail.size) smoothed = fit.next_covariance(k, smoothed);
      } else if (covariances) {
        each<25>([&](int i) { covariances[row][slot * 25 + i] = not_a_number; });
      }
      k += crossed;
    }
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
  const Index layers = check_detector(function, shape_of(detector).value_or(Shape()));
  const Shape shape = shape_of(hits.coordinates).value_or(Shape());
  require(shape.rank() == 2 || (shape.rank() == 3 && shape[2] >= 1 && shape[2] <= 2), function,
          ": 'hits' has the shape ", shape, ", not [tracks, slots, 2] or [tracks, slots]");
  require(shape[1] <= TrackFitOptions::max_slots, function, ": a track can have at most ",
          TrackFitOptions::max_slots, " slots, not ", shape[1]);
  if (const auto given = shape_of(hits.errors)) check_shape(function, "errors", *given, shape);
  if (const auto given = shape_of(hits.layers)) {
    check_shape(function, "layers", *given, {shape[0], shape[1]});
  } else {
    require(shape[1] == layers, function, ": 'hits' has ", shape[1], " slots and the detector ",
            layers, " layers: say in 'layers' where each slot is");
  }
  return {shape[0], layers, static_cast<int>(shape[1]),
          shape.rank() == 3 ? static_cast<int>(shape[2]) : 1};
}

}  // namespace

void fit_tracks(const Context& context, const Field& field, const ConstArrayRef& detector,
                const Hits<ConstArrayRef>& hits, const TrackFitOptions& options,
                const FittedTracks<ArrayRef>& results) {
  const char* function = "knode::fit_tracks";
  const Sizes sizes = checked(function, detector, hits, options);
  const Index n = sizes.tracks, slots = sizes.slots, width = slots * sizes.coordinates;
  const Tracks<ArrayRef>& tracks = results.tracks;
  const Index total = n * check_results(function,
                                        {{"status", results.status, {n}},
                                         {"position", tracks.position, {n, 3}},
                                         {"momentum", tracks.momentum, {n, 3}},
                                         {"charge", tracks.charge, {n}},
                                         {"covariance", tracks.covariance, {n, 5, 5}},
                                         {"axes", tracks.axes, {n, 2, 3}},
                                         {"state", results.state, {n, 5}},
                                         {"chi2", results.chi2, {n}},
                                         {"ndf", results.ndf, {n}},
                                         {"residuals", results.residuals, hits.coordinates.shape},
                                         {"states", results.states, {n, slots, 5}},
                                         {"covariances", results.covariances, {n, slots, 5, 5}}},
                                        {detector, hits.coordinates, hits.layers, hits.errors});

  // As many as a GPU holds at once, or enough to keep a CPU's threads level; in at most 1 GB.
  constexpr Index most_points = 1 << 22;
  const Index threads = context.space().concurrency();
  const Index workers = std::min({total, on_gpu ? threads * resident / 16 : threads * 64,
                                  most_points / std::max<Index>(slots, 1)});
  const Index points = round_up(workers, Block::warp) * slots;
  const Scratch memory(context, points * (TrailPoint::doubles + TrailPoint::floats / 2));
  for_each_track<resident>(function, context, workers,
                           FitKernel{{{field.on_device(context.space()), options.steps},
                                      options.mass,
                                      options.assumed_momentum,
                                      static_cast<int>(options.max_iterations),
                                      static_cast<bool>(results.covariances)},
                                     sizes,
                                     total,
                                     workers,
                                     memory.data(),
                                     memory.data<float>() + 2 * points * TrailPoint::doubles,
                                     detector,
                                     {hits.coordinates, width},
                                     {hits.layers, slots},
                                     {hits.errors, width},
                                     {tracks.position, 3},
                                     {tracks.momentum, 3},
                                     {tracks.charge, 1},
                                     {tracks.covariance, 25},
                                     {tracks.axes, 6},
                                     {results.state, 5},
                                     {results.chi2, 1},
                                     {results.ndf, 1},
                                     {results.status, 1},
                                     {results.residuals, width},
                                     {results.states, 5 * slots},
                                     {results.covariances, 25 * slots}});
}

FittedTracks<Value> fit_tracks(const Field& field, const Value& detector, const Hits<Value>& hits,
                               const TrackFitOptions& options) {
  const Sizes sizes = checked("fit_tracks", detector, hits, options);
  const Index n = sizes.tracks, slots = sizes.slots;
  const SparseInputs inputs{detector, hits.coordinates, hits.layers, hits.errors};
  std::vector<Shape> shapes{{n, 3}, {n, 3}, {n}, {n, 5, 5}, {n, 2, 3},
                            {n, 5}, {n},    {n}, {n},       hits.coordinates.shape()};
  if (options.smoothed) shapes.insert(shapes.end(), {{n, slots, 5}, {n, slots, 5, 5}});
  const auto gathered = [](auto port) {
    return FittedTracks<decltype(port(0))>{{port(0), port(1), port(2), port(3), port(4)},
                                           port(5),
                                           port(6),
                                           port(7),
                                           port(8),
                                           port(9),
                                           port(10),
                                           port(11)};
  };
  const Value first = detector.graph().add(
      {.op = "fit_tracks",
       .inputs = inputs.present(),
       .outputs = shapes,
       .forward = [=](const Context& context, const Frame& f) {
         fit_tracks(context, field, f.in[0], {f.in[1], inputs.at(f, 2), inputs.at(f, 3)}, options,
                    gathered([&](int k) { return optional_output(f, k); }));
       }});
  const auto fit =
      gathered([&](int k) { return k < std::ssize(shapes) ? first.with_port(k) : Value(); });
  first.graph().declare_integer(fit.status);
  return fit;
}

}  // namespace knode
