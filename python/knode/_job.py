"""Job files."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from . import _checks, _console, _core
from ._checks import Numbers, Path
from ._cost import Problem
from ._errors import InputError
from ._lowering import Point, Program, Settings
from ._nodes import Value
from ._parameter import parameter_names


def fixed_flags(fix: str | Iterable[str], free: str | Iterable[str]) -> dict[str, bool]:
    """Returns, for each named parameter, whether it is to be fixed."""
    return dict.fromkeys(parameter_names(free), False) | dict.fromkeys(parameter_names(fix), True)


class Job(Problem):
    """A job file that has been read, which can be used like a cost. See `load_job`."""

    _not_an_array_message = "a job is no array; its method 'evaluate' computes its nodes"

    def __init__(
        self,
        file: Path,
        inputs: Mapping[str, Path] | None = None,
        values: Settings = None,
        fix: str | Iterable[str] = (),
        free: str | Iterable[str] = (),
    ) -> None:
        if not isinstance(file, str | os.PathLike):
            raise InputError(f"a job is the path of a file, not {_checks.described(file)}")
        if not isinstance(inputs, Mapping | None):
            raise InputError("'inputs' must be a dict of names and sources")
        if isinstance(values, Point) and values.blind:
            raise InputError(
                f"the job would show the true value of the blind parameter '{values.blind[0]}'; "
                "give the result as 'start' or 'at' instead"
            )
        self._file, self._values = os.fspath(file), values
        self._sources = {name: str(source) for name, source in (inputs or {}).items()}
        self._fixed = fixed_flags(fix, free)
        program = self._current()
        self._text, files, warnings, self._outputs = program.native.job()
        self._files = tuple(file.absolute() for file in files)
        _console.warn(warnings)

    def _build(
        self,
        shares_events: bool = False,
        outputs: Mapping[str, Value] | None = None,
        derived: Mapping[str, Value] | None = None,
    ) -> Program:
        if outputs or derived:
            raise InputError("a job lists its 'outputs' and 'derived' quantities in its own file")
        native = _core.load_job(self._file, self._sources, shares_events)
        declared = Program(native)
        for name, value in zip(declared.names, declared.point(self._values), strict=True):
            native.set(name, value)
        for name, fixed in self._fixed.items():
            native.fix(name, fixed)
        return Program(native)

    @property
    def parameters(self) -> dict[str, Any]:
        """The value of each parameter, by its name."""
        program = self._current()
        return {
            name: program.defaults[elements].reshape(shape).copy()[()]
            for name, (elements, shape) in program.arrays.items()
        }

    @property
    def outputs(self) -> list[str]:
        """The names in the job's `outputs`."""
        return list(self._outputs)

    def evaluate(self, name: str, values: Settings = None) -> Numbers:
        """Computes an output, or any input, node or port of the job, as `knode.evaluate` does."""
        program, name = self._current(), _checks.text("the name", name)
        number = self._outputs[name] if name in self._outputs else program.native.find(name)
        array: Numbers = program.read(number, values)
        return array

    def __repr__(self) -> str:
        return f"<knode.Job: {self._file}>"


def load_job(
    file: Path,
    inputs: Mapping[str, Path] | None = None,
    *,
    values: Settings = None,
    fix: str | Iterable[str] = (),
    free: str | Iterable[str] = (),
) -> Job:
    """Reads a job file, for `fit`, `scan`, `toys`, `interval` and the others.

    `inputs` replaces inputs by other sources, such as {"mass": "data.h5:/mass"}. `values` changes
    the values of parameters, and `fix` and `free` name those that are to be fixed or freed.
    """
    return Job(file, inputs, values, fix, free)
