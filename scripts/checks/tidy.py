#!/usr/bin/env python3
"""Runs clang-tidy on the sources that have changed since they last passed.

It needs build/openmp, configured with the tests, the benchmarks and Minuit2.
"""

import sys

from sources import Command, check_changed, compile_flags, tracked


def commands_for(source: str) -> list[Command]:
    # The static analyser takes most of the time, and the sanitizers watch the tests as they run.
    checks = ["--checks=-clang-analyzer-*"] if source.startswith("unit_tests/") else []
    flags = compile_flags().get(source, ["-std=c++20"])
    return [["clang-tidy-14", "--quiet", *checks, source, "--", *flags]]


if __name__ == "__main__":
    # A file named *_cuda.cpp cannot be parsed without a CUDA build of Kokkos.
    sources = tracked("*.cpp", ":!*_cuda.cpp")
    sys.exit(0 if check_changed("clang-tidy", sources, [".clang-tidy"], commands_for) else 1)
