#include <knode/core/detail/random.hpp>
#include <knode/tracking/detail/layer.hpp>
#include <knode/tracking/detail/track_arrays.hpp>
#include <knode/tracking/simulate.hpp>

namespace knode {
namespace {

using namespace detail;
using namespace detail::tracking;

struct SimulationKernel {
  Stepping stepping;
  SimulationOptions options;
  Index rows, layers;
  Source detector;
  TrackArrays tracks;
  ResultRows hits, state;

  KOKKOS_FUNCTION void operator()(Index i) const {
    const Row row = Row::of(i, rows);
    fill_row(hits, row, 2 * layers, not_a_number);
    fill_row(state, row, 5, not_a_number);
    GivenTrack particle = tracks[row];
    if (!particle.sound()) return;
    Draws draws(options.seed, 0, row.index);
    KNODE_NO_UNROLL
    for (Index k = 0; k < layers; ++k) {
      const LayerRef layer(detector[row.entry], k);
      Track<double> track{particle.position, particle.direction, particle.bending()};
      LinearGoal<double> goal = layer.goal();
      // The next layer may lie on this one, and so behind the track by rounding.
      if (goal.aim(track) && goal.course(track).value < -1e-9) continue;
      NoTangents none;
      follow(stepping, track, goal, none, true);
      if (track.status != 0) continue;

      const Vector direction = unit(track.direction);
      const State truth =
          layer.state(track.position, direction, particle.charge / particle.momentum);
      if (state && k == 0) each<5>([&](int j) { state[row][j] = truth(j, 0); });
      const bool seen = draws.next() < options.efficiency && particle.charge != 0;
      double normal[4];
      KNODE_NO_UNROLL
      for (double& number : normal) number = draws.normal();
      each<2>([&](int j) {
        if (seen && layer.resolution(j) < infinity)
          hits[row][2 * k + j] = truth(j, 0) + layer.resolution(j) * normal[j];
      });

      const Passage passage = layer.passage(particle.momentum, options.mass, particle.charge,
                                            dot(direction, goal.normal));
      if (passage.stops) return;
      const auto [u, v] = axes_across(direction);
      particle.position = track.position;
      particle.direction =
          unit(direction + (u * normal[2] + v * normal[3]) * root(passage.variance));
      particle.momentum /= passage.slowing;
    }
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
                                     layers,
                                     detector,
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
  return {hits, hits.with_port(1)};
}

}  // namespace knode
