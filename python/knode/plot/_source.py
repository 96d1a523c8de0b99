"""One view of a result, whether it is an output file or an object in memory."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any, Protocol, TypeAlias
from urllib.parse import unquote

import numpy as np

from .._errors import InputError

Array: TypeAlias = np.ndarray[Any, Any]

FORMAT_VERSION = 1
MOST_POINTS = 10**6


class Stored(Protocol):
    """A result in memory, which holds what its output file would hold."""

    @property
    def datasets(self) -> Mapping[str, Any]: ...

    @property
    def attributes(self) -> Mapping[str, Any]: ...


Result: TypeAlias = Stored | str | os.PathLike[str]


def decoded(text: object) -> str:
    return text.decode(errors="replace") if isinstance(text, bytes) else str(text)


def member(group: str, name: str) -> str:
    """Returns the path under which a user's name is stored in a group."""
    return f"{group}/" + ("%2E" if name == "." else name.replace("%", "%25").replace("/", "%2F"))


class Source:
    """Datasets by their paths, and the root's attributes. A file's datasets are read on demand."""

    def __init__(self, datasets: Mapping[str, Any], attributes: Mapping[str, Any]) -> None:
        self.datasets = datasets
        self.job_text = decoded(attributes.get("job") or "")
        self.command_line = decoded(attributes.get("command_line") or "")

    def __contains__(self, path: str) -> bool:
        return path in self.datasets

    def __getitem__(self, path: str) -> Array:
        if path not in self.datasets:
            raise InputError(f"the result has no dataset {path}")
        return np.asarray(self.datasets[path])

    def get(self, path: str) -> Array | None:
        return np.asarray(self.datasets[path]) if path in self else None

    def size(self, path: str) -> int:
        return int(np.size(self.datasets[path]))

    def number(self, path: str, default: float = 0) -> float:
        return float(self[path].flat[0]) if path in self else default

    def texts(self, path: str) -> list[str]:
        """Returns the texts of a dataset, or none if the result lacks it."""
        return [decoded(text) for text in self[path].flat] if path in self else []

    def text(self, path: str) -> str:
        return "".join(self.texts(path)[:1])

    def members(self, group: str) -> dict[str, str]:
        """Returns the users' names in a group, each with its path."""
        prefix = f"{group}/"
        inside = (path.removeprefix(prefix) for path in self.datasets if path.startswith(prefix))
        stored = (path.partition("/")[0] for path in inside)
        return {unquote(name): prefix + name for name in stored}

    def blind(self, group: str, names: list[str]) -> set[str]:
        """Returns those of a group's parameters that are blind."""
        if (flags := self.get(f"{group}/blind")) is None:
            return set()
        return {name for name, flag in zip(names, flags, strict=True) if flag}

    def has_flag(self, flag: str) -> bool:
        return re.search(rf"\s{flag}[\s=]", self.command_line) is not None

    @property
    def fit_caveats(self) -> list[str]:
        return [] if self.number("/fit/converged", 1) else ["not converged"]

    @cached_property
    def job(self) -> dict[str, Any]:
        """The job's YAML, which is empty if the model was not written in YAML."""
        if not self.job_text:
            return {}
        from ._yaml import parse_job

        return parse_job(self.job_text)


@contextmanager
def opened(result: Result) -> Iterator[Source]:
    """Gives the result as a Source. NumPy does not warn meanwhile, since results may hold NaN."""
    with np.errstate(all="ignore"):
        if isinstance(result, str | os.PathLike):
            with opened_file(os.fspath(result)) as source:
                yield source
        elif isinstance(getattr(result, "datasets", None), Mapping):
            yield Source(result.datasets, getattr(result, "attributes", {}))
        else:
            raise InputError(
                "a picture needs the result of a fit, a scan, an interval, toys or a test, or "
                f"the path of an output file, but got {type(result).__name__}"
            )


@contextmanager
def opened_file(path: str) -> Iterator[Source]:
    import h5py

    # Python's message for a file that cannot be read is clearer than HDF5's.
    open(path, "rb").close()
    if not h5py.is_hdf5(path):
        raise InputError(f"{path}: it is not an HDF5 file")
    with h5py.File(path) as file:
        if "knode_version" not in file.attrs:
            raise InputError(f"{path}: knode did not write it")
        if file.attrs["format_version"] > FORMAT_VERSION:
            version = file.attrs["knode_version"]
            raise InputError(f"{path}: it needs the knode-plot of knode {version}")
        datasets = {}

        def note(name: str | bytes, item: object) -> None:
            if isinstance(item, h5py.Dataset):
                datasets[f"/{decoded(name)}"] = item

        file.visititems(note)
        yield Source(datasets, file.attrs)


def listing(choices: Collection[str]) -> str:
    return ", ".join(map(repr, choices))


def choose(kind: str, name: object, choices: Collection[str]) -> str:
    """Checks a name against the choices. None stands for the only choice."""
    if name is None and len(choices) == 1:
        return next(iter(choices))
    if name is None:
        raise InputError(f"name the {kind} to draw; the choices are {listing(choices)}")
    if not isinstance(name, str) or name not in choices:
        raise InputError(f"the result has no {kind} {name!r}; the choices are {listing(choices)}")
    return name


def choose_parameters(wanted: object, choices: list[str]) -> list[str]:
    """Checks one name, or several different ones, against the choices."""
    given = wanted if isinstance(wanted, Collection) and not isinstance(wanted, str) else [wanted]
    names = [choose("parameter", name, choices) for name in given]
    if not names or len(set(names)) < len(names):
        raise InputError(f"name one or more different parameters out of {listing(choices)}")
    return names
