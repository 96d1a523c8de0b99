#include "support/support.hpp"

#include <complex>

namespace knode::test {
namespace {

// |sum over i of |U_ei|^2 exp(-i m_i^2 L / 2 E)|^2, in SI units.
double by_amplitudes(double s12, double s13, double dm21, double dm32, double metres, double mev) {
  const double theta12 = std::asin(std::sqrt(s12)) / 2, theta13 = std::asin(std::sqrt(s13)) / 2;
  const double charge = 1.602176634e-19, hbar_c = 6.62607015e-34 / (2 * M_PI) * 299792458;
  const auto wave = [&](double element, double m2) {
    return std::polar(element * element, -m2 * charge * metres / (2e6 * mev * hbar_c));
  };
  return std::norm(wave(std::cos(theta12) * std::cos(theta13), 0) +
                   wave(std::sin(theta12) * std::cos(theta13), dm21) +
                   wave(std::sin(theta13), dm21 + dm32));
}

}  // namespace

TEST_CASE("three flavours survive as the sum of their amplitudes says", "[nodes]") {
  const double dm32 = GENERATE(2.453e-3, -2.5e-3, 1.3);
  Random random(31);
  const HostArray lengths = random.array({4, 3}, 0, 6e4),
                  energies = random.array({2, 301}, 1.8, 10);
  const HostArray weights = random.array({3});
  const auto expected = [&](Index path, Index point) {
    return by_amplitudes(0.851, 0.0856, 7.53e-5, dm32, lengths[path], energies[point]);
  };
  Graph graph;
  const Oscillation oscillation = three_flavours(graph, {0.851, 0.0856, 7.53e-5, dm32});
  const Value baselines = graph.constant(lengths), mesh = graph.constant(energies);
  const double tolerance = dm32 > 1 ? 1e-10 : 1e-13;  // the rounding of a phase of 10^4
  check_close(evaluate(survival_probability(oscillation, reshape(baselines, {12, 1, 1}), mesh)),
              tabulate({12, 2, 301}, [&](Index i) { return expected(i / 602, i % 602); }),
              tolerance);

  for (const Shape& shape : {Shape{2, 301}, Shape{3, 2, 301}}) {
    const HostArray flux = random.array(shape);
    check_close(evaluate(oscillated_spectrum(oscillation, baselines, mesh, graph.constant(flux),
                                             graph.constant(weights))),
                tabulate({4, 301},
                         [&](Index i) {
                           double sum = 0;
                           for (Index k = 0; k < 6; ++k) {
                             sum += weights[k / 2] * flux[(k * 301 + i % 301) % flux.size()] *
                                    expected(i / 301 * 3 + k / 2, k % 2 * 301 + i % 301);
                           }
                           return sum;
                         }),
                tolerance);
  }
  CHECK_THROWS_WITH(oscillated_spectrum(oscillation, baselines, mesh, baselines),
                    ContainsSubstring("[2, 301] or [3, 2, 301], not [4, 3]"));
}

TEST_CASE("inverse beta decay conserves four-momentum, and has the known cross section",
          "[nodes]") {
  const double me = 0.51099895, mp = 938.27208816, mn = 939.5654205, step = 1e-5;
  const double deposit = GENERATE(1.1, 3.0, 9.0), cosine = GENERATE(-0.9, 0.4);
  Graph graph;
  const InverseBetaDecay decay =
      inverse_beta_decay(graph.constant({deposit, deposit - step, deposit + step, 1}), cosine);
  const HostArray nu = evaluate(decay.neutrino_energy), jacobian = evaluate(decay.jacobian);
  const double e = deposit - me, p = std::sqrt(e * e - me * me);
  const double neutron_p2 = nu[0] * nu[0] + p * p - 2 * nu[0] * p * cosine;
  CHECK_THAT(std::sqrt(mn * mn + neutron_p2) + e, WithinAbs(nu[0] + mp, 1e-11));
  CHECK_THAT(jacobian[0], WithinRel((nu[2] - nu[1]) / (2 * step), 1e-8));
  CHECK(jacobian[3] == 0);

  // Vogel and Beacom's order 0, to which the recoil adds about -7 E / M.
  const HostArray sigma = evaluate(decay.cross_section);
  const double e0 = nu[0] - (mn - mp), p0 = std::sqrt(e0 * e0 - me * me);
  CHECK_THAT(sigma[0], WithinRel(0.0952e-42 / 2 * e0 * (p0 - 0.105 * p0 * p0 / e0 * cosine),
                                 0.03 + 15 * nu[0] / mp));
  CHECK(sigma[3] == 0);
}

}  // namespace knode::test
