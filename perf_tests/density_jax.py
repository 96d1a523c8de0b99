"""Four unbinned likelihoods in JAX: `mixing`, `lineshape`, `angular` and `dalitz`.

Only JAX and NumPy are needed, and only `mixing` needs a JAX that has `jax.scipy.special.wofz`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple

import jax
import numpy as np

jax.config.update("jax_enable_x64", True)
jnp, special = jax.numpy, jax.scipy.special

Array = Any  # It is NumPy's or JAX's.
Columns = dict[str, Array]
Values = Mapping[str, Any]


class Parameter(NamedTuple):
    start: float
    low: float
    high: float


def gauss_legendre(low: float, high: float, panels: int, order: int) -> tuple[Array, Array]:
    """The nodes and weights of a rule of equal panels."""
    nodes, weights = np.polynomial.legendre.leggauss(order)
    half = (high - low) / (2 * panels)
    centres = low + half * (2 * np.arange(panels) + 1)
    return (centres[:, None] + half * nodes).ravel(), np.tile(half * weights, panels)


class Model(ABC):
    parameters: ClassVar[dict[str, Parameter]]

    def prepare(self, sample: Columns) -> Columns:
        """What nll reads, with all that depends on no parameter worked out."""
        return dict(jax.tree.map(jnp.asarray, sample))

    @abstractmethod
    def nll(self, p: Values, columns: Columns) -> Array:
        """-ln L."""


class Mixing(Model):
    KNOTS = (-2.0, 0.5, 2.0, 12.0)
    MEAN_ETA = 0.25
    parameters = {
        "tau": Parameter(1.4, 0.5, 3),
        "delta_m": Parameter(0.45, 0.1, 1.5),
        "p0": Parameter(0.25, 0.15, 0.4),
        "p1": Parameter(1, 0.5, 1.5),
        "bias": Parameter(0, -0.5, 0.5),
        "scale": Parameter(1, 0.5, 2),
        "height": Parameter(0.7, 0.1, 2),
    }

    @staticmethod
    def heights(p: Values) -> list[Any]:
        return [0.3, p["height"], 1.0, 0.8]

    def dilution(self, p: Values, eta: Array) -> Array:
        return 1 - 2 * (p["p0"] + p["p1"] * (eta - self.MEAN_ETA))

    @staticmethod
    def smeared_decay(u: Array, sigma: Array, rate: Array) -> Array:
        exponent = rate * (rate * sigma**2 / 2 - u)
        return jnp.exp(exponent) * special.erfc((rate * sigma - u / sigma) / math.sqrt(2)) / 2

    @staticmethod
    def smeared_oscillation(u: Array, sigma: Array, rate: Array) -> Array:
        """The same for a complex rate, with Faddeeva's function kept in the upper half plane."""
        z = (rate * sigma - u / sigma) / math.sqrt(2)
        early = z.real > 0
        edge = jnp.exp(-((u / sigma) ** 2) / 2) * special.wofz(1j * jnp.where(early, z, -z)) / 2
        return jnp.where(early, edge, jnp.exp(rate * (rate * sigma**2 / 2 - u)) - edge).real

    def integral(self, p: Values, sigma_t: Array) -> Array:
        """Of the acceptance times the smeared decay, in closed form."""
        sigma, tau = p["scale"] * sigma_t, p["tau"]
        once, twice = [], []  # These are the first and second antiderivatives at each knot.
        for knot in self.KNOTS:
            u = knot - p["bias"]
            step = special.ndtr(u / sigma)
            ramp = u * step + sigma * jnp.exp(-((u / sigma) ** 2) / 2) / math.sqrt(2 * math.pi)
            once.append(tau * (step - self.smeared_decay(u, sigma, 1 / tau)))
            twice.append(tau * (ramp - once[-1]))
        heights = self.heights(p)
        total = heights[-1] * once[-1] - heights[0] * once[0]
        for k in range(len(heights) - 1):
            slope = (heights[k + 1] - heights[k]) / (self.KNOTS[k + 1] - self.KNOTS[k])
            total -= slope * (twice[k + 1] - twice[k])
        return total

    def density(self, p: Values, columns: Columns) -> Array:
        u, sigma = columns["t"] - p["bias"], p["scale"] * columns["sigma_t"]
        decay = self.smeared_decay(u, sigma, 1 / p["tau"])
        oscillation = self.smeared_oscillation(u, sigma, 1 / p["tau"] - 1j * p["delta_m"])
        rate = decay + columns["q"] * self.dilution(p, columns["eta"]) * oscillation
        acceptance = jnp.interp(columns["t"], jnp.array(self.KNOTS), jnp.array(self.heights(p)))
        return acceptance * rate / (2 * self.integral(p, columns["sigma_t"]))

    def nll(self, p: Values, columns: Columns) -> Array:
        return -jnp.sum(jnp.log(self.density(p, columns)))


class Lineshape(Model):
    LOW, HIGH = 70.0, 110.0
    TRUE_HIGH = 160.0
    POWER = 3.0
    PANELS, ORDER = 40, 10  # A piecewise polynomial stands for the convolution.
    parameters = {
        "n_signal": Parameter(25000, 0, 100000),
        "n_background": Parameter(5000, 0, 100000),
        "pole": Parameter(91, 85, 95),
        "width": Parameter(2.2, 1, 5),
        "sigma": Parameter(1.6, 0.5, 4),
        "alpha": Parameter(1.5, 0.3, 4),
        "slope": Parameter(-0.02, -0.2, -0.001),
    }

    @staticmethod
    def resonance(p: Values, m: Array) -> Array:
        return m**2 / ((m**2 - p["pole"] ** 2) ** 2 + (m**2 * p["width"] / p["pole"]) ** 2)

    def tail(self, p: Values, z: Array) -> Array:
        """The resolution for z < -alpha, over its value there."""
        return (1 - p["alpha"] / self.POWER * (p["alpha"] + z)) ** -self.POWER

    def prepare(self, sample: Columns) -> Columns:
        position = (sample["mass"] - self.LOW) / (self.HIGH - self.LOW) * self.PANELS
        panel = np.minimum(position.astype(np.int32), self.PANELS - 1)
        return super().prepare({**sample, "panel": panel, "local": 2 * (position - panel) - 1})

    def convolution(self, p: Values, mass: Array) -> Array:
        """Integrates over z on each side of the joint, with the core cut off at z = 9."""
        unit, weights = gauss_legendre(0, 1, 7, 16)
        z = -p["alpha"] + (9 + p["alpha"]) * unit
        lines = self.resonance(p, mass[:, None] - p["sigma"] * z)
        core = (9 + p["alpha"]) * (lines @ (weights * jnp.exp(-(z**2) / 2)))
        unit, weights = gauss_legendre(0, 1, 40, 16)
        length = (self.TRUE_HIGH - mass) / p["sigma"] - p["alpha"]
        z = -p["alpha"] - length[:, None] * unit
        lines = self.resonance(p, mass[:, None] - p["sigma"] * z)
        tail = length * ((lines * self.tail(p, z)) @ weights)
        return core + jnp.exp(-(p["alpha"] ** 2) / 2) * tail

    def signal_density(self, p: Values, columns: Columns) -> Array:
        nodes, weights = gauss_legendre(self.LOW, self.HIGH, self.PANELS, self.ORDER)
        values = self.convolution(p, nodes)
        values = (values / (values @ weights)).reshape(self.PANELS, self.ORDER)
        to_powers = np.linalg.inv(np.vander(gauss_legendre(-1, 1, 1, self.ORDER)[0]))
        density = 0
        for coefficient in to_powers @ values.T:
            density = density * columns["local"] + coefficient[columns["panel"]]
        return density

    def nll(self, p: Values, columns: Columns) -> Array:
        slope = p["slope"]
        background = jnp.exp(slope * (columns["mass"] - self.LOW))
        background *= slope / jnp.expm1(slope * (self.HIGH - self.LOW))
        density = p["n_signal"] * self.signal_density(p, columns) + p["n_background"] * background
        return p["n_signal"] + p["n_background"] - jnp.sum(jnp.log(density))


class Angular(Model):
    parameters = {
        "f_l": Parameter(0.5, 0, 1),
        **{
            name: Parameter(0, -0.75, 0.75) for name in ("s3", "s4", "s5", "a_fb", "s7", "s8", "s9")
        },
    }

    @staticmethod
    def efficiency(cos_l: Array, cos_k: Array, phi: Array) -> Array:
        polar = 1 - 0.25 * cos_l**2 - 0.2 * cos_k + 0.1 * cos_l * cos_k
        azimuthal = 0.08 * (1 - cos_l**2) * np.cos(2 * phi) + 0.1 * cos_k * np.cos(phi)
        return polar + azimuthal + 0.05 * cos_l * np.sin(phi)

    def terms(self, cos_l: Array, cos_k: Array, phi: Array) -> Array:
        """The density's constant term, then each parameter's factor, with the efficiency."""
        sin_l, sin_k = np.sqrt(1 - cos_l**2), np.sqrt(1 - cos_k**2)
        sin_2l, sin_2k, cos_2l = 2 * sin_l * cos_l, 2 * sin_k * cos_k, 2 * cos_l**2 - 1
        transverse = sin_k**2 * (3 + cos_2l) / 4
        terms = [
            transverse,
            cos_k**2 * (1 - cos_2l) - transverse,
            (sin_k * sin_l) ** 2 * np.cos(2 * phi),
            sin_2k * sin_2l * np.cos(phi),
            sin_2k * sin_l * np.cos(phi),
            4 / 3 * sin_k**2 * cos_l,
            sin_2k * sin_l * np.sin(phi),
            sin_2k * sin_2l * np.sin(phi),
            (sin_k * sin_l) ** 2 * np.sin(2 * phi),
        ]
        return 9 / (32 * math.pi) * self.efficiency(cos_l, cos_k, phi) * np.stack(terms)

    def coefficients(self, p: Values) -> list[Any]:
        return [1.0, *(p[name] for name in self.parameters)]

    def integrals(self) -> Array:
        """Over the angles themselves, in which the terms are smooth."""
        theta, weights = gauss_legendre(0, math.pi, 1, 24)
        phi = np.linspace(-math.pi, math.pi, 12, endpoint=False)
        terms = self.terms(*np.meshgrid(np.cos(theta), np.cos(theta), phi, indexing="ij"))
        weights = weights * np.sin(theta)
        return np.einsum("alkp,l,k->a", terms, weights, weights) * 2 * math.pi / len(phi)

    def prepare(self, sample: Columns) -> Columns:
        terms = np.ascontiguousarray(self.terms(**sample).T)  # This is XLA's fastest on a CPU.
        return super().prepare({"terms": terms, "integrals": self.integrals()})

    def nll(self, p: Values, columns: Columns) -> Array:
        coefficients = jnp.array(self.coefficients(p))
        density = columns["terms"] @ coefficients
        total = coefficients @ columns["integrals"]
        return len(density) * jnp.log(total) - jnp.sum(jnp.log(density))


class Complex(NamedTuple):
    """Two real arrays, on which XLA is about three times as fast as on a complex one."""

    real: Array
    imag: Array

    def times(self, magnitude: Array, phase: Array) -> "Complex":
        real, imag = magnitude * jnp.cos(phase), magnitude * jnp.sin(phase)
        return Complex(real * self.real - imag * self.imag, real * self.imag + imag * self.real)


def squared_sum(*terms: Complex) -> Array:
    return sum(term.real for term in terms) ** 2 + sum(term.imag for term in terms) ** 2


class Dalitz(Model):
    PARENT = 1.86484
    KAON, PION, NEUTRAL = 0.493677, 0.13957, 0.134977  # These are particles 1, 2 and 3.
    SUM_OF_SQUARES = PARENT**2 + KAON**2 + PION**2 + NEUTRAL**2
    # Each resonance has the masses of its pair and its spin.
    RHO, KSTAR, SCALAR = (PION, NEUTRAL, 1), (KAON, NEUTRAL, 1), (KAON, PION, 0)
    RADIUS = 1.5
    parameters = {
        "kstar_magnitude": Parameter(0.3, 0, 5),
        "kstar_phase": Parameter(2.3, -7, 7),
        "scalar_magnitude": Parameter(1.5, 0, 20),
        "scalar_phase": Parameter(-0.5, -7, 7),
        "kstar_mass": Parameter(0.9, 0.85, 0.95),
        "kstar_width": Parameter(0.06, 0.02, 0.12),
    }

    @staticmethod
    def momentum(s: Array, m_a: float, m_b: float) -> Array:
        return ((s - (m_a + m_b) ** 2) * (s - (m_a - m_b) ** 2) / (4 * s)) ** 0.5

    def channel(self, s: Array, m_a: float, m_b: float, spin: int, angular: Array) -> Columns:
        """The parts of an amplitude that depend on neither its mass nor its width."""
        q = self.momentum(s, m_a, m_b)
        barrier = (1 + (self.RADIUS * q) ** 2) ** -spin
        return {
            "s": s,
            "numerator": angular * barrier**0.5,
            "running": q ** (2 * spin + 1) * barrier / s**0.5,
        }

    def amplitude(
        self, channel: Columns, m_a: float, m_b: float, spin: int, mass: Array, width: Array
    ) -> Complex:
        q0 = self.momentum(mass**2, m_a, m_b)
        barrier = (1 + (self.RADIUS * q0) ** 2) ** spin
        real = mass**2 - channel["s"]
        imag = mass**2 * width * barrier / q0 ** (2 * spin + 1) * channel["running"]
        factor = barrier**0.5 * channel["numerator"] / (real**2 + imag**2)
        return Complex(factor * real, factor * imag)

    def kinematics(self, s12: Array, s13: Array) -> Columns:
        s23 = self.SUM_OF_SQUARES - s12 - s13
        m0, m1, m2, m3 = (m**2 for m in (self.PARENT, self.KAON, self.PION, self.NEUTRAL))
        rho = self.channel(s23, *self.RHO, s13 - s12 + (m0 - m1) * (m2 - m3) / s23)
        scalar = self.channel(s12, *self.SCALAR, 1)
        return {
            "rho": self.amplitude(rho, *self.RHO, 0.775, 0.149),
            "kstar": self.channel(s13, *self.KSTAR, s23 - s12 + (m0 - m2) * (m1 - m3) / s13),
            "scalar": self.amplitude(scalar, *self.SCALAR, 1.425, 0.27),
            "efficiency": 1 - 0.1 * s12 - 0.05 * s13 + 0.03 * s12 * s13,
        }

    def amplitudes(self, p: Values, points: Columns) -> dict[str, Complex]:
        kstar = self.amplitude(points["kstar"], *self.KSTAR, p["kstar_mass"], p["kstar_width"])
        return {
            "rho": points["rho"],
            "kstar": kstar.times(p["kstar_magnitude"], p["kstar_phase"]),
            "scalar": points["scalar"].times(p["scalar_magnitude"], p["scalar_phase"]),
        }

    def intensity(self, p: Values, points: Columns) -> Array:
        return points["efficiency"] * squared_sum(*self.amplitudes(p, points).values())

    def prepare(self, sample: Columns) -> Columns:
        return {
            "data": super().prepare(self.kinematics(sample["s12"], sample["s13"])),
            "mc": super().prepare(self.kinematics(sample["mc_s12"], sample["mc_s13"])),
        }

    def nll(self, p: Values, columns: Columns) -> Array:
        intensity = self.intensity(p, columns["data"])
        mean = jnp.mean(self.intensity(p, columns["mc"]))
        return len(intensity) * jnp.log(mean) - jnp.sum(jnp.log(intensity))


MODELS: dict[str, Model] = {
    "mixing": Mixing(),
    "lineshape": Lineshape(),
    "angular": Angular(),
    "dalitz": Dalitz(),
}

START: dict[str, dict[str, float]] = {
    name: {key: float(parameter.start) for key, parameter in model.parameters.items()}
    for name, model in MODELS.items()
}


def value_and_gradient(
    name: str, sample: Mapping[str, np.ndarray]
) -> Callable[[np.ndarray], tuple[float, np.ndarray]]:
    """Gives -ln L and its gradient from host to host, in the order of `START[name]`.

    The sample is widened to doubles and stays on the device. The first call compiles.
    """
    model = MODELS[name]
    columns = model.prepare({key: np.asarray(x, dtype=np.float64) for key, x in sample.items()})

    def objective(point: Array, columns: Columns) -> Array:
        return model.nll(dict(zip(model.parameters, point, strict=True)), columns)

    compiled = jax.jit(jax.value_and_grad(objective))

    def call(point: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = jax.device_get(compiled(point, columns))
        return float(value), gradient

    return call
