"""Finding connections as they come and go, and stopping."""

import os
import shutil
import signal

import pytest

from harness.folder import Folder
from harness.messages import vxu, vxus
from harness.process import ALL_ACCEPTED
from harness.waiting import wait_until


def send_one(folder, control_id):
    folder.drop("a.hl7", vxu(control_id))
    folder.wait_until_sent("a.hl7")


def test_the_search_is_recursive_but_does_not_enter_a_connection(smm, root, scratch, registry):
    places = {"top": root / "a", "deep": root / "b/c/d", "inner": root / "a/test"}
    for name, path in (places | {"second": scratch / "other"}).items():
        Folder(path, registry).drop("a.hl7", vxu(name))
    (root / "b/loop").symlink_to(root)
    assert smm.once(root, scratch / "other").status == ALL_ACCEPTED
    assert sorted(registry.control_ids) == ["deep", "second", "top"]


@pytest.mark.parametrize("hangup", [False, True], ids=["unprompted", "SIGHUP"])
def test_a_new_connection_needs_no_restart(smm, root, folder, registry, hangup):
    daemon = smm.daemon(root)
    folder.wait_for_marker("smm-is-waiting")
    later = Folder(root / "region/town/clinic", registry)
    if hangup:
        daemon.signal(signal.SIGHUP)
    send_one(later, "M1")
    assert registry.control_ids == ["M1"]


def test_a_connection_whose_config_is_removed_is_let_go(smm, root, folder, registry):
    daemon = smm.daemon(root)
    folder.wait_for_marker("smm-is-waiting")
    folder.config.unlink()
    wait_until(lambda: folder.markers != ["smm-is-waiting"])
    folder.drop("a.hl7", vxu("M1"))
    send_one(Folder(root / "other", registry), "M2")
    assert daemon.running and registry.control_ids == ["M2"]
    folder.configure({})
    folder.wait_until_sent("a.hl7")


def test_a_connection_that_is_moved_and_replaced(smm, root, scratch, folder, registry):
    smm.daemon(root)
    send_one(folder, "M1")
    folder.path.rename(scratch / "archived")
    replacement = Folder(folder.path, registry)
    send_one(replacement, "M2")
    assert replacement.read("sent/a.hl7") == vxu("M2")
    assert os.listdir(scratch / "archived/sent") == ["a.hl7"]


def test_folders_that_staff_delete_come_back(smm, folder):
    smm.daemon(folder)
    send_one(folder, "M1")
    folder.wait_for_marker("smm-is-waiting")
    for name in ["backup", "sent", "response", "request"]:
        shutil.rmtree(folder / name)
    wait_until(folder.request.is_dir)
    send_one(folder, "M2")
    assert [folder.read(f"sent/{name}") for name in folder.names("sent")] == [vxu("M2")]


def test_a_stalled_connection_holds_up_no_other(smm, root, folder, registry):
    registry.stall_at("STUCK")
    folder.drop("a.hl7", vxu("STUCK"))
    other = Folder(root / "other", registry)
    smm.daemon(root)
    wait_until(lambda: registry.requests)
    send_one(other, "M1")
    assert registry.control_ids == ["STUCK", "M1"]
    registry.release()


def test_the_marker_is_confirmed_at_least_once_a_minute(smm, folder):
    smm.daemon(folder)
    folder.wait_for_marker("smm-is-waiting")
    os.utime(folder / "smm-is-waiting", (0, 0))
    wait_until(lambda: (folder / "smm-is-waiting").stat().st_mtime > 0, 65)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_it_cleanly(smm, folder, number):
    daemon = smm.daemon(folder)
    folder.wait_for_marker("smm-is-waiting")
    daemon.signal(number)
    assert daemon.wait().status == 0
    assert folder.markers == ["smm-is-stopped"]


def test_stopping_in_mid_file_repeats_nothing(smm, folder, registry):
    registry.stall_at("M2")
    folder.drop("a.hl7", *vxus(200))
    daemon = smm.daemon(folder)
    wait_until(lambda: len(registry.requests) == 2)
    daemon.signal(signal.SIGTERM)
    registry.release()
    assert daemon.wait().status == 0
    assert smm.once(folder).status == ALL_ACCEPTED
    assert registry.messages == vxus(200)


def test_stopping_does_not_wait_for_a_registry_that_hangs(smm, folder, registry):
    registry.stall_at("M1")
    folder.drop("a.hl7", vxu("M1"))
    daemon = smm.daemon(folder)
    wait_until(lambda: registry.requests)
    assert daemon.stop().status == 0
    assert folder.markers == ["smm-is-stopped"]
    assert "a.hl7" in folder.names("request")


def test_the_log_has_its_heading_first_and_once(smm, folder):
    daemon = smm.daemon(folder)
    folder.wait_for_marker("smm-is-waiting")
    daemon.stop()
    heading, *lines = folder.log.splitlines()
    assert heading.startswith("== ")
    assert [line.split(" ", 1)[1] for line in lines] == ["started", "stopped"]
