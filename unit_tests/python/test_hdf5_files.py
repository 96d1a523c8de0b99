"""knode reads what h5py, pandas and uproot have written."""

import json

import h5py
import numpy as np
import pandas as pd
import pytest
import uproot
from support import failure, run

COUNTS = np.array([3, 0, 7, 100, 1] * 200)
MASS = np.random.default_rng(1).normal(91, 3, len(COUNTS))


def command(file, paths):
    inputs = {f"x{k}": f"{file.name}:{path}" for k, path in enumerate(paths)}
    (job := file.with_name("job.json")).write_text(
        json.dumps({"inputs": inputs, "outputs": list(inputs)}, ensure_ascii=False)
    )
    return "knode", "run", job, "-o", file.with_name("out.h5")


def check(file, expected):
    run(*command(file, expected))
    with h5py.File(file.with_name("out.h5")) as out:
        for k, (path, array) in enumerate(expected.items()):
            wanted = np.asarray(array, float)
            np.testing.assert_array_equal(out[f"outputs/x{k}"][()], wanted, path, strict=True)


def test_every_type_order_and_filter(tmp_path):
    expected = {}
    with h5py.File(file := tmp_path / "in.h5", "w", track_order=True) as h5:
        for kind in "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8":
            for order in "<>":
                expected[order + kind] = h5[order + kind] = COUNTS.astype(order + kind)
        expected["long"] = h5["long"] = COUNTS.astype(np.longdouble)
        expected["bool"] = h5["bool"] = COUNTS > 2
        expected["column"] = h5["column"] = MASS[:, None]
        expected["scalar"] = h5["scalar"] = 2.5
        expected["empty"] = h5["empty"] = np.zeros((0, 3))
        h5["null"], expected["null"] = h5py.Empty("f8"), []
        for filter in "gzip", "lzf":
            for name, array in ("counts", COUNTS), ("rounded", MASS.round(1)):
                options = {"compression": filter, "shuffle": name == "rounded", "fletcher32": True}
                h5.create_dataset(f"{filter}/{name}", data=array, chunks=(300,), **options)
                expected[f"{filter}/{name}"] = array
    check(file, expected)


def test_a_column_fits_like_a_vector(tmp_path):
    (job := tmp_path / "job.yaml").write_text("""
inputs: {x: in.h5:/x, w: in.h5:/w, edges: in.h5:/edges, n: in.h5:/n, v: in.h5:/v}
parameters: {m: 90, s: {value: 2, min: 0.1}, a: 100}
nodes:
  nll:
    op: unbinned_nll
    observables: {x: [70, 110]}
    weights: w
    species: [{yield: a, factors: [{pdf: gauss, mean: m, sigma: s}]}]
  h: {op: histogram, in: x, edges: edges, weights: w}
  ratio: {op: poisson, in: [h, n]}
  squares: {op: chi2, in: [h, n], variance: v}
minimize: [nll, ratio, squares]
""")
    arrays = {"x": MASS, "w": 1 + COUNTS / 100, "edges": [80, 90, 99], "n": [400, 700], "v": [9, 8]}
    results = []
    for shape in (-1,), (-1, 1):
        with h5py.File(tmp_path / "in.h5", "w") as h5:
            h5.update({name: np.reshape(array, shape) for name, array in arrays.items()})
        printed = (
            run("knode", "run", job, "--gradient"),
            run("knode", "topk", tmp_path / "in.h5:/x", "-k3"),
        )
        results.append([(each.stdout, each.stderr) for each in printed])
    assert results[0] == results[1]


FRAME = pd.DataFrame(
    {"mass": MASS, "θ é": -MASS, "run": COUNTS, "ok": COUNTS > 2, "dE/dx": MASS.astype("f4")}
)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"complevel": 5},
        {"format": "table"},
        {"format": "table", "data_columns": ["run", "ok"], "complevel": 5},
    ],
)
def test_pandas(tmp_path, options):
    file = tmp_path / "in.h5"
    FRAME.assign(name="muon").to_hdf(file, key="runs/events", **options)
    options = {key: value for key, value in options.items() if key != "data_columns"}
    FRAME.mass.to_hdf(file, key="series", **options)
    pd.DataFrame({0: MASS, 1: 2 * MASS}).to_hdf(file, key="numbered", **options)
    columns = {f"/runs/events/{name}": FRAME[name] for name in FRAME}
    check(file, {**columns, "/series": MASS, "/numbered/1": 2 * MASS})
    best = run("knode", "topk", f"{file}:/runs/events/θ é", "-k1").stdout.split()
    assert (int(best[-2]), float(best[-1])) == (MASS.argmin(), -MASS.min())
    assert "dE/dx, mass, name, ok, run, θ é" in failure(*command(file, ["/runs/events/pt"]))
    assert "runs/events/mass" in failure(*command(file, ["/mass"]))
    assert "does not hold numbers" in failure(*command(file, ["/runs/events/name"]))


def test_pandas_frames_that_would_mislead(tmp_path):
    FRAME[:0].to_hdf(file := tmp_path / "in.h5", key="empty")
    pd.DataFrame({"c": pd.Categorical([5, 7])}).to_hdf(file, key="coded", format="table")
    check(file, {"/empty/mass": [], "/empty/ok": []})
    assert "only codes for the categories in 'c'" in failure(*command(file, ["/coded/c"]))
    for form in "fixed", "table":
        pd.DataFrame({"t": pd.to_datetime(["2020", None])}).to_hdf(file, key=form, format=form)
        assert "only codes for the times in 't'" in failure(*command(file, [f"/{form}/t"]))
    FRAME.set_index("run").to_hdf(file, key="indexed")
    assert "reset_index()" in failure(*command(file, ["/indexed/run"]))


def test_a_file_that_is_being_written(tmp_path, monkeypatch):
    monkeypatch.delenv("HDF5_USE_FILE_LOCKING", raising=False)
    with h5py.File(file := tmp_path / "in.h5", "w", locking=True) as h5:
        h5["x"] = MASS
        h5.flush()
        assert "close any program that writes it" in failure(*command(file, ["/x"]))


def test_a_tree_through_uproot(tmp_path):
    branches = {"mass": MASS.astype("f4"), "n": COUNTS, "ok": COUNTS > 2, "p": np.c_[MASS, -MASS]}
    with uproot.recreate(tmp_path / "in.root") as root:
        root.mktree("t", {name: (a.dtype, a.shape[1:]) for name, a in branches.items()})
        root["t"].extend(branches)
    arrays = uproot.open(tmp_path / "in.root")["t"].arrays(library="np")
    fields = [(f"mu/{name}", a.dtype.newbyteorder(">"), a.shape[1:]) for name, a in arrays.items()]
    with h5py.File(file := tmp_path / "in.h5", "w") as h5:
        h5.create_group("t").update(arrays)
        h5["table"] = np.rec.fromarrays(list(arrays.values()), dtype=fields)
        h5.create_dataset("jets", (2,), h5py.vlen_dtype("f4"))[...] = [MASS[:1], MASS[:2]]
    check(
        file, {f"{group}/{name}": a for group in ("t", "table/mu") for name, a in branches.items()}
    )
    assert "rows may differ in length" in failure(*command(file, ["/jets"]))


def test_tracks_in_a_compound_table(tmp_path):
    momentum = np.c_[MASS / 1000, -MASS / 900, MASS / 10]
    tracks = {"position": momentum * [1, 1, 0], "momentum": momentum, "charge": 1 - COUNTS % 2 * 2}
    fields = [(name, a.dtype, a.shape[1:]) for name, a in tracks.items()]
    with h5py.File(file := tmp_path / "in.h5", "w") as h5:
        h5.create_group("group").update(tracks)
        h5["table"] = np.rec.fromarrays(list(tracks.values()), dtype=fields)
    ends, out = [], tmp_path / "out.h5"
    for path in "group", "table":
        run("knode", "propagate", f"{file}:/{path}", "--example=dipole", "--to-z=700", "-o", out)
        with h5py.File(out) as h5:
            ends.append(h5["outputs/propagate/position"][()])
    assert (ends[0][:, 2] == 700).all()
    np.testing.assert_array_equal(*ends)


def test_damaged_data_is_one_message(tmp_path):
    with h5py.File(file := tmp_path / "in.h5", "w") as h5:
        for filter in "gzip", "lzf":
            dataset = h5.create_dataset(filter, (100,), "f8", chunks=(100,), compression=filter)
            dataset.id.write_direct_chunk((0,), b"\x00a\xff\xff\xff")
        short = h5.create_dataset("short", (100,), "f8", chunks=(100,), compression="lzf")
        short.id.write_direct_chunk((0,), b"\x00a")
        h5["loop"] = h5["/"]
    for path in "/gzip", "/lzf", "/short":
        assert "it cannot be read" in failure(*command(file, [path]))
    assert "the file holds: gzip, loop/gzip" in failure(*command(file, ["/none"]))
