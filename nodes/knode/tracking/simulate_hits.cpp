#include <knode/core/detail/random.hpp>
#include <knode/tracking/detail/layer.hpp>
#include <knode/tracking/detail/mass_warnings.hpp>
#include <knode/tracking/detail/track_arrays.hpp>
#include <knode/tracking/simulate.hpp>

namespace knode {
namespace {

using namespace detail;
using namespace detail::tracking;

struct SimulationKernel {
  Stepping stepping;
  SimulationOptions options;
  Index rows;
  DetectorTable table;
  TrackArrays tracks;
  ResultRows hits, state;

  KOKKOS_FUNCTION void operator()(Index i) const {
    const Row row = Row::of(i, rows);
    const auto detector = table.for_lanes<double>([&](int) { return row.entry; });
    fill_row(hits, row, 2 * Index{detector.layers}, not_a_number);
    fill_row(state, row, 5, not_a_number);
    GivenTrack particle = tracks[row];
    if (!particle.is_valid()) return;
    Draws draws(options.seed, 0, row.index);
    KNODE_NO_UNROLL
    for (int k = 0; k < detector.layers; ++k) {
      const LayerRef<double> layer = detector[k];
      if (!reach(layer, particle)) continue;
      const Axes<double> axes = layer.axes(particle.position);
      const double cosine = dot(particle.direction, axes.normal());
      const double truth[] = {
          layer.coordinate(0, particle.position), layer.coordinate(1, particle.position),
          over(dot(particle.direction, axes.u), cosine),
          over(dot(particle.direction, axes.v), cosine), particle.charge / particle.momentum};
      if (state && k == 0) each<5>([&](int j) { state[row][j] = truth[j]; });
      const bool seen = draws.next() < options.efficiency && particle.charge != 0;
      double normal[4];
      KNODE_NO_UNROLL
      for (double& number : normal) number = draws.normal();
      const Matrix<2, 2> errors = layer.error_axes(truth[0], truth[1]);
      each<2>([&](int j) {
        if (!seen || layer.resolution(j) == infinity) return;
        hits[row][2 * k + j] =
            truth[j] + sum_of<2>([&](int m) {
              return errors(m, j) == 0 ? 0 : errors(m, j) * layer.resolution(m) * normal[m];
            });
      });

      const MaterialEffect<double> effect =
          layer.material_effect(particle.momentum, options.mass, particle.charge, cosine);
      if (effect.stops) return;
      const auto [u, v] = axes_across(particle.direction);
      particle.direction =
          unit(particle.direction + (u * normal[2] + v * normal[3]) * root(effect.variance));
      particle.momentum /= effect.momentum_ratio;
    }
  }

  // Moves the particle on to the layer. Returns false, and leaves it in place, if it does not get
  // there.
  KNODE_INLINE bool reach(const LayerRef<double>& layer, GivenTrack& particle) const {
    Track<double> track{particle.position, particle.direction, particle.bending()};
    const Destination to{
        .kind = layer.is_cylinder() ? Destination::Kind::cylinder : Destination::Kind::plane,
        .surface = layer.surface()};
    DestinationGoal<double> goal(to);
    const double sense = goal.aim(track);
    // The next layer may lie on this one, and so behind the track by rounding.
    if (sense < 0 && goal.expand(track).value < -1e-9) return false;
    NoTangents none;
    follow(stepping, track, goal, none, true, sense);
    if (track.status != 0) return false;
    refine_arrival(track, goal.expand(track), true);
    if (layer.is_bounded()) {
      // A track that curls up would cross the inner layers again, for which it has no slots.
      const Vector b = stepping.field.sample<false, float>(particle.position).b;
      const bool in_field = Boundary(stepping.field.grid()).contains(particle.position);
      const double turn = in_field ? length(b) * magnitude(track.bending) * track.path : 0;
      if (layer.beyond_edges(track.position) > 0 || turn > std::numbers::pi) return false;
    }
    particle.position = track.position;
    particle.direction = unit(track.direction);
    return true;
  }
};

// Returns the numbers of tracks and of layers.
template <class Array>
std::pair<Index, Index> checked(std::string_view function, const Array& detector,
                                const Tracks<Array>& tracks, const SimulationOptions& options) {
  check_options(function, options.steps);
  check_mass(function, options.mass);
  require(options.efficiency >= 0 && options.efficiency <= 1, function,
          ": the efficiency must be from 0 to 1, not ", options.efficiency);
  return {check_tracks(function, tracks),
          check_detector(function, shape_of(detector).value_or(Shape()))};
}

}  // namespace

void simulate_hits(const Context& context, const Field& field, const ConstArrayRef& detector,
                   const Tracks<ConstArrayRef>& tracks, const SimulationOptions& options,
                   const SimulatedHits<ArrayRef>& results) {
  const char* function = "knode::simulate_hits";
  const auto [n, layers] = checked(function, detector, tracks, options);
  const Index batch = check_results(
      function, {{"hits", results.hits, {n, layers, 2}}, {"state", results.state, {n, 5}}},
      {detector, tracks.position, tracks.momentum, tracks.charge});
  for_each_track<3>(function, context, batch * n,
                    SimulationKernel{{field.on_device(context.space()), options.steps},
                                     options,
                                     n,
                                     DetectorTable(detector),
                                     TrackArrays(tracks),
                                     {results.hits, 2 * layers},
                                     {results.state, 5}});
}

SimulatedHits<Value> simulate_hits(const Field& field, const Value& detector,
                                   const Tracks<Value>& tracks, const SimulationOptions& options) {
  const auto [n, layers] = checked("simulate_hits", detector, tracks, options);
  const Value hits =
      detector.graph().add({.op = "simulate_hits",
                            .inputs = {detector, tracks.position, tracks.momentum, tracks.charge},
                            .outputs = {{n, layers, 2}, {n, 5}},
                            .forward = [=](const Context& context, const Frame& f) {
                              simulate_hits(context, field, f.in[0], {f.in[1], f.in[2], f.in[3]},
                                            options, {f.out[0], f.out[1]});
                            }});
  add_mass_warnings(hits, options.mass);
  return {hits, hits.with_port(1)};
}

}  // namespace knode
