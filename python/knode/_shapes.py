"""The functions of knode.pdf: one for each shape that the library has."""

import inspect
import re
from collections.abc import Callable, Sequence
from typing import Any

from . import _checks, _core
from ._array import ArrayLike, asarray
from ._errors import InputError
from ._formula_text import formula_text
from ._inputs import edges_of, is_histogram
from ._model import Factor, Model, Observable, Species

MEANINGS = {
    "gauss": "exp(-t^2 / 2), with t = (x - mean) / sigma",
    "bifurcated_gauss": "A Gaussian with a width for each side",
    "crystal_ball": "A Gaussian with a power-law tail, on the left if alpha is positive",
    "double_crystal_ball": "A Gaussian with a power-law tail on each side",
    "breit_wigner": "1 / ((x - mean)^2 + width^2 / 4)",
    "voigt": "A Breit-Wigner of this width, convolved with a Gaussian",
    "exponential": "exp(slope x)",
    "argus": "x sqrt(u) exp(slope u), with u = 1 - (x / endpoint)^2",
    "polynomial": "1 + a1 x + a2 x^2 + ...",
    "chebyshev": "1 + a1 T1(z) + a2 T2(z) + ..., where z runs from -1 to 1 over the range",
    "flat": "A constant",
    "template": "A histogram. Without edges its bins are equal, unless it is a histogram object",
}
OPTIONAL_KEYS = {"edges"}


def _checked(pdf: str, observable: Any) -> Observable:
    if not isinstance(observable, Observable):
        found = _checks.described(observable)
        raise InputError(f"{pdf}: its first argument must be an Observable, not {found}")
    return observable


def _model(pdf: str, observable: Observable, **settings: Any) -> Model:
    return Model([Species((Factor(pdf, observable, settings),))])


def shape_function(pdf: str, keys: Sequence[str]) -> Callable[..., Model]:
    kinds = inspect.Parameter
    defaults = {key: None if key in OPTIONAL_KEYS else kinds.empty for key in ["observable", *keys]}
    signature = inspect.Signature(
        [kinds(key, kinds.POSITIONAL_OR_KEYWORD, default=each) for key, each in defaults.items()]
    )

    def function(*positional: Any, **named: Any) -> Model:
        for name in named.keys() - signature.parameters.keys():
            raise InputError(_checks.unknown(f"{pdf}: it has no setting", name, keys))
        try:
            settings = signature.bind(*positional, **named).arguments
        except TypeError as error:
            raise InputError(f"{pdf}: {error}") from None
        if is_histogram(contents := settings.get("contents")) and settings.get("edges") is None:
            settings["edges"] = edges_of(contents.axes[0])  # type: ignore[union-attr]
        return _model(pdf, _checked(pdf, settings.pop("observable")), **settings)

    function.__name__ = function.__qualname__ = pdf
    function.__module__ = f"{__package__}.pdf"
    function.__doc__ = f"{MEANINGS.get(pdf, pdf)}. It is normalised on the observable's range."
    function.__signature__ = signature  # type: ignore[attr-defined]
    return function


def formula(observable: Observable, formula: ArrayLike | str, **names: ArrayLike) -> Model:
    """Any expression of the observable and of scalars, which knode normalises by quadrature.

    Write it with operators and element-wise functions, as in formula(t, kn.exp(-t / tau)). It may
    also be a text in the syntax of jobs, whose other names are given as keyword arguments.
    """
    observable = _checked("formula", observable)
    if not re.fullmatch(r"[^\W\d][\w.]*", observable.name):
        raise InputError(
            f"formula: the name '{observable.name}' must consist of letters, digits, '_' and '.'"
        )
    if isinstance(formula, str):
        known = [observable.name, *names]
        for name in set(_core.formula_names(formula, known)) - set(known):
            raise InputError(_checks.unknown("formula: nothing is named", name, known))
        expression: Any = (formula, {name: asarray(value) for name, value in names.items()})
    else:
        expression = asarray(formula)
        formula_text(expression, observable, {})
    return _model("formula", observable, formula=expression)


def mixture(components: Sequence[Model], weights: ArrayLike) -> Model:
    """A weighted sum of shapes of one observable, which counts as one species.

    With N components, give N - 1 fractions, and the last component gets the rest. Or give N
    weights, which are scaled to add up to 1.
    """
    factors: list[Factor] = []
    for model in components if isinstance(components, list | tuple) else [None]:
        species = model._species if isinstance(model, Model) else ()
        if len(species) != 1 or len(species[0].factors) != 1 or species[0].scale is not None:
            raise InputError("mixture: it takes a list of single shapes, without yields")
        factors += species[0].factors
    if len({factor.observable.name for factor in factors}) != 1:
        raise InputError("mixture: its components must be shapes of one observable")
    return _model("mixture", factors[0].observable, components=factors, weights=weights)
