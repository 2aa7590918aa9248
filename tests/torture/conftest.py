"""The scenarios' fixtures, and the table of counts that ends a run."""

import contextlib
import os
import re
from collections import Counter

import pytest

from .clinic import Clinic
from .setups import SETUPS
from .small_run import SmallRun
from .trials import Trials

FULL = os.environ.get("SMM_TORTURE") == "full"


@pytest.fixture
def size():
    """size(quick, full) is the first in `make check`, and the second in `make torture`."""
    return lambda quick, full: full if FULL else quick


@pytest.fixture
def full_size_only():
    if not FULL:
        pytest.skip("only in make torture")


@pytest.fixture
def count(record_property):
    """count("kills", 3) adds to the table, under the name of the test."""
    return lambda what, number=1: record_property(what, number)


def pytest_generate_tests(metafunc):
    """Disks and other programs are the same to every transport. Crashes are not."""
    if "new_setup" in metafunc.fixturenames:
        every = getattr(metafunc.module, "UNDER_EVERY_SETUP", False)
        metafunc.parametrize("new_setup", SETUPS if every else ["soap"], indirect=True)


@pytest.fixture
def new_setup(request, authority):
    return lambda: SETUPS[request.param](authority)


@pytest.fixture
def trials(request, new_setup, scratch, count):
    @contextlib.contextmanager
    def new_run(place, act):
        with (
            contextlib.closing(new_setup()) as setup,
            contextlib.closing(SmallRun(Clinic(setup, place / "clinic"), act)) as run,
        ):
            yield run

    return Trials(new_run, scratch, count, seed=request.node.name)


@pytest.fixture
def new_clinic(new_setup):
    """new_clinic(path, settings) has a peer of its own."""
    with contextlib.ExitStack() as stack:
        yield lambda path, settings=None: Clinic(
            stack.enter_context(contextlib.closing(new_setup())), path, settings
        )


@pytest.fixture
def clinic(new_clinic, root):
    return new_clinic(root / "clinic")


def pytest_terminal_summary(terminalreporter):
    counts = {}
    for report in terminalreporter.getreports("passed") + terminalreporter.getreports("failed"):
        test = re.search(r"::test_(\w+)", report.nodeid)[1]
        for what, number in report.user_properties:
            counts.setdefault(test.replace("_", " "), Counter())[what] += number
    if counts:
        terminalreporter.section("counts")
    for test, counted in sorted(counts.items()):
        terminalreporter.line(test)
        for what, number in counted.items():
            terminalreporter.line(f"{number:>12,}  {what}")
