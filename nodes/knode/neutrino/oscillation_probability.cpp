// The matter potential commutes with the rotation by theta23 and with the CP phase. Without those
// two, the Hamiltonian times the baseline is a real symmetric matrix A, and exp(-i A) is a
// polynomial of the second degree in A. Nothing here needs eigenvectors, which are singular where
// eigenvalues meet. Sines and cosines of the mixing angles appear squared, except in one product,
// so a derivative by a sin^2 of 0 or 1 is infinite only where the true one is.

#include <knode/expression/functions.hpp>
#include <knode/neutrino/oscillation.hpp>
#include <knode/neutrino/oscillation_probability.hpp>

#include <array>
#include <cmath>
#include <numbers>

namespace knode {
namespace {

// From CODATA 2022: G_F in 1/GeV^2, hbar c in GeV cm, and the number of nucleons in a gram.
constexpr double fermi_constant = 1.1663787e-5, hbar_c = 1.973269804593025e-14,
                 avogadro_constant = 6.02214076e23;
// sqrt(2) G_F n_e, as a phase for each m, if the density times the electron fraction is 1 g/cm^3.
constexpr double potential_factor =
    std::numbers::sqrt2 * fermi_constant * avogadro_constant * hbar_c * hbar_c * 100;

struct Complex {
  Expression re, im;
};

Complex operator+(const Complex& a, const Complex& b) { return {a.re + b.re, a.im + b.im}; }
Complex operator*(const Complex& a, const Expression& b) { return {a.re * b, a.im * b}; }
Complex operator*(const Complex& a, const Complex& b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
// The real part of conj(a) b.
Expression dot(const Complex& a, const Complex& b) { return a.re * b.re + a.im * b.im; }

enum Element { e11, e22, e33, e12, e13, e23, element_count };

// A symmetric matrix. Its elements 12, 13 and 23 are kept without their factors s12 c12 c13,
// s13 c13 and s12 c12 s13, where s and c are the sine and the cosine of a mixing angle.
struct Symmetric {
  std::array<Expression, element_count> elements;

  const Expression& operator[](int element) const { return elements[element]; }
};

// The sine and the cosine of an angle, both squared.
struct Angle {
  Expression sin2, cos2 = 1 - sin2;
};

// exp(-i A), apart from an overall phase.
class Evolution {
 public:
  // A unit of dm2 gives the phase `rate`, and `potential` is the phase that matter adds.
  Evolution(const Angle& theta12, const Angle& theta13, const Expression& dm21,
            const Expression& dm32, const Expression& rate, const Expression& potential) {
    const Expression x = theta12.sin2 * theta12.cos2, &s = theta13.sin2, &c = theta13.cos2;
    factors_ = {x * c, s * c, x * s};
    // A multiple of the identity is subtracted from A, so that its trace is 0.
    const Expression dm_ee = dm32 + theta12.cos2 * dm21,
                     solar = (theta12.cos2 - theta12.sin2) * dm21;
    const Expression a11 = rate * (s * dm_ee - (dm_ee + solar) / 3) + potential * (2.0 / 3);
    const Expression a22 = rate * ((2 * solar - dm_ee) / 3) - potential * (1.0 / 3),
                     a33 = -(a11 + a22);
    const Expression a12 = rate * dm21, a13 = rate * dm_ee;
    const Expression q12 = factors_[0] * (a12 * a12), q13 = factors_[1] * (a13 * a13),
                     q23 = factors_[2] * (a12 * a12);
    a_ = {{a11, a22, a33, a12, a13, -a12}};
    square_ = {{a11 * a11 + q12 + q13, a22 * a22 + q12 + q23, a33 * a33 + q13 + q23,
                -(a12 * (a33 + s * a13)), -(a22 * a13 + x * (a12 * a12)), a12 * (a11 + c * a13)}};
    expand((square_[e11] + square_[e22] + square_[e33]) * 0.5,
           a11 * (a22 * a33 - q23) - a22 * q13 - a33 * q12 - 2 * s * q12 * a13);
  }

  // Returns an element, in the form in which a Symmetric stores it.
  Complex operator[](int element) const {
    const Complex terms = linear_ * a_[element] + quadratic_ * square_[element];
    return element < e12 ? constant_ + terms : terms;
  }

  // Returns the square of the factor that an element off the diagonal lacks.
  const Expression& factor(int element) const { return factors_[element - e12]; }

 private:
  // The eigenvalues of A, the roots of t^3 - p t - q, are 2 u and -u +- w, where the first is the
  // one that lies apart. Both u and w^2 are smooth where the other two meet. With B = A + u,
  // Newton's interpolation gives exp(-i B) = cos w - i B sin(w) / w + k (B^2 - w^2).
  void expand(const Expression& p, const Expression& q) {
    // Where all three meet, any small u gives the right values and derivatives.
    const Expression size = max(p, 1e-60);
    const Expression angle =
        atan2(sqrt(discriminant(size, q)), std::sqrt(27.0) * abs(q)) * (1.0 / 3);
    const Expression root = sqrt(size), w = root * sin(angle);
    const Expression half =
        root * cos(angle) * where(q < 0, -std::numbers::inv_sqrt3, std::numbers::inv_sqrt3);
    const Expression by_q = 0.5 / (9 * half * half - w * w);
    const Expression u = with_derivatives(half, {{p, 2 * half * by_q}, {q, by_q}});
    const Expression w2 = with_derivatives(w * w, {{p, 1}, {u, -6 * half}});

    const Expression is_close = w2 < 1e-3, sinc = where(w > 0, sin(w) / w, 1);
    const Expression sinc_slope =
        where(is_close, -1.0 / 6 + w2 * (1.0 / 60 - w2 * (1.0 / 1680)), (cos(w) - sinc) / (2 * w2));
    const Expression cos_w = with_derivatives(cos(w), {{w2, -0.5 * sinc}});
    const Expression sinc_w = with_derivatives(sinc, {{w2, sinc_slope}});

    // k is a second divided difference, which needs a series if all three eigenvalues are close.
    const Expression g = 3 * u, g2 = g * g, inverse = 1 / (g2 - w2);
    const Expression is_small = g2 < 1e-3, first = g2 + w2, second = g2 * first + w2 * w2;
    quadratic_ = {where(is_small, -0.5 + first * (1.0 / 24) - second * (1.0 / 720),
                        (cos(g) - cos_w) * inverse),
                  where(is_small, g * (1.0 / 6 - first * (1.0 / 120) + second * (1.0 / 5040)),
                        (g * sinc_w - sin(g)) * inverse)};
    linear_ = {quadratic_.re * (2 * u), quadratic_.im * (2 * u) - sinc_w};
    constant_ = Complex{cos_w, -(sinc_w * u)} + quadratic_ * (u * u - w2);
  }

  // 4 p^3 - 27 q^2 would lose half of its digits where two eigenvalues meet. It equals this sum of
  // squares, which measures the part of A^2 that is no combination of 1 and A.
  Expression discriminant(const Expression& p, const Expression& q) const {
    const Expression along_1 = p * (2.0 / 3), along_a = 1.5 * q / p;
    Expression sum = 0;
    for (int element = 0; element < element_count; ++element) {
      const Expression rest = square_[element] - along_a * a_[element];
      sum = sum + (element < e12 ? (rest - along_1) * (rest - along_1)
                                 : 2 * factor(element) * (rest * rest));
    }
    return 6 * p * sum;
  }

  std::array<Expression, 3> factors_;
  Symmetric a_, square_;
  Complex constant_, linear_, quadratic_;
};

// `phase` is exp(i delta) for neutrinos, and `root` is s12 c12 s13 s23 c23.
Expression probability(Flavour from, Flavour to, const Evolution& evolution, const Angle& theta13,
                       Angle theta23, Complex phase, Expression root) {
  if (to < from) {  // the reversal of time
    std::swap(from, to);
    phase.im = -phase.im;
  }
  if (to == Flavour::e) return dot(evolution[e11], evolution[e11]);
  // Returns |a|^2 + |b|^2 + 2 Re(conj(a) b), for amplitudes that lack factors in the same way as
  // the elements of a Symmetric.
  const auto interfere = [](const Complex& a, const Expression& a_factor, const Complex& b,
                            const Expression& b_factor, const Expression& both) {
    return a_factor * dot(a, a) + b_factor * dot(b, b) + 2 * both * dot(a, b);
  };
  if (from == Flavour::mu && to == Flavour::tau) {
    return interfere(evolution[e33] + evolution[e22] * -1, theta23.sin2 * theta23.cos2,
                     evolution[e23] * Complex{(theta23.cos2 - theta23.sin2) * phase.re, phase.im},
                     evolution.factor(e23), root);
  }
  if (to == Flavour::tau) {  // like mu, with theta23 larger by a right angle
    std::swap(theta23.sin2, theta23.cos2);
    root = -root;
  }
  if (from == Flavour::e) {
    return interfere(evolution[e12], evolution.factor(e12) * theta23.cos2, evolution[e13] * phase,
                     evolution.factor(e13) * theta23.sin2, root * theta13.cos2);
  }
  return interfere(evolution[e22] * theta23.cos2 + evolution[e33] * theta23.sin2, 1,
                   evolution[e23] * (2 * phase.re),
                   evolution.factor(e23) * theta23.sin2 * theta23.cos2, root);
}

Value build(const Arguments& a) {
  const auto flavour = [&](const char* key) {
    return static_cast<Flavour>(a[key].choice({"e", "mu", "tau"}));
  };
  return oscillation_probability(
      a.graph(),
      {flavour("from"), flavour("to"), a.value("baseline"), a.value("energy"),
       a.value_or("density", 0), a.value_or("electron_fraction", 0.5),
       a.has("antineutrino") && a["antineutrino"].boolean()},
      {a.value("sin2_theta12"), a.value("sin2_theta13"), a.value("sin2_theta23"),
       a.value("delta_cp"), a.value("dm2_21"), a.value("dm2_32")});
}

}  // namespace

Value oscillation_probability(Graph& graph, const Flight& flight,
                              const OscillationParameters& parameters) {
  std::vector<Value> inputs;
  std::vector<std::pair<Expression, std::string>> demands;
  const auto input = [&](const char* name, const Operand& operand, auto is_valid,
                         const char* demand) {
    Expression x = Expression::input(static_cast<int>(inputs.size()));
    inputs.push_back(operand.in(graph));
    demands.emplace_back(is_valid(x), std::string("element {0}: '") + name + "' must be " + demand);
    return x;
  };
  const auto finite = [&](const char* name, const Operand& operand) {
    return input(
        name, operand, [](const Expression& x) { return isfinite(x); }, "finite");
  };
  const auto amount = [&](const char* name, const Operand& operand) {
    return input(
        name, operand, [](const Expression& x) { return (x >= 0) & isfinite(x); },
        "finite and not negative");
  };
  const auto share = [&](const char* name, const Operand& operand) {
    return input(
        name, operand, [](const Expression& x) { return (x >= 0) & (x <= 1); }, "between 0 and 1");
  };
  const Expression baseline = amount("baseline", flight.baseline);
  const Expression energy = input(
      "energy", flight.energy, [](const Expression& x) { return x > 0; }, "positive");
  const Angle theta12{share("sin2_theta12", parameters.sin2_theta12)};
  const Angle theta13{share("sin2_theta13", parameters.sin2_theta13)};
  const Angle theta23{share("sin2_theta23", parameters.sin2_theta23)};
  const Expression delta = finite("delta_cp", parameters.delta_cp);
  const Expression dm21 = finite("dm2_21", parameters.dm2_21);
  const Expression dm32 = finite("dm2_32", parameters.dm2_32);
  const Expression density = amount("density", flight.density);
  const Expression electrons = density * share("electron_fraction", flight.electron_fraction);

  const double side = flight.antineutrino ? -1 : 1;
  const Evolution evolution(theta12, theta13, dm21, dm32,
                            2 * Oscillation::phase_factor * baseline / energy,
                            side * potential_factor * electrons * baseline);
  const Expression exact = probability(flight.from, flight.to, evolution, theta13, theta23,
                                       {cos(delta), side * sin(delta)},
                                       sqrt(evolution.factor(e23) * (theta23.sin2 * theta23.cos2)));
  // Rounding must not make an expected number of events negative.
  Expression result = with_derivatives(min(max(exact, 0), 1), {{exact, 1}});
  for (const auto& [condition, message] : demands) result = check(result, condition, message);
  return elementwise("oscillation_probability", inputs, result);
}

void detail::neutrino::add_oscillation_probability_op(Registry& registry) {
  registry.add(
      {"oscillation_probability",
       "The probability that a neutrino goes from one flavour to another, in vacuum or matter",
       {{"from", "the flavour at the source: e, mu or tau"},
        {"to", "the flavour at the detector"},
        {"baseline", "in m"},
        {"energy", "in MeV; all numbers may be arrays, which broadcast"},
        {"sin2_theta12", "the squared sine of a mixing angle, in the PDG's convention"},
        {"sin2_theta13", "likewise"},
        {"sin2_theta23", "likewise"},
        {"delta_cp", "the CP phase, in radians"},
        {"dm2_21", "in eV^2"},
        {"dm2_32", "in eV^2; negative for the inverted ordering"},
        {"density", "of the matter on the way, in g/cm^3 (0)"},
        {"electron_fraction", "its electrons for each nucleon (0.5)"},
        {"antineutrino", "true for an antineutrino (false)"}},
       build});
}

}  // namespace knode
