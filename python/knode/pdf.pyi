"""The shapes of unbinned models. Each function takes an Observable and the shape's settings.

A setting is a number, a Parameter, any scalar array or an expression of other observables. The
results combine with `*` and `+`:

    model = n_peak * pdf.gauss(mass, mean, sigma) + n_flat * pdf.exponential(mass, slope)
"""

# `python -m knode._stubs` writes this file.
# fmt: off
# ruff: noqa
from collections.abc import Sequence
from typing import Any

from ._model import Model, Observable
from ._shapes import formula as formula
from ._shapes import acceptance as acceptance
from ._shapes import mixture as mixture
from ._shapes import convolution as convolution

__all__: list[str]

def gauss(
    observable: Observable | Sequence[Observable],
    mean: Any,
    sigma: Any,
) -> Model:
    """exp(-t^2 / 2), with t = (x - mean) / sigma. It is normalised on the observable's range.
    """

def bifurcated_gauss(
    observable: Observable | Sequence[Observable],
    mean: Any,
    sigma_left: Any,
    sigma_right: Any,
) -> Model:
    """A Gaussian with a width for each side. It is normalised on the observable's range.
    """

def crystal_ball(
    observable: Observable | Sequence[Observable],
    mean: Any,
    sigma: Any,
    alpha: Any,
    n: Any,
) -> Model:
    """A Gaussian with a power-law tail, on the left if alpha is positive. It is normalised on the observable's range.
    """

def double_crystal_ball(
    observable: Observable | Sequence[Observable],
    mean: Any,
    sigma: Any,
    alpha_left: Any,
    n_left: Any,
    alpha_right: Any,
    n_right: Any,
) -> Model:
    """A Gaussian with a power-law tail on each side. It is normalised on the observable's range.
    """

def breit_wigner(
    observable: Observable | Sequence[Observable],
    mean: Any,
    width: Any,
) -> Model:
    """1 / ((x - mean)^2 + width^2 / 4). It is normalised on the observable's range.
    """

def voigt(
    observable: Observable | Sequence[Observable],
    mean: Any,
    width: Any,
    sigma: Any,
) -> Model:
    """A Breit-Wigner of this width, convolved with a Gaussian. It is normalised on the observable's range.
    """

def johnson_su(
    observable: Observable | Sequence[Observable],
    mu: Any,
    scale: Any,
    gamma: Any,
    delta: Any,
) -> Model:
    """Johnson's SU: gamma + delta asinh((x - mu) / scale) is a standard Gaussian. It is normalised on the observable's range.
    """

def hypatia(
    observable: Observable | Sequence[Observable],
    mean: Any,
    sigma: Any,
    lambda_: Any,
    alpha_left: Any,
    n_left: Any,
    alpha_right: Any,
    n_right: Any,
    zeta: Any = ...,
    beta: Any = ...,
) -> Model:
    """A generalised hyperbolic core with a power-law tail on each side. It is normalised on the observable's range.
    """

def exponential(
    observable: Observable | Sequence[Observable],
    slope: Any,
) -> Model:
    """exp(slope x). It is normalised on the observable's range.
    """

def argus(
    observable: Observable | Sequence[Observable],
    endpoint: Any,
    slope: Any,
) -> Model:
    """x sqrt(u) exp(slope u), with u = 1 - (x / endpoint)^2. It is normalised on the observable's range.
    """

def polynomial(
    observable: Observable | Sequence[Observable],
    coefficients: Any,
) -> Model:
    """1 + a1 x + a2 x^2 + .... It is normalised on the observable's range.
    """

def chebyshev(
    observable: Observable | Sequence[Observable],
    coefficients: Any,
) -> Model:
    """1 + a1 T1(z) + a2 T2(z) + ..., where z runs from -1 to 1 over the range. It is normalised on the observable's range.
    """

def bernstein(
    observable: Observable | Sequence[Observable],
    coefficients: Any,
) -> Model:
    """A sum of Bernstein polynomials, which is positive if its coefficients are. It is normalised on the observable's range.
    """

def flat(
    observable: Observable | Sequence[Observable],
) -> Model:
    """A constant. It is normalised on the observable's range.
    """

def template(
    observable: Observable | Sequence[Observable],
    contents: Any,
    edges: Any = ...,
) -> Model:
    """A histogram. Without edges its bins are equal, unless it is a histogram object. It is normalised on the observable's range.
    """

def interpolated_template(
    observable: Observable | Sequence[Observable],
    contents: Any,
    edges: Any = ...,
    shift: Any = ...,
    stretch: Any = ...,
    alpha: Any = ...,
    low: Any = ...,
    high: Any = ...,
) -> Model:
    """The line through a histogram's bins, which can shift and morph. It is normalised on the observable's range.
    """

def moment_morph(
    observable: Observable | Sequence[Observable],
    contents: Any,
    points: Any,
    at: Any,
    edges: Any = ...,
) -> Model:
    """Histograms for some points of a parameter, morphed to its value 'at'. It is normalised on the observable's range.
    """

def kde(
    observable: Observable | Sequence[Observable],
    data: Any,
    bandwidth: Any = ...,
    weights: Any = ...,
    adaptive: Any = ...,
    mirror: Any = ...,
) -> Model:
    """A kernel density estimate: a Gaussian around each event of 'data'. It is normalised on the observable's range.
    """

def decay(
    observable: Observable | Sequence[Observable],
    lifetime: Any,
    delta_m: Any = ...,
    delta_gamma: Any = ...,
    cosh: Any = ...,
    sinh: Any = ...,
    cos: Any = ...,
    sin: Any = ...,
    bias: Any = ...,
    sigma: Any = ...,
    weights: Any = ...,
    two_sided: Any = ...,
) -> Model:
    """exp(-t / lifetime) times cosh, sinh, cos and sin terms, smeared with Gaussians. It is normalised on the observable's range.
    """
