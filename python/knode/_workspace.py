"""HistFactory workspaces and their patchsets."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from types import MappingProxyType
from typing import Any, TypeAlias

import numpy as np

from . import _checks, _console, _core
from ._array import Array, ArrayLike, asarray
from ._calls import call_op, port_of
from ._checks import Numbers
from ._cost import Cost, Problem
from ._errors import InputError
from ._job import fixed_flags
from ._lowering import Program
from ._nodes import NativeObject, Value
from ._parameter import Parameter

#: The path of a file, or what it would hold. A pyhf.Workspace is such a dict.
Document: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]
#: A file, "FILE:NAME", a list of operations, a pair of a patchset and a name, or a list of these.
Patches: TypeAlias = Any


def _plain(given: object) -> object:
    if isinstance(given, np.ndarray | np.generic):
        return given.tolist()
    if isinstance(given, Mapping):
        return dict(given)
    raise TypeError(f"it holds {_checks.described(given)}")


def _document(what: str, given: Any) -> _core.JsonDocument:
    if isinstance(given, str | os.PathLike):
        return _core.JsonDocument(given)
    if hasattr(given, "patches") and hasattr(given, "metadata"):  # a pyhf.PatchSet
        patches = [{"metadata": each.metadata, "patch": each.patch} for each in given.patches]
        given = {"metadata": given.metadata, "patches": patches}
    given = getattr(given, "patch", given)  # a jsonpatch.JsonPatch
    if not isinstance(given, Mapping | list):
        raise InputError(f"{what} must be a path or a dict, not {_checks.described(given)}")
    try:
        text = json.dumps(given, default=_plain, separators=(",", ":"))
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{what} cannot be written as JSON: {error}") from None
    return _core.JsonDocument(text, what)


def _patches(given: Patches) -> Iterator[_core.Patch]:
    if isinstance(given, str | os.PathLike):
        yield _core.Patch.read(given)
    elif isinstance(given, tuple) and len(given) == 2:
        name = _checks.text("the name of a patch", given[1])
        yield _core.Patch(_document("the patchset", given[0]), name)
    elif isinstance(given, list) and not any(isinstance(each, Mapping) for each in given):
        for each in given:
            yield from _patches(each)
    elif given is not None:
        yield _core.Patch(_document("the patch", given), "")


def _patched(workspace: Document, patch: Patches) -> _core.Workspace:
    native = _core.Workspace(_document("the workspace", workspace))
    for each in _patches(patch):
        native = native.patched(each)
    return native


def _measurement(name: str | None) -> str:
    return "" if name is None else _checks.text("the name of a measurement", name)


def _barlow_beeston_flag(given: object) -> bool:
    if not isinstance(given, bool | np.bool_):
        raise InputError(f"'barlow_beeston' must be True or False, not {_checks.described(given)}")
    return bool(given)


class _Model(NativeObject):
    def __init__(self, native: _core.HistFactoryModel) -> None:
        self._native = native
        self.origin, files, warnings, self.measurement, self.poi, self._hash = native.describe()
        self._files = tuple(file.absolute() for file in files)
        _console.warn(warnings)

    def __repr__(self) -> str:
        return f"<workspace {self._hash}>"


class HistFactory(Cost):
    """The cost of a workspace, which is pyhf's twice_nll. See `histfactory`.

    Its lazy arrays `expected` and `data` have the bins of all channels, in the order of `channels`.
    """

    def __init__(
        self,
        native: _core.HistFactoryModel,
        barlow_beeston: bool,
        replacements: Mapping[str, ArrayLike] | None,
    ) -> None:
        if not isinstance(replacements, Mapping | None):
            raise InputError("histfactory: 'parameters' must be a dict of names and parameters")
        given = {_checks.name_of(name): asarray(x) for name, x in (replacements or {}).items()}
        own = native.parameters(barlow_beeston, set(given))
        model = self._model = _Model(native)
        self._parameters = {name: Parameter._of(name, table) for name, table in own} | given
        self._channels = {name: (bins, samples) for name, bins, samples in native.channels()}
        settings = {"file": model, "barlow_beeston": barlow_beeston, "parameters": self._parameters}
        node = call_op("histfactory", settings)
        node.name = "workspace"
        self._terms = ((port_of(node), 1.0),)

    @property
    def parameters(self) -> Any:
        """A read-only dict of each Parameter by its name, or of what has taken its place."""
        return MappingProxyType(self._parameters)

    @property
    def poi(self) -> str:
        """The name of the measurement's parameter of interest."""
        return self._model.poi

    @property
    def measurement(self) -> str:
        return self._model.measurement

    @property
    def channels(self) -> dict[str, list[str]]:
        """The names of each channel's samples. The channels are in alphabetical order."""
        return {name: list(samples) for name, (_, samples) in self._channels.items()}

    def yields(self, channel: str, sample: str | None = None) -> Array:
        """Returns the expectation in each bin of a channel, for one sample or for their sum.

        The result is a lazy array.
        """
        first_bin = first_cell = 0
        for name, (bins, samples) in self._channels.items():
            if name == channel:
                if sample is None:
                    return self.expected[first_bin : first_bin + bins]
                if sample not in samples:
                    raise InputError(_checks.unknown(f"'{name}' has no sample", sample, samples))
                first_cell += samples.index(sample) * bins
                return self.samples[first_cell : first_cell + bins]
            first_bin, first_cell = first_bin + bins, first_cell + bins * len(samples)
        raise InputError(_checks.unknown("the workspace has no channel", channel, self._channels))

    def __repr__(self) -> str:
        return f"<knode.HistFactory: {self._model.origin}>"


def histfactory(
    file: Document,
    patch: Patches = None,
    measurement: str | None = None,
    *,
    barlow_beeston: bool = False,
    parameters: Mapping[str, ArrayLike] | None = None,
) -> HistFactory:
    """Reads a HistFactory workspace from a JSON file, a dict or a pyhf.Workspace, as a cost.

    `patch` is a JSON Patch, as a file or as a list of operations. To choose one patch of a
    patchset, give "FILE:NAME", or a pair of the patchset and the name. The patches in a list are
    applied in order. The `measurement` is the workspace's first one by default.

    With `barlow_beeston`, knode solves for one per-bin factor in each bin, so that the factor is
    not a parameter of the fit. The dict `parameters` has parameters or expressions of your own,
    which replace the workspace's parameters of those names.
    """
    model = _patched(file, patch).model(_measurement(measurement))
    return HistFactory(model, _barlow_beeston_flag(barlow_beeston), parameters)


class _AllPoints(Problem):
    def __init__(self, native: _core.Program, patchset: _core.Patchset) -> None:
        self._program, self._patchset = Program(native), patchset
        self._text, files, warnings, _ = native.job()
        self._files = tuple(file.absolute() for file in files)
        _console.warn(warnings)

    def _fingerprint(self) -> str:
        return f"{self._text} {self._patchset.digest()}"


class Patchset:
    """The signal points of a workspace, which `cls` and `limit` test in one run. See `patchset`.

    `patchset[name]` is the cost of one point, and iterating over it gives the names.
    """

    def __init__(
        self,
        native: _core.Patchset,
        measurement: str,
        barlow_beeston: bool,
        values: dict[str, float],
        fixed: dict[str, bool],
    ) -> None:
        self._native, self._measurement, self._barlow_beeston = native, measurement, barlow_beeston
        self._values, self._fixed = values, fixed
        names, labels, coordinates = native.points()
        #: The names of the points, and those of their coordinates.
        self.names: list[str] = names
        self.labels: list[str] = labels
        #: A row of coordinates for each point. A coordinate that is not a number is NaN.
        self.values: Numbers = coordinates
        first = native.load(measurement, barlow_beeston, values, list(fixed.items()))
        self._problem = _AllPoints(first, native)

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __getitem__(self, name: str) -> HistFactory:
        workspace = self._native.workspace(_checks.text("the name of a point", name))
        cost = HistFactory(workspace.model(self._measurement), self._barlow_beeston, None)
        for key, settings in ("value", self._values), ("fixed", self._fixed):
            for element, setting in settings.items():
                _assign(cost.parameters, element, key, setting)
        return cost

    def __repr__(self) -> str:
        return f"<knode.Patchset: {len(self)} points in {', '.join(self.labels)}>"


def _assign(parameters: Mapping[str, Value], name: str, key: str, setting: float) -> None:
    """Changes a setting of a parameter, or of one element such as "staterror[2]"."""
    if name in parameters:
        return setattr(parameters[name], key, setting)
    array, _, index = name.removesuffix("]").rpartition("[")
    if array not in parameters:
        raise InputError(_checks.unknown("this point has no parameter", name, parameters))
    settings = np.array(getattr(parameters[array], key))
    settings[int(index)] = setting
    return setattr(parameters[array], key, settings)


def patchset(
    workspace: Document,
    patches: Document,
    measurement: str | None = None,
    *,
    barlow_beeston: bool = False,
    values: Mapping[str, float] | None = None,
    fix: str | Iterable[str] = (),
    free: str | Iterable[str] = (),
) -> Patchset:
    """Reads a workspace and a patchset of signal points, each from a file, a dict or pyhf's object.

    `values` changes the values of parameters in every point, and `fix` and `free` name those that
    are to be fixed or freed. The other arguments are as for `histfactory`.
    """
    if not isinstance(values, Mapping | None):
        raise InputError("patchset: 'values' must be a dict of names and numbers")
    numbers = {
        _checks.name_of(name): _checks.number(f"the value of '{name}'", value)
        for name, value in (values or {}).items()
    }
    native = _core.Patchset(_patched(workspace, None), _document("the patchset", patches))
    flags = fixed_flags(fix, free)
    return Patchset(
        native, _measurement(measurement), _barlow_beeston_flag(barlow_beeston), numbers, flags
    )
