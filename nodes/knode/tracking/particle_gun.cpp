#include <knode/core/detail/random.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/tracking/simulate.hpp>

namespace knode {
namespace {

using detail::require;

// Streams of one seed, apart from that of the hits.
constexpr double event_stream = 1, track_stream = 2;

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
    const double phi = between(options.phi[0], options.phi[1], draws);
    const double across = p * std::sqrt((1 - cosine) * (1 + cosine));
    const Point momentum{across * std::cos(phi), across * std::sin(phi), p * cosine};
    for (int a = 0; a < 3; ++a) {
      result.position[3 * i + a] = result.vertex[3 * e + a];
      result.momentum[3 * i + a] = momentum[a];
    }
    result.charge[i] = draws.next() < 0.5 ? -1 : 1;
  }
  return result;
}

}  // namespace knode
