"""Lazy complex arrays, as pairs of real ones."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ._array import Array, ArrayLike, asarray, wrap
from ._calls import call_op, port_of, word_of
from ._errors import InputError
from ._inputs import NotAnArray, as_number, is_complex


def from_formula(template: str, *operands: Any) -> Array:
    """Builds a formula in which each {} stands for an operand.

    Numbers are written into its text.
    """
    names: dict[str, Any] = {}

    def written(operand: Any) -> str:
        if is_complex(operand):
            z = as_complex(operand)
            return f"complex({written(z._real)}, {written(z._imag)})"
        if (number := as_number(operand)) is not None and np.isfinite(number):
            return f"({word_of(number)})"
        names[name := f"x{len(names)}"] = asarray(operand)
        return name

    text = template.format(*map(written, operands))
    return wrap(port_of(call_op("formula", {"formula": text}, names)))


def complex_formula(template: str, *operands: Any) -> "Complex":
    return Complex(*(from_formula(f"{part}({template})", *operands) for part in ("real", "imag")))


def _times(a: Any, b: Any) -> Any:
    """Returns a * b, without making a node if either factor is the number 0 or 1."""
    x, y = as_number(a), as_number(b)
    return 0.0 if 0 in (x, y) else b if x == 1 else a if y == 1 else a * b


def _plus(a: Any, b: Any) -> Any:
    return b if as_number(a) == 0 else a if as_number(b) == 0 else a + b


def _operator(
    operation: Callable[["Complex", "Complex"], "Complex"], reflected: bool = False
) -> Callable[["Complex", Any], "Complex"]:
    def method(self: "Complex", other: Any) -> "Complex":
        try:
            z = as_complex(other)
        except NotAnArray:
            return NotImplemented  # type: ignore[no-any-return]
        return operation(z, self) if reflected else operation(self, z)

    return method


def _add(a: "Complex", b: "Complex") -> "Complex":
    return Complex(_plus(a._real, b._real), _plus(a._imag, b._imag))


def _subtract(a: "Complex", b: "Complex") -> "Complex":
    return _add(a, -b)


def _multiply(a: "Complex", b: "Complex") -> "Complex":
    real = _plus(_times(a._real, b._real), -_times(a._imag, b._imag))
    return Complex(real, _plus(_times(a._real, b._imag), _times(a._imag, b._real)))


def _divide(a: "Complex", b: "Complex") -> "Complex":
    return complex_formula("{} / {}", a, b)


def _power(a: "Complex", b: "Complex") -> "Complex":
    return complex_formula("{} ^ {}", a, b)


class Complex:
    """A lazy complex array, made from its two parts or by arithmetic such as `x + 1j * y`.

    A complex array has the operators + - * / and **. The functions `abs`, `knode.exp`, `log`,
    `sqrt`, `where` and `wofz` accept it. A cost or a PDF needs a real array, such as `z.real`,
    `z.imag` or `knode.abs2(z)`.
    """

    __array_ufunc__ = None  # so that NumPy's arrays leave the arithmetic to this class
    _not_an_array_message = "it is complex; take its real or imag, or abs or knode.abs2 of it"

    def __init__(self, real: ArrayLike, imag: ArrayLike = 0.0) -> None:
        self._real, self._imag = (
            asarray(part) if (number := as_number(part)) is None else number
            for part in (real, imag)
        )

    def _part(self, own: Any, other: Any) -> Array:
        part = asarray(own)
        return part if np.shape(own) == self.shape else part + 0 * asarray(other)

    @property
    def real(self) -> Array:
        return self._part(self._real, self._imag)

    @property
    def imag(self) -> Array:
        return self._part(self._imag, self._real)

    @property
    def shape(self) -> tuple[int, ...]:
        return np.broadcast_shapes(np.shape(self._real), np.shape(self._imag))

    def conj(self) -> "Complex":
        """Returns the complex conjugate."""
        return Complex(self._real, -self._imag)

    conjugate = conj

    def sum(self, axis: Any = None) -> "Complex":
        """Returns the sum along the axes, by default all of them."""
        return Complex(self.real.sum(axis), self.imag.sum(axis))

    def __getitem__(self, key: Any) -> "Complex":
        return Complex(self.real[key], self.imag[key])

    def __neg__(self) -> "Complex":
        return Complex(-self._real, -self._imag)

    def __abs__(self) -> Array:
        return from_formula("abs({})", self)

    __add__, __radd__ = _operator(_add), _operator(_add, True)
    __sub__, __rsub__ = _operator(_subtract), _operator(_subtract, True)
    __mul__, __rmul__ = _operator(_multiply), _operator(_multiply, True)
    __truediv__, __rtruediv__ = _operator(_divide), _operator(_divide, True)
    __pow__, __rpow__ = _operator(_power), _operator(_power, True)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.asarray(np.asarray(self.real) + 1j * np.asarray(self.imag), dtype=dtype)

    def __repr__(self) -> str:
        return f"<knode.Complex of shape {self.shape}>"


def as_complex(given: Any) -> Complex:
    if isinstance(given, Complex):
        return given
    return Complex(given.real, given.imag) if is_complex(given) else Complex(given)


def call_complex(name: str, *given: Any) -> Any:
    """Applies one of NumPy's functions to operands of which at least one is complex."""
    operations = {
        "add": _add,
        "subtract": _subtract,
        "multiply": _multiply,
        "divide": _divide,
        "power": _power,
    }
    if name in operations:
        return operations[name](*map(as_complex, given))
    if name in ("negative", "absolute"):
        return -as_complex(*given) if name == "negative" else abs(as_complex(*given))
    if name not in ("exp", "log", "sqrt", "where"):
        raise InputError(f"{name}: it takes real numbers, not complex ones")
    return complex_formula(f"{name}({', '.join(['{}'] * len(given))})", *given)


Array._call_complex = staticmethod(call_complex)


def polar(magnitude: ArrayLike, phase: ArrayLike, /) -> Complex:
    """Returns the complex array magnitude * exp(i phase)."""
    return complex_formula("polar({}, {})", magnitude, phase)


def abs2(z: Complex | ArrayLike, /) -> Array:
    """Returns the squared magnitude of each element."""
    return from_formula("abs2({})", z)


def angle(z: Complex | ArrayLike, /) -> Array:
    """Returns the phase of each element, from -pi to pi."""
    return from_formula("arg({})", z)


def wofz(z: Complex | ArrayLike, /) -> Complex:
    """Returns Faddeeva's function exp(-z^2) erfc(-i z) of each element."""
    return complex_formula("wofz({})", z)
