#!/usr/bin/env python3
"""Checks that each public header compiles alone and without Kokkos, and that all compile together.

The header for kernels is the only one that may include Kokkos. The script also checks that each
name has one definition. It needs build/openmp.
"""

import os
import re
import sys
from pathlib import Path

from sources import BUILD, LIBRARIES, ROOT, Command, compile_flags, run_all, tracked

FOR_KERNELS = "src/knode/core/kernels.hpp"


def syntax_check(headers: list[str], flags: Command) -> list[Command]:
    includes = [word for header in headers for word in ("-include", header)]
    compiler = [os.environ.get("CXX", "c++"), "-std=c++20", "-fsyntax-only", "-Wall", "-Werror"]
    return [[*compiler, *flags, *includes, "-x", "c++", os.devnull]]


def stays_in_its_namespace(name: str) -> bool:
    """What the module src/knode/M or nodes/knode/M hides is in knode::detail::M.

    knode::detail itself belongs to core, whose tools all modules use.
    """
    module = Path(name).parts[2]
    opened = re.findall(
        r"^namespace (?:knode::)?detail(?:::(\w+))?", (ROOT / name).read_text(), re.M
    )
    if set(opened) <= {"" if module == "core" else module}:
        return True
    print(f"{name} opens the detail namespace of another module")
    return False


def main() -> bool:
    headers = tracked(*(f"{library}/*.hpp" for library in LIBRARIES), ":!*_cuda.hpp")
    public = [header for header in headers if "/detail/" not in header]
    own_folders = [f"-I{folder}" for folder in (*LIBRARIES, BUILD / "src")]
    without_kokkos = [header for header in public if header != FOR_KERNELS]
    checks = {header: syntax_check([header], own_folders) for header in without_kokkos}
    checks["all public headers"] = syntax_check(without_kokkos, own_folders)
    # It must need nothing but what an outside project gets from the package.
    outside = compile_flags()["examples/own_node/own_node.cpp"]
    checks[FOR_KERNELS] = syntax_check([FOR_KERNELS], outside)
    # Two definitions of one name meet here, even if no source includes both.
    with_libraries = compile_flags()["nodes/knode/linalg/cholesky.cpp"]
    with_libraries += compile_flags()["io/knode/io/input_file.cpp"]
    checks["all headers"] = syntax_check(headers, with_libraries)
    failed = len(checks) - len(set(run_all(checks)))
    sources = tracked("src/knode/*/*.?pp", "nodes/knode/*/*.?pp")
    failed += sum(not stays_in_its_namespace(name) for name in sources)
    print(f"headers: checked {len(public)} public ones of {len(headers)}, and {failed} failed")
    return failed == 0


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
