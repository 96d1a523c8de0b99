"""`python -m knode`, which converts ROOT files and hands all other commands to the program."""

import os
import re
import resource
import signal
import subprocess
import sys
import time

import awkward as ak
import h5py
import numpy as np
import pytest
import uproot
from knode._convert._command import convert
from knode._errors import InputError
from support import failure, run

KNODE = [sys.executable, "-m", "knode"]
CONVERT = [*KNODE, "convert"]
KINDS = ["tree", "ntuple"]

random = np.random.default_rng(5)
N = 1003
NUMBERS = {
    "mass": random.normal(91, 3, N),
    "mu_pt": random.exponential(30, N).astype(np.float32),
    "mu_eta": random.normal(0, 2, N).astype(np.float32),
    "event": 2**63 + np.arange(N, dtype=np.uint64),
    "charge": random.choice(np.array([-1, 1], np.int8), N),
    "hits": random.integers(0, 60000, N, np.uint16),
    "good": random.random(N) < 0.7,
    "vertex": random.random((N, 3)),
    "dE/dx": random.random(N),
}
OTHERS = {
    "jets": ak.unflatten(np.ones(2 * N), np.resize([1, 3], N) + (np.arange(N) == 0)),
    "label": ak.Array(["a"] * N),
}


def write(path, **trees):
    """Each tree gets three baskets or clusters. Its name says which kind it is."""
    with uproot.recreate(path) as file:
        for name, columns in trees.items():
            size = len(next(iter(columns.values())))
            for part, rows in enumerate(np.array_split(np.arange(size), 3)):
                piece = {key: values[rows] for key, values in columns.items()}
                if part > 0:
                    file[name].extend(piece)
                else:
                    (file.mkrntuple if "ntuple" in name else file.mktree)(name, piece)
    return path


def read(path):
    with h5py.File(path) as file:
        return {name.replace("%2F", "/"): dataset[()] for name, dataset in file.items()}


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    path = tmp_path_factory.mktemp("root") / "events.root"
    return write(path, tree=NUMBERS | OTHERS, ntuple=NUMBERS | OTHERS)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.h5"


@pytest.mark.parametrize("kind", KINDS)
def test_numbers_keep_their_types_and_the_rest_is_left_out(events, kind, out):
    finished = run(*CONVERT, f"{events}:{kind}", "-o", out)
    written = read(out)
    assert set(written) - {"njets"} == set(NUMBERS)
    for name, values in NUMBERS.items():
        np.testing.assert_array_equal(written[name], values, strict=True)
    assert f"A table of {N} rows" in finished.stdout and "vertex: float64 [3]" in finished.stdout
    jagged, text = finished.stderr.splitlines()
    assert jagged.startswith("warning") and jagged.endswith("rows of different lengths: jets")
    assert text.startswith("warning") and text.endswith("text: label")


@pytest.mark.parametrize("kind", KINDS)
def test_branches_and_cut(events, kind, out):
    words = ["--branches", "mu_*,vertex", "mass", "--cut", "mu_pt > 25 and abs(mu_eta) < 2.4"]
    finished = run(*CONVERT, f"{events}:{kind}", *words, "--where", "good", "-o", out, "-q")
    assert finished.stdout + finished.stderr == ""
    passed = (NUMBERS["mu_pt"] > 25) & (abs(NUMBERS["mu_eta"]) < 2.4) & NUMBERS["good"]
    written = read(out)
    assert set(written) == {"mu_pt", "mu_eta", "vertex", "mass"}
    for name, values in written.items():
        np.testing.assert_array_equal(values, NUMBERS[name][passed], strict=True)


def test_the_program_reads_the_file_and_writes_the_same_attributes(events, out, tmp_path):
    run(*CONVERT, f"{events}:tree", "-o", out)
    job = tmp_path / "job.yaml"
    job.write_text(
        "inputs: {x: 'out.h5:/dE/dx', good: 'out.h5:/good', q: 'out.h5:/charge'}\n"
        "nodes: {y: {op: formula, formula: x * good * q}}\n"
        "outputs: [y]\n"
    )
    run(*KNODE, "run", job, "-o", tmp_path / "y.h5")
    with h5py.File(tmp_path / "y.h5") as file:
        expected = NUMBERS["dE/dx"] * NUMBERS["good"] * NUMBERS["charge"]
        np.testing.assert_array_equal(file["outputs/y"], expected)

    (tmp_path / "table.csv").write_text("x,y\n1,2\n")
    assert "2 on" in run(*CONVERT, tmp_path / "table.csv", "-o", tmp_path / "table.h5").stdout
    with h5py.File(out) as ours, h5py.File(tmp_path / "table.h5") as theirs:
        assert set(ours.attrs) == set(theirs.attrs)
        for name in ours.attrs:
            assert ours.attrs.get_id(name).dtype == theirs.attrs.get_id(name).dtype
            assert name == "command_line" or ours.attrs[name] == theirs.attrs[name]


@pytest.mark.parametrize(
    ("cut", "passed"),
    [
        ("event == 2^53 - 2", [2]),
        ("x > 0 and not good", [3]),
        ("x != 1", [0, 2, 3]),
        ("where(x > 0, log(x), 0)", [3]),
        ("formula * q > pi / 2", [2]),
        ("2 > 1", [0, 1, 2, 3]),
    ],
)
def test_cuts_are_formulas(cut, passed, out, tmp_path):
    columns = {
        "formula": np.arange(4, dtype=np.uint8),
        "event": 2**53 - np.arange(4),
        "x": np.array([-2, 1, np.nan, 2.5], np.float32),
        "q": np.array([1, -1, 1, -1], np.int8),
        "good": np.array([True, True, False, False]),
    }
    source = write(tmp_path / "a.root", tree=columns)
    assert not run(*CONVERT, source, "--cut", cut, "-o", out).stderr
    assert list(read(out)["formula"]) == passed


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--branches", "jets"], "the branch 'jets' holds rows of different lengths"),
        (["--branches", "label"], "the branch 'label' holds text"),
        (["--branches", "l*"], "since they hold text in label"),
        (["--branches", "Mass"], "no branch matches 'Mass'; did you mean 'mass'?"),
        (["--cut", "jets > 1"], "the branch 'jets' holds rows of different lengths"),
        (["--cut", "vertex > 1"], "a cut needs one number for each entry"),
        (
            ["--cut", "1 < mu_p"],
            "the cut '1 < mu_p': there is no branch 'mu_p'; did you mean 'mu_pt'?",
        ),
        (["--cut", "good && hits"], "character 6: expected an operator but found '&&'; join"),
        (["--cut", "1 < mass < 2"], "comparisons cannot be chained"),
        (["--cut", "min(mass)"], "'min' takes 2 arguments, not 1"),
        (["--cut", "print(mass)"], "unknown function 'print'"),
        (["--cut", "(" * 500], "nested more than 64 deep"),
        (["--cut", ""], "but found the end"),
        (["--cut", "sqrt(-mass)"], "is NaN or infinite at entry 0"),
        (["--cut", "1 / 0"], "is NaN or infinite at entry 0"),
        (["--cut", "mass\udcff > 1"], "expected an operator"),
        (["--branches", "mass\udcfe\udcff"], "no branch matches"),
        (["--matrix", "x"], "unrecognized arguments: --matrix"),
    ],
)
def test_bad_requests(events, out, words, said):
    with pytest.raises(InputError, match=re.escape(said)):
        convert([f"{events}:tree", "-o", str(out), *words])
    assert not os.listdir(out.parent)


def test_warnings_about_cuts(events, out):
    stderr = run(*CONVERT, f"{events}:tree", "--cut", "event < 5", "-o", out).stderr
    assert "which round 'event' above 2^53" in stderr and "no entry passes the cut" in stderr
    assert read(out)["vertex"].shape == (0, 3)


def test_choosing_the_tree(events, out, tmp_path):
    assert "the trees tree, ntuple; choose one" in failure(*CONVERT, events, "-o", out)
    assert "did you mean 'tree'?" in failure(*CONVERT, f"{events}:Tre", "-o", out)

    odd = write(tmp_path / "one.root", **{"folder/tree": {"x": np.arange(4)}})
    with uproot.update(odd) as file:
        file["h"] = np.histogram([1.0])
    odd = odd.rename(tmp_path / "12:30 run.root.1")
    assert "'h' is a TH1D" in failure(*CONVERT, f"{odd}:h", "-o", out)
    for source in odd, f"{odd}:/folder/tree;1":
        run(*CONVERT, source, "-o", out)
        assert list(read(out)["x"]) == [0, 1, 2, 3]


def test_records_and_empty_trees(out, tmp_path):
    with uproot.recreate(tmp_path / "a.root") as file:
        file.mktree("empty", {"x": "float32"})
        muon = ak.zip({"pt": [1.0, 2.0], "q": [1, -1]})
        file.mkrntuple("ntuple", {"muon": muon, "pt": np.zeros(2), "maybe": ak.Array([1, None])})
    run(*CONVERT, f"{tmp_path}/a.root:empty", "--cut", "x > 0", "-o", out)
    np.testing.assert_array_equal(read(out)["x"], np.zeros(0, np.float32), strict=True)
    source = f"{tmp_path}/a.root:ntuple"
    run(*CONVERT, source, "--branches", "muon", "pt", "--cut", "muon.q < 0", "-o", out)
    assert read(out) == {"muon.pt": [2], "muon.q": [-1], "pt": [0]}
    assert "optional values" in failure(*CONVERT, source, "--branches", "maybe", "-o", out)


def test_bad_files_leave_an_older_output_alone(events, out, tmp_path):
    out.write_text("older")
    whole, bad = events.read_bytes(), tmp_path / "bad.root"
    assert "bad.root: No such file" in failure(*CONVERT, f"{bad}:tree", "-o", out)
    with uproot.open(events) as file:
        basket = int(file["tree"]["hits"].member("fBasketSeek")[1])
    for content, said in [
        (b"x,y\n", "it is not a ROOT file"),
        (whole[:40], "cannot be read"),
        (whole[:-2000], "bad.root: it "),
        (
            whole[:basket] + bytes(200) + whole[basket + 200 :],
            "of the branch 'hits' cannot be read",
        ),
    ]:
        bad.write_bytes(content)
        assert said in failure(*CONVERT, f"{bad}:tree", "-o", out)
    assert out.read_text() == "older" and sorted(os.listdir(tmp_path)) == ["bad.root", "out.h5"]


def test_destinations(events, out, tmp_path):
    command = [*CONVERT, f"{events}:tree", "--branches", "mass", "-o"]
    (tmp_path / "input").symlink_to(events)
    assert "it is also an input" in failure(*command, tmp_path / "input")
    assert "it is not a regular file" in failure(*command, tmp_path)
    assert "No such file or directory" in failure(*command, tmp_path / "no/out.h5")
    out.touch(0o600)
    (tmp_path / "link").symlink_to(out)
    run(*command, tmp_path / "link")
    assert (tmp_path / "link").is_symlink() and out.stat().st_mode & 0o777 == 0o600
    assert list(read(out)) == ["mass"]


@pytest.mark.parametrize("room", [500, 20000])
def test_a_full_disk(events, out, room):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    stderr = run(*CONVERT, f"{events}:tree", "-o", out, status=1, preexec_fn=limit).stderr
    assert stderr == f"knode: {out}: it cannot be written: File too large\n"
    assert not os.listdir(out.parent)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Each tree holds 240 MB. Its baskets do not end at multiples of eight entries."""
    path = tmp_path_factory.mktemp("root") / "large.root"
    with uproot.recreate(path, compression=uproot.ZSTD(1)) as file:
        for tree in file.mktree("tree", {"x": "int64"}), file.mkrntuple("ntuple", {"x": "int64"}):
            for basket in range(100):
                tree.extend({"x": np.arange(300_001) % 1000 + basket})
    return path


@pytest.mark.parametrize("kind", KINDS)
def test_memory_does_not_grow_with_the_file(events, large, kind, out):
    def peak_bytes(source, cut):
        # A child of pytest itself would start with the peak of pytest.
        measure = (
            "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
            "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        command = [*CONVERT, f"{source}:{kind}", "--cut", cut, "-qo", out]
        return 1024 * int(run(sys.executable, "-c", measure, *command).stdout)

    small = peak_bytes(events, "good")
    assert peak_bytes(large, "x != 500") - small < 120e6
    with h5py.File(out) as file:
        row = 0
        for basket in range(100):
            expected = np.arange(300_001) % 1000 + basket
            expected = expected[expected != 500]
            assert np.array_equal(file["x"][row : row + len(expected)], expected)
            row += len(expected)
        assert row == len(file["x"])
    out.unlink()


def test_a_fault_of_a_cut_names_the_entry_in_the_whole_tree(large, out):
    message = failure(*CONVERT, f"{large}:tree", "--cut", "1 / (x - 1010)", "-o", out)
    assert f"is NaN or infinite at entry {11 * 300_001 + 999}," in message


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_nothing(large, out, number):
    with subprocess.Popen(
        [*CONVERT, f"{large}:tree", "-o", out],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not os.listdir(out.parent) and process.poll() is None:
            time.sleep(0.001)
        process.send_signal(number)
        assert process.communicate()[1] == b""
    assert process.returncode == -number and not os.listdir(out.parent)


def test_other_commands_go_to_the_program():
    assert run(*KNODE, "--version").stdout == run("knode", "--version").stdout
    assert "no_job.yaml" in failure(*KNODE, "fit", "no_job.yaml")
    assert "--where FORMULA" in run(*CONVERT, "--help").stdout
