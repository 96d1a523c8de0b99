"""perf_tests/compare.py, with a stand-in for knode-benchmarks that gives known times."""

import re
import shutil
import sys

from support import ROOT, run

STAND_IN = f"""#!{sys.executable}
import json, sys
threads = int(sys.argv[1].split("=")[1])
print(json.dumps({{"benchmarks": [{{"real_time": 1200 / threads}} for _ in sys.argv[3:]]}}))
"""


def test_only_the_measured_table_is_rewritten(tmp_path):
    (program := tmp_path / "program").write_text(STAND_IN)
    program.chmod(0o755)
    shutil.copy(ROOT / "docs/performance.md", page := tmp_path / "performance.md")
    before = page.read_text()
    command = sys.executable, ROOT / "perf_tests/compare.py", "--page", page
    assert "gpu: left as it is" in run(*command, "--cpu", program, "gpu", "threads").stdout
    table = re.compile("<!-- threads -->.*?<!-- end -->", re.S)
    assert table.sub("", page.read_text()) == table.sub("", before)
    assert "\n| 1 | 1,200 | 1,200 |" in table.search(page.read_text())[0]
    assert (tmp_path / "speed.png").read_bytes().startswith(b"\x89PNG")

    written = page.read_text()
    assert "threads: failed" in run(*command, "--cpu", "false", "threads", status=1).stderr
    assert page.read_text() == written


def test_the_page_has_a_place_for_each_table():
    sys.path.insert(0, str(ROOT / "perf_tests"))
    from compare import TABLES

    marks = re.findall("<!-- (.*) -->", (ROOT / "docs/performance.md").read_text())
    assert marks == [mark for name in TABLES for mark in (name, "end")]
