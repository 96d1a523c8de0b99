"""Writes ops.pyi and pdf.pyi, from which editors know the functions that the registry gives.

After a change to an op or a shape, run `python -m knode._stubs`. A test fails until then.
"""

import inspect
import textwrap
from pathlib import Path
from types import ModuleType

from . import _functions, ops, pdf
from ._registry import OPS, argument_name

HEADER = '"""{doc}"""\n\n# `python -m knode._stubs` writes this file.\n# fmt: off\n# ruff: noqa\n'
#: The ops that do not return an Array.
COSTS = {"chi2", "poisson", "poisson_constraint"}
PORTS = {
    *("fit_tracks", "fit_vertices", "gauss_legendre", "inverse_beta_decay", "knn", "kth_value"),
    *("particle_gun", "propagate", "simulate_hits", "strongest_associations", "top_k"),
    *("hit_table", "track_table", "two_body_decay"),
}


def _function(name: str, arguments: list[str], result: str, doc: str) -> str:
    listed = "".join(f"    {argument},\n" for argument in arguments)
    body = textwrap.indent(f'"""{doc}\n"""', "    ")
    return f"\ndef {name}(\n{listed}) -> {result}:\n{body}\n"


def _written(module: ModuleType) -> dict[str, str]:
    """Returns the import of each function that has a source of its own."""
    homes = {name: getattr(module, name).__module__ for name in module.__all__}
    return {
        name: f"from .{home.rpartition('.')[2]} import {name} as {name}\n"
        for name, home in homes.items()
        if home != module.__name__
    }


def ops_stub() -> str:
    written = _written(ops)
    text = HEADER.format(doc=ops.__doc__) + "from typing import Any\n\n"
    text += "from ._array import Array, Ports\nfrom ._cost import Cost\n" + "".join(
        written.values()
    )
    # At the top of the package, NumPy's functions take the places of the ops with their names.
    text += f"\n__all__ = {[name for name in OPS if name not in _functions.__all__]}\n"
    for name, op in OPS.items():
        arguments = ["*arrays: Any"] if op.takes_list else []
        arguments += [f"{argument_name(key)}: Any = ..." for key in op.keys]
        if not op.takes_list and len(op.positional) < len(op.keys):
            arguments.insert(len(op.positional), "*")
        result = "Cost" if name in COSTS else "Ports" if name in PORTS else "Array"
        text += "" if name in written else _function(name, arguments, result, op.docstring())
    return text


def pdf_stub() -> str:
    written = _written(pdf)
    text = HEADER.format(doc=pdf.__doc__)
    text += "from collections.abc import Sequence\nfrom typing import Any\n\n"
    text += "from ._model import Model, Observable\n" + "".join(written.values())
    text += "\n__all__: list[str]\n"
    for name in pdf.__all__:
        if name not in written:
            _, *keys = inspect.signature(function := getattr(pdf, name)).parameters.values()
            arguments = [f"{k.name}: Any{'' if k.default is k.empty else ' = ...'}" for k in keys]
            arguments.insert(0, "observable: Observable | Sequence[Observable]")
            text += _function(name, arguments, "Model", function.__doc__)
    return text


STUBS = {"ops.pyi": ops_stub, "pdf.pyi": pdf_stub}

if __name__ == "__main__":
    for file, make in STUBS.items():
        Path(__file__).resolve().with_name(file).write_text(make())
