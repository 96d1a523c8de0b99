"""The parts of decay amplitudes: line shapes, barrier and spin factors, and three-body phase space.

An `s` is the square of a mass, and a spin is a whole number from 0 to 4. Any other argument may be
a number, a Parameter, an array or an expression of observables.
"""

from collections.abc import Sequence
from itertools import permutations
from typing import Any

from . import _checks
from ._array import Array, ArrayLike, Ports
from ._complex import Complex, complex_formula, from_formula
from ._errors import InputError
from ._model import Observable
from ._shapes import formula
from ._written_ops import generate

__all__ = ["ThreeBody", "barrier_factor", "breakup_momentum", "flatte", "relativistic_breit_wigner"]


def _spin(given: int) -> int:
    return _checks.integer("the spin", given, 0, 4)


def _pair(given: Any) -> tuple[int, int]:
    pair = tuple(given) if isinstance(given, list | tuple) else ()
    if pair not in permutations((1, 2, 3), 2):
        raise InputError(f"a pair is two of the particles 1, 2 and 3, not {given!r}")
    return int(pair[0]), int(pair[1])


def _call(name: str, count: int) -> str:
    return f"{name}({', '.join(['{}'] * count)})"


def breakup_momentum(s: ArrayLike, m_a: ArrayLike, m_b: ArrayLike) -> Array:
    """Returns the momentum of a and b in their common rest frame.

    Below the threshold the momentum is imaginary, and its magnitude is returned.
    """
    return from_formula(_call("breakup_momentum", 3), s, m_a, m_b)


def barrier_factor(q: ArrayLike, q0: ArrayLike, spin: int, radius: ArrayLike) -> Array:
    """Returns the Blatt-Weisskopf factor for the momentum q, which is 1 at q0."""
    return from_formula(_call("barrier_factor", 4), q, q0, _spin(spin), radius)


def relativistic_breit_wigner(
    s: ArrayLike,
    mass: ArrayLike,
    width: ArrayLike,
    m_a: ArrayLike,
    m_b: ArrayLike,
    spin: int,
    radius: ArrayLike,
) -> Complex:
    """Returns the amplitude of a resonance that decays to a and b.

    It includes the barrier factor, and its width depends on s.
    """
    return complex_formula(
        _call("relativistic_breit_wigner", 7), s, mass, width, m_a, m_b, _spin(spin), radius
    )


def flatte(
    s: ArrayLike, mass: ArrayLike, first: Sequence[ArrayLike], second: Sequence[ArrayLike]
) -> Complex:
    """Returns the amplitude of a resonance with two decay channels.

    Each channel is given as (coupling, m_a, m_b), where the coupling has the dimension of a mass.
    """
    if not all(isinstance(each, list | tuple) and len(each) == 3 for each in (first, second)):
        raise InputError("flatte: each channel must be given as (coupling, m_a, m_b)")
    return complex_formula(_call("flatte", 8), s, mass, *first, *second)


class ThreeBody:
    """The decay of a parent to the particles 1, 2 and 3, none of which has a spin.

    `s12` and `s13` are the observables, with these `names`, and `s23` follows from them. `inside`
    is 1 in the part of the Dalitz plot that the decay can reach, and 0 elsewhere.
    """

    def __init__(
        self,
        parent: float,
        m1: float,
        m2: float,
        m3: float,
        *,
        names: Sequence[str] = ("s12", "s13"),
        unit: str = "",
    ) -> None:
        parent, m1, m2, m3 = (_checks.number("a mass", each) for each in (parent, m1, m2, m3))
        if not (min(m1, m2, m3) >= 0 and parent > m1 + m2 + m3):
            raise InputError(
                "no mass may be negative, and the parent's must exceed the others' sum"
            )
        self.parent, self.masses = parent, {1: m1, 2: m2, 3: m3}
        self.s12 = Observable(names[0], (m1 + m2) ** 2, (parent - m3) ** 2, unit=unit)
        self.s13 = Observable(names[1], (m1 + m3) ** 2, (parent - m2) ** 2, unit=unit)
        self.s23 = parent**2 + m1**2 + m2**2 + m3**2 - self.s12 - self.s13
        self.observables = [self.s12, self.s13]
        self.inside = from_formula(
            _call("in_phase_space", 6), self.s12, self.s13, parent, m1, m2, m3
        )
        self.s12._region = self.s13._region = self.inside

    def s(self, a: int, b: int) -> Array:
        """Returns the squared mass of a pair."""
        return {3: self.s12, 4: self.s13, 5: self.s23}[sum(_pair((a, b)))]

    def spin_factor(self, pair: tuple[int, int], spin: int) -> Array:
        """Returns the Zemach factor of a resonance in a pair of the particles.

        For an odd spin, the order of the pair decides the sign.
        """
        a, b = _pair(pair)
        s_ab, c = self.s(a, b), 6 - a - b
        masses = [self.parent, *(self.masses[k] for k in (a, b, c))]
        return from_formula(_call("spin_factor", 7), s_ab, self.s(a, c), _spin(spin), *masses)

    def resonance(
        self,
        pair: tuple[int, int],
        mass: ArrayLike,
        width: ArrayLike,
        *,
        spin: int,
        radius: ArrayLike,
    ) -> Complex:
        """Returns the spin factor times the relativistic Breit-Wigner."""
        s, (m_a, m_b) = self.s(*_pair(pair)), (self.masses[k] for k in pair)
        return relativistic_breit_wigner(s, mass, width, m_a, m_b, spin, radius) * self.spin_factor(
            pair, spin
        )

    def phase_space(self, events: int, *, seed: int) -> Ports:
        """Draws events that are spread evenly over the Dalitz plot."""
        return generate(formula(self.observables, self.inside), events, seed=seed)
