"""After kill -9 at any point, nothing is lost, and only what was in flight is sent again."""

import random
import re
import subprocess
import time

import pytest

from harness.process import PROGRAM
from harness.waiting import wait_until

from .clinic import mixed
from .faults import Fault, at_each_call
from .small_run import ACTS

KILLS = ("kill-before", "kill-after", "kill-halfway")

# A crash in each state of doc/spool.md that leaves recovery something to do.
FIRST_CRASHES = {
    "copied": ("outage", Fault("kill-after", "write .smm/*.copy", 2)),
    "taken": ("catch-up", Fault("kill-before", "rename .smm/*.copy *", 2)),
    "sending": ("outage", Fault("kill-halfway", "write response/b.hl7")),
    "filed": ("outage", Fault("kill-before", "rename .smm/*.rejected *")),
    "leaving": ("catch-up", Fault("kill-before", "unlink .smm/*.done")),
    "gone": ("catch-up", Fault("kill-after", "unlink .smm/*.done")),
}

UNDER_EVERY_SETUP = True

# Ways to change a folder that faults.c would not see.
UNWATCHED = {
    "writev", "pwritev64", "fallocate64", "posix_fallocate64", "copy_file_range",
    "sendfile64", "creat64", "rename", "link", "linkat", "mkdir", "rmdir", "truncate64",
}


def crash_and_recover(run, *faults):
    """Each fault is for one process. Threads race, so a call may not come this time."""
    in_flight = 0
    for fault in faults:
        killed = run.once(fault).status < 0
        in_flight += killed * run.clinic.setup.lanes
        run.clinic.check_midway(in_flight)
    run.once()
    return {"fired": killed, "kills": killed, "messages resent": run.finish(in_flight).resent}


def test_the_library_sees_each_way_that_smm_writes():
    symbols = subprocess.check_output(["nm", "-Duj", PROGRAM], text=True).split()
    imported = {symbol.partition("@")[0] for symbol in symbols}
    assert "renameat2" in imported
    assert not imported & UNWATCHED
    # Nor does it see write(), which is for sockets only.
    by_object = subprocess.check_output(["nm", "-Au", PROGRAM.with_name("libsmm.a")], text=True)
    assert set(re.findall(r"(\w+)\.o: +U write$", by_object, re.M)) <= {"https_listener"}


@pytest.mark.parametrize("act", ACTS)
@pytest.mark.parametrize("kill", KILLS)
def test_a_kill_at_each_call(trials, size, kill, act):
    with trials.small_run(act) as run:
        faults = at_each_call(kill, run.once().trace)
        run.finish(resends=0)
    trials.try_each(act, faults, crash_and_recover, most=size(4, None))


@pytest.mark.parametrize("state", FIRST_CRASHES)
def test_a_second_kill_at_each_call_of_recovery(trials, size, state):
    act, first = FIRST_CRASHES[state]
    with trials.small_run(act) as run:
        assert run.once(first).status < 0
        trace = run.once().trace
    faults = [fault for kill in KILLS for fault in at_each_call(kill, trace)]
    trials.try_each(
        act, faults, lambda run, second: crash_and_recover(run, first, second), most=size(4, None)
    )


def keep_busy(clinic, chance):
    """Drops files, small and large, until plenty is unsent."""
    while sum(len(job.fates) for job in clinic.jobs) < arrivals(clinic) + 300:
        number = len(clinic.jobs)
        clinic.drop(f"{number:05}.hl7", mixed(chance.choice([1, 1, 2, 7, 30, 200]), f"F{number}M"))


def arrivals(clinic):
    return sum(map(len, clinic.setup.received.values()))


def test_kills_at_random_moments(smm, clinic, size, count):
    chance = random.Random(3)
    kills = size(30, 1000)
    clinic.folder.configure({"Settle Time": "1ms"})
    start_up = 0
    for kill in range(1, kills + 1):
        keep_busy(clinic, chance)
        before, started = arrivals(clinic), time.monotonic()
        daemon = smm.daemon(clinic.folder)
        # Each third kill falls in start-up or recovery, however long those take on this machine.
        if kill % 3:
            wait_until(lambda: arrivals(clinic) > before)
            start_up = time.monotonic() - started
        time.sleep(chance.uniform(0, 0.02 if kill % 3 else start_up))
        daemon.kill()
        if kill % size(5, 50) == 0:
            clinic.check_midway(kill * clinic.setup.lanes)

    smm.once(clinic.folder)
    tally = clinic.check_finished(kills * clinic.setup.lanes)
    count("kills", kills)
    count("files", len(clinic.jobs))
    count("messages", tally.accepted + tally.rejected)
    count("messages resent", tally.resent)
