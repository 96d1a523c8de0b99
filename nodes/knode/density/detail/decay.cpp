// Decay times with a Gaussian resolution. Each term of the rate is a part of
//   R(u) = integral over t > 0 of exp(-rate t) G(u - t),
// where the rate may be complex and G is the Gaussian. Since R' = G - rate R, every antiderivative
// of R follows from R and from those of G.

#include <knode/core/detail/text.hpp>
#include <knode/density/detail/shape.hpp>
#include <knode/expression/detail/macros.hpp>

#include <algorithm>
#include <numbers>
#include <utility>

namespace knode::detail::density {
namespace {

using Complex = ComplexExpression;
using expression::Opcode;
using expression::Tape;

// The Gaussian at the distance u from its mean. If sigma is the constant 0, there is no smearing.
class Resolution {
 public:
  Resolution(const Expression& u, const Expression& sigma)
      : u_(u),
        sigma_(sigma),
        is_perfect_(known(sigma) == 0),
        inverse_(1 / sigma),
        scaled_(u * inverse_),
        gaussian_(is_perfect_ ? 0 : flushed_exp(-0.5 * scaled_ * scaled_)),
        density_(is_perfect_
                     ? 0
                     : gaussian_ * (inverse_ * (std::numbers::inv_sqrtpi / std::numbers::sqrt2))) {}

  /// Returns R, followed by its first `count` antiderivatives. `offset` is subtracted from the
  /// cumulative Gaussian. It is 1 if the whole interval lies beyond the mean, so that the far tail
  /// loses no digits.
  std::vector<Complex> antiderivatives(const Complex& rate, int count,
                                       const Expression& offset = 0) const {
    const Complex inverse = known(rate.imag) == 0 ? Complex{1 / rate.real, 0} : 1 / rate;
    Complex value = smeared(rate), by_u = density_ - rate * value;
    Complex by_sigma = -scaled_ * density_ - sigma_ * (rate * by_u);
    Complex by_rate = -u_ * value - sigma_ * sigma_ * by_u;
    Expression before = sigma_ * sigma_ * density_, integral = cumulative(offset);
    std::vector<Complex> all;
    for (int n = 1; n <= count + 1; ++n) {
      all.push_back(with_slopes(value, rate, by_u, by_sigma, by_rate));
      // As for any function that is smeared with a Gaussian, d / d sigma is sigma d^2 / du^2.
      by_sigma = sigma_ * std::exchange(by_u, value);
      value = (integral - value) * inverse;
      by_rate = (by_rate + value) * -inverse;
      before = sigma_ * sigma_ * std::exchange(integral, (u_ * integral + before) / n);
    }
    return all;
  }

 private:
  Complex smeared(const Complex& rate) const {
    if (is_perfect_) return (u_ >= 0) * exp(-rate * where(u_ >= 0, u_, 0));
    // Faddeeva's function is kept in the upper half plane, where it is small.
    const Complex z = (rate * sigma_ - scaled_) * (1 / std::numbers::sqrt2);
    const Expression is_late = z.real < 0, side = where(is_late, -1, 1);
    const Complex exponent = rate * (rate * (sigma_ * sigma_ / 2) - u_);
    const Expression counts = is_late & (exponent.real > lowest_exponent);
    const Complex edge = known(rate.imag) == 0
                             ? Complex{Tape::apply(Opcode::erfcx, abs(z.real)), 0}
                             : expression::upper_wofz(-side * z.imag, abs(z.real));
    return side * (gaussian_ / 2) * edge +
           polar(counts * exp(counts * exponent.real), exponent.imag);
  }

  Expression cumulative(const Expression& offset) const {
    const Expression is_behind = u_ >= 0;
    if (is_perfect_) return is_behind - offset;
    const Expression tail = Tape::apply(Opcode::erfcx, abs(scaled_) * (1 / std::numbers::sqrt2));
    return (0.5 - is_behind) * gaussian_ * tail + (is_behind - offset);
  }

  Complex with_slopes(const Complex& value, const Complex& rate, const Complex& by_u,
                      const Complex& by_sigma, const Complex& by_rate) const {
    std::vector<Slope> real{{u_, by_u.real}, {rate.real, by_rate.real}, {rate.imag, -by_rate.imag}};
    std::vector<Slope> imag{{u_, by_u.imag}, {rate.real, by_rate.imag}, {rate.imag, by_rate.real}};
    if (!is_perfect_)
      real.push_back({sigma_, by_sigma.real}), imag.push_back({sigma_, by_sigma.imag});
    return {with_derivatives(value.real, real),
            known(rate.imag) == 0 ? 0 : with_derivatives(value.imag, imag)};
  }

  Expression u_, sigma_;
  bool is_perfect_;
  Expression inverse_, scaled_, gaussian_, density_;
};

// One term of the decay rate: the real part of R times `even`, plus its imaginary part times `odd`.
struct Term {
  Complex rate;
  Expression even, odd;
  Expression bias, sigma;
  double direction;  ///< -1 for the negative true times

  Expression of(const Complex& smeared) const {
    if (known(odd) == 0) return even * smeared.real;
    return known(even) == 0 ? odd * smeared.imag : even * smeared.real + odd * smeared.imag;
  }

  Resolution at(const Expression& t) const { return {direction * (t - bias), sigma}; }

  // Returns the boundary term of an integration by parts: the sum over d of (-1)^d factors[d] times
  // antiderivative d + 1 at t.
  Complex boundary(const Expression& t, const std::vector<Expression>& factors,
                   const Expression& offset) const {
    const std::vector<Complex> all =
        at(t).antiderivatives(rate, static_cast<int>(factors.size()), offset);
    Complex sum{0, 0};
    for (std::size_t d = 0; d < factors.size(); ++d)
      sum = sum + (direction < 0 || d % 2 == 1 ? -factors[d] : factors[d]) * all[d + 1];
    return sum;
  }

  Expression offset(const Expression& a, const Expression& b) const {
    return direction * ((direction > 0 ? a : b) - bias) >= 0;
  }

  Expression area(const Expression& a, const Expression& b) const {
    return of(boundary(b, {1}, offset(a, b)) - boundary(a, {1}, offset(a, b)));
  }

  Expression weighted_area(const Piecewise& weight, const Interval& range) const {
    const std::vector<double>& knots = weight.knots;
    const Index first = std::ranges::upper_bound(knots, range.low) - knots.begin();
    const Index last = std::ranges::lower_bound(knots, range.high) - knots.begin();
    const int orders = static_cast<int>(weight.pieces[1].size());
    Complex sum{0, 0};
    // Each knot or end of the range adds the derivatives of the piece on its left, minus those of
    // the piece on its right.
    for (Index left = first - 1; left <= last; ++left) {
      const double t = left < first ? range.low : left == last ? range.high : knots[left];
      const bool is_outer = left == 0 || left + 1 == std::ssize(knots);
      const int continuous = left < first || left == last ? 0 : is_outer ? 1 : weight.continuous;
      std::vector<Expression> jumps(orders);
      for (int d = continuous; d < orders; ++d)
        jumps[d] = (left < first ? 0 : weight.derivative(left, d, t)) -
                   (left == last ? 0 : weight.derivative(left + 1, d, t));
      sum = sum + boundary(t, jumps, offset(range.low, range.high));
    }
    return of(sum);
  }
};

// Adds the terms for one Gaussian and one sign of the true time.
void add_terms(std::vector<Term>& terms, const ShapeInput& input, const Expression& share,
               Term term) {
  const Expression gamma = 1 / input.number("lifetime"),
                   half = input.number_or("delta_gamma", 0) / 2;
  const Expression cosh = input.number_or("cosh", 1),
                   sinh = term.direction * input.number_or("sinh", 0);
  const auto add = [&](const Complex& rate, const Expression& even, const Expression& odd) {
    const auto scaled = [&](const Expression& factor) {
      return known(factor) == 0 ? 0 : share * factor;
    };
    term.rate = rate, term.even = scaled(even), term.odd = scaled(odd);
    if (known(even) != 0 || known(odd) != 0) terms.push_back(term);
  };
  if (known(half) == 0) {
    add({gamma, 0}, cosh, 0);
  } else {
    add({gamma - half, 0}, (cosh + sinh) / 2, 0);
    add({gamma + half, 0}, (cosh - sinh) / 2, 0);
  }
  add({gamma, -input.number_or("delta_m", 0)}, input.number_or("cos", 0),
      term.direction * input.number_or("sin", 0));
}

}  // namespace

Part decay_shape(const ShapeInput& input) {
  require(input.has("delta_m") || !(input.has("cos") || input.has("sin")),
          "'cos' and 'sin' need 'delta_m'");
  require(input.has("delta_gamma") || !input.has("sinh"), "'sinh' needs 'delta_gamma'");
  const std::vector<Expression> none{0}, sigmas = input.has("sigma") ? input.list("sigma") : none;
  const std::vector<Expression> biases = input.has("bias") ? input.list("bias") : none;
  constexpr std::size_t most = 8;
  require(!sigmas.empty() && sigmas.size() <= most, "'sigma' needs 1 to ", most, " widths");
  require(biases.size() == 1 || biases.size() == sigmas.size(),
          "'bias' needs one number, or one for each sigma");
  const std::vector<Expression> shares = fractions_of(
      input.has("weights") || sigmas.size() > 1 ? input.list("weights") : std::vector<Expression>(),
      sigmas.size());

  const Expression lifetime = input.number("lifetime");
  Part part{
      .sign = input.has("cos") || input.has("sin") || input.has("sinh") || input.has("cosh")
                  ? Part::Sign::any
                  : Part::Sign::not_negative,
      .is_valid = (lifetime > 0) & (abs(input.number_or("delta_gamma", 0)) * lifetime < 2),
      .demand =
          "the lifetime and each sigma must be positive, and |delta_gamma| less than 2 / lifetime"};
  std::vector<Term> terms;
  for (std::size_t k = 0; k < sigmas.size(); ++k) {
    const Expression& bias = biases[k % biases.size()];
    for (const double direction : {1, -1}) {
      if (direction > 0 || input.flag("two_sided"))
        add_terms(terms, input, shares[k],
                  {.bias = bias, .sigma = sigmas[k], .direction = direction});
    }
    const bool is_perfect = known(sigmas[k]) == 0;
    part.features.peaks.push_back({bias, is_perfect ? lifetime : sigmas[k]});
    if (is_perfect) part.features.kinks.push_back(bias);
    if (!is_perfect) part.is_valid = part.is_valid & (sigmas[k] > 0);
  }
  const auto sum_of = [terms](const auto& of_term) {
    Expression sum = 0;
    for (const Term& term : terms) sum = known(sum) == 0 ? of_term(term) : sum + of_term(term);
    return sum;
  };
  part.value = sum_of([&](const Term& term) {
    return term.of(term.at(input.x()).antiderivatives(term.rate, 0)[0]);
  });
  part.area = [sum_of](const Expression& a, const Expression& b) {
    return sum_of([&](const Term& term) { return term.area(a, b); });
  };
  part.weighted_area = [sum_of](const Piecewise& weight, const Interval& range) {
    return sum_of([&](const Term& term) { return term.weighted_area(weight, range); });
  };
  return part;
}

}  // namespace knode::detail::density
