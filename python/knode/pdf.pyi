"""The shapes of unbinned models. Each function takes an Observable and the shape's settings.

A setting is a number, a Parameter or any scalar array. The results combine with `*` and `+`:

    model = n_peak * pdf.gauss(mass, mean, sigma) + n_flat * pdf.exponential(mass, slope)
"""

# `python -m knode._stubs` writes this file.
# fmt: off
# ruff: noqa
from typing import Any

from ._model import Model, Observable
from ._shapes import formula as formula
from ._shapes import mixture as mixture

__all__: list[str]

def gauss(
    observable: Observable,
    mean: Any,
    sigma: Any,
) -> Model:
    """exp(-t^2 / 2), with t = (x - mean) / sigma. It is normalised on the observable's range.
    """

def polynomial(
    observable: Observable,
    coefficients: Any,
) -> Model:
    """1 + a1 x + a2 x^2 + .... It is normalised on the observable's range.
    """

def argus(
    observable: Observable,
    endpoint: Any,
    slope: Any,
) -> Model:
    """x sqrt(u) exp(slope u), with u = 1 - (x / endpoint)^2. It is normalised on the observable's range.
    """

def exponential(
    observable: Observable,
    slope: Any,
) -> Model:
    """exp(slope x). It is normalised on the observable's range.
    """

def chebyshev(
    observable: Observable,
    coefficients: Any,
) -> Model:
    """1 + a1 T1(z) + a2 T2(z) + ..., where z runs from -1 to 1 over the range. It is normalised on the observable's range.
    """

def crystal_ball(
    observable: Observable,
    mean: Any,
    sigma: Any,
    alpha: Any,
    n: Any,
) -> Model:
    """A Gaussian with a power-law tail, on the left if alpha is positive. It is normalised on the observable's range.
    """

def flat(
    observable: Observable,
) -> Model:
    """A constant. It is normalised on the observable's range.
    """

def double_crystal_ball(
    observable: Observable,
    mean: Any,
    sigma: Any,
    alpha_left: Any,
    n_left: Any,
    alpha_right: Any,
    n_right: Any,
) -> Model:
    """A Gaussian with a power-law tail on each side. It is normalised on the observable's range.
    """

def bifurcated_gauss(
    observable: Observable,
    mean: Any,
    sigma_left: Any,
    sigma_right: Any,
) -> Model:
    """A Gaussian with a width for each side. It is normalised on the observable's range.
    """

def breit_wigner(
    observable: Observable,
    mean: Any,
    width: Any,
) -> Model:
    """1 / ((x - mean)^2 + width^2 / 4). It is normalised on the observable's range.
    """

def voigt(
    observable: Observable,
    mean: Any,
    width: Any,
    sigma: Any,
) -> Model:
    """A Breit-Wigner of this width, convolved with a Gaussian. It is normalised on the observable's range.
    """

def template(
    observable: Observable,
    contents: Any,
    edges: Any = ...,
) -> Model:
    """A histogram. Without edges its bins are equal, unless it is a histogram object. It is normalised on the observable's range.
    """
