"""The functions of knode.pdf: one for each shape that the library has."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from . import _checks, _core
from ._array import ArrayLike, asarray
from ._errors import InputError
from ._inputs import edges_of, is_counts_and_edges, is_histogram
from ._model import Factor, Model, Observable, Species
from ._nodes import observables_of
from ._registry import argument_name
from ._written_ops import formula as array_formula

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
    "bernstein": "A sum of Bernstein polynomials, which is positive if its coefficients are",
    "johnson_su": "Johnson's SU: gamma + delta asinh((x - mu) / scale) is a standard Gaussian",
    "hypatia": "A generalised hyperbolic core with a power-law tail on each side",
    "interpolated_template": "The line through a histogram's bins, which can shift and morph",
    "moment_morph": "Histograms for some points of a parameter, morphed to its value 'at'",
    "kde": "A kernel density estimate: a Gaussian around each event of 'data'",
    "decay": "exp(-t / lifetime) times cosh, sinh, cos and sin terms, smeared with Gaussians",
    "flat": "A constant",
    "template": "A histogram. Without edges its bins are equal, unless it is a histogram object",
}
Observables = Observable | Sequence[Observable]


def _checked(pdf: str, given: Any) -> tuple[Observable, ...]:
    listed = tuple(given) if isinstance(given, list | tuple) and given else (given,)
    for each in listed:
        if not isinstance(each, Observable):
            found = _checks.described(each)
            raise InputError(f"{pdf}: its first argument must be an Observable, not {found}")
    return listed


def _model(pdf: str, observables: tuple[Observable, ...], /, **settings: Any) -> Model:
    return Model([Species((Factor(pdf, observables, settings),))])


def shape_function(pdf: str, keys: Sequence[str], optional: Sequence[str]) -> Callable[..., Model]:
    kinds = inspect.Parameter
    names = [argument_name(key) for key in ("observable", *keys, *optional)]
    signature = inspect.Signature(
        [
            kinds(
                name, kinds.POSITIONAL_OR_KEYWORD, default=None if name in optional else kinds.empty
            )
            for name in names
        ]
    )

    def function(*positional: Any, **named: Any) -> Model:
        for name in named.keys() - signature.parameters.keys():
            raise InputError(_checks.unknown(f"{pdf}: it has no setting", name, names[1:]))
        try:
            bound = signature.bind(*positional, **named).arguments
        except TypeError as error:
            raise InputError(f"{pdf}: {error}") from None
        settings = {name.removesuffix("_"): given for name, given in bound.items()}
        if is_histogram(contents := settings.get("contents")) and settings.get("edges") is None:
            settings["edges"] = edges_of(contents.axes[-1])  # type: ignore[union-attr]
        return _model(pdf, _checked(pdf, settings.pop("observable")), **settings)

    function.__name__ = function.__qualname__ = pdf
    function.__module__ = f"{__package__}.pdf"
    function.__doc__ = f"{MEANINGS.get(pdf, pdf)}. It is normalised on the observable's range."
    function.__signature__ = signature  # type: ignore[attr-defined]
    return function


def formula(observable: Observables, formula: ArrayLike | str, **names: ArrayLike) -> Model:
    """Returns a shape from any expression, normalised over an observable or a list of them.

    Write it with operators and element-wise functions, as in formula(t, kn.exp(-t / tau)). The
    expression may also be a text in the syntax of jobs, whose other names are given as keyword
    arguments. The shape is conditional on any other observables that the expression uses.

    Two more keywords help the normalisation. `integral` is the integral over the whole range, if
    you know it. `peaks` lists a (centre, width) for each narrow peak along the first observable.
    """
    observables = _checked("formula", observable)
    used: list[str] = []
    if isinstance(formula, str):
        names |= {each.name: each for each in observables}
        used = _core.formula_names(formula, list(names))
        for name in set(used) - names.keys():
            raise InputError(_checks.unknown("formula: nothing is named", name, names))
        formula = array_formula(formula, **{name: names[name] for name in used})
    options = {key: names[key] for key in ("integral", "peaks") if key in names and key not in used}
    if (expression := asarray(formula)).size != 1:
        raise InputError(
            f"a formula takes single numbers, not an array of shape {expression.shape}"
        )
    return _model("formula", observables, formula=expression, **options)


def acceptance(
    of: ArrayLike | Observables,
    *more: Any,
    knots: ArrayLike = None,
    values: ArrayLike = None,
    degree: int | None = None,
    coefficients: ArrayLike = None,
    contents: ArrayLike = None,
) -> Model:
    """Returns an efficiency. A model that is multiplied by it is normalised again, as a whole.

    There are three ways to describe the efficiency. The first is an expression of observables, as
    in acceptance(1 - 0.2 * x**2).

    The second is an observable with `knots` and `values`. The values are joined by straight lines,
    by a natural spline with `degree=3`, or by steps with `degree=0`. In place of the values,
    `coefficients` can have a row for each piece between two knots. The row has the factors on the
    powers of the distance from the piece's first knot.

    The third is a list of observables with the `contents` of a map, whose equal bins cover their
    ranges.
    """
    if more:
        raise InputError("acceptance: give an expression alone, or else observables and keywords")
    if is_counts_and_edges(contents):
        raise InputError(
            "acceptance: 'contents' takes no edges; its bins are equal and cover the range"
        )
    settings = {"knots": knots, "values": values, "degree": degree}
    settings |= {"coefficients": coefficients, "contents": contents}
    if any(each is not None for each in settings.values()):
        return _model("acceptance", _checked("acceptance", of), **settings)
    expression = asarray(of)
    return _model("acceptance", tuple(observables_of([expression])), formula=expression)


def _components(pdf: str, models: Sequence[Model]) -> list[Factor]:
    factors: list[Factor] = []
    for model in models if isinstance(models, list | tuple) else [None]:
        species = model._species if isinstance(model, Model) else ()
        if len(species) != 1 or len(species[0].factors) != 1 or species[0].scale is not None:
            raise InputError(f"{pdf}: it takes a list of single shapes, without yields")
        factors += species[0].factors
    if len({frozenset(each.name for each in factor.observables) for factor in factors}) != 1:
        raise InputError(
            f"{pdf}: its components must be shapes of one observable, or of the same ones"
        )
    return factors


def mixture(components: Sequence[Model], weights: ArrayLike) -> Model:
    """Returns a weighted sum of shapes of the same observables, which counts as one species.

    With N components, give N - 1 fractions, and the last component gets the rest. Or give N
    weights, which are scaled to add up to 1.
    """
    factors = _components("mixture", components)
    return _model("mixture", factors[0].observables, components=factors, weights=weights)


def convolution(
    truth: Model, resolution: Model, *, true_range: Sequence[float] | None = None
) -> Model:
    """Returns a shape smeared with a resolution, by numerical integration. Nothing wraps around.

    Both arguments are shapes of the same observable. In the resolution, that observable stands for
    the measured value minus the true one. The true values lie in `true_range`, which by default is
    the observable's range, made three times as wide.
    """
    factors = _components("convolution", [truth, resolution])
    return _model("convolution", factors[0].observables, components=factors, true_range=true_range)
