"""Copies a wheel that auditwheel has repaired, with the licences of all that it bundles.

The licences come from Debian's packages. That of a library from elsewhere must be given in a
folder, as a file with the library's name. The path of the new wheel is printed.
"""

import argparse
import importlib.metadata
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

COMMON_LICENSES = Path("/usr/share/common-licenses")


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True).stdout


def debian_package(path: Path) -> str | None:
    """The package that owns a file or a folder. It may know /usr/lib as /lib."""
    if not shutil.which("dpkg-query"):
        return None
    real = str(path.resolve())
    for name in real, real.removeprefix("/usr"):
        if owner := re.match(r"([a-z0-9.+-]+)(:\w+)?: ", output_of("dpkg-query", "--search", name)):
            return owner[1]
    return None


def origins(build: Path, bundled: list[str]) -> dict[str, Path]:
    """Where each library that is compiled in or bundled came from."""
    lines = (build / "built_in.txt").read_text().splitlines()
    found = {name: Path(path) for name, _, path in (line.partition(" ") for line in lines)}
    linked = output_of("ldd", *build.glob("bin/knode*"), *build.glob("python/knode/_core*.so"))
    paths = [Path(path).resolve() for path in re.findall(r"=> (/.*) \(0x", linked)]
    for copy in bundled:
        # auditwheel puts a digest before the first dot of a library's name.
        original = re.sub(r"-[0-9a-f]{8}(?=\.)", "", copy, count=1)
        path = next((path for path in paths if path.name == original), Path(copy))
        found[original.partition(".so")[0]] = path
    return found


def license_of(name: str, path: Path, given: Path | None) -> tuple[Path, str] | None:
    """The file with a library's licence, and words on where the library came from."""
    if given and (given / name).is_file():
        return given / name, "the builder's own"
    # scripts/debian-packages keeps a licence beside the folder of each CMake package.
    if (unpacked := path.parent / "licenses" / path.parent.name).is_file():
        return unpacked, "a binary package of Debian"
    if package := debian_package(path):
        source = output_of("dpkg-query", "-Wf", "${source:Package} ${source:Version}", package)
        if (file := Path("/usr/share/doc", package, "copyright")).is_file():
            return file, f"the package {package}, from the source package {source}"
    return None


def nanobind_licenses() -> dict[str, bytes]:
    """nanobind comes with the library robin_map, whose licence is a header's first comment."""
    files = {file.name: file for file in importlib.metadata.files("nanobind") or []}
    return {
        "nanobind": files["LICENSE"].read_binary(),
        "robin_map": files["robin_map.h"].read_binary().partition(b"*/")[0] + b"*/\n",
    }


def collect(build: Path, bundled: list[str], given: Path | None) -> dict[str, bytes]:
    """The files for the wheel's folder of licences."""
    files = nanobind_licenses()
    index = ["This wheel holds these libraries. Each has its licence in the file of its name.", ""]
    index += [f"{name}: the Python package nanobind" for name in files]
    missing = []
    for name, path in sorted(origins(build, bundled).items()):
        if found := license_of(name, path, given):
            files[name] = found[0].read_bytes()
            index.append(f"{name}: {found[1]}")
        else:
            missing.append(f"  {name}, from {path}")
    if missing:
        sys.exit(
            "The licences of these libraries were not found. Put each into a file of the library's"
            " name, and give their folder to --licenses.\n" + "\n".join(missing)
        )
    # Debian's files refer to these for the full texts.
    texts = b"".join(files.values())
    for common in sorted(COMMON_LICENSES.glob("*")):
        if re.search(re.escape(bytes(common)) + rb"(?![-\w]|\.\d)", texts):
            files[f"common-licenses/{common.name}"] = common.read_bytes()
    return {"README": "\n".join([*index, ""]).encode(), **files}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--licenses", type=Path, help="a folder of further licences")
    parser.add_argument("build", type=Path, help="the CMake build folder of the wheel")
    parser.add_argument("wheel", type=Path)
    parser.add_argument("output", type=Path, help="the folder for the new wheel")
    options = parser.parse_args()

    with zipfile.ZipFile(options.wheel) as archive:
        names = archive.namelist()
    bundled = [Path(name).name for name in names if re.match(r"knode\.libs/.", name)]
    files = collect(options.build, bundled, options.licenses)

    wheel_tool = [sys.executable, "-m", "wheel"]
    with tempfile.TemporaryDirectory() as work:
        subprocess.run([*wheel_tool, "unpack", "-d", work, options.wheel], stdout=2, check=True)
        (metadata,) = Path(work).glob("*/*.dist-info")
        for name, content in files.items():
            file = metadata / "licenses/bundled" / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
        subprocess.run([*wheel_tool, "pack", "-d", work, metadata.parent], stdout=2, check=True)
        (wheel,) = Path(work).glob("*.whl")
        options.output.mkdir(parents=True, exist_ok=True)
        print(shutil.move(wheel, options.output / wheel.name))


if __name__ == "__main__":
    main()
