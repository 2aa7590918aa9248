"""Busy connections do not hold up others, and a crowd stays within the process's limits."""

import os
import resource
import signal
import threading

import pytest

from harness.folder import Folder
from harness.messages import vxu
from harness.process import ALL_ACCEPTED, limited
from harness.replies import accept
from harness.users import as_nobody, give, needs_root
from harness.waiting import wait_until

# No account has these numbers, so the threads of other tests do not count against the limit.
UNUSED_IDS = 1_000_000


def crowd(root, registry, count, settings=None):
    return [Folder(root / f"clinic{number}", registry, settings) for number in range(count)]


def drop_one_each(folders):
    for folder in folders:
        folder.drop("a.hl7", vxu(folder.path.name))


def got_one_from_each(registry, folders):
    return sorted(registry.control_ids) == sorted(folder.path.name for folder in folders)


def test_a_single_message_overtakes_a_backlog(smm, root, registry):
    busy, quiet = crowd(root, registry, 2)
    backlog = 20000
    busy.drop("a.hl7", *(vxu(f"M{number}") for number in range(backlog)))
    smm.daemon(root)
    quiet.wait_for_marker("smm-is-waiting")
    wait_until(lambda: registry.requests)
    quiet.drop("a.hl7", vxu("SINGLE"))
    quiet.wait_until_sent("a.hl7")
    assert registry.control_ids.index("SINGLE") < backlog


def test_a_single_message_overtakes_a_crowd_whose_registry_hangs(smm, root, registry):
    *hanging, quiet = folders = crowd(root, registry, 101)
    released = threading.Event()

    def answer(request):
        if request.control_id != "SINGLE":
            released.wait()
        return accept(request)

    registry.answer = answer
    daemon = smm.daemon(root)
    for folder in folders:
        folder.wait_for_marker("smm-is-waiting")
    # However slow this test is, smm finds the whole crowd waiting.
    daemon.signal(signal.SIGSTOP)
    drop_one_each(hanging)
    quiet.drop("a.hl7", vxu("SINGLE"))
    daemon.signal(signal.SIGCONT)
    try:
        quiet.wait_until_sent("a.hl7")
        wait_until(lambda: len(registry.requests) == len(folders))
    finally:
        released.set()
    assert registry.control_ids.index("SINGLE") < len(folders) - 10


def test_one_run_serves_more_connections_than_it_has_descriptors(smm, root, registry):
    folders = crowd(root, registry, 150)
    drop_one_each(folders)
    result = smm.once(root, **limited(resource.RLIMIT_NOFILE, 128))
    assert (result.status, result.stderr) == (ALL_ACCEPTED, "")
    assert got_one_from_each(registry, folders)


def test_a_daemon_short_of_descriptors_says_so_once_and_serves_what_it_can(smm, root, new_registry):
    registry = new_registry(listening=False)
    folders = crowd(root, registry, 130, {"Retry Schedule": "1s"})
    drop_one_each(folders)
    daemon = smm.daemon(root, **limited(resource.RLIMIT_NOFILE, 256))
    room = 31
    wait_until(lambda: sum(folder.markers == ["smm-has-problem"] for folder in folders) >= room)
    registry.listen()
    wait_until(lambda: len(registry.requests) == room)
    said = daemon.stop().stderr
    assert said.count(f"the limit on open files allows only {room} connections") == 1
    assert "Too many open files" not in said


@needs_root
@pytest.mark.parametrize("threads", [10, 24])
def test_a_crowd_is_served_with_few_threads(smm, scratch, root, registry, threads):
    folders = crowd(root, registry, 30)
    drop_one_each(folders)
    user = UNUSED_IDS + os.getpid()
    give(root, user)
    options = as_nobody(smm, scratch) | {"user": user, "group": user}
    result = smm.once(root, **options, **limited(resource.RLIMIT_NPROC, threads))
    assert (result.status, result.stderr) == (ALL_ACCEPTED, "")
    assert got_one_from_each(registry, folders)
