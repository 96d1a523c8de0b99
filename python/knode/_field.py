"""Magnetic fields."""

from collections.abc import Sequence
from os import PathLike

import numpy as np

from . import _console, _core
from ._calls import SettingsBuilder
from ._errors import InputError
from ._nodes import NativeObject


class Field(NativeObject):
    """A magnetic field for the tracking ops, with the settings that a job gives one.

    Give exactly one of three settings: `uniform` is a vector in tesla, `field_map` is the path of a
    map, and `example="dipole"` is a built-in field. `position` is the position of the map's origin
    in cm, and `scale` multiplies the field. `lookup` is "linear", "nearest" or "texture", and
    `outside` is "zero", "clamp" or "wrap". A map is uploaded to the device once, however many ops
    use it.
    """

    def __init__(
        self,
        uniform: Sequence[float] | None = None,
        *,
        field_map: str | PathLike[str] | None = None,
        example: str | None = None,
        symmetry: str | None = None,
        position: Sequence[float] | None = None,
        scale: float | None = None,
        lookup: str | None = None,
        outside: str | None = None,
    ) -> None:
        given = {
            "uniform": np.asarray(uniform).tolist(),
            "field_map": field_map,
            "example": example,
            "symmetry": symmetry,
            "position": np.asarray(position).tolist(),
            "scale": scale,
            "lookup": lookup,
            "outside": outside,
        }
        try:
            self._settings = SettingsBuilder().of("", given)
            self._native, warnings = _core.make_field(self._settings)
        except InputError as error:
            raise InputError(f"Field: {error}") from None
        _console.warn(warnings)

    def __repr__(self) -> str:
        return f"<knode.Field: {self._settings}>"
