"""usage: load.py MODULE: fits a mean with the library that module.cpp makes."""

import ctypes
import sys
from pathlib import Path

job = Path("mean.yaml")
job.write_text("""
inputs: {x: {linspace: [0, 10, 100001]}}
parameters: {mean: 1}
nodes:
  line: {op: formula, formula: mean + 0 * x}
  stat: {op: chi2, in: [line, x], variance: 1}
minimize: stat
""")
fit = ctypes.CDLL(str(Path(sys.argv[1]).resolve())).first_fitted_value
fit.restype = ctypes.c_double
mean = fit(ctypes.create_string_buffer(bytes(job)))
assert abs(mean - 5) < 1e-4, mean
print("Fitted inside Python:", mean)
