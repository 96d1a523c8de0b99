"""usage: run.py NAME PROGRAMS: runs test_NAME.py, or the folder NAME, with those programs.

The Python package of the same build comes first on Python's path. If a library of requirements.txt
that the tests need is missing, the exit status is 77, which means a skip. If KNODE_EXPECTED_SKIPS
is set, it is 1.
"""

import importlib.util
import os
import sys
from pathlib import Path

name, programs = sys.argv[1:]
further = {"hdf5_files": ["pandas", "tables", "uproot"], "convert": ["uproot"]}
for library in ["h5py", "matplotlib", "pytest", "yaml", *further.get(name, [])]:
    if not importlib.util.find_spec(library):
        print(f"{sys.executable} has no {library}")
        sys.exit(1 if "KNODE_EXPECTED_SKIPS" in os.environ else 77)

for variable, folders in {
    "PATH": [programs, Path(sys.executable).parent],
    "PYTHONPATH": [Path(programs).with_name("python")],
}.items():
    listed = [*folders, os.environ.get(variable)]
    os.environ[variable] = os.pathsep.join(str(folder) for folder in listed if folder)
here = Path(__file__).parent
tests = here / name if (here / name).is_dir() else here / f"test_{name}.py"
os.execv(sys.executable, [sys.executable, "-m", "pytest", "-q", "-pno:cacheprovider", tests])
