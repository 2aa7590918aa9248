"""Crashes and disk errors while one thread takes small files in and another files earlier ones."""

import random

from harness.messages import vxu
from harness.waiting import wait_until

from .faults import Fault, Spoiled
from .test_failing_disks import PROBLEM, has_recovered

UNDER_EVERY_SETUP = True
FILES = 48

# Each is made once for a file: the first three by the porter, the others beside it.
CALLS = [
    "create .smm/*.copy", "write .smm/*.copy", "rename .smm/*.copy *",
    "write sent/*", "rename request/* .smm/*.done", "unlink .smm/*.done",
]


def drop_small_files(clinic):
    for number in range(len(clinic.jobs), len(clinic.jobs) + FILES):
        clinic.drop(f"{number:05}.hl7", [vxu(f"F{number}{'R' if number % 7 == 0 else ''}")])


def pile_up(smm, clinic):
    """Leaves a backlog, and more than 32 files behind it: the next smm starts a porter at once."""
    clinic.folder.configure({"Settle Time": "1ms"})
    first = len(clinic.jobs)
    drop_small_files(clinic)
    clinic.setup.outage_at = clinic.jobs[first + 1].fates[0].control_id
    smm.once(clinic.folder)
    clinic.setup.outage_at = None
    drop_small_files(clinic)


def some_faults(actions, most):
    chance = random.Random(5)
    faults = [Fault(action, call, chance.randint(1, 30)) for action in actions for call in CALLS]
    faults += [Fault(action, "sync*", number) for action in actions for number in range(3, 9)]
    return chance.sample(faults, most or len(faults))


def test_kills_among_many_small_files(smm, clinic, size, count):
    resends = 0
    for fault in some_faults(["kill-before", "kill-after"], size(2, None)):
        pile_up(smm, clinic)
        assert Spoiled(["run", "--once"], clinic.folder, [fault]).wait().status < 0, fault
        resends += clinic.setup.lanes
        clinic.check_midway(resends)
        smm.once(clinic.folder)
        clinic.check_finished(resends)
        count("kills")


def test_disk_errors_among_many_small_files(smm, clinic, size, count):
    folder = clinic.folder
    for fault in some_faults(["io-error", "no-space"], size(1, None)):
        pile_up(smm, clinic)
        smm.processes.append(daemon := Spoiled(["run"], folder, [fault]))
        folder.wait_until_sent(*(job.request for job in clinic.jobs))
        wait_until(lambda: has_recovered(folder) and folder.markers == ["smm-is-waiting"])
        assert daemon.stop().status == 0
        assert daemon.spoiled_calls and PROBLEM.search(folder.log), fault
        clinic.check_finished(resends=0)
        count("problems shown and overcome")
