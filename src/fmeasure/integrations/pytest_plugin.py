"""Shows the table of a failed check under the test that asserted it. pytest loads this by itself."""

import sys
from collections.abc import Generator
from traceback import walk_tb
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from pluggy import Result


# The newer `wrapper=True` would stop pytest from starting wherever pluggy is older than 1.1.
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(
    call: "pytest.CallInfo[None]",
) -> "Generator[None, Result[pytest.TestReport], None]":
    report = (yield).get_result()
    checks = sys.modules.get("fmeasure.results.check")
    add_section = getattr(report.longrepr, "addsection", None)
    if checks and report.failed and call.excinfo and add_section:
        # A rewritten assert keeps its intermediate values as locals, so even an unnamed check is there.
        frame, _ = list(walk_tb(call.excinfo.tb))[-1]
        for found in dict.fromkeys(value for value in frame.f_locals.values() if type(value) is checks.Check):
            if not found.passed:
                add_section("fmeasure check", str(found))
