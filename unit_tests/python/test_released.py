"""What the first release ran and wrote still works: see ../released/README.md."""

import re
import shutil

import h5py
import numpy as np
import pytest
from support import ROOT, run

RELEASED = ROOT / "unit_tests/released"
FILES, JOBS = RELEASED / "files", RELEASED / "jobs"


def rows(printed):
    """The first word of each line, and its numbers. How a fit converged depends on the build."""
    lines = re.sub(", EDM .*", "", printed).splitlines()
    words = [line.split() for line in lines if line]
    number = r"[-+]?\d+\.?\d*(e[-+]?\d+)?"
    return [(w[0], [float(x) for x in w[1:] if re.fullmatch(number, x)]) for w in words]


def check_fit(printed, name):
    """Each value is within a fiftieth of its error, and each error within 1%."""
    found, wanted = rows(printed), rows((RELEASED / f"printed/{name}.txt").read_text())
    assert [word for word, _ in found] == [word for word, _ in wanted]
    for (_, numbers), (_, before) in zip(found, wanted, strict=True):
        assert numbers[:1] == pytest.approx(before[:1], abs=before[1] / 50 if before[1:] else 0.02)
        assert numbers[1:] == pytest.approx(before[1:], rel=1e-2)


@pytest.mark.parametrize(
    "name", ["counting", "five_species", "generated", "reactor", "z_peak", "z_unbinned"]
)
def test_a_job_gives_the_same_fit(name):
    finished = run("knode", "fit", JOBS / f"{name}.yaml")
    check_fit(finished.stdout, name)
    assert not finished.stderr


def test_the_tracking_job_gives_the_same_tracks():
    found = dict(rows(run("knode", "run", JOBS / "tracking.yaml").stdout))
    for name, numbers in rows((RELEASED / "printed/tracking.txt").read_text()):
        # Both are sums of squares or differences of nearly equal numbers.
        slack = 0.05 if name.endswith("chi2") else 1e-4
        # That release's chi-squares took the scattering of a first, rough momentum.
        part = 5e-3 if name.endswith("chi2") else 1e-3
        assert found[name] == pytest.approx(numbers, rel=part, abs=slack), name


def test_the_example_programs(tmp_path):
    check_fit(run("released-peak-fit", JOBS / "z_peak.h5", tmp_path / "fit.h5").stdout, "peak_fit")
    printed = dict(rows(run("released-own-node", JOBS / "own_node.yaml").stdout))
    assert printed["Shares:"] == [0.1, 0.2, 0.3, 0.4]
    values = [printed["a[0]"][0], printed["a[1]"][0]]
    assert values == pytest.approx(np.log(np.expm1([1, 2])), abs=1e-3)


@pytest.mark.parametrize(
    ("name", "picture"),
    [("fit", "projection_nll_mass"), ("interval", "interval_signal"), ("finished_toys", "toys")],
)
def test_a_result_is_drawn(name, picture, tmp_path):
    run("knode-plot", FILES / f"{name}.h5", "-o", tmp_path)
    assert (tmp_path / f"{name}_{picture}.png").stat().st_size > 5000


@pytest.mark.parametrize("file", sorted(FILES.glob("*.h5*")), ids=lambda file: file.name)
def test_every_array_is_an_input_of_a_job(file, tmp_path):
    with h5py.File(file) as h5:
        paths = []
        h5.visit(paths.append)
        arrays = {p: h5[p][()] for p in paths if getattr(h5[p], "dtype", object) in ("f8", "i8")}
    inputs = "".join(f"  x{k}: '{file}:/{path}'\n" for k, path in enumerate(arrays))
    names = [f"x{k}" for k in range(len(arrays))]
    (tmp_path / "job.yaml").write_text(f"inputs:\n{inputs}outputs: {names}")
    run("knode", "run", tmp_path / "job.yaml", "-o", tmp_path / "out.h5")
    with h5py.File(tmp_path / "out.h5") as out:
        for name, array in zip(names, arrays.values(), strict=True):
            np.testing.assert_array_equal(out["outputs"][name], array)


def test_converted_terms_are_counted(tmp_path):
    run("knode", "cooccur", FILES / "terms.h5", "-o", tmp_path / "out.h5")
    with h5py.File(FILES / "terms.h5") as h5, h5py.File(tmp_path / "out.h5") as out:
        documents = [set(part) for part in np.split(h5["indices"][()], h5["indptr"][1:-1])]
        counts = [[len(a & b) for b in documents] for a in documents]
        np.testing.assert_array_equal(out["outputs/cooccurrence"], counts)
        np.testing.assert_array_equal(out["outputs/terms"], h5["terms"])


def test_a_converted_map_bends_a_track(tmp_path):
    with h5py.File(tracks := tmp_path / "tracks.h5", "w") as h5:
        h5.update({"position": [[0.0, 0, 0]], "momentum": [[0.0, 0, 100]], "charge": [1]})
    out = tmp_path / "out.h5"
    run("knode", "propagate", tracks, "--field", FILES / "map.h5", "--to-z", 100, "-o", out)
    with h5py.File(out) as h5:
        # Along the axis, By rises from 0.9 to 1 T and falls again.
        kick = h5["outputs/propagate/momentum"][0, 0]
    assert kick == pytest.approx(-0.00299792458 * 95, rel=2e-3)


def test_a_checkpoint_resumes(tmp_path):
    for name in "counting.yaml", "toys.h5.checkpoint":
        shutil.copyfile(FILES / name, tmp_path / name)
    words = "knode toys counting.yaml -n 3000 --seed 1 -o toys.h5"
    assert "after 40 of 3000 toys" in run(*words.split(), cwd=tmp_path).stderr
    with h5py.File(tmp_path / "toys.h5") as found, h5py.File(FILES / "finished_toys.h5") as wanted:
        np.testing.assert_array_equal(found["toys/converged"], wanted["toys/converged"])
        np.testing.assert_allclose(found["toys/minimum"], wanted["toys/minimum"], atol=1e-4)
        np.testing.assert_allclose(found["toys/values"], wanted["toys/values"], atol=2e-2)
