"""The shapes of unbinned models. Each function takes an Observable and the shape's settings.

A setting is a number, a Parameter or any scalar array. The results combine with `*` and `+`:

    model = n_peak * pdf.gauss(mass, mean, sigma) + n_flat * pdf.exponential(mass, slope)
"""

from . import _core, _shapes

globals().update({pdf: _shapes.shape_function(pdf, keys) for pdf, keys in _core.shapes().items()})
globals().update(formula=_shapes.formula, mixture=_shapes.mixture)
__all__ = list(dict.fromkeys([*_core.shapes(), "formula", "mixture"]))
