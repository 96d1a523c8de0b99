#!/usr/bin/env python3
# /// script
# requires-python = ">=3.10"
# dependencies = ["h5py", "matplotlib>=3.6", "numpy", "pyyaml"]
# ///
"""Starts knode-plot, which lives in the package knode.plot and needs no compiled module."""

import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

# The package's folder is imported under another name, without running knode/__init__.py.
PARENT = "knode_without_core"


def load(module: str = "plot") -> ModuleType:
    """Imports a module of the package from a source tree, a build tree or an installed prefix."""
    root = Path(__file__).resolve().parents[1]
    places = [root / "python/knode", root / "share/knode/python/knode"]
    found = [str(place) for place in places if (place / "plot/_command.py").is_file()]
    if not found:
        raise ImportError(f"its code is in neither {places[0] / 'plot'} nor {places[1] / 'plot'}")
    sys.modules.setdefault(PARENT, ModuleType(PARENT)).__path__ = found[:1]
    return import_module(f"{PARENT}.{module}")


if __name__ == "__main__":
    # An installed prefix stays as it was installed.
    sys.dont_write_bytecode = True
    try:
        command = load("plot._command")
    except ImportError as missing:
        print(f"knode-plot: {missing}", file=sys.stderr)
        sys.exit(2)
    sys.exit(command.main())
