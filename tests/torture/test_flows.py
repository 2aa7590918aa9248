"""Sources and routes keep their promises through crashes, power cuts and failing disks."""

import contextlib
import random
import re
import signal
import time

import pytest

from harness.bringers import Persistent
from harness.waiting import stays_true, wait_until

from .checker import Broken
from .conftest import FULL
from .disk_mounts import Ext4
from .faults import Fault, at_each_call
from .flow_run import FlowRun
from .flows import FLOWS, LINKS
from .test_failing_disks import PAST_THE_FIRST_RETRY
from .test_power_cuts import MOUNT_OPTIONS
from .trials import Trials

# The other links meet only lost replies and kills in make check.
every_flow = pytest.mark.parametrize(
    "name", [name for name in FLOWS if FULL or not name.startswith("link-")])

# What no promise rests on. test_crashes.py and test_failing_disks.py spoil these too.
FOR_SHOW = re.compile(r"^chmod |/smm[-.]|/\.work|/\.smm/(held|notice|alerts|pruned)")

# The tray's pages are most of the calls, and are written alike in each flow.
IN_DETAIL = "mllp"
TRAY_WRITE = r"write .*/tray(-wal|-shm)?$"


def is_worth_trying(fault, name):
    if name != IN_DETAIL and re.match(TRAY_WRITE, fault.call):
        return fault.number % 7 == 1
    return not FOR_SHOW.search(fault.call)


@pytest.fixture
def new_run(request, name):
    def make(place, victim=0):
        return contextlib.closing(FlowRun(FLOWS[name](place, request.getfixturevalue), victim))

    return make


def play(run, *faults):
    """Two rounds, so that the second finds a tray that has been taken from."""
    run.flow.give(3)
    daemon = run.start_spoiled(*faults)
    for is_second in False, True:
        if is_second:
            run.flow.give(1)
        if any(fault.action.startswith("disk-") for fault in faults):
            wait_until(lambda: daemon.spoiled_calls or run.flow.is_through)
            if daemon.spoiled_calls:
                time.sleep(PAST_THE_FIRST_RETRY)
                daemon.lift()
        run.wait_until_through()
    return daemon


@pytest.fixture
def at_calls(request, new_run, name, scratch, count):
    """Tries each action at each call that matches, of each smm, or at `most` such points."""
    trials = Trials(new_run, scratch, count, seed=request.node.name)

    def try_each(calls_by_action, trial, most, at_once=1, victim=0):
        with trials.small_run(victim) as run:
            daemon = play(run)
            run.finish(resends=0)
            trace = daemon.trace
        faults = [
            fault for action, calls in calls_by_action.items()
            for fault in at_each_call(action, trace)
            if re.match(calls, fault.call) and is_worth_trying(fault, name)
        ]
        count("points found", len(faults))
        trials.try_each(victim, faults, trial, most, at_once)
        if victim + 1 < len(run.flow.roots):
            try_each(calls_by_action, trial, most, at_once, victim + 1)

    return try_each


def crash_and_recover(run, fault):
    daemon = play(run, fault)
    run.stop()
    run.start()
    run.wait_until_through()
    resends = None if fault.action == "power-cut" else 1
    return {"fired": daemon.status < 0, "crashes": daemon.status < 0, **run.finish(resends)}


@every_flow
def test_a_flow_killed_at_each_call(at_calls, size):
    calls = {"kill-before": "", "kill-halfway": TRAY_WRITE}
    at_calls(calls, crash_and_recover, size(2, None), at_once=4)


@every_flow
def test_a_flow_that_loses_what_is_unsynced(at_calls, size):
    at_calls({"power-cut": "sync|rename|unlink|truncate"}, crash_and_recover, size(2, None), 4)


def fail_and_recover(run, fault):
    daemon = play(run, fault)
    # An smm that is stopped before its disk works again may forget what it sent last.
    counts = run.finish(resends=len(run.flow.senders) if fault.action.startswith("disk-") else 0)
    fired = bool(daemon.spoiled_calls)
    return {"fired": fired, "points that failed a call": fired, **counts}


@every_flow
def test_a_flow_with_a_failure_at_each_call(at_calls, name, size):
    calls = {"no-space": "write|sync", "io-error": "write|sync", "disk-full": "sync",
             "disk-dead": "sync"}
    at_calls(calls, fail_and_recover, size(2, None if name == IN_DETAIL else 80), at_once=12)


@pytest.mark.parametrize("name", [IN_DETAIL])
def test_a_failed_sync_that_takes_an_earlier_commit_with_it(new_run, scratch):
    """Removing from the tray is not synced until the next message is."""
    with new_run(scratch / "trial") as run:
        calls = [call for call, _ in play(run).trace]
    wal = "sync in/.smm/tray-wal"
    taken = next(place for place, call in enumerate(calls) if call.startswith("write in/sent/"))
    with new_run(scratch / "failure") as run:
        fault = Fault("io-error", wal, calls[:taken].count(wal) + 1)
        assert fail_and_recover(run, fault)["fired"]


def run_for_a_moment(run, chance):
    """A third of the moments end in start-up or recovery."""
    def requests():
        return sum(len(folder.names("backup")) for folder in run.flow.folders)

    before = requests()
    run.start()
    if chance.random() < 2 / 3:
        wait_until(lambda: requests() > before or run.flow.is_through)
    time.sleep(chance.uniform(0, chance.choice([0.02, 0.12])))


def new_disk(scratch):
    return Ext4(scratch / "disk.img", scratch / "disk", 64, 16384)


def count_all(count, counts):
    for what, number in counts.items():
        count(what, number)


@pytest.mark.parametrize("name", ["routes"])
def test_a_failed_sync_in_a_checkpoint_of_the_tray(new_run, scratch):
    """Duplicate Window notes each message without a sync, until the WAL is full."""
    with new_run(scratch) as run:
        hub = run.flow.folders[0]
        hub.configure({"Duplicate Window": "1h"})
        run.flow.give(1)
        run.start()
        run.wait_until_through()
        run.finish(resends=0)
        run.flow.give(600)
        # The first sync is of the WAL's header.
        daemon = run.start_spoiled(Fault("io-error", "sync hub/.smm/tray-wal", 2))
        run.wait_until_through()
        assert daemon.spoiled_calls
        run.finish(resends=0)
        assert "cannot write .smm/tray" in hub.log and "damaged" not in hub.log


@every_flow
def test_a_flow_killed_at_random_moments(new_run, name, scratch, size, count):
    chance, kills = random.Random(name), size(2, 40)
    with new_run(scratch) as run:
        for _ in range(kills):
            run.flow.give(run.flow.burst)
            run_for_a_moment(run, chance)
            run.kill()
        run.start()
        run.wait_until_through()
        count_all(count, {"kills": kills, **run.finish(resends=kills)})


@pytest.mark.parametrize("name", LINKS)
def test_a_link_that_loses_replies_while_one_end_is_killed(new_run, name, scratch, size, count):
    chance, rounds = random.Random(name), size(3, 90)
    with new_run(scratch) as run:
        flow = run.flow
        flow.give(1)
        run.start()
        run.wait_until_through()
        for number in range(rounds):
            flow.give(flow.burst)
            goal = flow.replies.count + chance.randrange(400)
            wait_until(lambda: flow.replies.count >= goal or flow.is_through)
            flow.replies.swallows = True
            before = flow.replies.count
            wait_until(lambda: flow.replies.count > before or flow.is_through)
            count("replies lost", int(flow.replies.count > before))
            if number % 3 < 2:
                run.kill_and_restart(number % 3)
                count("kills")
            flow.line.cut()
            flow.replies.swallows = False
        run.wait_until_through()
        count_all(count, run.finish(resends=len(range(1, rounds, 3))))


@every_flow
def test_a_flow_through_power_cuts(new_run, name, scratch, size, count):
    chance, cuts = random.Random(name), size(1, 15)
    with new_disk(scratch) as disk, new_run(disk.path) as run:
        for _ in range(cuts):
            run.flow.give(run.flow.burst)
            disk.sync()
            # A crash can leave a commit that shows, though it is not on disk.
            if chance.random() < 1 / 3:
                run_for_a_moment(run, chance)
                run.kill()
            run_for_a_moment(run, chance)
            run.signal(signal.SIGSTOP)
            disk.cut_power()
            run.kill()
            disk.unmount()
            disk.mount(chance.choice(MOUNT_OPTIONS))
        run.start()
        run.wait_until_through()
        count_all(count, {"cuts": cuts, **run.finish(resends=None)})


@every_flow
def test_a_flow_on_a_disk_that_is_really_full(new_run, name, scratch, size, count):
    if name != "mllp" and size(True, False):
        pytest.skip("only in make torture")
    with new_disk(scratch) as disk, new_run(disk.path) as run:
        flow = run.flow
        run.start()
        for room in size([0], [0, 8192, 32768]):
            flow.give(1)
            run.wait_until_through()
            wait_until(lambda: all(each.markers == ["smm-is-waiting"] for each in flow.folders))
            run.signal(signal.SIGSTOP)
            flow.give(4 * flow.burst)
            disk.fill(leave=room)
            run.signal(signal.SIGCONT)
            wait_until(lambda: any(each.markers == ["smm-has-problem"] for each in flow.folders))
            if isinstance(flow.senders[0], Persistent):
                flow.give(4 * flow.burst)
                assert stays_true(lambda: not flow.is_acknowledged, size(0.2, 1.5))
            disk.make_room()
            run.wait_until_through()
            count("times full")
        count_all(count, run.finish(resends=0))


@pytest.mark.parametrize("name", ["http"])
def test_senders_wait_before_the_inodes_run_out(new_run, scratch):
    with Ext4(scratch / "disk.img", scratch / "disk", 16, 2048) as disk, new_run(disk.path) as run:
        disk.use_up_inodes(leave=80)
        run.flow.give(1)
        run.start()
        wait_until(lambda: "nearly full" in run.flow.folders[0].log or run.flow.is_through)
        assert not any(account.acknowledged for account in run.flow.accounts)
        disk.make_room()
        run.wait_until_through()
        run.finish(resends=0)


@pytest.mark.parametrize("name", ["mllp"])
def test_a_hand_over_without_room_lets_earlier_requests_go(new_run, scratch):
    with new_run(scratch) as run:
        flow, sender = run.flow, run.flow.senders[0]
        flow.registry.stall_at("M1")
        sender.give([flow.message(1), flow.message(2)])
        daemon = run.start_spoiled(Fault("no-space", "create in/.smm/*.copy", 2))
        wait_until(lambda: flow.registry.control_ids)
        sender.give([flow.message(3)])
        wait_until(lambda: daemon.spoiled_calls)
        flow.registry.release()
        run.wait_until_through()
        run.finish(resends=0)
        assert re.findall("took in|finished", flow.folders[0].log) == 2 * ["took in", "finished"]


@pytest.mark.parametrize("name", ["replying"])
def test_a_sender_waits_for_its_reply_through_a_failed_recovery(new_run, scratch):
    with new_run(scratch) as run:
        daemon = run.start_spoiled(
            Fault("no-space", "write in/history/*", 2), Fault("io-error", "truncate in/history/*"))
        for number in 1, 2:
            run.flow.senders[0].give([run.flow.message(number)])
            run.wait_until_through()
        run.finish(resends=0)
        assert len(daemon.spoiled_calls) == 2


@pytest.mark.parametrize("name", ["http"])
def test_a_flow_that_never_syncs_is_caught(new_run, scratch, count):
    with new_run(scratch) as run:
        run.flow.give(1)
        run.start()
        run.wait_until_through()
        run.finish(resends=0)

        # The cut comes when smm next writes to the tray's main file, on closing it.
        run.flow.give(1)
        run.start_spoiled(Fault("no-sync", "sync*"), Fault("power-cut", "write */tray"))
        wait_until(lambda: run.flow.is_acknowledged)
        with pytest.raises(Broken, match="lacks . that were acknowledged"):
            run.finish(resends=0)
    count("caught")
