"""Lazy arrays, likelihood fits, tracking and searches, on a GPU or a CPU.

import knode as kn

mean, width = kn.Parameter("mean", 91), kn.Parameter("width", 4, min=0)
mass = kn.Observable("mass", 60, 120)
model = kn.pdf.breit_wigner(mass, mean, width)
result = kn.fit(kn.unbinned_nll(model, {"mass": masses}))
kn.plot.fit(result)
"""

# isort: skip_file
# ruff: noqa: E402, F403, I001
import importlib as _importlib
import typing as _typing

from . import _processor

_processor.check()

from . import _core
from . import amplitude as amplitude, ops as ops, pdf as pdf
from ._array import Array as Array, Ports as Ports, asarray as asarray, stack as stack
from ._asimov import Asimov as Asimov, asimov as asimov
from ._complex import Complex as Complex, abs2 as abs2, angle as angle, polar as polar, wofz as wofz
from ._cost import Cost as Cost
from ._errors import ComputeError as ComputeError, Error as Error, InputError as InputError
from ._errors import ResultWarning as ResultWarning
from ._evaluation import Objective as Objective, evaluate as evaluate, graphviz as graphviz
from ._evaluation import refresh as refresh, value_and_gradient as value_and_gradient
from ._field import Field as Field
from ._hypothesis_tests import cls as cls, impacts as impacts, limit as limit
from ._hypothesis_tests import significance as significance
from ._inference import fit as fit, interval as interval, scan as scan, toys as toys
from ._job import Job as Job, load_job as load_job
from ._model import Category as Category, Model as Model, Observable as Observable
from ._parameter import Parameter as Parameter, correlate as correlate
from ._results import Estimate as Estimate, FitResult as FitResult, ToyResult as ToyResult
from ._results import IntervalResult as IntervalResult, ScanResult as ScanResult
from ._runtime import Activity as Activity, configure as configure, info as info
from ._test_results import ClsResult as ClsResult, ImpactResult as ImpactResult
from ._test_results import LimitResult as LimitResult, SignificanceResult as SignificanceResult
from ._test_results import PatchsetResult as PatchsetResult
from ._workspace import HistFactory as HistFactory, Patchset as Patchset, patchset as patchset

__version__ = _core.version

# NumPy's functions are imported last, so they replace the ops that have the same names.
from .ops import *
from ._functions import *

if _typing.TYPE_CHECKING:
    from . import plot as plot
else:

    def __getattr__(name: str) -> object:
        """Loads `plot` when it is first used, because matplotlib takes long to import."""
        if name == "plot":
            return _importlib.import_module(".plot", __name__)
        raise AttributeError(f"module 'knode' has no attribute '{name}'")
