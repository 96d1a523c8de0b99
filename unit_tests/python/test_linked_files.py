"""HDF5 files whose data lies in other files, or is packed in unusual ways."""

import h5py
import numpy as np
import pytest
from support import failure, run

VALUES = np.arange(1.0, 9.0)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with h5py.File("data.h5", "w") as h5:
        h5["x"] = h5["group/x"] = VALUES
    return tmp_path


def job(source):
    with open("job.yaml", "w") as file:
        file.write(f"inputs: {{x: '{source}'}}\noutputs: x")
    return "knode", "run", "job.yaml"


def read(source):
    run(*job(source), "-o", "out.h5")
    with h5py.File("out.h5") as h5:
        return h5["outputs/x"][()].tolist()


def add_virtual(file, name, source_file, source_name, size=8, part=slice(None)):
    layout = h5py.VirtualLayout((size,), "f8")
    layout[part] = h5py.VirtualSource(source_file, source_name, (size,))[part]
    with h5py.File(file, "a") as h5:
        h5.create_virtual_dataset(name, layout)


def test_no_output_replaces_a_file_that_a_read_touches(folder):
    with h5py.File("middle.h5", "w") as h5:
        h5["x"] = h5py.ExternalLink("data.h5", "/x")
    with h5py.File("in.h5", "w") as h5:
        h5["link"] = h5py.ExternalLink("data.h5", "/x")
        h5["group"] = h5py.ExternalLink("data.h5", "/group")
        h5["soft"] = h5py.SoftLink("/link")
        h5["chain"] = h5py.ExternalLink("middle.h5", "/x")
        h5.create_dataset("raw", data=VALUES, external="raw.bin")
        h5["own"] = VALUES
    add_virtual("in.h5", "virtual", "middle.h5", "x")
    touched = {
        "data.h5": ["link", "group/x", "soft", "chain", "virtual"],
        "middle.h5": ["chain", "virtual"],
        "raw.bin": ["raw"],
    }
    for output, paths in touched.items():
        before = (folder / output).read_bytes()
        for path in paths:
            assert "it is also an input" in failure(*job(f"in.h5:/{path}"), "-o", output)
        topk = "knode", "topk", f"in.h5:/{paths[0]}", "-k1", "-o", output
        assert "in.h5 takes data from it" in failure(*topk)
        assert (folder / output).read_bytes() == before
    # No read of this job follows the links.
    run(*job("in.h5:/own"), "-o", "middle.h5")


def test_a_file_that_is_read_after_the_output_is_opened(folder):
    with h5py.File("data.h5", "a") as h5:
        h5["m"] = np.eye(3)
    with h5py.File("in.h5", "w") as h5:
        h5["m"] = h5py.ExternalLink("data.h5", "/m")
    before = (folder / "data.h5").read_bytes()
    assert "also an input" in failure("knode", "cooccur", "in.h5:/m", "-o", "data.h5")
    assert (folder / "data.h5").read_bytes() == before


def test_a_virtual_dataset_with_a_missing_part_is_refused():
    add_virtual("in.h5", "inside", ".", "gone")
    add_virtual("in.h5", "nested", ".", "inside")
    add_virtual("in.h5", "percent", "100%%.h5", "x")
    add_virtual("in.h5", "short", "data.h5", "x", 12)
    add_virtual("in.h5", "beyond", "data.h5", "x", 12, slice(6, 10))
    add_virtual("in.h5", "loop", ".", "loop")
    for path, message in {
        "inside": "its source gone is missing",
        "nested": "its source gone is missing",
        "percent": "its source 100%.h5:x is missing",
        "short": "its source data.h5:x is too small",
        "beyond": "is too small",
        "loop": "sources lead back to it",
    }.items():
        assert message in failure(*job(f"in.h5:/{path}"))


def test_a_sound_virtual_dataset_is_read_wherever_hdf5_finds_its_source(folder, monkeypatch):
    for name in "store", "links", "elsewhere":
        (folder / name).mkdir()
    (folder / "data.h5").rename("store/data.h5")
    add_virtual("store/in.h5", "v", "data.h5", "x")
    add_virtual("store/in.h5", "inside", ".", "v")
    add_virtual("store/in.h5", "part", "data.h5", "x", 8, slice(0, 8))
    (folder / "links/in.h5").symlink_to(folder / "store/in.h5")
    for source in "store/in.h5:/inside", "store/in.h5:/part", "links/in.h5:/v":
        assert read(source) == VALUES.tolist()
    (folder / "store/data.h5").rename("elsewhere/data.h5")
    monkeypatch.setenv("HDF5_VDS_PREFIX", "links")
    assert "is missing" in failure(*job("store/in.h5:/v"))
    for prefix in "links:elsewhere", "${ORIGIN}/../elsewhere":
        monkeypatch.setenv("HDF5_VDS_PREFIX", prefix)
        assert read("store/in.h5:/v") == VALUES.tolist()


def test_external_storage_that_is_cut_off_is_refused(folder):
    with h5py.File("in.h5", "w") as h5:
        h5.create_dataset("x", data=VALUES, external=[("a.bin", 16, 24), ("b.bin", 0, 400)])
    assert read("in.h5:/x") == VALUES.tolist()
    (folder / "b.bin").write_bytes((folder / "b.bin").read_bytes()[:39])
    assert "b.bin is cut off: it has 39 bytes of 40" in failure(*job("in.h5:/x"))


def test_lzf_behind_scale_offset():
    counts = np.arange(3000) // 100
    with h5py.File("in.h5", "w") as h5:
        h5.create_dataset("n", data=counts, chunks=(1000,), compression="lzf", scaleoffset=0)
        h5.create_dataset("x", data=counts / 4, compression="lzf", scaleoffset=2, shuffle=True)
        assert h5["n"].id.read_direct_chunk((0,))[0] == 0  # no filter was left out
    assert read("in.h5:/n") == counts.tolist()
    assert read("in.h5:/x") == (counts / 4).tolist()


def test_a_newer_format_names_the_remedy(folder):
    content = bytearray((folder / "data.h5").read_bytes())
    content[8] = 9  # the superblock's version
    (folder / "data.h5").write_bytes(content)
    assert "save it again with h5py's libver='earliest'" in failure(*job("data.h5:/x"))
