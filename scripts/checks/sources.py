"""What the checks of C++ sources share: finding them, and skipping those that have passed."""

import hashlib
import json
import os
import re
import shlex
import subprocess
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import compress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build/openmp"
LIBRARIES = ["src", "nodes", "io"]
INCLUDE_FOLDERS = [*LIBRARIES, "apps", "unit_tests"]

Command = list[str]


def tracked(*patterns: str) -> list[str]:
    """New files count too. The frozen copies of released programs do not."""
    words = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"]
    listing = subprocess.check_output([*words, *patterns, ":!unit_tests/released"], cwd=ROOT)
    return sorted({name for name in listing.decode().split("\0") if (ROOT / name).is_file()})


@cache
def compile_flags() -> dict[str, Command]:
    """The flags of each source in build/openmp, without those of precompiled headers."""
    flags = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        line = re.sub(r" (-Winvalid-pch|-include \S*cmake_pch\S*|-[oc] \S+)", "", entry["command"])
        flags[os.path.relpath(entry["file"], ROOT)] = shlex.split(line)[1:]
    return flags


@cache
def direct_includes(file: Path) -> list[Path]:
    """Those of the project's own files, whatever conditions they stand under."""
    found = []
    for name in re.findall(r'^#include [<"](.*)[>"]', file.read_text(), re.M):
        folders = [file.parent, *(ROOT / folder for folder in INCLUDE_FOLDERS)]
        places = [folder / each for folder in folders for each in (name, name + ".in")]
        found += [place.resolve() for place in places if place.is_file()][:1]
    return found


def with_includes(source: str) -> list[Path]:
    files, waiting = set(), [ROOT / source]
    while waiting:
        if (file := waiting.pop()) not in files:
            files.add(file)
            waiting += direct_includes(file)
    return sorted(files)


def run_all(commands: dict[str, list[Command]]) -> Iterator[str]:
    """Runs each name's commands on all cores, prints what fails, and yields who has passed."""

    def passes(name: str) -> bool:
        for command in commands[name]:
            finished = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
            if finished.returncode != 0:
                print(f"{name} fails:\n{finished.stdout}{finished.stderr}", flush=True)
                return False
        return True

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        yield from compress(commands, pool.map(passes, commands))


def check_changed(
    check: str,
    sources: Iterable[str],
    settings: list[str],
    commands_for: Callable[[str], list[Command]],
) -> bool:
    """Checks each source unless it has passed before, and notes those that pass in .ci/passed.

    A source has passed before if neither it nor anything that it includes has changed since, and
    none of the files of `settings`.
    """

    def line_of(source: str) -> str:
        files = [*with_includes(source), *(ROOT / name for name in settings)]
        digest = hashlib.sha256(b"\0".join(file.read_bytes() for file in files))
        return f"{digest.hexdigest()[:16]} {source}\n"

    record = ROOT / ".ci/passed" / check
    known = set(record.read_text().splitlines(keepends=True)) if record.exists() else set()
    lines = {source: line_of(source) for source in sources}
    changed = [source for source, line in lines.items() if line not in known]
    pending = set(changed)

    def save() -> None:
        record.write_text("".join(line for source, line in lines.items() if source not in pending))

    record.parent.mkdir(exist_ok=True)
    save()
    # Saving after each pass lets an interrupted check go on from there.
    for passed in run_all({source: commands_for(source) for source in changed}):
        pending.remove(passed)
        save()
    print(f"{check}: checked {len(changed)} of {len(lines)} files, and {len(pending)} failed")
    return not pending
