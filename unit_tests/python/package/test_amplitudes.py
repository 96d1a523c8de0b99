"""Complex arithmetic, special functions and the parts of decay amplitudes against exact values."""

import re

import numpy as np
import pytest
from exact import check_density, check_function, integral, mp
from numpy.testing import assert_allclose, assert_array_equal

import knode as kn
from knode import amplitude

QUADRANTS = [(1, 1), (-1, 1), (-1, -1), (1, -1)]


def in_all_quadrants(points):
    return [(a * x, b * y) for x, y in points for a, b in QUADRANTS]


def wofz(z):
    with mp.workdps(90):
        return mp.exp(-z * z) * mp.erfc(-1j * z)


def test_erfcx():
    points = [-26, -5, -1, -1e-9, 0, 1e-9, 0.3, 1, 2.5, 4, 8, 27, 100, 1e4, 1e8, 1e12]
    for function in kn.erfcx, lambda x: kn.formula("erfcx(x)", x=x):
        check_function(function, lambda x: wofz(1j * x).real, points, 2e-13)


@pytest.mark.parametrize(
    "points",
    [
        [(0, 0), *in_all_quadrants([(1e-8, 1e-9), (0.5, 0.3), (1, 2), (3, 0.01), (2, 0), (0, 2)])],
        in_all_quadrants([(5.5, 1e-6), (6, 0), (4, 4), (0.1, 7), (12, 9)]),
        in_all_quadrants([(30, 1), (1e3, 1e-3), (1e5, 1e4), (1e9, 1)]),
        [(0, 1e3), (-50, 1e6), (1e12, 1e12)],
    ],
    ids=["near", "between", "far", "far above"],
)
def test_wofz(points):
    check_function(lambda x, y: kn.wofz(x + 1j * y), lambda x, y: wofz(mp.mpc(x, y)), points)


# Each row has the text of a formula, the same in Python, and its exact value. The operands are
# z = x + iy and w = y / 2 - i.
ARITHMETIC = [
    ("z + w - 2j", lambda z, w: z + w - 2j, None),
    ("1 - z * w", lambda z, w: 1 - z * w, None),
    ("-z / w", lambda z, w: -z / w, None),
    ("2 / z + z / 4", lambda z, w: 2 / z + z / 4, None),
    ("(1.5 - 0.5j) / z * 1j", lambda z, w: (1.5 - 0.5j) / z * 1j, None),
    ("z^5", lambda z, w: z**5, None),
    ("z^-3", lambda z, w: z**-3, None),
    ("z^17", lambda z, w: z**17, None),
    ("z^0.5", lambda z, w: z**0.5, None),
    ("z^1.7", lambda z, w: z**1.7, None),
    ("z^w", lambda z, w: z**w, None),
    ("2^z", lambda z, w: 2**z, None),
    ("(-2)^z", lambda z, w: (-2) ** z, None),
    ("real(z * w)", lambda z, w: (z * w).real, None),
    ("imag(z * w)", lambda z, w: (z * w).imag, None),
    ("conj(z) * w", lambda z, w: z.conjugate() * w, None),
    ("abs(z)", lambda z, w: abs(z), None),
    ("abs2(z)", lambda z, w: kn.abs2(z), lambda z, w: abs(z) ** 2),
    ("arg(z)", lambda z, w: kn.angle(z), lambda z, w: mp.arg(z)),
    ("exp(z)", lambda z, w: kn.exp(z), lambda z, w: mp.exp(z)),
    ("log(z)", lambda z, w: kn.log(z), lambda z, w: mp.log(z)),
    ("sqrt(z)", lambda z, w: kn.sqrt(z), lambda z, w: mp.sqrt(z)),
    ("wofz(w)", lambda z, w: kn.wofz(w), lambda z, w: wofz(w)),
    ("polar(x, y)", lambda z, w: kn.polar(z.real, z.imag), lambda z, w: z.real * mp.expj(z.imag)),
    (
        "where(x > 0.1, z, 2) + where(y > 0.1, 1, w)",
        lambda z, w: kn.where(z.real > 0.1, z, 2) + kn.where(z.imag > 0.1, 1, w),
        lambda z, w: (z if z.real > 0.1 else 2) + (1 if z.imag > 0.1 else w),
    ),
]


@pytest.mark.parametrize(("text", "python", "exact"), ARITHMETIC, ids=[r[0] for r in ARITHMETIC])
def test_complex_arithmetic(text, python, exact):
    def from_text(x, y):
        written = re.sub(r"\bw\b", "complex(y / 2, -1)", re.sub(r"\bz\b", "(x + 1j * y)", text))
        return kn.Complex(*(kn.formula(f"{p}({written})", x=x, y=y) for p in ("real", "imag")))

    points = [*in_all_quadrants([(0.7, 1.3), (20, 1e-7)]), (2, 0), (-2, 0), (0, 3), (0, -3)]
    for function in from_text, lambda x, y: python(x + 1j * y, y / 2 - 1j):
        check_function(function, lambda x, y: (exact or python)(x + 1j * y, y / 2 - 1j), points)


def test_complex_functions_at_0_and_at_extreme_sizes():
    zero = kn.Complex(kn.Parameter("x", 0), kn.Parameter("y", 0))
    for result in abs(zero), kn.angle(zero), kn.sqrt(zero), zero**2, zero**1.5:
        assert kn.evaluate(result) == 0
    numbers = np.array([3e-140 - 4e-140j, -3e140 + 4e140j])
    z = kn.Complex(numbers.real, numbers.imag)
    for function in np.abs, np.sqrt, np.log, np.reciprocal:
        ours = 1 / z if function is np.reciprocal else getattr(kn, function.__name__)(z)
        assert_allclose(kn.evaluate(ours), function(numbers), rtol=1e-14)


def test_complex_arrays_broadcast_and_mix_with_those_of_numpy():
    numbers, x = np.array([[1 + 2j], [3 - 1j]]), np.array([0.5, -1, 2])
    p = kn.Parameter("p", x)
    assert_allclose(kn.evaluate(numbers * p), numbers * x)
    assert_allclose(kn.evaluate((p - numbers).imag), (x - numbers).imag)
    assert_allclose(kn.evaluate((numbers / (p + 1j)).sum(0)[1:]), (numbers / (x + 1j)).sum(0)[1:])
    assert_allclose(np.asarray(p + 1j), x + 1j)


def momentum(s, m_a, m_b):
    """From the energy of a in the rest frame. Below the threshold it is imaginary."""
    return mp.sqrt((s + m_a**2 - m_b**2) ** 2 / (4 * s) - m_a**2)


def barrier(q, q0, spin, radius):
    """From the magnitude of the spherical Hankel function, without its leading power."""

    def size(x):
        terms = [
            mp.fac(spin + k)
            / (mp.fac(k) * mp.fac(spin - k))
            * mp.mpc(0, 0.5) ** k
            * x ** (spin - k)
            for k in range(spin + 1)
        ]
        return abs(sum(terms))

    return size(q0 * radius) / size(q * radius)


def breit_wigner(s, mass, width, m_a, m_b, spin, radius):
    q, q0 = abs(momentum(s, m_a, m_b)), abs(momentum(mass**2, m_a, m_b))
    factor = barrier(q, q0, spin, radius)
    running = width * (q / q0) ** (2 * spin + 1) * mass / mp.sqrt(s) * factor**2
    return factor / (mass**2 - s - 1j * mass * running)


def test_breakup_momentum():
    points = [(s, 0.49, 0.14) for s in [0.05, 0.3, 0.4, 1, 1e8]] + [(2, 0, 0), (2, 0.5, 0.5)]
    check_function(amplitude.breakup_momentum, lambda *p: abs(momentum(*p)), points)
    assert kn.evaluate(amplitude.breakup_momentum(1, 0.5, 0.5)) == 0


@pytest.mark.parametrize("spin", range(5))
def test_barrier_factor(spin):
    points = [(0, 0.3, 1.5), (0.3, 0.3, 1.5), (0.8, 0.3, 5), (1e4, 0.3, 1.5), (0.8, 0.3, 0.1)]
    check_function(
        lambda q, q0, radius: amplitude.barrier_factor(q, q0, spin, radius) * (1 + q),
        lambda q, q0, radius: barrier(q, q0, spin, radius) * (1 + q),
        points,
    )


@pytest.mark.parametrize("spin", range(5))
def test_relativistic_breit_wigner(spin):
    points = [(s, 0.892, 0.05, 0.49, 0.14, 1.5) for s in [0.3, 0.4, 0.892**2, 1.2, 1e6]]
    points.append((1, 0.55, 0.05, 0.49, 0.14, 1.5))  # This pole lies below the threshold.
    check_function(
        lambda *p: amplitude.relativistic_breit_wigner(*p[:5], spin, p[5]),
        lambda *p: breit_wigner(*p[:5], spin, p[5]),
        points,
    )


def test_flatte():
    def exact(s, mass, g_pi, m_pi, g_k, m_k):
        pions, kaons = (2 * momentum(s, m, m + 0.004) / mp.sqrt(s) for m in (m_pi, m_k))
        return 1 / (mass**2 - s - 1j * mass * (g_pi * pions + g_k * kaons))

    def function(s, mass, g_pi, m_pi, g_k, m_k):
        return amplitude.flatte(s, mass, (g_pi, m_pi, m_pi + 0.004), (g_k, m_k, m_k + 0.004))

    points = [(s, 0.965, 0.165, 0.135, 0.695, 0.494) for s in [0.05, 0.5, 0.93, 0.98, 0.99, 1e4]]
    check_function(function, exact, points)


PARENT, MASSES = 1.86484, {1: 0.493677, 2: 0.13957, 3: 0.3}
DECAY = amplitude.ThreeBody(PARENT, *MASSES.values())


def dot(a, b):
    return a[0] * b[0] - mp.fdot(a[1:], b[1:])


def at_rest(pair, s, cosine):
    """The four-vectors in the frame of a pair, whose first makes this angle with the third one."""
    (a, b), c = pair, 6 - sum(pair)
    m, root = {k: mp.mpf(mass) for k, mass in MASSES.items()}, mp.sqrt(s)
    q, p = momentum(s, m[a], m[b]), momentum(mp.mpf(PARENT) ** 2, root, m[c]) * PARENT / root
    across, along = q * mp.sqrt(1 - cosine**2), q * cosine
    vectors = {a: (across, along), b: (-across, -along), c: (0, p)}
    return {
        k: np.array([mp.sqrt(m[k] ** 2 + x * x + z * z), x, z]) for k, (x, z) in vectors.items()
    }


def squared_mass(vectors, *particles):
    total = sum(vectors[k] for k in particles)
    return mp.re(dot(total, total))


def limits(pair):
    return (MASSES[pair[0]] + MASSES[pair[1]]) ** 2, (PARENT - MASSES[6 - sum(pair)]) ** 2


@pytest.mark.parametrize("pair", [(1, 2), (2, 1), (1, 3), (3, 1), (2, 3), (3, 2)])
def test_the_spin_factor_is_a_legendre_polynomial_of_the_helicity_angle(pair):
    (a, b), c, (low, high) = pair, 6 - sum(pair), limits(pair)
    for spin, share, cosine in zip(
        range(5), [0.5, 0.01, 0.3, 0.99, 0.6], [0.1, -1, 0.4, 0.9, -0.7], strict=True
    ):
        s, cosine = mp.mpf(low + share * (high - low)), mp.mpf(cosine)
        vectors = at_rest(pair, s, cosine)
        assert mp.almosteq(squared_mass(vectors, 1, 2, 3), mp.mpf(PARENT) ** 2, 1e-25)
        size = 4 * mp.norm(vectors[a][1:]) * mp.norm(vectors[c][1:])
        exact = (2 * size) ** spin * mp.legendre(spin, cosine) / mp.binomial(2 * spin, spin)

        pairs = {"ab": squared_mass(vectors, a, b), "ac": squared_mass(vectors, a, c)}
        text = f"spin_factor(ab, ac, {spin}, {PARENT}, {MASSES[a]}, {MASSES[b]}, {MASSES[c]})"
        found = kn.formula(text, **{key: kn.asarray(float(each)) for key, each in pairs.items()})
        assert kn.evaluate(found) == pytest.approx(float(exact), rel=1e-11)

        # A PDF with a known integral shows the value of an expression of the observables.
        event = {f"s1{k}": [float(squared_mass(vectors, 1, k))] for k in (2, 3)}
        z = DECAY.resonance(pair, 1.1, 0.2, spin=spin, radius=1.5)
        expected = exact * breit_wigner(s, mp.mpf(1.1), 0.2, MASSES[a], MASSES[b], spin, 1.5)
        model = kn.pdf.formula(DECAY.observables, kn.exp(kn.angle(z)) * abs(z), integral=1)
        density = np.exp(-float(kn.unbinned_nll(model, event)) / 2)
        assert density == pytest.approx(float(mp.exp(mp.arg(expected)) * abs(expected)), rel=1e-11)


def test_the_edge_of_the_phase_space():
    low, high = limits((1, 2))
    rows = []
    for s in np.linspace(low + 1e-6, high - 1e-6, 7).tolist():
        for cosine in [-1 - 1e-9, -1 + 1e-9, 0, 1 - 1e-9, 1 + 1e-9]:
            vectors = at_rest((1, 2), mp.mpf(s), mp.mpf(0))
            centre, reach = squared_mass(vectors, 1, 3), 2 * vectors[1][1] * vectors[3][2]
            rows.append((s, float(centre - reach * cosine), abs(cosine) < 1))
    # The other solutions of the boundary's equation belong to scattering, and not to a decay.
    rows += [(0.05, 7, False), (0.01, 20, False), (9, -2, False), (low - 1e-9, 2, False)]
    s12, s13, inside = np.array(rows).T
    text = f"in_phase_space(a, b, {PARENT}, {MASSES[1]}, {MASSES[2]}, {MASSES[3]})"
    assert_array_equal(kn.evaluate(kn.formula(text, a=s12, b=s13)), inside)


def over_the_dalitz_plot(function):
    """The integral of a function of s12 and the length of the band in s13."""
    low, high = limits((1, 2))

    def integrand(angle):
        s = (low + high) / 2 - (high - low) / 2 * mp.cos(angle)
        vectors = at_rest((1, 2), s, mp.mpf(1))
        return function(s, 4 * vectors[1][2] * vectors[3][2]) * (high - low) / 2 * mp.sin(angle)

    return integral(integrand, 0, 1, 2, mp.pi)


def intensity(mass, width, spin):
    """The integral of a resonance's squared magnitude, in which the angle is done by hand."""

    def function(s, length):
        line = breit_wigner(s, mass, width, MASSES[1], MASSES[2], spin, 1.5)
        return abs(line) ** 2 * length ** (2 * spin + 1) / (2 * spin + 1)

    return over_the_dalitz_plot(function)


#: A mesh does not follow the boundary of the Dalitz plot, which limits the integrals over it.
ON_A_MESH = 2e-3


def test_a_density_on_the_dalitz_plot():
    def model(mass, width):
        line = DECAY.resonance((1, 2), mass, width, spin=0, radius=1.5)
        return kn.pdf.formula(DECAY.observables, kn.abs2(line) * DECAY.inside)

    def exact(mass, width):
        norm = intensity(mass, width, 0)
        return lambda s, _: (
            abs(breit_wigner(s, mass, width, MASSES[1], MASSES[2], 0, 1.5)) ** 2 / norm
        )

    check_density(model, exact, {"mass": 1.2, "width": 0.3}, [{"s12": 1.3, "s13": 1.5}], ON_A_MESH)


def test_fit_fractions_of_orthogonal_waves():
    size = kn.Parameter("size", 0.7)
    waves = {
        "scalar": DECAY.resonance((1, 2), 1.2, 0.3, spin=0, radius=1.5),
        "vector": kn.polar(size, 1) * DECAY.resonance((1, 2), 0.9, 0.2, spin=1, radius=1.5),
    }
    scalar, vector = intensity(1.2, 0.3, 0), 0.49 * intensity(0.9, 0.2, 1)
    share = float(vector / (scalar + vector))
    fractions = kn.fit_fractions(waves, region=DECAY.inside)
    value, gradient = kn.value_and_gradient(kn.Cost(fractions["vector"]))
    assert value == pytest.approx(share, rel=ON_A_MESH)
    assert gradient["size"] == pytest.approx(2 * share * (1 - share) / 0.7, rel=ON_A_MESH)
    assert kn.evaluate(fractions["scalar"]) == pytest.approx(1 - share, rel=ON_A_MESH)


def test_fit_fractions_with_interference_on_a_range_and_on_a_sample():
    x, phase = kn.Observable("x", 0, 2), kn.Parameter("phase", 0.4)
    waves = {"flat": 1 + 1j, "wave": kn.polar(x, phase + 3 * x)}

    def total(x):
        return abs(1 + 1j + x * mp.expj(0.4 + 3 * x)) ** 2

    found = [kn.evaluate(each) for each in kn.fit_fractions(waves).values()]
    assert_allclose(found, np.array([4, 8 / 3]) / float(integral(total, 0, 2)), rtol=1e-12)

    places, weights = np.random.default_rng(4).uniform(0, 2, (2, 50))
    fractions = kn.fit_fractions(waves, sample={"x": places, "w": weights}, sample_weights="w")
    norm = weights @ [float(total(each)) for each in places.tolist()]
    expected = np.array([2 * weights.sum(), weights @ places**2]) / norm
    assert_allclose([kn.evaluate(each) for each in fractions.values()], expected, rtol=1e-12)


def test_generated_phase_space_is_flat():
    s12 = kn.evaluate(DECAY.phase_space(20000, seed=1))["s12"]
    mean = over_the_dalitz_plot(lambda s, length: s * length)
    mean /= over_the_dalitz_plot(lambda s, length: length)
    assert abs(s12.mean() - mean) < 5 * s12.std() / s12.size**0.5


P = kn.Parameter("p", 1)
BAD = [
    (lambda: amplitude.barrier_factor(P, 1, 5, 1), "the spin"),
    (lambda: amplitude.barrier_factor(P, 1, 0.5, 1), "the spin"),
    (lambda: kn.formula("barrier_factor(1, 1, p, 1)", p=P), "the spin must be 0, 1, 2, 3 or 4"),
    (lambda: amplitude.flatte(P, 1, (1, 1), (1, 1, 1)), "each channel must be given as"),
    (lambda: amplitude.breakup_momentum(P + 1j, 1, 1), "it needs a real number"),
    (lambda: amplitude.ThreeBody(1, 0.5, 0.5, 0.1), "the parent's must exceed the others' sum"),
    (lambda: DECAY.s(1, 1), "a pair is two of the particles 1, 2 and 3"),
    (lambda: DECAY.spin_factor((1, 4), 1), "a pair is two of the particles 1, 2 and 3"),
    (lambda: DECAY.spin_factor((1, 2, 3), 1), "a pair is two of the particles 1, 2 and 3"),
    (lambda: DECAY.resonance(12, 1, 1, spin=0, radius=1), "a pair is two of the particles"),
    (lambda: kn.formula("p + 1j", p=P), "complex"),
    (lambda: kn.formula("real(sin(p + 1j))", p=P), "it needs a real number"),
    (lambda: kn.formula("p + 1j > 0", p=P), "it needs a real number"),
    (lambda: kn.sin(P + 1j), "it takes real numbers, not complex ones"),
    (lambda: kn.erfcx(P + 1j), "real number|complex"),
    (lambda: kn.pdf.formula(DECAY.s12, DECAY.s12 + 1j), "it is complex"),
    (lambda: kn.fit_fractions([P]), "a dict of names and amplitudes"),
    (lambda: kn.fit_fractions({}), "amplitude"),
    (lambda: kn.fit_fractions({"a": DECAY.s12}, sample={"t": [1.0]}), "the sample needs a column"),
]


@pytest.mark.parametrize(("call", "message"), BAD, ids=[message for _, message in BAD])
def test_bad_arguments(call, message):
    with pytest.raises(kn.Error, match=message):
        kn.evaluate(call())


def test_a_mesh_finds_a_narrow_resonance_along_either_axis():
    decay = kn.amplitude.ThreeBody(1.96835, 0.493677, 0.493677, 0.13957)
    swapped = kn.amplitude.ThreeBody(1.96835, 0.493677, 0.13957, 0.493677)
    found = []
    for each, narrow, broad in (decay, (1, 2), (1, 3)), (swapped, (1, 3), (1, 2)):
        waves = {
            "phi": each.resonance(narrow, 1.01946, 0.00425, spin=1, radius=1.5),
            "kstar": each.resonance(broad, 0.8955, 0.047, spin=1, radius=1.5),
        }
        found.append(float(kn.fit_fractions(waves, fineness=2)["phi"]))
        model = kn.pdf.formula(each.observables, kn.abs2(sum(waves.values())))
        assert kn.generate(model * kn.pdf.acceptance(each.inside), 100, seed=1).s12.shape == (100,)
    assert found == pytest.approx([0.4005] * 2, abs=ON_A_MESH)


def test_events_outside_the_sample_get_a_warning():
    slope = kn.Parameter("slope", 0.1, min=0, max=5)
    model = kn.pdf.formula(DECAY.observables, 1 + slope * DECAY.s12)
    events = kn.generate(model, 500, seed=1)
    with pytest.warns(kn.ResultWarning, match="where the Monte Carlo sample has none"):
        kn.fit(kn.unbinned_nll(model, events, sample=DECAY.phase_space(20000, seed=2)))


def test_rough_fit_fractions_get_a_warning_in_a_fit():
    x, size = kn.Observable("x", 0, 1), kn.Parameter("size", 1)
    fractions = kn.fit_fractions(
        {"flat": size + 0 * x, "spike": 30j * kn.exp(-(((x - 0.4) / 5e-3) ** 2))}
    )
    with pytest.warns(kn.ResultWarning, match="leave an error of about"):
        kn.fit(kn.Cost((size - 1) ** 2), derived=fractions)
