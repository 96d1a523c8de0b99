// Vertices of two tracks, and their masses. python/package/test_tracking.py compares many with an
// independent least-squares fit.

#include "reference.hpp"

namespace knode::test {
namespace {

constexpr double kaon_mass = 0.497611, proton_mass = 0.938272;

// Of two tracks on planes across z, with errors of 50 um, 0.3 mrad and 0.005 / GeV.
FittedVertices<HostArray> pair_vertex(const std::vector<Particle>& particles,
                                      const std::optional<Point>& start = {}) {
  constexpr Parameters variances{2.5e-5, 2.5e-5, 9e-8, 9e-8, 2.5e-5};
  Graph graph;
  Tracks<Value> tracks = tracks_of(graph, particles);
  tracks.covariance = graph.constant(
      tabulate({2, 5, 5}, [&](Index i) { return i % 25 % 6 == 0 ? variances[i % 5] : 0; }));
  const FittedVertices<Value> fit = fit_vertices(
      Field(solenoid), tracks, {.start = start ? graph.constant(rows({*start})) : Value()});
  Evaluator evaluator(graph);
  return read_all(evaluator, fit);
}

Particles decays(Index events, const DecayOptions& options) {
  const Particles parents =
      particle_gun({.events = events, .momentum = {1.5, 4}, .theta = {0.7, 2.4}, .seed = 1});
  return two_body_decay(parents.position, parents.momentum, options);
}

}  // namespace

TEST_CASE("a photon conversion has a vertex, though its tracks are parallel there", "[tracking]") {
  const auto fit = pair_vertex({{{19.99744, -0.31506, 20}, {0.969101, -0.05983, 0.970935}, 1},
                                {{19.97312, 0.67305, 20}, {0.439592, 0.059834, 0.443531}, -1}});
  CHECK(fit.status[0] == 0);
  CHECK(norm(row(fit.position, 0) - Point{9.998, -0.005, 9.996}) < 2e-3);
  CHECK_THAT(fit.chi2[0], WithinAbs(0.344, 0.01));

  // Without noise, the chi-square has no second derivative along the tracks.
  constexpr Point vertex{10, 0, 10};
  for (const double path : {0.0, 14.0}) {
    const auto exact = pair_vertex({helix({vertex, {1, 0, 1}, 1}, solenoid, path),
                                    helix({vertex, {0.4, 0, 0.4}, -1}, solenoid, path)});
    CHECK(exact.status[0] == 0);
    CHECK(norm(row(exact.position, 0) - vertex) < 0.05);
    CHECK((exact.covariance[0] > 0.1 && exact.covariance[0] < 3));
  }
}

TEST_CASE("of two minima the fit takes the lower, and reports the other", "[tracking]") {
  const std::vector<Particle> tracks{{{19.98569, -0.1421, 20}, {1.052453, -0.045077, 1.054693}, 1},
                                     {{20.03075, 0.41516, 20}, {0.361145, 0.045157, 0.362308}, -1}};
  for (const auto& fit : {pair_vertex(tracks), pair_vertex(tracks, Point{15, 0, 15})}) {
    CHECK(fit.status[0] == 0);
    CHECK(norm(row(fit.position, 0) - Point{9.921, 0.001, 9.919}) < 2e-3);
    CHECK_THAT(fit.chi2[0], WithinAbs(0.344, 0.01));
    CHECK_THAT(fit.second_position[2], WithinAbs(14.97, 0.01));
    CHECK_THAT(fit.second_chi2[0], WithinAbs(19.7, 0.1));
  }
}

TEST_CASE("a start chooses between two crossings that are equally good", "[tracking]") {
  // Mirror images of each other, which meet in the plane y = 0 at x = 0 and at x = 20.
  const double py = 10 * 2 * light_speed;
  const std::vector<Particle> tracks{helix({{}, {1, py, 1}, 1}, solenoid, 50),
                                     helix({{}, {1, -py, 1}, -1}, solenoid, 50)};
  for (const double x : {0, 20}) {
    const auto fit = pair_vertex(tracks, Point{x + 1, 0, x});
    CHECK_THAT(fit.position[0], WithinAbs(x, 0.01));
    CHECK_THAT(fit.second_position[0], WithinAbs(20 - x, 0.01));
  }
}

TEST_CASE("a two-body decay keeps the parent's mass, momentum and lifetime", "[tracking]") {
  constexpr double lambda_mass = 1.115683;
  constexpr Index n = 4000;
  const Particles tracks = decays(n, {lambda_mass, {proton_mass, pion_mass}, 7.89, 1});
  double life = 0, asymmetry = 0;
  for (Index e = 0; e < n; ++e) {
    const Point first = row(tracks.momentum, 2 * e), second = row(tracks.momentum, 2 * e + 1),
                total = first + second;
    const double energy =
        std::hypot(norm(first), proton_mass) + std::hypot(norm(second), pion_mass);
    REQUIRE_THAT(energy * energy - dot(total, total), WithinAbs(lambda_mass * lambda_mass, 1e-9));
    REQUIRE(norm(cross(total, row(tracks.vertex, e))) < 1e-9);
    life += norm(row(tracks.vertex, e)) * lambda_mass / norm(total) / n;
    asymmetry += dot(first - second, total) / dot(total, total) / n;
  }
  CHECK_THAT(life, WithinRel(7.89, 4 / std::sqrt(n)));
  CHECK_THAT(asymmetry, WithinAbs((proton_mass * proton_mass - pion_mass * pion_mass) /
                                      (lambda_mass * lambda_mass),
                                  0.01));
  CHECK_THROWS_WITH(decays(1, {0.2}), ContainsSubstring("cannot decay into"));
}

TEST_CASE("kaons that decay in a barrel have true masses and errors, behind a thick pipe too",
          "[tracking]") {
  constexpr Index events = is_sanitized ? 150 : 4000;
  const Particles truth = decays(events, {.mass = kaon_mass, .ctau = 0.2, .seed = 2});
  std::vector<Particle> particles(2 * events);
  for (Index i = 0; i < 2 * events; ++i)
    particles[i] = {row(truth.position, i), row(truth.momentum, i), truth.charge[i]};
  std::vector<Layer> layers = barrel();
  layers[0].material = Material::named("copper");
  Random random(3);
  const HostArray hits = simulate_barrel(particles, solenoid, layers, random);

  Graph graph;
  const Field field(solenoid);
  const Value detector = graph.constant(detector_table(layers));
  // The track fit leaves the pipe to the vertex fit, which knows on which side of it a kaon
  // decayed.
  const Value slots =
      graph.constant(tabulate({2 * events, 11}, [](Index i) { return i % 11 == 0 ? -1 : i % 11; }));
  const FittedTracks<Value> tracks = fit_tracks(field, detector, {graph.constant(hits), slots});
  const FittedVertices<Value> values = fit_vertices(field, tracks.tracks,
                                                    {.offsets = graph.constant(truth.offsets),
                                                     .masses = graph.constant(pion_mass),
                                                     .detector = detector});
  Evaluator evaluator(graph);
  const FittedVertices<HostArray> fit = read_all(evaluator, values);
  std::vector<double> pulls, chi2;
  for (Index e = 0; e < events; ++e) {
    if (fit.status[e] != 0) continue;
    pulls.push_back((fit.mass[e] - kaon_mass) / fit.mass_error[e]);
    chi2.push_back(fit.chi2[e]);
    CHECK(norm(row(fit.total_momentum, e) - row(fit.momentum, 2 * e) -
               row(fit.momentum, 2 * e + 1)) < 1e-12);
  }
  CHECK(std::ssize(pulls) > 0.98 * events);
  check_pulls(pulls);
  CHECK_THAT(std::reduce(chi2.begin(), chi2.end()) / events,
             WithinAbs(1, 0.05 + 4 * std::sqrt(2.0 / events)));
}

TEST_CASE("masses are one for all, for each track or for each place in an event", "[tracking]") {
  const Particles truth = decays(3, {1.115683, {proton_mass, pion_mass}, 5, 4});
  const auto masses_for = [&](const HostArray& masses) {
    Graph graph;
    const Tracks<Value> tracks{
        graph.constant(truth.position), graph.constant(truth.momentum),
        graph.constant(truth.charge),
        graph.constant(tabulate({6, 5, 5}, [](Index i) { return i % 25 % 6 == 0 ? 1e-6 : 0; }))};
    return evaluate(
        fit_vertices(Field(solenoid), tracks,
                     {.offsets = graph.constant(truth.offsets), .masses = graph.constant(masses)})
            .mass);
  };
  const HostArray lambdas{1.115683, 1.115683, 1.115683};
  check_close(masses_for({proton_mass, pion_mass}), lambdas, 1e-6);
  check_close(
      masses_for(tabulate({6}, [](Index i) { return i % 2 == 0 ? proton_mass : pion_mass; })),
      lambdas, 1e-6);
  CHECK(masses_for(HostArray(Shape(), {pion_mass}))[0] < 0.8);
  CHECK_THROWS_WITH(masses_for({proton_mass, -1}), ContainsSubstring("track 1 has no mass"));
}

}  // namespace knode::test
