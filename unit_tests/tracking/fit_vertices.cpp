#include "reference.hpp"

namespace knode::test {
namespace {

HostArray momenta_of(const Sample& sample) {
  std::vector<Point> momenta;
  for (const Particle& particle : sample.particles) momenta.push_back(particle.momentum);
  return rows(momenta);
}

void check_fit(const FittedVertices<HostArray>& fit, const Sample& truth) {
  REQUIRE(all_ok(fit.status));
  check_pulls(fit.position, fit.covariance, rows(truth.vertices));
  check_pulls(fit.momentum, fit.momentum_covariance, momenta_of(truth));
  check_chi_squares(fit.chi2, fit.ndf);
}

// Tracks with errors that are not correlated, each on a plane of its own.
struct Measured {
  static constexpr Parameters sigmas{0.003, 0.005, 4e-4, 3e-4, 0.004};

  std::vector<Particle> particles;
  std::vector<Point> axes;
  std::vector<double> covariances;

  void add(const Particle& truth, Random& random, double noise = 1) {
    const Plane plane = random_plane(random, truth.position, truth.momentum);
    Parameters parameters = parameters_of(truth, plane);
    for (int i = 0; i < 5; ++i) parameters[i] += noise * sigmas[i] * random.normal();
    particles.push_back(particle_at(parameters, plane));
    axes.insert(axes.end(), {plane.u, plane.v});
    for (int i = 0; i < 25; ++i) covariances.push_back(i % 6 == 0 ? std::pow(sigmas[i / 6], 2) : 0);
  }

  FittedVertices<HostArray> fit(
      const Point& b, const std::vector<double>& offsets, const VertexFitOptions& options = {},
      const std::optional<Point>& start = {},
      const std::function<void(Graph&, Events<Value>&)>& amend = {}) const {
    Graph graph;
    const Index n = std::ssize(particles);
    Tracks<Value> tracks = tracks_of(graph, particles);
    tracks.covariance = graph.constant({{n, 5, 5}, covariances});
    tracks.axes = graph.constant({{n, 2, 3}, rows(axes).values()});
    Events<Value> events{graph.constant(offsets), start ? graph.constant(rows({*start})) : Value()};
    if (amend) amend(graph, events);
    const FittedVertices<Value> result = fit_vertices(Field(b), tracks, events, options);
    Evaluator evaluator(graph);
    return read_all(evaluator, result);
  }
};

// Tracks in all directions, which are measured 3 to 30 cm on.
Sample barrel_events(Random& random, const std::vector<Index>& sizes, Measured& measured,
                     double noise = 1) {
  Sample sample;
  for (const Index size : sizes) {
    sample.vertices.push_back(random_point(random, 20));
    for (Index k = 0; k < size; ++k) {
      const Particle particle{sample.vertices.back(),
                              random.uniform(0.3, 3) * unit(random_point(random, 1)),
                              random.integer(0, 1) * 2.0 - 1};
      sample.particles.push_back(particle);
      measured.add(helix(particle, solenoid, random.uniform(3, 30)), random, noise);
    }
    sample.offsets.push_back(static_cast<double>(sample.particles.size()));
  }
  return sample;
}

}  // namespace

TEST_CASE("from hits to vertices, the pulls are normal and the probabilities flat", "[tracking]") {
  const FieldMap map = example_dipole();
  Random random(1);
  const Sample sample = forward_events(random, is_sanitized ? 150 : 10'100, 3, 17);
  const Index n = std::ssize(sample.particles);
  REQUIRE((is_sanitized || n >= 100'000));
  const Simulation truth = simulate(sample.particles, trilinear(map), spectrometer(), random);

  Graph graph;
  const Field field(map);
  const FittedTracks<Value> tracks = fit_tracks(
      field, graph.constant(detector_table(spectrometer())), {graph.constant(truth.hits)});
  const FittedVertices<Value> values =
      fit_vertices(field, tracks.tracks, {graph.constant(sample.offsets)});
  Evaluator evaluator(graph);
  REQUIRE(all_ok(evaluator.read(tracks.status)));
  check_pulls(evaluator.read(tracks.state), evaluator.read(tracks.tracks.covariance),
              tabulate({n, 5}, [&](Index i) { return truth.states[i / 5 * 50 + i % 5]; }));
  check_chi_squares(evaluator.read(tracks.chi2), evaluator.read(tracks.ndf));

  check_fit(read_all(evaluator, values), sample);
}

TEST_CASE("exact tracks give their vertex and momenta back, in events of any size", "[tracking]") {
  Random random(2);
  Measured measured;
  const std::vector<Index> sizes{2, 3, 31, 32, 33, 128, 129, 700, 5};
  const Sample sample = barrel_events(random, sizes, measured, 0);
  const auto fit = measured.fit(solenoid, sample.offsets, {.steps = {1e-7}});
  check_close(fit.position, rows(sample.vertices), 1e-6);
  check_close(fit.momentum, momenta_of(sample), 1e-6);
  check_close(fit.chi2, HostArray::zeros({9}), 1e-4);
  check_close(fit.ndf, tabulate({9}, [&](Index e) { return 2 * sizes[e] - 3; }));
  check_close(measured.fit(solenoid, sample.offsets, {.steps = {1e-7}}, Point{1, 2, 3}).position,
              fit.position, 1e-6);
}

TEST_CASE("vertices of curling tracks have true errors", "[tracking]") {
  Random random(3);
  Measured measured;
  const Sample sample =
      barrel_events(random, std::vector<Index>(is_sanitized ? 200 : 4000, 4), measured);
  check_fit(measured.fit(solenoid, sample.offsets), sample);
}

TEST_CASE("a large event has the same bits alone as among many", "[tracking]") {
  Random random(9);
  Measured measured;
  const Sample large = barrel_events(random, {700}, measured);
  const VertexFitOptions options{.outlier_cut =
                                     GENERATE(std::optional<double>(), std::optional(9.0))};
  const auto alone = measured.fit(solenoid, large.offsets, options);
  std::vector<double> offsets = large.offsets;
  for (const double end : barrel_events(random, std::vector<Index>(40, 5), measured).offsets)
    offsets.push_back(700 + end);
  const auto among = measured.fit(solenoid, offsets, options);
  CHECK(alone.status[0] == 0);
  CHECK(row(among.position, 0) == row(alone.position, 0));
  CHECK(row(among.momentum, 699) == row(alone.momentum, 699));
}

TEST_CASE("a beam spot constrains a vertex, even that of one track", "[tracking]") {
  constexpr Point centre{0.1, -0.2, 1}, spread{0.002, 0.004, 3};
  constexpr Index events = is_sanitized ? 200 : 3000;
  Random random(10);
  Measured measured;
  Sample sample;
  for (Index e = 0; e < events; ++e) {
    Point& vertex = sample.vertices.emplace_back(centre);
    for (int a = 0; a < 3; ++a) vertex[a] += spread[a] * random.normal();
    for (Index k = 0; k <= e % 4; ++k) {
      const Point direction = unit(random_point(random, 1) + Point{1.3 * (k % 2 * 2 - 1), 0, 0});
      sample.particles.push_back({vertex, random.uniform(0.3, 3) * direction, k % 2 * 2.0 - 1});
      measured.add(helix(sample.particles.back(), solenoid, 4), random);
    }
    sample.offsets.push_back(static_cast<double>(sample.particles.size()));
  }
  const auto fit = [&](const HostArray& size) {
    return measured.fit(solenoid, sample.offsets, {}, {}, [&](Graph& graph, Events<Value>& all) {
      all.beam_spot = graph.constant(rows({centre}));
      (size.size() == 3 ? all.beam_spread : all.beam_covariance) = graph.constant(size);
    });
  };
  const auto by_spread = fit(rows({spread}));
  check_fit(by_spread, sample);
  check_close(by_spread.ndf, tabulate({events}, [](Index e) { return 2 * (e % 4 + 1); }));
  const HostArray diagonal =
      tabulate({3, 3}, [&](Index i) { return i % 4 == 0 ? std::pow(spread[i / 4], 2) : 0; });
  check_close(fit(diagonal).position, by_spread.position, 1e-9);

  const auto on_a_line = fit({spread[0], spread[1], infinity});
  check_fit(on_a_line, sample);
  CHECK(on_a_line.ndf[0] == 1);
  CHECK_THROWS_WITH(fit({0.1, 0, 1}), ContainsSubstring("a positive spread"));
  CHECK_THROWS_WITH(fit(HostArray::zeros({3, 3})),
                    ContainsSubstring("a positive spread or covariance"));
}

TEST_CASE("a beam spot that every track misses is no vertex", "[tracking]") {
  Random random(11);
  Measured measured;
  constexpr Index events = 200;
  const Sample sample = barrel_events(random, std::vector<Index>(events, 3), measured);
  std::vector<Point> spots = sample.vertices;
  for (Point& spot : spots) spot[2] += random.uniform(0, 0.3);
  const auto fit = measured.fit(solenoid, sample.offsets, {.outlier_cut = 9}, {},
                                [&](Graph& graph, Events<Value>& all) {
                                  all.beam_spot = graph.constant(rows(spots));
                                  all.beam_spread = graph.constant(rows({{1e-4, 1e-4, 1e-4}}));
                                });
  CHECK(std::ranges::count(fit.status.values(), code(TrackStatus::underdetermined)) > events / 2);
  CHECK(std::ranges::count(fit.status.values(), 0) > 0);
  for (Index e = 0; e < events; ++e) {
    const auto [first, second, third] = row(fit.weights, e);
    CHECK((fit.status[e] != 0 || first + second + third > 0.49));
  }
}

TEST_CASE("outliers lose their weight", "[tracking]") {
  Random random(4);
  Measured measured;
  constexpr Index events = 300;
  const Sample sample = barrel_events(random, std::vector<Index>(events, 10), measured);
  for (Index i = 0; i < 10 * events; i += 5) {
    Particle& stray = measured.particles[i];
    stray.position = stray.position + random.uniform(0.2, 1) * measured.axes[2 * i];
  }
  const auto plain = measured.fit(solenoid, sample.offsets);
  CHECK(std::ranges::min(plain.chi2.values()) > 50);

  const auto fit = measured.fit(solenoid, sample.offsets, {.outlier_cut = 16});
  REQUIRE(all_ok(fit.status));
  check_pulls(fit.position, fit.covariance, rows(sample.vertices));
  double kept = 0, strays = 0;
  for (Index i = 0; i < 10 * events; ++i) (i % 5 == 0 ? strays : kept) += fit.weights[i];
  CHECK(strays < 0.005 * 2 * events);
  CHECK(kept > 0.99 * 8 * events);
}

TEST_CASE("one gross outlier among five forward tracks loses its weight", "[tracking]") {
  constexpr Point b{0, 1, 0};
  constexpr Index events = 200;
  const double shift = GENERATE(1.0, 10.0);
  Random random(7);
  const Sample sample = forward_events(random, events, 5, 5);
  Measured measured;
  for (const Particle& particle : sample.particles) measured.add(helix(particle, b, 10), random);
  for (Index i = 0; i < 5 * events; i += 5)
    measured.particles[i].position = measured.particles[i].position + shift * measured.axes[2 * i];
  const auto fit = measured.fit(b, sample.offsets, {.outlier_cut = 16});
  REQUIRE(all_ok(fit.status));
  check_pulls(fit.position, fit.covariance, rows(sample.vertices));
  for (Index i = 0; i < 5 * events; i += 5) CHECK(fit.weights[i] < 1e-6);
}

TEST_CASE("two tracks that cross again on their way lead back to their vertex", "[tracking]") {
  constexpr Point b{0, 1, 0};
  constexpr Index events = 200;
  Random random(8);
  Measured measured;
  std::vector<double> offsets{0};
  for (Index e = 0; e < events; ++e) {
    // Each bends towards the other, and they part along the field.
    for (const double charge : {1.0, -1.0}) {
      const Point direction{charge * random.uniform(0.02, 0.1),
                            charge * random.uniform(0.005, 0.03), 1};
      measured.add(helix({{}, random.uniform(1, 3) * direction, charge}, b, 100), random, 0);
    }
    offsets.push_back(offsets.back() + 2);
  }
  check_close(measured.fit(b, offsets).position, HostArray::zeros({events, 3}), 0.01);
}

TEST_CASE("a vertex that cannot be fitted has a status, and leaves the others", "[tracking]") {
  Random random(5);
  Measured measured;
  const Sample sample = barrel_events(random, {4, 2, 3, 1, 0, 4, 4}, measured);
  const auto plain = measured.fit(solenoid, sample.offsets);
  measured.particles[4] = {{0, 0, 5}, {0, 0, 1}};
  measured.particles[5] = {{1, 0, 5}, {0, 0, 2}};
  std::fill_n(&measured.axes[8], 4, Point{1, 0, 0});
  measured.axes[9] = measured.axes[11] = {0, 1, 0};
  measured.covariances[7 * 25 + 6] *= -1;
  measured.particles[11].position.fill(not_a_number);  // as a failed fit leaves it
  const auto fit = measured.fit(solenoid, sample.offsets);

  const double few = code(TrackStatus::underdetermined);
  check_close(fit.status, {0, few, code(TrackStatus::invalid), few, few, 0, 0});
  CHECK(std::isnan(row(fit.position, 1)[0]));
  CHECK(std::isnan(row(fit.momentum, 8)[0]));
  for (const Index e : {0, 6}) CHECK(row(fit.position, e) == row(plain.position, e));
  CHECK(fit.ndf[5] == 3);
  CHECK(fit.weights[11] == 0);

  CHECK_THROWS_WITH(measured.fit(solenoid, {0, 5, 4, 18}),
                    ContainsSubstring("elements 1 and 2 of 'offsets'"));
  CHECK_THROWS_WITH(measured.fit(solenoid, {0, 19}), ContainsSubstring("'offsets'"));
}

TEST_CASE("tracks without a field have a vertex, though no momentum", "[tracking]") {
  Random random(6);
  std::vector<Layer> layers = spectrometer();
  for (Layer& layer : layers) layer.thickness = 0;
  const Sample sample = forward_events(random, 500, 3, 6);
  const Simulation truth = simulate(
      sample.particles, [](const Point&) { return Point(); }, layers, random);
  Graph graph;
  const FittedTracks<Value> tracks =
      fit_tracks(Field(), graph.constant(detector_table(layers)), {graph.constant(truth.hits)});
  const FittedVertices<Value> values =
      fit_vertices(Field(), tracks.tracks, {graph.constant(sample.offsets)});
  Evaluator evaluator(graph);
  const FittedVertices<HostArray> fit = read_all(evaluator, values);
  check_pulls(fit.position, fit.covariance, rows(sample.vertices));
  check_chi_squares(fit.chi2, fit.ndf);
  CHECK(fit.momentum_covariance[0] == infinity);
}

}  // namespace knode::test
