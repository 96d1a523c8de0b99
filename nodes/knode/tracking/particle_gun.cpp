#include <knode/core/detail/random.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/tracking/simulate.hpp>

#include <numeric>

namespace knode {
namespace {

using detail::require;

// The numbers of the random streams. simulate_hits uses stream 0 of the same seed.
constexpr double event_stream = 1, track_stream = 2, decay_stream = 3;

void check(const GunOptions& options) {
  const auto check_range = [](const char* name, const auto& range, double lowest, double highest) {
    require(lowest <= range[0] && range[0] <= range[1] && range[1] <= highest, "particle_gun: '",
            name, "' must be in order and between ", lowest, " and ", highest, ", not [", range[0],
            ", ", range[1], "]");
  };
  require(options.events >= 0, "particle_gun: 'events' cannot be ", options.events);
  check_range("tracks", options.tracks, 0, 1e6);
  check_range("momentum", options.momentum, 1e-6, 1e6);
  check_range("theta", options.theta, 0, 3.1416);
  check_range("phi", options.phi, -6.2832, 6.2832);
  for (int a = 0; a < 3; ++a) {
    require(options.spread[a] >= 0 && std::isfinite(options.vertex[a] + options.spread[a]),
            "particle_gun: 'vertex' and 'spread' must be finite, and the spread not negative");
  }
}

double between(double low, double high, detail::Draws& draws) {
  return low + (high - low) * draws.next();
}

Point momentum_at(double p, double cosine, double phi) {
  const double across = p * std::sqrt((1 - cosine) * (1 + cosine));
  return {across * std::cos(phi), across * std::sin(phi), p * cosine};
}

}  // namespace

Particles particle_gun(const GunOptions& options) {
  check(options);
  HostArray vertex = HostArray::zeros({options.events, 3});
  HostArray offsets = HostArray::zeros({options.events + 1});
  for (Index e = 0; e < options.events; ++e) {
    detail::Draws draws(options.seed, event_stream, e);
    const auto [fewest, most] = options.tracks;
    offsets[e + 1] = offsets[e] + std::floor(between(fewest, most + 1, draws));
    for (int a = 0; a < 3; ++a)
      vertex[3 * e + a] = options.vertex[a] + options.spread[a] * draws.normal();
  }
  const auto n = static_cast<Index>(offsets[options.events]);
  Particles result{HostArray::zeros({n, 3}), HostArray::zeros({n, 3}), HostArray::zeros({n}),
                   std::move(offsets), std::move(vertex)};
  for (Index i = 0, e = 0; i < n; ++i) {
    while (result.offsets[e + 1] <= static_cast<double>(i)) ++e;
    detail::Draws draws(options.seed, track_stream, i);
    const double p = between(options.momentum[0], options.momentum[1], draws);
    const double cosine = between(std::cos(options.theta[0]), std::cos(options.theta[1]), draws);
    const Point momentum = momentum_at(p, cosine, between(options.phi[0], options.phi[1], draws));
    for (int a = 0; a < 3; ++a) {
      result.position[3 * i + a] = result.vertex[3 * e + a];
      result.momentum[3 * i + a] = momentum[a];
    }
    result.charge[i] = draws.next() < 0.5 ? -1 : 1;
  }
  return result;
}

Particles two_body_decay(const HostArray& position, const HostArray& momentum,
                         const DecayOptions& options) {
  const auto& [mass, masses, ctau, seed] = options;
  const Index n = detail::tracking::point_count("two_body_decay", "position", position.shape());
  detail::tracking::check_shape("two_body_decay", "momentum", momentum.shape(), {n, 3});
  require(masses[0] >= 0 && masses[1] >= 0 && mass >= masses[0] + masses[1] && mass > 0 &&
              mass < infinity,
          "two_body_decay: a mass of ", mass, " GeV cannot decay into ", masses[0], " and ",
          masses[1], " GeV");
  require(ctau >= 0 && ctau < infinity, "two_body_decay: 'ctau' cannot be ", ctau);
  // The energy and the momentum of the first track, in the parent's rest frame.
  const double energy = (mass * mass + masses[0] * masses[0] - masses[1] * masses[1]) / (2 * mass);
  const double p = std::sqrt(std::max(energy * energy - masses[0] * masses[0], 0.0));
  Particles result{HostArray::zeros({2 * n, 3}), HostArray::zeros({2 * n, 3}),
                   HostArray::zeros({2 * n}), HostArray::zeros({n + 1}), HostArray::zeros({n, 3})};
  for (Index e = 0; e < n; ++e) {
    detail::Draws draws(seed, decay_stream, e);
    const double flight = -ctau * std::log1p(-draws.next()) / mass;
    const double cosine = between(-1, 1, draws);
    const Point own = momentum_at(p, cosine, between(0, 2 * std::numbers::pi, draws));
    const double* parent = momentum.data() + 3 * e;
    const double total = std::hypot(std::hypot(parent[0], parent[1], parent[2]), mass);
    const double boost =
        (std::inner_product(own.begin(), own.end(), parent, 0.0) / (total + mass) + energy) / mass;
    for (int a = 0; a < 3; ++a) {
      result.vertex[3 * e + a] = position[3 * e + a] + flight * parent[a];
      result.position[6 * e + a] = result.position[6 * e + 3 + a] = result.vertex[3 * e + a];
      result.momentum[6 * e + a] = own[a] + boost * parent[a];
      result.momentum[6 * e + 3 + a] = parent[a] - result.momentum[6 * e + a];
    }
    result.charge[2 * e] = 1;
    result.charge[2 * e + 1] = -1;
    result.offsets[e + 1] = result.offsets[e] + 2;
  }
  return result;
}

}  // namespace knode
