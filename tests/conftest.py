import os
from unittest import mock

import pytest

from tests.support.isolation import isolated_environment


@pytest.fixture(autouse=True)
def home(tmp_path):
    """Every test gets an empty home folder and no route to AWS."""
    folder = tmp_path / "home"
    folder.mkdir()
    with mock.patch.dict(os.environ, isolated_environment(folder), clear=True):
        yield folder


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("FAIL_ON_SKIP") and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"FAIL_ON_SKIP is set, and this test skipped: {report.longrepr}"
    return report
