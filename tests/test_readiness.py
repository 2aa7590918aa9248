"""When a request file is ready, and what happens if it changes afterwards."""

import os
import time

import pytest

from harness.messages import FILE_HEADER, FILE_TRAILER, enveloped, vxu, vxus
from harness.process import ALL_ACCEPTED, REJECTED_OR_HELD
from harness.users import NOBODY, as_nobody, give, needs_root
from harness.waiting import stays_true, wait_until

# File times come from a clock that ticks more coarsely than the tests' own.
TICK = 0.05


@pytest.fixture
def serve(smm, folder):
    def start(settings=None, **options):
        folder.configure(settings or {})
        smm.daemon(folder, **options)
        folder.wait_for_marker("smm-is-waiting")

    return start


def test_an_envelope_waits_for_its_trailer_and_holds_back_nothing(serve, folder, registry):
    serve()
    folder.write("a.hl7", FILE_HEADER, vxu("M1"))
    folder.write("b.hl7", vxu("M2"))
    folder.wait_until_sent("b.hl7")
    assert registry.control_ids == ["M2"]
    folder.write("a.hl7", FILE_TRAILER)
    folder.wait_until_sent("a.hl7")
    assert registry.control_ids == ["M2", "M1"]


@pytest.mark.parametrize("opened", ["before smm starts", "while it runs"])
def test_a_file_open_for_writing_waits(smm, folder, registry, opened):
    if opened == "while it runs":
        smm.daemon(folder)
        folder.wait_for_marker("smm-is-waiting")
    with open(folder.request / "a.hl7", "wb", buffering=0) as file:
        file.write(vxu("M1"))
        if opened == "before smm starts":
            smm.daemon(folder)
            wait_until(lambda: "a.hl7" in folder.log)
        assert stays_true(lambda: not registry.requests)
        file.write(b"NTE|1||late\r")
    folder.wait_until_sent("a.hl7")
    assert registry.messages == [vxu("M1", "NTE|1||late")]


@needs_root
def test_without_a_lease_a_write_with_no_close_still_tells(smm, serve, folder, registry, scratch):
    give(folder.path, NOBODY)
    serve(**as_nobody(smm, scratch))
    with open(folder.request / "a.hl7", "wb", buffering=0) as file:
        file.write(vxu("M1"))
        assert stays_true(lambda: not registry.requests)
    folder.wait_until_sent("a.hl7")


def test_complete_envelopes_and_renamed_files_go_at_once(serve, folder, registry):
    serve({"Settle Time": "1h"})
    folder.write("a.hl7", enveloped(vxu("M1")))
    folder.drop("b.hl7", vxu("M2"))
    folder.write("c.hl7.part", vxu("M3")).rename(folder.request / "c.hl7")
    folder.wait_until_sent("a.hl7", "b.hl7", "c.hl7")
    assert registry.control_ids == ["M1", "M2", "M3"]


def test_a_settling_file_holds_back_later_names_for_two_seconds(serve, folder, registry):
    serve({"Settle Time": None})
    written = time.monotonic()
    folder.write("b.hl7", vxu("M2"))
    folder.drop("c.hl7", vxu("M3"))
    folder.drop("a.hl7", vxu("M1"))
    folder.wait_until_sent("a.hl7", "b.hl7", "c.hl7")
    assert registry.control_ids == ["M1", "M2", "M3"]
    assert registry.requests[1].time >= written + 2 - TICK


def test_each_change_starts_the_settle_time_again(serve, folder, registry):
    serve({"Settle Time": "3s"})
    folder.write("a.hl7", vxu("M1"))
    assert stays_true(lambda: not registry.requests, 0.5)
    written = time.monotonic()
    folder.write("a.hl7", b"NTE|1||late\r")
    folder.wait_until_sent("a.hl7")
    assert registry.messages == [vxu("M1", "NTE|1||late")]
    assert registry.requests[0].time >= written + 3 - TICK


def test_once_waits_out_the_settle_time(smm, folder, registry):
    folder.configure({"Settle Time": "2s"})
    written = time.monotonic()
    folder.write("a.hl7", vxu("M1"))
    assert smm.once(folder).status == ALL_ACCEPTED
    assert registry.requests[0].time >= written + 2 - TICK


def test_a_file_dated_in_the_future_still_goes(smm, folder, registry):
    tomorrow = time.time() + 86400
    os.utime(folder.write("a.hl7", vxu("M1")), (tomorrow, tomorrow))
    assert smm.once(folder).status == ALL_ACCEPTED
    assert registry.control_ids == ["M1"]


@needs_root
def test_another_users_file_settles_for_longer(smm, folder, registry, scratch):
    folder.configure({"Settle Time": None})
    folder.write("a.hl7", vxu("M1"))
    give(folder.path, NOBODY)
    folder.write("b.hl7", vxu("M2"))
    smm.daemon(folder, **as_nobody(smm, scratch))
    folder.wait_until_sent("a.hl7")
    assert stays_true(lambda: registry.control_ids == ["M1"], 2)


def append(*parts):
    return lambda folder: folder.write("a.hl7", *parts)


@pytest.mark.parametrize(
    "change, queued",
    [
        (append(vxu("N1")), [vxu("N1")]),
        (append(b"NTE|1||late\r", vxu("N1")), [vxu("M2", "NTE|1||late"), vxu("N1")]),
        (lambda folder: folder.drop("a.hl7", *vxus(3, "N")), vxus(3, "N")),
        (lambda folder: (folder / "request/a.hl7").write_bytes(vxu("M1") + vxu("N2")),
         [vxu("M1"), vxu("N2")]),
    ],
    ids=["appended", "continued", "replaced", "overwritten"],
)
def test_a_change_made_during_sending_is_queued_anew(smm, folder, registry, change, queued):
    registry.stall_at("M1")
    folder.drop("a.hl7", *vxus(2))
    smm.daemon(folder)
    wait_until(lambda: registry.requests)
    change(folder)
    registry.release()
    wait_until(lambda: len(registry.requests) >= 2 + len(queued) and not folder.names("request"))
    assert registry.messages == vxus(2) + queued
    assert folder.read("sent/a.hl7") == folder.read("backup/a.hl7") == b"".join(vxus(2))


def drop_files_to_hold(folder, scratch):
    held = ["a.tmp", "b.part", "c.filepart", "d.hl7~"]
    for name in held + [".hidden.hl7"]:
        folder.drop(name, vxu("H1"))
    (scratch / "outside.hl7").write_bytes(vxu("H2"))
    (folder.request / "link.hl7").symlink_to(scratch / "outside.hl7")
    os.mkfifo(folder.request / "pipe.hl7")
    (folder.request / "subfolder").mkdir()
    folder.drop("empty.hl7")
    folder.drop("letter.txt", b"Dear registry,\n")
    folder.drop("no-message.hl7", enveloped())
    return held + ["link.hl7", "pipe.hl7", "subfolder", "empty.hl7", "letter.txt", "no-message.hl7"]


def test_held_files_stay_and_are_logged_once(smm, folder, registry, scratch):
    held = drop_files_to_hold(folder, scratch)
    daemon = smm.daemon(folder)
    for control_id in ["M1", "M2", "M3"]:
        folder.drop("z.hl7", vxu(control_id))
        folder.wait_until_sent("z.hl7")
    folder.wait_for_marker("smm-is-waiting")
    wait_until(lambda: all(name in folder.log for name in held))
    daemon.stop()
    assert registry.control_ids == ["M1", "M2", "M3"]
    assert folder.names("request") == sorted(held + [".hidden.hl7"])
    for name in held:
        assert sum(name in line for line in folder.log.splitlines()) == 1
    assert ".hidden" not in folder.log


@needs_root
def test_an_unreadable_file_is_held_until_it_can_be_read(smm, folder, registry, scratch):
    unreadable = folder.drop("a.hl7", vxu("M1"))
    folder.drop("b.hl7", vxu("M2"))
    give(folder.path, NOBODY)
    unreadable.chmod(0)
    assert smm.once(folder, **as_nobody(smm, scratch)).status == REJECTED_OR_HELD
    assert "Permission denied" in folder.log
    unreadable.chmod(0o600)
    assert smm.once(folder, **as_nobody(smm, scratch)).status == ALL_ACCEPTED
    assert registry.control_ids == ["M2", "M1"]
