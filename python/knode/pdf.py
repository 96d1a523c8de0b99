"""The shapes of unbinned models. Each function takes an Observable and the shape's settings.

A setting is a number, a Parameter, any scalar array or an expression of other observables. The
results combine with `*` and `+`:

    model = n_peak * pdf.gauss(mass, mean, sigma) + n_flat * pdf.exponential(mass, slope)
"""

from . import _checks, _core, _shapes

for _pdf, _keys in _core.shapes().items():
    globals()[_pdf] = getattr(_shapes, _pdf, None) or _shapes.shape_function(_pdf, *_keys)
__all__ = list(_core.shapes())


def __getattr__(name: str) -> object:
    """Suggests a shape for an unknown name, since other libraries name some shapes differently."""
    raise AttributeError(_checks.unknown("knode.pdf has no shape", name, __all__))
