"""Uses the knode that pip has installed, in a folder with a copy of `inputs`. .ci/wheel runs it.

usage: wheel_check.py linked|bundled
"""

import importlib.metadata
import platform
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import uproot

import knode as kn

PACKAGE = Path(kn.__file__).parent
# What the manylinux standard lets a wheel take from the system, as far as knode uses it.
SYSTEM = r"lib(c|m|mvec|dl|pthread|rt|resolv|gcc_s|stdc\+\+|z)\.so.*"
FIT = """
import knode as kn, numpy as np
x = np.linspace(0, 1, 100)
n, slope = kn.Parameter("n", 500, min=0), kn.Parameter("slope", 0)
result = kn.fit(kn.poisson(n * kn.exp(slope * x), 800 * np.exp(-x), form="ratio"))
assert result.converged and abs(result.values["slope"] + 1) < 1e-3, result
"""


def run(*words: str | Path, status: int = 0) -> str:
    finished = subprocess.run(words, capture_output=True, text=True)
    printed = finished.stdout + finished.stderr
    assert finished.returncode == status, f"{words} ended with {finished.returncode}:\n{printed}"
    return printed


def check_use() -> None:
    assert PACKAGE.is_relative_to(sys.prefix)
    assert (PACKAGE / "py.typed").is_file() and (PACKAGE / "_core.pyi").is_file()
    assert importlib.metadata.version("knode") == kn.__version__
    run("python", "-c", FIT)

    assert re.search(r"back end: OpenMP.*MPI: +no", run("knode", "info"), re.S)
    assert "Converged" in run("knode", "fit", "inputs/z_peak.yaml", "-o", "fit.h5")
    assert ".png" in run("knode-plot", "fit.h5", "-o", "pictures")
    assert "Usage: knode-dayabay" in run("knode-dayabay", "--help")

    with uproot.recreate("events.root") as file:
        file["events"] = {"pt": np.arange(50.0)}
    command = ["python", "-m", "knode"]
    assert "24 rows" in run(*command, "convert", "events.root", "--cut", "pt > 25", "-o", "pt.h5")
    assert "49" in run(*command, "topk", "pt.h5:/pt", "-k", "1")


def check_bundle() -> None:
    files = importlib.metadata.files("knode") or []
    licensed = {file.name for file in files if "licenses" in file.parts}
    assert {"LICENSE", "Kokkos", "KokkosKernels", "CLI11", "Random123", "nanobind"} <= licensed
    for library in PACKAGE.parent.glob("knode.libs/*"):
        assert re.sub(r"-[0-9a-f]{8}(?=\.)|\.so.*", "", library.name) in licensed, library

    linked = run("ldd", *PACKAGE.glob("bin/*"), *PACKAGE.glob("*.so"))
    for name, place in re.findall(r"(\S+) => (.*)", linked):
        assert place.startswith(sys.prefix) or re.fullmatch(SYSTEM, name), f"{name} is {place}"


def check_processors() -> None:
    """Haswell is the oldest processor that will do, so nothing may need a newer one."""
    program = PACKAGE / "bin/knode"
    haswell = ["qemu-x86_64", "-cpu", "Haswell"]
    assert "Converged" in run(*haswell, program, "fit", "inputs/z_peak.yaml")
    run(*haswell, sys.executable, "-c", FIT)
    for processor in "qemu64", "IvyBridge":
        for command in (
            [program, "info"],
            [PACKAGE / "bin/knode-dayabay", "--help"],
            [sys.executable, "-c", "import knode"],
        ):
            printed = run("qemu-x86_64", "-cpu", processor, *command, status=1)
            assert re.search("processor is too old.*x86-64-v3.*avx2", printed), printed


if __name__ == "__main__":
    check_use()
    if sys.argv[1] == "bundled":
        check_bundle()
        if platform.machine() == "x86_64":
            check_processors()
    print(f"The {sys.argv[1]} wheel works")
