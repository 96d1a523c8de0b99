#include "reference.hpp"

namespace knode::test {
namespace {

Particle runge_kutta(const Particle& start, const FieldFunction& field, double h) {
  const double p = norm(start.momentum);
  const auto force = [&](const Point& position, const Point& momentum) {
    return light_speed * start.charge / p * cross(momentum, field(position));
  };
  const Point &r = start.position, &p1 = start.momentum;
  const Point f1 = force(r, p1), p2 = p1 + h / 2 * f1;
  const Point f2 = force(r + h / 2 / p * p1, p2), p3 = p1 + h / 2 * f2;
  const Point f3 = force(r + h / 2 / p * p2, p3), p4 = p1 + h * f3;
  const Point f4 = force(r + h / p * p3, p4);
  return {r + h / 6 / p * (p1 + 2 * (p2 + p3) + p4), p1 + h / 6 * (f1 + 2 * (f2 + f3) + f4),
          start.charge};
}

void pass_through(Particle& particle, const Layer& layer, const Point& normal, Random& random,
                  double mass) {
  if (layer.thickness == 0) return;
  const double p = norm(particle.momentum);
  const Point along = unit(particle.momentum), aside = unit(cross(along, {0.6, 0.8, 0}));
  const double path = layer.thickness / std::abs(dot(along, normal));
  const double angle = scattering_angle(layer.material, path, p, mass);
  const double first = angle * random.normal(), second = angle * random.normal();
  const double energy = std::hypot(p, mass) - energy_loss(layer.material, path, p, mass);
  particle.momentum = std::sqrt(energy * energy - mass * mass) *
                      unit(along + first * aside + second * cross(along, aside));
}

double chi_square_tail(double chi2, int ndf) {
  double tail = ndf % 2 == 1 ? std::erfc(std::sqrt(chi2 / 2)) : 0;
  for (int k = ndf % 2; k < ndf; k += 2)
    tail += std::exp(k / 2.0 * std::log(chi2 / 2) - chi2 / 2 - std::lgamma(k / 2.0 + 1));
  return tail;
}

HostArray read(Evaluator& evaluator, const Value& value) {
  return value ? evaluator.read(value) : HostArray();
}

}  // namespace

HostArray rows(const std::vector<Point>& points) {
  return tabulate({std::ssize(points), 3}, [&](Index i) { return points[i / 3][i % 3]; });
}

Point random_point(Random& random, double half_width) {
  return row(random.array({3}, -half_width, half_width), 0);
}

Plane random_plane(Random& random, const Point& origin, const Point& normal) {
  const Point tilted = unit(unit(normal) + random_point(random, 0.2));
  const Point u = unit(cross(random_point(random, 1), tilted));
  return {origin, u, cross(tilted, u)};
}

Tracks<Value> tracks_of(Graph& graph, const std::vector<Particle>& particles) {
  const Index n = std::ssize(particles);
  return {
      graph.constant(tabulate({n, 3}, [&](Index i) { return particles[i / 3].position[i % 3]; })),
      graph.constant(tabulate({n, 3}, [&](Index i) { return particles[i / 3].momentum[i % 3]; })),
      graph.constant(tabulate({n}, [&](Index i) { return particles[i].charge; }))};
}

Parameters parameters_of(const Particle& particle, const Plane& plane) {
  const Point offset = particle.position - plane.origin, &p = particle.momentum;
  const double across = dot(p, cross(plane.u, plane.v));
  return {dot(offset, plane.u), dot(offset, plane.v), dot(p, plane.u) / across,
          dot(p, plane.v) / across, particle.charge / norm(p)};
}

Particle particle_at(const Parameters& parameters, const Plane& plane) {
  const auto [a, b, slope_a, slope_b, q_over_p] = parameters;
  const Point direction = unit(slope_a * plane.u + slope_b * plane.v + cross(plane.u, plane.v));
  return {plane.origin + a * plane.u + b * plane.v, 1 / std::abs(q_over_p) * direction,
          q_over_p < 0 ? -1.0 : 1.0};
}

Particle helix(const Particle& start, const Point& b, double path) {
  const double p = norm(start.momentum), rate = light_speed * start.charge * norm(b) / p;
  const Point along = dot(start.momentum, unit(b)) * unit(b), across = start.momentum - along;
  const Point aside = cross(across, unit(b));
  const double sine = std::sin(rate * path), cosine = std::cos(rate * path);
  return {
      start.position + 1 / p * (path * along + 1 / rate * (sine * across + (1 - cosine) * aside)),
      along + cosine * across + sine * aside, start.charge};
}

double first_crossing(const Particle& start, const Point& b,
                      const std::function<double(const Particle&)>& level) {
  const double half_turn = pi * norm(start.momentum) / (light_speed * norm(b));
  const auto is_beyond = [&](double path) { return level(helix(start, b, path)) > 0; };
  double low = 0, high = 0;
  while (!is_beyond(high)) {
    if (high > std::min(half_turn, 5000.0)) return not_a_number;
    low = high;
    high += std::min(1 + high / 2, half_turn / 50);
  }
  while (high - low > 1e-10) (is_beyond((low + high) / 2) ? high : low) = (low + high) / 2;
  return high;
}

Parameters perigee_of(const Particle& particle) {
  const auto [x, y, z] = particle.position;
  const double phi = std::atan2(particle.momentum[1], particle.momentum[0]),
               p = norm(particle.momentum);
  return {y * std::cos(phi) - x * std::sin(phi), z, phi, std::acos(particle.momentum[2] / p),
          particle.charge / p};
}

FieldFunction trilinear(const FieldMap& map) {
  return [&map](Point point) {
    const bool dipole = map.symmetry == Symmetry::dipole;
    const Point signs{dipole && point[0] * point[1] < 0 ? -1.0 : 1.0, 1,
                      dipole && point[1] < 0 ? -1.0 : 1.0};
    if (dipole) point = {std::abs(point[0]), std::abs(point[1]), point[2]};
    const std::vector<double>* axes[] = {&map.x, &map.y, &map.z};
    std::array<Index, 3> cell{};
    Point b{}, part{};
    for (int a = 0; a < 3; ++a) {
      const std::vector<double>& axis = *axes[a];
      if (point[a] < axis.front() || point[a] > axis.back()) return b;
      const double cells = (point[a] - axis[0]) / (axis[1] - axis[0]);
      cell[a] = std::min(static_cast<Index>(cells), std::ssize(axis) - 2);
      part[a] = cells - static_cast<double>(cell[a]);
    }
    for (int corner = 0; corner < 8; ++corner) {
      double weight = 1;
      Index node = 0;
      for (int a = 0; a < 3; ++a) {
        const int upper = corner >> a & 1;
        weight *= upper ? part[a] : 1 - part[a];
        node = node * std::ssize(*axes[a]) + cell[a] + upper;
      }
      for (int c = 0; c < 3; ++c) b[c] += signs[c] * weight * map.b[3 * node + c];
    }
    return b;
  };
}

FieldMap tabulate_map(const HostArray& x, const HostArray& y, const HostArray& z,
                      const FieldFunction& field) {
  return {.x = x.values(),
          .y = y.values(),
          .z = z.values(),
          .b = tabulate({x.size(), y.size(), z.size(), 3}, [&](Index i) {
            const Index line = i / 3 / z.size();
            return field({x[line / y.size()], y[line % y.size()], z[i / 3 % z.size()]})[i % 3];
          })};
}

Particle integrate(Particle particle, const FieldFunction& field, const Plane& plane, double step) {
  const Point normal = cross(plane.u, plane.v);
  for (int count = 0; count < 1'000'000; ++count) {
    const double path =
        dot(plane.origin - particle.position, normal) / dot(unit(particle.momentum), normal);
    if (std::abs(path) < 1e-10) return particle;
    particle = runge_kutta(particle, field, std::min(path, step));
  }
  throw std::runtime_error("the reference track does not arrive");
}

double scattering_angle(const Material& material, double path, double momentum, double mass) {
  const double beta = momentum / std::hypot(momentum, mass), x = path / material.radiation_length;
  return 0.0136 / (beta * momentum) * std::sqrt(x) * (1 + 0.038 * std::log(x / (beta * beta)));
}

double energy_loss(const Material& material, double path, double momentum, double mass) {
  constexpr double electron = 0.51099895e6;  // eV
  const double gamma = std::hypot(momentum, mass) / mass, eta = momentum / mass, beta = eta / gamma;
  const double ratio = electron / (1e9 * mass);
  const double most = 2 * electron * eta * eta / (1 + 2 * gamma * ratio + ratio * ratio);
  const double electrons = material.density * material.z_over_a, mean = material.excitation;
  const double half_delta = std::log(28.816 * std::sqrt(electrons) / mean * eta) - 0.5;
  return 0.307075e-3 * electrons * path / (beta * beta) *
         (std::log(2 * electron * eta * eta * most / (mean * mean)) / 2 - beta * beta -
          std::max(half_delta, 0.0));
}

Simulation simulate(const std::vector<Particle>& particles, const FieldFunction& field,
                    const std::vector<Layer>& layers, Random& random, double mass) {
  const Index n = std::ssize(particles), count = std::ssize(layers);
  Simulation result{HostArray::zeros({n, count, 2}), HostArray::zeros({n, count, 5})};
  double *hit = result.hits.data(), *state = result.states.data();
  for (Particle particle : particles) {
    for (const Layer& layer : layers) {
      particle = integrate(particle, field, layer.plane, 10);
      const Parameters truth = parameters_of(particle, layer.plane);
      state = std::ranges::copy(truth, state).out;
      for (const int i : {0, 1}) {
        const double sigma = layer.resolution[i];
        *hit++ = sigma < infinity ? truth[i] + sigma * random.normal() : not_a_number;
      }
      pass_through(particle, layer, cross(layer.plane.u, layer.plane.v), random, mass);
    }
  }
  return result;
}

HostArray simulate_barrel(const std::vector<Particle>& particles, const Point& b,
                          const std::vector<Layer>& layers, Random& random) {
  const Index count = std::ssize(layers);
  HostArray hits = tabulate({std::ssize(particles), count, 2}, [](Index) { return not_a_number; });
  double* hit = hits.data();
  for (Particle particle : particles) {
    for (Index k = 0; k < count; ++k, hit += 2) {
      const Layer& layer = layers[k];
      const bool round = layer.radius > 0;
      const auto level = [&](const Particle& at) {
        const auto [x, y, z] = at.position;
        return round ? std::hypot(x, y) - layer.radius : z / layer.plane.origin[2] - 1;
      };
      const double path = level(particle) > 0 ? not_a_number : first_crossing(particle, b, level);
      const Particle end = helix(particle, b, path);
      const auto [x, y, z] = end.position;
      const double r = std::hypot(x, y), place = round ? z : r;
      if (!(place >= layer.extent[0] && place <= layer.extent[1])) continue;
      const double first = layer.resolution[0] * random.normal(),
                   second = layer.resolution[1] * random.normal();
      if (std::isfinite(first + second)) {
        hit[0] = round         ? r * std::atan2(y, x) + first
                 : layer.polar ? x + (second * x - first * y) / r
                               : x + first;
        hit[1] = round ? z + second : layer.polar ? y + (second * y + first * x) / r : y + second;
      }
      particle = end;
      pass_through(particle, layer, round ? Point{x / r, y / r, 0} : Point{0, 0, 1}, random,
                   pion_mass);
    }
  }
  return hits;
}

std::vector<Layer> barrel() {
  std::vector<Layer> layers{
      {.thickness = 0.08, .material = Material::named("beryllium"), .radius = 2}};
  for (const double radius : {3.2, 7.2, 11.6, 17.2, 26.0, 36.0, 50.0, 66.0, 82.0, 102.0})
    layers.push_back({.resolution = {0.002, 0.005}, .thickness = 0.03, .radius = radius});
  return layers;
}

std::vector<Particle> barrel_particles(Random& random, Index count) {
  std::vector<Particle> particles(count);
  for (Particle& particle : particles) {
    const double pt = 0.2 * std::pow(500, random.uniform(0, 1)), phi = random.uniform(-3.1, 3.1);
    const double d0 = random.uniform(-0.1, 0.1), z0 = random.uniform(-5, 5);
    particle = {{-d0 * std::sin(phi), d0 * std::cos(phi), z0},
                pt * Point{std::cos(phi), std::sin(phi), std::sinh(random.uniform(-2.5, 2.5))},
                random.integer(0, 1) == 0 ? -1.0 : 1.0};
  }
  return particles;
}

FittedTracks<HostArray> read_all(Evaluator& e, const FittedTracks<Value>& fit) {
  const auto& [position, momentum, charge, covariance, axes] = fit.tracks;
  return {
      {read(e, position), read(e, momentum), read(e, charge), read(e, covariance), read(e, axes)},
      read(e, fit.state),
      read(e, fit.chi2),
      read(e, fit.ndf),
      read(e, fit.status),
      read(e, fit.residuals),
      read(e, fit.states),
      read(e, fit.covariances),
      read(e, fit.outliers)};
}

FittedVertices<HostArray> read_all(Evaluator& e, const FittedVertices<Value>& fit) {
  return {read(e, fit.position),
          read(e, fit.covariance),
          read(e, fit.chi2),
          read(e, fit.ndf),
          read(e, fit.status),
          read(e, fit.momentum),
          read(e, fit.momentum_covariance),
          read(e, fit.weights),
          read(e, fit.second_position),
          read(e, fit.second_chi2),
          read(e, fit.mass),
          read(e, fit.mass_error),
          read(e, fit.total_momentum)};
}

Propagated<HostArray> read_all(Evaluator& e, const Propagated<Value>& result) {
  return {read(e, result.position), read(e, result.momentum),          read(e, result.path_length),
          read(e, result.status),   read(e, result.covariance),        read(e, result.axes),
          read(e, result.perigee),  read(e, result.perigee_covariance)};
}

Sample forward_events(Random& random, Index events, Index fewest, Index most) {
  Sample sample;
  for (Index e = 0; e < events; ++e) {
    sample.vertices.push_back(Point{0, 0, 350} + random_point(random, 1));
    for (Index left = random.integer(fewest, most); left > 0; --left) {
      const Point direction = unit({random.uniform(-0.2, 0.2), random.uniform(-0.15, 0.15), 1});
      sample.particles.push_back({sample.vertices.back(), random.uniform(1, 10) * direction,
                                  random.integer(0, 1) == 0 ? -1.0 : 1.0});
    }
    sample.offsets.push_back(static_cast<double>(sample.particles.size()));
  }
  return sample;
}

std::vector<Layer> spectrometer() {
  std::vector<Layer> layers;
  for (const double z : {360, 370, 385, 405, 430, 460, 490, 520, 550, 580})
    layers.push_back({Plane::at_z(z), {0.002, 0.003}, 0.03});
  return layers;
}

void check_pulls(const std::vector<double>& pulls) {
  const auto n = static_cast<double>(pulls.size());
  const double mean = std::reduce(pulls.begin(), pulls.end()) / n;
  const double square = std::inner_product(pulls.begin(), pulls.end(), pulls.begin(), 0.0) / n;
  CHECK_THAT(mean, WithinAbs(0, std::max(0.05, 4 / std::sqrt(n))));
  CHECK_THAT(std::sqrt(square - mean * mean), WithinAbs(1, std::max(0.05, 3 / std::sqrt(n))));
}

void check_pulls(const HostArray& values, const HostArray& covariances, const HostArray& truth) {
  const Index width = values.shape()[values.shape().rank() - 1];
  REQUIRE(truth.size() == values.size());
  for (Index k = 0; k < width; ++k) {
    INFO("parameter " << k);
    std::vector<double> pulls;
    for (Index i = k; i < values.size(); i += width)
      pulls.push_back((values[i] - truth[i]) / std::sqrt(covariances[i * width + k]));
    check_pulls(pulls);
  }
}

void check_chi_squares(const HostArray& chi2, const HostArray& ndf) {
  std::vector<double> tails(chi2.size());
  for (Index i = 0; i < chi2.size(); ++i)
    tails[i] = chi_square_tail(chi2[i], static_cast<int>(ndf[i]));
  REQUIRE(std::ranges::all_of(tails, [](double tail) { return tail >= 0; }));
  std::ranges::sort(tails);
  const auto n = static_cast<double>(tails.size());
  double distance = 0, below = 0;
  for (const double tail : tails) distance = std::max(distance, std::abs(tail - ++below / n));
  CHECK(distance * std::sqrt(n) < 1.95);  // which chance exceeds once in a thousand times
}

bool identical(const HostArray& a, const HostArray& b) {
  return std::ranges::equal(a.values(), b.values(), [](double x, double y) {
    return x == y || (std::isnan(x) && std::isnan(y));
  });
}

}  // namespace knode::test
