"""usage: run.py MODULE PROGRAMS: runs test_MODULE.py with that folder first on the path.

Its exit status is 77 if a library of requirements.txt is missing.
"""

import importlib.util
import os
import sys
from pathlib import Path

for library in "h5py", "matplotlib", "pandas", "pytest", "tables", "uproot", "yaml":
    if not importlib.util.find_spec(library):
        print(f"Skipped: {sys.executable} has no {library}")
        sys.exit(77)

module, programs = sys.argv[1:]
os.environ["PATH"] = os.pathsep.join(
    [programs, str(Path(sys.executable).parent), os.environ["PATH"]]
)
tests = Path(__file__).with_name(f"test_{module}.py")
os.execv(sys.executable, [sys.executable, "-m", "pytest", "-q", "-pno:cacheprovider", tests])
