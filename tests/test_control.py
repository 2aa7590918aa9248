"""retry, pause, resume, skip and resend, with and without a daemon."""

import fcntl
import os

import pytest

from harness import replies
from harness.messages import vxu, vxus
from harness.process import ALL_ACCEPTED, TRY_LATER, USAGE_ERROR
from harness.users import NOBODY, as_nobody, give, needs_root
from harness.waiting import stays_true, wait_until

DONE, NOT_DONE = 0, 1


@pytest.fixture(params=["daemon", "no daemon"])
def stuck(request, smm, folder, registry):
    """Stuck at M2 of a.hl7, with b.hl7 behind. Gives a function that sends what can be sent."""
    folder.configure({"Retry Schedule": "1h"})
    registry.answer = replies.failing("M2")
    folder.drop("a.hl7", *vxus(4))
    folder.drop("b.hl7", vxu("B1"))
    if request.param == "no daemon":
        assert smm.once(folder).status == TRY_LATER
        return lambda: smm.once(folder)
    smm.daemon(folder)
    folder.wait_for_marker("smm-has-problem")
    return lambda: folder.wait_until_sent("a.hl7", "b.hl7")


def wishes(folder):
    return [name for name in folder.names() if name.startswith(".smm-")]


def test_retry(smm, folder, registry, stuck):
    registry.answer = replies.accept
    assert smm.run("retry", folder).status == DONE
    folder.wait_until_sent("a.hl7", "b.hl7")
    assert registry.control_ids == ["M1", "M2", "M2", "M3", "M4", "B1"]
    assert "smm retry (user " in folder.log and wishes(folder) == []


def test_retry_without_a_daemon_exits_as_a_run_does(smm, folder, registry):
    registry.answer = replies.failing("M1")
    folder.drop("a.hl7", vxu("M1"))
    assert smm.run("retry", folder).status == TRY_LATER


def test_skip_and_resend(smm, folder, registry, stuck):
    run = smm.run("skip", folder)
    assert (run.status, run.stdout) == (DONE, "Set 1 message aside as rejected.\n")
    messages, reasons = folder.rejected("a.rejected.hl7")
    assert messages == vxus(2)[1] and "a person skipped it" in reasons
    stuck()
    assert registry.control_ids == ["M1", "M2", "M3", "M4", "B1"] and wishes(folder) == []

    registry.answer = replies.accept
    assert smm.run("resend", folder.request / "a.rejected.hl7").status == DONE
    stuck()
    assert registry.messages[5:] == [vxus(2)[1]] and folder.names("request") == []


def test_skip_the_rest_of_a_file(smm, folder, registry, stuck):
    assert smm.run("skip", "--file", folder).stdout == "Set 3 messages aside as rejected.\n"
    assert folder.rejected("a.rejected.hl7")[0] == b"".join(vxus(4)[1:])
    stuck()
    assert registry.control_ids == ["M1", "M2", "B1"]
    assert [line["verdict"] for line in folder.history].count("rejected") == 3


def test_skip_twice_while_paused(smm, folder, registry, stuck):
    assert [smm.run(name, folder).status for name in ["pause", "skip", "skip"]] == [DONE] * 3
    assert folder.rejected("a(2).rejected.hl7")[0] == vxus(3)[2]
    folder.wait_for_marker("smm-is-disabled")
    assert registry.control_ids == ["M1", "M2"]
    smm.run("resume", folder)
    stuck()
    assert registry.control_ids == ["M1", "M2", "M4", "B1"]


def test_skip_a_file_that_is_larger_than_the_window_and_never_taken_in(smm, folder, registry):
    folder.write("a.hl7", *(vxu(f"M{number}", "NTE|" + "x" * 200_000) for number in range(50)))
    folder.write("b.hl7", vxu("B1"))
    assert smm.run("skip", "--file", folder).stdout == "Set 50 messages aside as rejected.\n"
    assert registry.requests == []
    smm.once(folder)
    assert registry.control_ids == ["B1"]


@pytest.mark.parametrize("daemon", [False, True])
@pytest.mark.parametrize("faulty", [False, True])
def test_a_skip_that_finds_nothing_to_do_is_not_saved_up(smm, folder, registry, daemon, faulty):
    if faulty:
        folder.configure({"Timeout": "soon"})
        folder.drop("a.hl7", vxu("M1"))
    if daemon:
        smm.daemon(folder)
        folder.wait_for_marker("smm-has-setup-problem" if faulty else "smm-is-waiting")
    run = smm.run("skip", folder)
    assert run.status == NOT_DONE and "nothing was skipped" in run.stderr and wishes(folder) == []
    if faulty:
        folder.configure({"Timeout": None})
    else:
        folder.drop("a.hl7", vxu("M1"))
    smm.once(folder)
    folder.wait_until_sent("a.hl7")
    assert registry.control_ids == ["M1"]


def test_a_skip_spares_the_next_message_if_its_own_is_answered_meanwhile(smm, folder, registry):
    registry.stall_at("M1")
    folder.drop("a.hl7", *vxus(2))
    smm.daemon(folder)
    wait_until(lambda: registry.requests)
    skip = smm.start("skip", folder)
    wait_until(lambda: wishes(folder) == [".smm-skipping"])
    assert stays_true(lambda: skip.running, 0.3)
    registry.release()
    assert skip.wait().status == NOT_DONE
    folder.wait_until_sent("a.hl7")
    assert registry.control_ids == ["M1", "M2"] and folder.names("request") == []


def test_a_skip_gives_up_a_reply_that_never_comes(smm, folder, registry):
    registry.stall_at("M1")
    folder.drop("a.hl7", *vxus(2))
    smm.daemon(folder)
    wait_until(lambda: registry.requests)
    assert smm.run("skip", folder).status == DONE
    messages, reasons = folder.rejected("a.rejected.hl7")
    assert messages == vxus(1)[0] and "may have been delivered" in reasons
    folder.wait_until_sent("a.hl7")
    assert registry.control_ids == ["M1", "M2"]


def test_a_skip_that_is_not_answered_is_withdrawn(smm, folder):
    with open(folder / "smm.lock", "w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        skip = smm.start("skip", folder)
        wait_until(lambda: wishes(folder))
    assert skip.wait().status == NOT_DONE and wishes(folder) == []


def test_a_pause_takes_hold_in_mid_file_and_outlasts_a_restart(smm, folder, registry):
    registry.stall_at("M2")
    folder.drop("a.hl7", *vxus(5))
    daemon = smm.daemon(folder)
    wait_until(lambda: len(registry.requests) == 2)
    assert smm.run("pause", folder).status == DONE
    folder.wait_for_marker("smm-is-disabled")
    registry.release()
    assert daemon.stop().status == 0

    smm.daemon(folder)
    folder.drop("b.hl7", vxu("B1"))
    wait_until(lambda: folder.read("backup/b.hl7"))
    folder.wait_for_marker("smm-is-disabled")
    assert smm.run("retry", folder).status == NOT_DONE
    assert registry.control_ids == ["M1", "M2"]
    assert smm.run("resume", folder).status == DONE
    folder.wait_until_sent("a.hl7", "b.hl7")
    assert registry.messages == [*vxus(5), vxu("B1")]


def test_a_pause_without_a_daemon(smm, folder, registry):
    folder.drop("a.hl7", vxu("M1"))
    smm.run("pause", folder)
    assert folder.markers == ["smm-is-disabled"]
    smm.once(folder)
    assert folder.markers == ["smm-is-disabled"] and registry.requests == []
    assert "paused" in smm.run("status", folder).stdout
    smm.run("resume", folder)
    assert folder.markers == ["smm-is-stopped"]
    assert smm.once(folder).status == ALL_ACCEPTED and registry.control_ids == ["M1"]


def test_resend_overwrites_nothing(smm, folder):
    folder.drop("a.hl7", vxu("NEW"))
    folder.drop("a.rejected.hl7", vxu("OLD"))
    run = smm.run("resend", "a.rejected.hl7", cwd=folder.request)
    assert run.status == DONE and "a(2).hl7" in run.stdout
    assert [folder.read(f"request/{name}") for name in folder.names("request")] == [
        vxu("OLD"), vxu("NEW")]


def test_what_is_refused(smm, root, folder):
    files = [folder.request / name for name in ["a.hl7", "a.rejected.xml.reason", "a.rejected~"]]
    files += [folder / "a.rejected.hl7", root / "request/a.rejected.hl7"]
    for file in files:
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(vxu("M1"))
    (folder.request / "link.rejected.hl7").symlink_to("a.hl7")
    before = sorted(root.rglob("*"))
    for file in [*files, folder.request / "link.rejected.hl7", folder.request / "no.rejected.hl7"]:
        assert smm.run("resend", file).status == NOT_DONE
    for command in ["retry", "pause", "resume", "skip"]:
        assert "not a connection" in smm.run(command, root).stderr
    assert smm.run("pause").status == smm.run("skip", folder, folder).status == USAGE_ERROR
    assert sorted(root.rglob("*")) == before


@needs_root
@pytest.mark.parametrize("command", ["retry", "skip", "pause"])
def test_root_acts_as_the_folders_user(smm, folder, command):
    folder.drop("a.hl7", *vxus(2))
    give(folder.path, NOBODY)
    assert smm.run(command, folder).status == DONE
    assert {path.lstat().st_uid for path in folder.path.rglob("*")} == {NOBODY}
    assert "(user root)" in folder.log


@needs_root
def test_staff_create_nothing_that_the_daemon_could_not_write(smm, scratch, folder):
    staff = 54321
    folder.drop("a.hl7", vxu("M1"))
    give(folder.path, NOBODY)
    os.chown(folder, NOBODY, staff)
    folder.path.chmod(0o2775)
    as_staff = as_nobody(smm, scratch) | {"user": staff, "group": staff}
    for command in ["retry", "skip"]:
        assert "as that user" in smm.run(command, folder, **as_staff).stderr
    assert smm.run("pause", folder, **as_staff).status == DONE
    assert smm.run("resume", folder, **as_staff).status == DONE
    assert smm.once(folder, **as_nobody(smm, scratch)).status == ALL_ACCEPTED
    assert "finished a.hl7" in folder.log
