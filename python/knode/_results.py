"""The results of fits, scans, toys and intervals. They hold only numbers, and can be pickled."""

import html
import math
import os
import shlex
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, NoReturn
from urllib.parse import unquote

import numpy as np

from . import _checks, _core
from ._array import ArrayLike, asarray
from ._checks import Numbers
from ._errors import InputError
from ._lowering import Point, Program, program_of


@dataclass
class Report:
    """What a computation returns, and where it came from."""

    datasets: dict[str, Any]
    table: str
    warnings: list[str]
    blind: list[str]
    job: str
    inputs: tuple[Path, ...]
    writes: bool  # False on all ranks but the first
    rank_count: int = 1  # the number of ranks that have shared the events


class Result:
    """The base of all results. Each prints as a table, and holds the contents of an output file."""

    def __init__(self, report: Report) -> None:
        #: The datasets of the output file, by their paths.
        self.datasets = report.datasets
        #: The reasons why the result may mislead. Each was also given as a ResultWarning.
        self.warnings = report.warnings
        #: The names of the free elements that are blind, and whose values are therefore shifted.
        self.blind = report.blind
        command = shlex.join(sys.argv).encode(errors="replace").decode()
        #: The attributes of the output file.
        self.attributes = {"job": report.job, "command_line": command}
        self.attributes["backend"] = _core.info()["backend"]
        self.attributes["split"] = ",".join("1" * report.rank_count)
        self._table, self._inputs, self._writes = report.table, report.inputs, report.writes

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the output file that the `knode` command would write.

        The file appears complete or not at all.
        """
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"save: it takes a path, not {_checks.described(path)}")
        texts = {key: item for key, item in self.datasets.items() if isinstance(item, list)}
        arrays = {key: item for key, item in self.datasets.items() if key not in texts}
        if self._writes:
            _core.save(path, self._inputs, arrays, texts, self.attributes)

    def _group(self, prefix: str) -> dict[str, Any]:
        paths = [path for path in self.datasets if path.startswith(prefix)]
        return {path.removeprefix(prefix): self.datasets[path] for path in paths}

    def _grid(self, group: str) -> dict[str, Numbers]:
        axes = self.datasets[f"{group}/axes"]
        return {name: self.datasets[f"{group}/grid/{_core.path_part(name)}"] for name in axes}

    def _toy_data(self, group: str) -> tuple["ByName", "ByName"]:
        """Returns the toys' data by statistic, and their constraints' centres by parameter."""
        arrays = self._group(f"{group}/data/")
        names = self.datasets.get(f"{group}/constrained", [])
        centers = (
            (name, self.datasets[f"{group}/centers"][..., k]) for k, name in enumerate(names)
        )
        return ByName(zip(map(unquote, arrays), arrays.values(), strict=True)), ByName(centers)

    def __repr__(self) -> str:
        return self._table.rstrip("\n")

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"


def _html_table(caption: str, titles: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    # These classes keep MathJax from reading a name with dollar signs as TeX.
    return (
        '<table class="tex2jax_ignore mathjax_ignore">'
        f"<caption>{html.escape(caption)}</caption><thead>{line('th', titles)}</thead>"
        f"<tbody>{''.join(line('td', cells) for cells in rows)}</tbody></table>"
    )


def _resolved(value: float, error: float) -> str:
    """Formats the value with enough digits to show three digits of its error."""
    if not (value and error > 0 and math.isfinite(value * error)):
        return f"{value:.6g}"
    digits = math.floor(math.log10(abs(value))) - math.floor(math.log10(error)) + 3
    return f"{value:#.{min(max(digits, 1), 17)}g}".rstrip(".")


class ByName(dict[str, Any]):
    """A dict of the free parameters. A Parameter can be the key, in place of its name.

    Fixed parameters, and single elements such as "gain[3]", can be looked up but are not listed.
    """

    def __init__(self, listed: Any = (), others: dict[str, Any] | None = None) -> None:
        super().__init__(listed)
        self._others = others or {}

    def __setitem__(self, key: str, value: Any) -> NoReturn:
        raise TypeError("a result cannot be changed; copy its values with dict(...) first")

    def __reduce__(self) -> Any:
        return ByName, (dict(self), self._others)

    def __missing__(self, key: Any) -> Any:
        name = getattr(key, "name", key)
        if isinstance(name, str) and (name in self or name in self._others):
            return self.get(name, self._others.get(name))
        raise KeyError(_checks.unknown("this result has no", name, self))


class ProfileErrors(NamedTuple):
    """The offsets from the best value at which the profile has risen by 1. `lower` is negative."""

    lower: float
    upper: float


@dataclass(frozen=True)
class Estimate:
    """A function of the fitted parameters. It can be unpacked into its value and its error."""

    value: Any
    error: Any
    #: The covariance of its elements, or None if there are more than 1000.
    covariance: Numbers | None
    #: Whether it was computed from the shifted value of a blind parameter.
    blind: bool

    def __iter__(self) -> Any:
        return iter((self.value, self.error))

    def __repr__(self) -> str:
        value = self.value if np.ndim(self.value) else _resolved(self.value, self.error)
        error = self.error if np.ndim(self.error) else f"{self.error:.3g}"
        return f"{value} +- {error}{' (blind)' if self.blind else ''}"


def _plain(array: Numbers) -> Any:
    return array if array.ndim else float(array)


def _by_name(program: Program, elements: Numbers, free: set[int]) -> ByName:
    """Splits an array by parameter. Its last axis has all elements of all parameters.

    Only the parameters with an element in `free` are listed in the result.
    """
    everything = {name: _plain(elements[..., k]) for k, name in enumerate(program.names)}
    listed = {}
    for name, (part, shape) in program.arrays.items():
        everything[name] = _plain(elements[..., part].reshape(elements.shape[:-1] + shape))
        if not free.isdisjoint(range(part.start, part.stop)):
            listed[name] = everything[name]
    return ByName(listed, everything)


def _filled_by_name(
    program: Program, others: Any, names: Sequence[str], numbers: Numbers
) -> ByName:
    """Returns the numbers by parameter, with `others` for the elements that are not in `names`.

    The last axis of `numbers` has the elements in `names`.
    """
    elements = np.empty(numbers.shape[:-1] + (len(program.names),))
    elements[...] = others
    positions = [program.positions[name] for name in names]
    elements[..., positions] = numbers
    return _by_name(program, elements, {*program.free, *positions})


class FitResult(Result, Point):
    """The result of `fit`. Every function that takes a dict of values also takes this result."""

    def __init__(
        self, report: Report, failure: str, program: Program, start: Numbers, best: list[float]
    ) -> None:
        super().__init__(report)
        fit = self._group("/fit/")
        self.converged = bool(fit["converged"])
        #: Why the fit, a profile error or an output failed. It is empty if nothing did.
        self.failure = failure
        #: The least value of -2 ln L, and the estimated distance of that from the true minimum.
        self.minimum, self.edm = float(fit["minimum"]), float(fit["edm"])
        self.evaluations = int(fit["evaluations"])
        #: The free elements, in the order of the rows of `covariance`.
        self.names: list[str] = fit["names"]
        self.covariance: Numbers = fit["covariance"]
        #: The values and errors by name. The errors are parabolic, and NaN unless the fit has
        #: converged.
        self.values = _filled_by_name(program, start, self.names, fit["values"])
        self.errors = _filled_by_name(program, 0, self.names, fit["errors"])
        #: The names of the elements that lie at a limit.
        self.at_limit = [
            name for name, flag in zip(self.names, fit["at_limit"], strict=True) if flag
        ]
        #: The names of the elements whose error is unreliable, as the cost is not a parabola there.
        self.irregular = [self.names[k] for k in np.flatnonzero(fit.get("irregular", []))]
        #: With several starts, the minimum that each has reached, or NaN if it has reached none.
        self.start_minima: Numbers = fit.get("start_minima", np.empty(0))
        #: The ProfileErrors of the elements that the argument `minos` has named.
        self.minos = ByName(
            (unquote(name), ProfileErrors(*map(float, offsets)))
            for name, offsets in self._group("/fit/minos/").items()
        )
        #: The arrays and the Estimates that `fit` was asked for.
        self.outputs = {
            ".".join(map(unquote, path.split("/"))): array
            for path, array in self._group("/outputs/").items()
        }
        derived = self._group("/fit/derived/")
        self.derived = {
            unquote(name): Estimate(
                _plain(derived[f"{name}/value"]),
                _plain(derived[f"{name}/error"]),
                derived.get(f"{name}/covariance"),
                f"{name}/blind" in derived,
            )
            for name in dict.fromkeys(path.split("/")[0] for path in derived)
        }
        unfitted = dict(zip(program.names, start.tolist(), strict=True))
        self._true_values = unfitted | dict(zip(self.names, best, strict=True))
        self._shown_values = unfitted | dict(zip(self.names, fit["values"].tolist(), strict=True))

    @property
    def correlation(self) -> Numbers:
        """The covariance, divided by the errors of its row and its column."""
        errors = np.sqrt(np.diag(self.covariance))
        matrix: Numbers = self.covariance / np.outer(errors, errors)
        return matrix

    def derive(self, array: ArrayLike) -> Estimate:
        """Computes any expression of the parameters at the best fit, with its error.

        The fit's covariance is propagated linearly to each element, so an array gets an error band.
        """
        value = asarray(array)
        program = program_of(value._node)
        for name in program.free_names:
            if name not in self._true_values:
                raise InputError(
                    f"derive: the free parameter '{name}' was not in the fit, so it has no error; "
                    "fix it, or add a term that uses it to the cost"
                )
        fixed = {k: v for k, v in self._shown_values.items() if k in program.positions}
        point = program.point({k: v for k, v in fixed.items() if k not in self.names})
        fitted = self.names, self.datasets["/fit/values"], self.covariance
        best, error, covariance, blind = program.native.derive(
            program.ports[value._port], point, *fitted
        )
        return Estimate(_plain(best), _plain(error), covariance, blind)

    def _repr_html_(self) -> str:
        def remarks(name: str) -> str:
            marks = (
                ("blind", self.blind),
                ("at its limit", self.at_limit),
                ("unreliable error", self.irregular),
            )
            return ", ".join(mark for mark, names in marks if name in names)

        def row(name: str, value: Any, error: Any, remark: str) -> list[str]:
            sides = [f"{side:+.3g}" for side in self.minos.get(name, ())] or ["", ""]
            cells = [name, _resolved(value, error), f"{error:.3g}"]
            return [*cells, *(sides if self.minos else []), remark]

        rows = [
            row(name, self.values[name], self.errors[name], remarks(name)) for name in self.names
        ]
        for name, each in self.derived.items():
            if np.ndim(each.value) == 0:
                rows.append(
                    row(name, each.value, each.error, "derived, blind" if each.blind else "derived")
                )
        state = "Converged" if self.converged else "NOT CONVERGED"
        caption = f"{state}: -2 ln L = {self.minimum:.10g}, EDM {self.edm:.1e}. {self.failure}"
        sides = ["MINOS lower", "upper"] if self.minos else []
        return _html_table(caption, ["parameter", "value", "error", *sides, ""], rows)


class ScanResult(Result):
    """The result of `scan`. Its arrays have an axis for each parameter of the grid."""

    def __init__(self, report: Report, program: Program, start: Numbers) -> None:
        super().__init__(report)
        self.grid = self._grid("/scan")
        #: -2 ln L, which is NaN where the point is invalid or its fit failed.
        self.objective: Numbers = self.datasets["/scan/objective"]
        #: For a profile, the value of each parameter at each point. It is empty otherwise.
        self.values = ByName()
        if names := self.datasets.get("/scan/names"):
            self.values = _filled_by_name(program, start, names, self.datasets["/scan/values"])


class ToyResult(Result):
    """The result of `toys`. Its arrays have an element for each toy."""

    def __init__(
        self, report: Report, program: Program, start: Numbers, fit_at: dict[str, float]
    ) -> None:
        super().__init__(report)
        toys = self._group("/toys/")
        # A blind parameter is given as its difference from the truth, even if the fits fix it.
        origin = np.where(np.isin(program.names, program.blind), start, 0)
        held = np.array([*map(fit_at.get, program.names, start)]) - origin
        self.names: list[str] = toys["names"]
        self.converged: Numbers = toys["converged"].astype(bool)
        self.minimum: Numbers = toys["minimum"]
        #: These are dicts by the parameters' names. A pull is (value - truth) / error.
        self.truth = _filled_by_name(program, start - origin, self.names, toys["truth"])
        self.values = _filled_by_name(program, held, self.names, toys["values"])
        self.errors = _filled_by_name(program, 0, self.names, toys["errors"])
        #: With `save_data`: the data of each statistic, and the centre of each constraint.
        self.data, self.centers = self._toy_data("/toys")
        with np.errstate(all="ignore"):
            pulls = (toys["values"] - toys["truth"]) / toys["errors"]
        self.pulls = _filled_by_name(program, math.nan, self.names, pulls)


class IntervalResult(Result):
    """The result of `interval`. Its arrays have an axis for each parameter of the grid."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        interval = self._group("/interval/")
        self.grid = self._grid("/interval")
        self.level, self.minimum = float(interval["level"]), float(interval["minimum"])
        self.best = ByName(zip(self.grid, interval["best"].tolist(), strict=True))
        #: How far the profile of the real data lies above its minimum.
        self.statistic: Numbers = interval["statistic"]
        self.p_value: Numbers = interval["p_value"]
        self.accepted: Numbers = interval["accepted"].astype(bool)
        #: How many toys are left out of each p-value, because a fit failed.
        self.failed: Numbers = interval["failed"]
        #: The two ends of the interval for a single parameter, and None for several parameters.
        self.bounds = tuple(interval["bounds"].tolist()) if "bounds" in interval else None
