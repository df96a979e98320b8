"""`make sim`: the suites that compare the RTL with golden, and the table that it ends with."""

import logging
import shlex
from collections import defaultdict
from contextlib import contextmanager

import pytest
from tabulate import tabulate

from decima8 import Mismatch
from tests.support import ROOT

SUITES = ("pins", "conformance", "random", "digits")


def pytest_configure(config):
    if config.getoption("--sim-table"):  # Say what is being compiled.
        logging.getLogger("decima8").addHandler(logging.StreamHandler())
        logging.getLogger("decima8").setLevel(logging.INFO)


@pytest.fixture
def seed(request):
    return request.config.getoption("--seed")


@pytest.fixture
def reported(request, seed):
    """Gives a path for the waveform, and turns a mismatch into a failure that says how to repeat it."""

    @contextmanager
    def reporting():
        try:
            yield ROOT / "build/waves" / f"{request.node.name}.fst".replace("[", "-").replace("]", "")
        except Mismatch as mismatch:
            repeat = shlex.join([".venv/bin/pytest", request.node.nodeid, f"--seed={seed}"])
            raise pytest.fail.Exception(mismatch.report(repeat), pytrace=False) from None

    return reporting


def _by_suite(reporter):
    suites = defaultdict(list)
    for outcome in ("passed", "failed", "error", "skipped"):
        for report in reporter.stats.get(outcome, []):
            suites[report.nodeid.partition("::")[0].rpartition("test_")[2].removesuffix(".py")].append(report)
    return {suite: suites[suite] for suite in SUITES}


def _verdict(reports):
    return "NOT RUN" if not reports else "pass" if all(report.passed for report in reports) else "FAIL"


@pytest.hookimpl(wrapper=True)
def pytest_runtestloop(session):
    finished = yield
    if session.config.getoption("--sim-table"):
        suites = _by_suite(session.config.pluginmanager.get_plugin("terminalreporter"))
        session.testsfailed += sum(_verdict(reports) != "pass" for reports in suites.values())
    return finished


def pytest_unconfigure(config):
    if not config.getoption("--sim-table"):
        return
    reporter, rows = config.pluginmanager.get_plugin("terminalreporter"), []
    for suite, reports in _by_suite(reporter).items():
        facts = [dict(report.user_properties) for report in reports]
        tests, flashes = (
            sum(fact.get(name, least) for fact in facts) for name, least in (("tests", 1), ("flashes", 0))
        )
        notes = "; ".join(fact["note"] for fact in facts if "note" in fact)
        rows.append(
            (suite, tests, flashes, round(sum(report.duration for report in reports)), _verdict(reports), notes)
        )
    reporter.write_line("\n" + tabulate(rows, ("RTL against golden", "tests", "flashes", "seconds", "result", "")))
