"""What appears in a connection's folder as files are sent."""

import datetime
import os
import re

import pytest

from harness import replies
from harness.clock import zone_at_noon
from harness.folder import PASSWORD, Folder
from harness.messages import FAMILY_NAME, ack, enveloped, message, qbp, vxu, vxus
from harness.process import ALL_ACCEPTED
from harness.waiting import wait_until


@pytest.mark.smoke
def test_a_file_is_sent_and_leaves_its_copies(smm, folder, registry):
    messages = vxus(3)
    original = enveloped(*messages).replace(b"\r", b"\r\n")
    folder.drop("a.hl7", original)
    assert smm.once(folder).status == ALL_ACCEPTED
    assert registry.messages == messages
    assert folder.names("request") == []
    assert folder.read("backup/a.hl7") == original
    assert folder.read("sent/a.hl7") == b"".join(messages)
    assert folder.read("response/a.hl7") == ack("M1") + ack("M2") + ack("M3")
    assert folder.names("update") == []
    assert folder.markers == ["smm-is-waiting"]
    assert folder.read("smm-is-waiting") == b""
    assert {"smm.lock", ".smm"} <= set(folder.names())


def test_files_go_in_byte_order_of_their_names(smm, folder, registry):
    names = ["10", "9", "B", "_", "a", "a b", "é"]
    for number, name in reversed(list(enumerate(names))):
        folder.drop(name, vxu(f"M{number}"))
    smm.once(folder)
    assert registry.control_ids == [f"M{number}" for number in range(len(names))]


def test_the_request_folder_is_made_if_missing(smm, folder):
    folder.request.rmdir()
    assert smm.once(folder).status == ALL_ACCEPTED
    assert folder.request.is_dir()


def test_existing_folders_with_plural_names_are_used(smm, root, registry):
    folder = Folder(root / "clinic", registry, request="requests")
    (folder / "responses").mkdir()
    (folder / "updates").mkdir()
    registry.answer_first(replies.returning(ack("M1") + vxu("U1")))
    folder.drop("a.hl7", vxu("M1"))
    smm.once(folder)
    assert folder.read("responses/a.hl7") == ack("M1")
    assert folder.read("updates/a.hl7") == vxu("U1")
    assert not {"request", "response", "update"} & set(folder.names())


def test_a_file_stays_until_its_outputs_are_complete(smm, folder, registry):
    registry.stall_at("M3")
    request = folder.drop("a.hl7", *vxus(3))
    smm.daemon(folder)
    wait_until(lambda: "M3" in registry.control_ids)
    folder.wait_for_marker("smm-is-sending")
    assert request.exists()
    registry.release()
    folder.wait_until_sent("a.hl7")
    assert folder.read("sent/a.hl7") == b"".join(vxus(3))
    assert folder.read("response/a.hl7").count(b"MSA|") == 3
    folder.wait_for_marker("smm-is-waiting")


def test_work_holds_one_file_for_each_unsent_message(smm, folder, registry):
    registry.stall_at("M3")
    folder.drop("a.hl7", *vxus(4))
    folder.drop("b.hl7", vxu("N1"))
    smm.daemon(folder)
    backlog = ["a.hl7-m00003", "a.hl7-m00004", "b.hl7-m00001"]
    wait_until(lambda: folder.names("request/.work") == backlog)
    wait_until(lambda: folder.read("request/.work/a.hl7-m00004") == vxu("M4"))
    registry.release()
    wait_until(lambda: folder.names("request") == [])


def test_work_is_only_a_view(smm, folder, registry):
    registry.answer_first(replies.web_page(503))
    folder.drop("a.hl7", *vxus(2))
    smm.once(folder)
    assert folder.names("request/.work") == ["a.hl7-m00001", "a.hl7-m00002"]
    (folder / "request/.work/a.hl7-m00002").unlink()
    assert smm.once(folder).status == ALL_ACCEPTED
    assert folder.read("sent/a.hl7") == b"".join(vxus(2))
    assert folder.names("request") == []


def test_the_backup_comes_before_anything_is_sent(smm, folder, registry):
    backups = []

    def look_then_accept(request):
        backups.append(folder.read("backup/a.hl7"))
        return replies.accept(request)

    registry.answer = look_then_accept
    folder.drop("a.hl7", vxu("M1"))
    smm.once(folder)
    assert backups == [vxu("M1")]


def test_files_are_backed_up_while_sending_fails(smm, root, new_registry):
    folder = Folder(root / "clinic", new_registry(listening=False), {"Retry Schedule": "1h"})
    folder.drop("a.hl7", vxu("M1"))
    smm.daemon(folder)
    folder.wait_for_marker("smm-has-problem")
    folder.drop("b.hl7", vxu("M2"))
    wait_until(lambda: folder.read("backup/b.hl7") == vxu("M2"))
    assert folder.read("backup/a.hl7") == vxu("M1")


def test_a_name_used_before_gets_the_same_number_in_every_folder(smm, folder):
    smm.daemon(folder)
    for name, control_id in [("a.hl7", "M1"), ("a(2).hl7", "M2"), ("a(3).hl7", "M3")]:
        folder.drop("a.hl7", vxu(control_id))
        folder.wait_until_sent("a.hl7")
        assert folder.read(f"backup/{name}") == folder.read(f"sent/{name}") == vxu(control_id)
        assert folder.read(f"response/{name}") == ack(control_id)
    assert folder.read("sent/a.hl7") == vxu("M1")


@pytest.mark.parametrize("taken", ["backup", "sent", "response", "update"])
def test_nothing_is_overwritten(smm, folder, taken):
    (folder / taken).mkdir()
    (folder / taken / "a.hl7").write_bytes(b"older")
    folder.drop("a.hl7", vxu("M1"))
    smm.once(folder)
    assert folder.read(f"{taken}/a.hl7") == b"older"
    assert folder.read("backup/a(2).hl7") == folder.read("sent/a(2).hl7") == vxu("M1")


def test_a_name_that_would_grow_too_long_is_shortened(smm, folder, registry):
    name = "n" * 251 + ".hl7"
    registry.answer = replies.rejecting("M2")
    for control_id in ["M1", "M2"]:
        folder.drop(name, vxu(control_id))
        smm.once(folder)
    assert folder.names("backup") == folder.names("sent") == folder.names("response")
    assert {folder.read(f"sent/{name}") for name in folder.names("sent")} == set(vxus(2))
    (rejected,) = folder.names("request")
    assert ".rejected" in rejected
    assert folder.rejected(rejected)[0] == vxu("M2")


def test_a_name_need_not_be_text(smm, folder, registry):
    name = os.fsdecode(b'caf\xe9 "1"\n.hl7')
    folder.drop(name, vxu("M1"))
    assert smm.once(folder).status == ALL_ACCEPTED
    assert folder.read(f"sent/{name}") == vxu("M1")
    assert [line["control_id"] for line in folder.history] == ["M1"]


def test_the_answer_to_a_query_goes_to_response(smm, folder, registry):
    answer = message("RSP^K11^RSP_K11", "R1", "MSA|AA|Q1", "QAK|T1|OK", "PID|1||P1^^^IIS^SR")
    registry.answer_first(replies.returning(answer))
    folder.drop("q.hl7", qbp("Q1"))
    assert smm.once(folder).status == ALL_ACCEPTED
    assert folder.read("response/q.hl7") == answer
    assert folder.names("update") == []


def test_returned_vaccinations_go_only_to_update(smm, folder, registry):
    registry.answer_first(
        replies.returning(vxu("U1") + ack("M1") + vxu("U2")),
        replies.returning(ack("M2") + vxu("U3")),
    )
    folder.drop("a.hl7", *vxus(2))
    smm.once(folder)
    assert folder.read("update/a.hl7") == b"".join(vxus(3, "U"))
    assert folder.read("response/a.hl7") == ack("M1") + ack("M2")


def test_history_has_a_line_for_each_outcome(smm, folder, registry):
    registry.answer = replies.rejecting("M2")
    registry.answer_first(replies.web_page(503), replies.web_page(503))
    folder.drop("a.hl7", *vxus(2))
    smm.daemon(folder, environment=zone_at_noon())
    wait_until(lambda: len(folder.history) == 2)
    keys = ["file", "ordinal", "control_id", "verdict", "tries"]
    assert [[line[key] for key in keys] for line in folder.history] == [
        ["a.hl7", 1, "M1", "accepted", 3],
        ["a.hl7", 2, "M2", "rejected", 1],
    ]
    line = folder.history[1]
    assert "PM2" in line["ordering_key"] and "CLINIC" in line["ordering_key"]
    assert "Date of birth is not valid" in line["reason"]
    assert line["destination"]
    assert folder.names("history")[-1] == f"{datetime.date.fromisoformat(line['time'][:10])}.jsonl"


def test_the_test_folder_is_left_alone(smm, folder, registry):
    (folder / "test").mkdir()
    (folder / "test/a.hl7").write_bytes(vxu("M1"))
    smm.once(folder)
    assert registry.requests == []
    assert folder.names("test") == ["a.hl7"]


def test_the_log_is_headed_by_label_version_and_url(smm, folder, registry):
    folder.drop("a.hl7", vxu("M1"))
    smm.once(folder)
    version = re.search(r"\d+\.\d+\S*", smm.run("--version").stdout)[0]
    heading = folder.log[: folder.log.index("a.hl7")]
    assert "Test registry" in heading and version in heading and registry.url in heading


def test_the_log_holds_no_password_and_no_patient(smm, folder, registry):
    folder.configure({"URL": registry.url.replace("//", "//user:url-secret@")})
    registry.answer = lambda request: replies.reject(request, f"{FAMILY_NAME} is unknown")
    registry.answer_first(replies.Reply(503, f"{PASSWORD} {FAMILY_NAME}".encode(), "text/plain"))
    folder.drop("a.hl7", vxu("M1"))
    said = smm.once(folder).stderr + smm.once(folder).stderr + folder.log
    assert registry.control_ids == ["M1", "M1"]
    for secret in ["s3cret", "url-secret", FAMILY_NAME, "PM1"]:
        assert secret not in said


def test_the_log_is_bounded(smm, folder):
    size = 64 * 2**20
    with open(folder / "smm.log.txt", "wb") as log:
        log.truncate(size)
    folder.drop("a.hl7", vxu("M1"))
    smm.once(folder)
    assert (folder / "smm.log.txt").stat().st_size < size
    assert "Test registry" in folder.log


def test_old_markers_give_way_to_one(smm, folder):
    for marker in ["smm-is-sending", "smm-has-problem", "smm-is-stopped"]:
        (folder / marker).touch()
    smm.once(folder)
    assert folder.markers == ["smm-is-waiting"]
