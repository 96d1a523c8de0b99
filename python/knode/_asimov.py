"""Asimov data."""

from collections.abc import Mapping

from . import _console
from ._array import ArrayLike
from ._checks import Numbers
from ._cost import Problem, as_problem
from ._errors import InputError
from ._lowering import Point, Program, Settings
from ._nodes import Value


class Asimov(Problem):
    """A cost or a job with Asimov data, which can be used like any other cost. See `asimov`."""

    _not_an_array_message = (
        "a cost with Asimov data is no array; its attribute 'data' holds that data"
    )

    def __init__(self, cost: Problem | ArrayLike, at: Settings = None) -> None:
        if isinstance(at, Point) and at.blind:
            raise InputError(
                "the Asimov data would show the true value of the blind parameter "
                f"'{at.blind[0]}'; give a dict of values"
            )
        self._real = as_problem(cost)
        self._text, self._files = self._real._text, self._real._files
        real = self._real._current()
        self._truth = dict(zip(real.names, real.start(at).tolist(), strict=True))
        self._data: dict[str, Numbers] = {}
        self._current()

    @property
    def data(self) -> dict[str, Numbers]:
        """The Asimov data of each statistic, under the same names as the saved data of toys."""
        self._current()
        return {name: array.copy() for name, array in self._data.items()}

    def _fingerprint(self) -> str:
        return f"Asimov {self._truth} {self._real._fingerprint()}"

    def _build(
        self,
        shares_events: bool = False,
        outputs: Mapping[str, Value] | None = None,
        derived: Mapping[str, Value] | None = None,
    ) -> Program:
        is_usual = not (shares_events or outputs or derived)
        real = (
            self._real._current()
            if is_usual
            else self._real._build(shares_events, outputs, derived)
        )
        native, self._data, warnings = real.native.asimov(real.point(self._truth))
        _console.warn(warnings)
        program = Program(native, real.sources)
        program.extras = real.extras
        return program

    def __repr__(self) -> str:
        return f"<knode.Asimov: {self._real!r}>"


def asimov(cost: Problem | ArrayLike, at: Settings = None) -> Asimov:
    """Returns the same cost with Asimov data, which is the expectation itself.

    The expectation is computed at the parameters' present values, or at the values of `at`, which
    is a dict or the result of a fit. The constraints are centred on those values too. The real data
    is not read, except that a model that is not extended takes its number of events from the real
    data.

    `at` decides only the data. A fit of the returned cost uses the settings that the parameters
    have at the time of that fit. So a fixed parameter can have one value in the data and another in
    the fit. No parameter of the returned cost is blind.
    """
    return Asimov(cost, at)
