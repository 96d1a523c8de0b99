"""Every example of the manual is run, or is word for word a part of something that is.

A page's blocks of Python run in order in one interpreter, and a block of the kind `output` shows
what the block before it prints. A block whose first line is a comment with a file's name is a file:
a script runs by itself, and a job is saved under that name for the page's commands.
"""

import importlib.util
import os
import re
import shutil
import sys

import h5py
import numpy as np
import pytest
from support import ROOT, run

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
COMPILED = [
    "unit_tests/manual/examples.cpp",
    "unit_tests/nodes/own_views.cpp",
    *ROOT.glob("examples/own_node/*"),
]
# These build, install or measure. .ci/run does the first two, and test_benchmark_tables the third.
NOT_RUN = (
    "scripts/",
    "cmake ",
    "ctest ",
    "CMAKE_PREFIX_PATH=",
    "micromamba ",
    "perf_tests/",
    "git ",
    "tar ",
    "pip ",
    "python3 -m venv ",
)
# What would take minutes runs smaller, and its figures are then not compared.
SMALLER = {
    "five_species.yaml -n 1000": "five_species.yaml -n 10",
    "-n 4000": "-n 2",
    "--toys 1000": "--toys 1",
    "0.0935:21": "0.0935:2",
    "2.68e-3:21": "2.68e-3:2",
}
NUMBER = r"[-+]?\d+\.?\d*(?:e[-+]?\d+)?"
FILE_NAME = r"# (\w+\.(?:py|yaml))\n"
END_OF_BLOCK = "-- end of a block --"
MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}


def blocks(*languages, pages=PAGES):
    return [
        pytest.param(page, language, body, id=f"{page.stem}-{language}")
        for page in pages
        for language, body in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S)
        if not languages or language in languages
    ]


def dipole_text():
    """The manual's map, with its nodes filled in."""
    _, _, body = blocks("text", pages=[ROOT / "docs/fields.md"])[0].values
    return body.replace("...\n", "0 0.1 0\n" * (80 * 52 * 131 - 1))


def scripts(page):
    """Each is a list of blocks of Python, with the lines that each block is said to print."""
    found = {}
    for block in blocks("python", "output", pages=[page]):
        _, language, body = block.values
        if language == "python":
            name, lines = re.match(FILE_NAME, body), []
            key = f"{page.stem}-{name[1]}" if name else page.stem
            found.setdefault(key, []).append((body, lines))
        else:
            lines += [line for line in body.splitlines() if line not in ("", "...")]
    return [pytest.param(script, id=key) for key, script in found.items()]


def has(fact):
    return re.search(fact, run("knode", "info").stdout)


def need_module():
    if not (package := importlib.util.find_spec("knode")) or not any(
        name.startswith("_core.") and name.endswith(".so")
        for place in package.submodule_search_locations
        for name in os.listdir(place)
    ):
        pytest.skip("this build has no Python module")


def write_root_file(folder):
    """It is not in the fixture, since the other examples run without uproot."""
    random = np.random.default_rng(1)
    ranges = {"mass": (60, 120), "pt": (0, 100), "eta": (-3, 3)}
    with pytest.importorskip("uproot").recreate(folder / "events.root") as file:
        file.mktree("events", {name: random.uniform(*ends, 2000) for name, ends in ranges.items()})


@pytest.fixture
def folder(tmp_path):
    """With the files that the examples name."""
    random = np.random.default_rng(1)
    for name, datasets in {
        "events.h5": {"energy": random.random(2000)},
        "galaxies.h5": {"xyz": 500 * random.random((2000, 3))},
        "grid.h5": {"xyz": 500 * random.random((50, 3))},
        "map.h5": {"x": [0, 1], "y": [0, 1], "z": [0, 1], "b": np.ones((2, 2, 2, 3))},
    }.items():
        with h5py.File(tmp_path / name, "w") as file:
            file.update(datasets)
    for name, table in {
        "particles.csv": "particle_id,vx,vy,vz,px,py,pz,q\n1,0,0,5,1,0,1,-1\n",
        "event-hits.csv": "hit_id,x,y,z\n1,32,0.3,0\n2,72,1.6,0\n3,116,4,0\n4,0,500,0\n",
        "event-truth.csv": "hit_id,particle_id\n1,7\n2,7\n3,7\n4,8\n",
    }.items():
        (tmp_path / name).write_text(table)
    for name in "inputs", "examples":
        (tmp_path / name).symlink_to(ROOT / name)
    shutil.copy(ROOT / "inputs/z_peak.h5", tmp_path)
    shutil.copy(ROOT / "inputs/z_unbinned.yaml", tmp_path / "job.yaml")
    (tmp_path / "dipole.dat").write_text(dipole_text())
    (tmp_path / "build/openmp").mkdir(parents=True)
    (tmp_path / "build/openmp/bin").symlink_to(os.path.dirname(shutil.which("knode")))
    if data := os.environ.get("KNODE_DAYABAY_DATA"):
        (tmp_path / "build/dayabay").symlink_to(os.path.abspath(data))
    if data := os.environ.get("KNODE_REFERENCE_DATA"):
        (tmp_path / "corpus.txt").symlink_to(os.path.abspath(f"{data}/data/corpus.txt"))
    return tmp_path


def steps(language, body):
    """Each command, with the lines that it is said to print."""
    body = body.replace("\\\n", "")
    if language == "sh":
        return [(line, []) for line in body.splitlines()]
    parts = [part.splitlines() for part in re.split(r"^\$ ", body, flags=re.M)[1:]]
    return [(part[0], [line for line in part[1:] if line not in ("", "...")]) for part in parts]


def says(line, printed):
    """The same words, and numbers to 0.5%. How fast a fit converged depends on the build."""
    line, printed = (re.sub(", EDM .*", "", each) for each in (line, printed))
    if re.sub(NUMBER, "", line).split() != re.sub(NUMBER, "", printed).split():
        return False
    wanted, found = ([float(word) for word in re.findall(NUMBER, each)] for each in (line, printed))
    return found == pytest.approx(wanted, rel=5e-3)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks("sh", "console", pages=[p])], ids=lambda p: p.stem
)
def test_commands(page, folder):
    for block in blocks("yaml", pages=[page]):
        if name := re.match(FILE_NAME, block.values[2]):
            (folder / name[1]).write_text(block.values[2])
    for block in blocks("sh", "console", pages=[page]):
        for command, lines in steps(*block.values[1:]):
            if command.startswith(NOT_RUN):
                for script in re.findall(r"(?:scripts|perf_tests)/[\w.-]+", command):
                    assert os.access(ROOT / script, os.X_OK)
                continue
            for needed in "build/dayabay", "corpus.txt":
                if needed in command and not (folder / needed).exists():
                    pytest.skip(f"there is no {needed}")
            if "mpirun" in command and not has("MPI: +yes"):
                pytest.skip("this build has no MPI")
            if "python -m knode" in command:
                need_module()
                write_root_file(folder)
            if command.startswith("cat "):
                (folder / command.split()[1]).write_text("\n".join(lines) + "\n")
            smaller = command
            for large, small in SMALLER.items():
                smaller = smaller.replace(large, small)
            printed = run("bash", "-ec", smaller, cwd=folder, env=os.environ | MPI).stdout
            for line in lines if smaller == command else []:
                assert any(says(line, each) for each in printed.splitlines()), (line, printed)


@pytest.mark.parametrize("script", [script for page in PAGES for script in scripts(page)])
def test_python(script, folder):
    need_module()
    code = "".join(f"{body}print({END_OF_BLOCK!r})\n" for body, _ in script)
    libraries = set(re.findall(r"^(?:import|from) (\w+)", code, re.M)) - {"knode"}
    if "cupy" in libraries and not has("back end: +Cuda"):
        pytest.skip("it needs a GPU")
    if "mpi4py" in libraries and not has("MPI: +yes"):
        pytest.skip("this build has no MPI")
    for library in sorted(libraries):
        if not importlib.util.find_spec(library):
            pytest.skip(f"{library} is not installed")
    file = name[1] if (name := re.match(FILE_NAME, code)) else "example.py"
    (folder / file).write_text(code)
    launcher = ["mpirun", "-n", "2"] if "mpi4py" in libraries else []
    environment = os.environ | MPI | {"MPLBACKEND": "agg"}
    finished = run(*launcher, sys.executable, file, cwd=folder, env=environment)
    assert "ResultWarning" not in finished.stderr
    for (_, lines), printed in zip(script, finished.stdout.split(END_OF_BLOCK), strict=False):
        for line in lines:
            assert any(says(line, each) for each in printed.splitlines()), (line, printed)


@pytest.mark.parametrize(
    ("page", "language", "body"),
    [block for block in blocks("yaml") if not re.match(FILE_NAME, block.values[2])],
)
def test_jobs(page, language, body, folder):
    (folder / "job.yaml").write_text(body)
    command = "fit" if "\nminimize:" in body else "run" if "\noutputs:" in body else "graph"
    assert run("knode", command, folder / "job.yaml").stdout


@pytest.mark.parametrize(("page", "language", "body"), blocks("cpp", "cmake"))
def test_code_is_compiled(page, language, body):
    def bare(code):
        return re.sub(r"//.*|\s", "", code)

    assert any(bare(body) in bare((ROOT / source).read_text()) for source in COMPILED)


def test_no_example_is_of_another_kind():
    kinds = [block.values[1] for block in blocks()]
    assert set(kinds) == {"sh", "console", "yaml", "cpp", "cmake", "text", "python", "output"}
    assert kinds.count("text") == 3  # the map, the layers, and the outline of a generated kernel


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            titles = re.findall("^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
