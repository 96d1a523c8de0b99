#!/usr/bin/env python3
"""Compiles for CUDA the kernel files that have changed since they last passed.

It needs nvcc and build/openmp, but neither a GPU nor a CUDA build of Kokkos: the headers of any
Kokkos include the CUDA back end, which a copy of their configuration switches on.
Nothing is linked.
"""

import argparse
import re
import shutil
import sys
import tempfile
from pathlib import Path

from sources import BUILD, Command, check_changed, compile_flags, run_all, tracked, with_includes

ARCHITECTURES = {
    70: "VOLTA70",
    75: "TURING75",
    80: "AMPERE80",
    86: "AMPERE86",
    89: "ADA89",
    90: "HOPPER90",
    100: "BLACKWELL100",
    120: "BLACKWELL120",
}
# Its flags have the folders of all headers that a kernel file includes.
TYPICAL = "nodes/knode/linalg/cholesky.cpp"


def search_flags(source: str) -> Command:
    """Those of the build's flags that say where the headers are."""
    flags = compile_flags().get(source) or compile_flags()[TYPICAL]
    kept = [flag for flag in flags if flag.startswith("-I")]
    for flag, folder in zip(flags, flags[1:], strict=False):
        kept += [flag, folder] if flag == "-isystem" else []
    return kept


def kokkos_headers(source: str) -> Path | None:
    folders = (Path(flag.removeprefix("-I")) for flag in search_flags(source))
    return next((folder for folder in folders if (folder / "Kokkos_Core.hpp").exists()), None)


def write_cuda_configuration(folder: Path) -> None:
    """Copies Kokkos's headers and knode's config.hpp, with Serial and CUDA in place of OpenMP."""
    shutil.copytree(str(kokkos_headers(TYPICAL)), folder, dirs_exist_ok=True)
    (folder / "knode").mkdir()
    shutil.copy(BUILD / "src/knode/config.hpp", folder / "knode")

    def edit(name: str, pattern: str, replacement: str) -> None:
        text, count = re.subn(pattern, replacement, (folder / name).read_text(), flags=re.M)
        if count == 0:
            sys.exit(f"nvcc.py: {name} has no line like {pattern}")
        (folder / name).write_text(text)

    enabled = (f"#define KOKKOS_ENABLE_{name}" for name in ("SERIAL", "CUDA", "CUDA_CONSTEXPR"))
    edit("KokkosCore_config.h", "^#define KOKKOS_ENABLE_OPENMP$", "\n".join(enabled))
    for kind in "Declare", "Fwd":
        edit(f"KokkosCore_Config_{kind}Backend.hpp", r"(.*)OPENMP(.*)", r"\1SERIAL\2\n\1CUDA\2")
    setup = "#include <setup/Kokkos_Setup_Cuda.hpp>"
    edit("KokkosCore_Config_SetupBackend.hpp", "^#endif", f"{setup}\n#endif")
    edit("desul/atomics/Config.hpp", r"/\* #undef (DESUL_ATOMICS_ENABLE_CUDA) \*/", r"#define \1")
    edit("knode/config.hpp", "BACKEND_OPENMP", "BACKEND_CUDA")
    edit("knode/config.hpp", "OpenMP", "Cuda")


def command(source: str, architecture: int, headers: Path) -> Command:
    # As in nodes/CMakeLists.txt, the kernel with wgmma is always compiled for the target sm_90a.
    target = "90a" if "wgmma" in source else str(architecture)
    return [
        *("nvcc", "-x", "cu", "-std=c++20", "--extended-lambda", "--expt-relaxed-constexpr"),
        *("-Werror", "cross-execution-space-call", "-Xptxas", "--warning-as-error"),
        *(
            f"-gencode=arch=compute_{target},code=sm_{target}",
            f"-DKOKKOS_ARCH_{ARCHITECTURES[architecture]}",
        ),
        *(
            "-DNDEBUG",
            "-DKNODE_HAS_WGMMA",
            f"-I{headers}",
            *search_flags(source),
            "-c",
            source,
            "-o",
            "/dev/null",
        ),
    ]


def usual_architectures(source: str) -> list[int]:
    """The GPU with the tightest limits, and the H100 too if the code differs between them."""
    differs = any(re.search("__CUDA_ARCH__ *[<>]", f.read_text()) for f in with_includes(source))
    return [75, 90] if differs else [75]


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arch", type=int, choices=ARCHITECTURES, help="all files, for this GPU")
    parser.add_argument("files", nargs="*", help="with --arch, only these")
    flags = parser.parse_args()
    if not shutil.which("nvcc"):
        sys.exit("nvcc.py: nvcc is not on the path")
    # A CUDA build has the files *_cuda.cpp in place of *_host.cpp.
    built = [name for name in tracked("*.cpp", ":!*_host.cpp") if name in compile_flags()]
    sources = tracked("*_cuda.cpp") + [name for name in built if kokkos_headers(name)]
    with tempfile.TemporaryDirectory() as name:
        write_cuda_configuration(headers := Path(name))
        if flags.arch:
            chosen = flags.files or sources
            passed = set(run_all({each: [command(each, flags.arch, headers)] for each in chosen}))
            print(f"nvcc: {len(passed)} of {len(chosen)} files compile for sm_{flags.arch}")
            return len(passed) == len(chosen)
        return check_changed(
            "nvcc",
            sorted(sources),
            [],
            lambda source: [command(source, each, headers) for each in usual_architectures(source)],
        )


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
