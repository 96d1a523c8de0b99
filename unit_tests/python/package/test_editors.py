"""What an editor knows of the package."""

import os
import sys

import pytest
from support import ROOT, run

import knode as kn
from knode import _stubs


@pytest.mark.parametrize("file", _stubs.STUBS)
def test_the_stubs_are_those_of_the_registry(file):
    found = (ROOT / "python/knode" / file).read_text()
    assert found == _stubs.STUBS[file](), "run `python -m knode._stubs`"


def test_every_public_name_has_a_docstring():
    for module in kn, kn.ops, kn.pdf, kn.plot:
        for name, member in vars(module).items():
            assert name.startswith("_") or not callable(member) or member.__doc__, name


def test_a_type_checker_knows_the_results(tmp_path):
    pytest.importorskip("mypy")
    expressions = {
        "kn.exp(p * 2).sum()": "Array",
        "kn.top_k(p, k=1).indices": "Array",
        "kn.poisson(p, 1, form='ratio') + kn.unbinned_nll()": "Cost",
        "p * kn.pdf.gauss(kn.Observable('x', 0, 1), mean=p, sigma=1)": "Model",
        "kn.fit(p).minimum": "float",
    }
    lines = ["import knode as kn", "p = kn.Parameter('p', 1)", "kn.top_k(p, kk=1)"]
    (tmp_path / "use.py").write_text("\n".join(lines + [f"reveal_type({e})" for e in expressions]))
    environment = os.environ | {"MYPYPATH": str(ROOT / "python")}
    command = sys.executable, "-m", "mypy", "--follow-imports=silent", "use.py"
    error, *notes = run(*command, status=1, cwd=tmp_path, env=environment).stdout.splitlines()
    assert 'Unexpected keyword argument "kk"' in error
    revealed = [note.split('"')[1].split(".")[-1] for note in notes if "Revealed" in note]
    assert revealed == list(expressions.values())
