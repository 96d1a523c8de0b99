"""usage: run.py MODULE PROGRAMS: runs test_MODULE.py with that folder first on the path.

If a library of requirements.txt that the module needs is missing, the exit status is 77, which
means a skip. If KNODE_EXPECTED_SKIPS is set, it is 1.
"""

import importlib.util
import os
import sys
from pathlib import Path

module, programs = sys.argv[1:]
libraries = ["h5py", "matplotlib", "pytest", "yaml"]
for library in libraries + (["pandas", "tables", "uproot"] if module == "hdf5_files" else []):
    if not importlib.util.find_spec(library):
        print(f"{sys.executable} has no {library}")
        sys.exit(1 if "KNODE_EXPECTED_SKIPS" in os.environ else 77)

os.environ["PATH"] = os.pathsep.join(
    [programs, str(Path(sys.executable).parent), os.environ["PATH"]]
)
tests = Path(__file__).with_name(f"test_{module}.py")
os.execv(sys.executable, [sys.executable, "-m", "pytest", "-q", "-pno:cacheprovider", tests])
