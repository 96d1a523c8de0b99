"""A command that is stopped while it writes leaves its folder as it found it."""

import signal
import subprocess
import time

import h5py
import pytest


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal(tmp_path, stop):
    with h5py.File(tmp_path / "in.h5", "w") as h5:
        for name in "position", "momentum":
            h5.create_dataset(name, (10**6, 3), "f8", fillvalue=1)
    (tmp_path / "out.h5").write_text("precious")
    # One track at a time, this would take many minutes.
    words = "knode propagate in.h5 --charge 1 --uniform 0,1,0 --length 10 --chunk 1 -o out.h5"
    process = subprocess.Popen(
        words.split(), cwd=tmp_path, preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL)
    )
    while process.poll() is None and not any(tmp_path.glob(".knode-*")):
        time.sleep(0.01)
    process.send_signal(stop)
    assert process.wait() == -stop
    assert sorted(file.name for file in tmp_path.iterdir()) == ["in.h5", "out.h5"]
    assert (tmp_path / "out.h5").read_text() == "precious"
