"""Error bars and pulls of counts."""

import math

import numpy as np

from ._source import Array

# The probability that a Gaussian has beyond one standard deviation, on one side.
TAIL = math.erfc(math.sqrt(0.5)) / 2


def gamma_quantile(shape: Array, side: int) -> Array:
    """Returns the gamma quantile that leaves TAIL below it (side -1) or above it (side +1)."""
    # Wilson and Hilferty's approximation is good to 2e-4 standard deviations from a shape of 100.
    quantile: Array = shape * (1 - 1 / (9 * shape) + side / (3 * np.sqrt(shape))) ** 3
    small = shape < 100
    a, back = np.unique(shape[small], return_inverse=True)
    log_factorial = np.array([math.lgamma(each + 1) for each in a])
    target = math.log(TAIL if side < 0 else 1 - TAIL)
    # The distribution function is P = x^a exp(-x) S / a!, with a series S. Newton's method
    # converges from any start, because ln P is concave in ln x. Its slope there is a / S.
    log_x = np.log(a + (side > 0))
    for _ in range(50):
        x = np.exp(log_x)
        term, series, k = np.ones_like(a), np.ones_like(a), 0
        while (term > 1e-16 * series).any():
            k += 1
            term *= x / (a + k)
            series += term
        miss = a * log_x - x + np.log(series) - log_factorial - target
        log_x -= miss * series / a
        if not (np.abs(miss) > 1e-11).any():
            break
    quantile[small] = np.exp(log_x)[back]
    return quantile


def garwood_errors(counts: Array) -> Array:
    """Returns the distances [below, above] from each count to the ends of its 68.27% interval.

    The interval is central. A count need not be whole, as in Asimov data. A negative count gets the
    square root of its magnitude.
    """
    errors = np.tile(np.sqrt(np.abs(counts)), (2, 1))
    some, valid = counts > 0, counts >= 0
    errors[0, some] = counts[some] - gamma_quantile(counts[some], -1)
    errors[1, valid] = gamma_quantile(counts[valid] + 1, +1) - counts[valid]
    return errors


def deviance_residuals(data: Array, model: Array) -> Array:
    """Returns pulls whose squares add up to the Poisson likelihood ratio.

    They also suit empty bins.
    """
    deviance = 2 * (model - data + np.where(data > 0, data * np.log(data / model), 0))
    return np.asarray(np.sign(data - model) * np.sqrt(np.maximum(deviance, 0)))
