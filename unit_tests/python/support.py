import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def run(*words, status=0, **options):
    finished = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert finished.returncode == status, finished.stdout + finished.stderr
    return finished


def failure(*words):
    """The message of a command that refuses its input."""
    message = run(*words, status=2).stderr
    assert message.count("\n") == 1 and "HDF5-DIAG" not in message
    return message
