"""People and scripts at work in the folder while files wait or are being sent."""

import os
import resource

import pytest

from harness import replies
from harness.messages import split, vxu, vxus
from harness.process import ALL_ACCEPTED, REJECTED_OR_HELD, SETUP_PROBLEM, TRY_LATER, limited
from harness.waiting import wait_until


def wait_out_an_outage(smm, folder, registry, *messages, answered=0):
    """Leaves a.hl7 waiting, with that many of its messages sent."""
    registry.answer = lambda request: (
        replies.accept(request) if len(registry.requests) <= answered else replies.web_page(503)
    )
    request = folder.drop("a.hl7", *messages)
    assert smm.once(folder).status == TRY_LATER
    registry.answer = replies.accept
    registry.requests.clear()
    return request


@pytest.mark.parametrize("collect", [os.unlink, lambda path: os.truncate(path, 0)])
def test_replies_go_on_after_the_response_file_is_collected(smm, folder, registry, collect):
    registry.stall_at("M4")
    folder.drop("a.hl7", *vxus(6))
    run = smm.start("run", "--once", folder)
    wait_until(lambda: len(split(folder.read("response/a.hl7"))) == 3)
    collect(folder / "response/a.hl7")
    registry.release()
    assert run.wait().status == ALL_ACCEPTED
    assert [reply[-3:-1] for reply in split(folder.read("response/a.hl7"))] == [b"M4", b"M5", b"M6"]
    assert folder.read("response/a.hl7").startswith(b"MSH")


def test_two_files_that_want_one_output_name_keep_their_order(smm, folder, registry):
    folder.drop("a.hl7", vxu("OLD"))
    smm.once(folder)
    for name, control_id in ("a(2).hl7", "X"), ("a.hl7", "A"), ("b.hl7", "B"):
        folder.drop(name, vxu(control_id))
    assert smm.once(folder).status == ALL_ACCEPTED
    assert registry.control_ids == ["OLD", "X", "A", "B"]
    assert folder.read("sent/a(2).hl7") == vxu("X")
    assert folder.read("sent/a(3).hl7") == folder.read("backup/a(3).hl7") == vxu("A")


@pytest.mark.parametrize("answered", [0, 1])
def test_a_waiting_file_that_is_renamed_is_sent_once(smm, folder, registry, answered):
    request = wait_out_an_outage(smm, folder, registry, *vxus(3), answered=answered)
    request.rename(folder.request / "0-first.hl7")
    assert smm.once(folder).status == ALL_ACCEPTED
    assert registry.messages == vxus(3)[answered:]
    assert folder.read("sent/a.hl7") == b"".join(vxus(3))
    assert folder.names("request") == []


def test_a_removed_backup_is_made_again(smm, folder, registry):
    wait_out_an_outage(smm, folder, registry, *vxus(3), answered=1)
    (folder / "backup/a.hl7").unlink()
    assert smm.once(folder).status == ALL_ACCEPTED
    assert registry.control_ids == ["M2", "M3"]
    assert folder.read("backup/a.hl7") == folder.read("sent/a.hl7") == b"".join(vxus(3))


def test_a_file_whose_backup_and_request_are_both_gone_is_reported(smm, folder, registry):
    wait_out_an_outage(smm, folder, registry, *vxus(3))
    (folder / "backup/a.hl7").unlink()
    folder.drop("a.hl7", *vxus(3, "N"))
    assert smm.once(folder).status == REJECTED_OR_HELD
    assert registry.control_ids == ["N1", "N2", "N3"]
    assert "backup/a.hl7 was removed" in folder.log


def test_one_run_also_sends_what_was_appended_meanwhile(smm, folder, registry):
    registry.stall_at("M1")
    folder.drop("a.hl7", vxu("M1"))
    run = smm.start("run", "--once", folder)
    wait_until(lambda: registry.requests)
    folder.write("a.hl7", vxu("M2"))
    registry.release()
    assert run.wait().status == ALL_ACCEPTED
    assert registry.control_ids == ["M1", "M2"]
    assert folder.names("request") == []


def test_a_new_url_does_not_wait_for_a_server_that_hangs(smm, folder, registry, new_registry):
    other = new_registry()
    registry.stall_at("M1")
    folder.drop("a.hl7", *vxus(2))
    smm.daemon(folder)
    wait_until(lambda: registry.requests)
    folder.configure({"URL": other.url})
    folder.wait_until_sent("a.hl7")
    assert other.control_ids == ["M1", "M2"]


def test_a_file_too_big_to_back_up_does_not_stop_earlier_ones(smm, folder, registry):
    folder.drop("a.hl7", vxu("A"))
    folder.drop("b.hl7", *vxus(6000))
    folder.drop("c.hl7", vxu("C"))
    run = smm.once(folder, **limited(resource.RLIMIT_FSIZE, 500_000))
    assert run.status == TRY_LATER
    assert "cannot back up b.hl7" in run.stderr
    assert registry.control_ids == ["A"]


def test_work_does_not_count_what_overtook_a_stuck_message(smm, folder, registry):
    registry.answer = replies.failing("M1", "M2", "M3", reply=replies.fault())
    folder.drop("a.hl7", *vxus(10))
    wait_until(lambda: smm.once(folder).status == SETUP_PROBLEM)
    unanswered = ["M3"] + [f"M{n}" for n in range(4, 11) if f"M{n}" not in registry.control_ids]
    assert len(unanswered) < 8
    assert folder.names("request/.work") == [f"a.hl7-m{int(id[1:]):05}" for id in unanswered]
