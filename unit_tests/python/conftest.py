"""If KNODE_EXPECTED_SKIPS is set, the reason of every skip must match that regular expression."""

import os
import re

import pytest


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and (expected := os.environ.get("KNODE_EXPECTED_SKIPS")) is not None:
        reason = report.longrepr[2].removeprefix("Skipped: ")
        if not re.fullmatch(expected, reason):
            report.outcome, report.longrepr = "failed", f"It was skipped unexpectedly: {reason}"
