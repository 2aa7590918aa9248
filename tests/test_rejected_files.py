"""The file of messages that were not accepted."""

import pytest

from harness import replies
from harness.messages import ack, message, vxu, vxus
from harness.process import ALL_ACCEPTED, REJECTED_OR_HELD
from harness.waiting import wait_until


@pytest.mark.smoke
def test_it_holds_what_was_refused_with_reason_and_reply(smm, folder, registry):
    registry.answer = replies.rejecting("M2", "M4")
    folder.drop("a.hl7", *vxus(4))
    assert smm.once(folder).status == REJECTED_OR_HELD
    assert folder.names("request") == ["a.rejected.hl7"]
    messages, comments = folder.rejected("a.rejected.hl7")
    assert messages == vxu("M2") + vxu("M4")
    assert "--- MSA|AE|M2" in comments and "--- MSA|AE|M4" in comments
    assert folder.read("sent/a.hl7") == b"".join(vxus(4))
    assert folder.read("response/a.hl7").count(b"MSA|") == 4
    assert folder.markers == ["smm-is-waiting"]


@pytest.mark.parametrize(
    "segments, reason",
    [
        (["MSA|AE|M1|From MSA-3", "ERR|||102^From ERR-3^HL70357|E||||From ERR-8"], "From ERR-8"),
        (["MSA|AE|M1|From MSA-3", "ERR|||102^From ERR-3^HL70357|E"], "From ERR-3"),
        (["MSA|AR|M1|From MSA-3"], "From MSA-3"),
    ],
)
def test_the_reason_is_the_most_telling_field(smm, folder, registry, segments, reason):
    registry.answer_first(replies.returning(message("ACK", "R1", *segments)))
    folder.drop("a.hl7", vxu("M1"))
    smm.once(folder)
    _, comments = folder.rejected("a.rejected.hl7")
    assert any(reason in line for line in comments.split("\n") if "|" not in line)


def test_a_name_without_an_extension(smm, folder, registry):
    registry.answer = replies.reject
    folder.drop("a", vxu("M1"))
    smm.once(folder)
    assert folder.names("request") == ["a.rejected"]


def test_renaming_it_sends_exactly_the_original_messages(smm, folder, registry):
    registry.answer = lambda request: replies.returning(
        ack(request.control_id, "AE", "Nguyễn is not Latin-1")
    )
    text = vxu("M1", "NTE|1||two\nlines ", name="Müller", charset="8859/1") + vxu("M2")
    original = text.decode().encode("latin-1")
    folder.drop("a.hl7", original)
    smm.once(folder)
    registry.answer = replies.accept
    (folder.request / "a.rejected.hl7").rename(folder.request / "again.hl7")
    assert smm.once(folder).status == ALL_ACCEPTED
    assert b"".join(registry.messages[:2]) == b"".join(registry.messages[2:]) == text


def test_it_appears_when_its_file_waits_and_is_never_written_again(smm, folder, registry):
    registry.answer = lambda request: (
        replies.reject(request) if request.control_id == "M1" else replies.web_page(503)
    )
    folder.drop("a.hl7", *vxus(3))
    smm.daemon(folder)
    first = wait_until(lambda: folder.read("request/a.rejected.hl7"))
    assert folder.rejected("a.rejected.hl7")[0] == vxu("M1")
    registry.answer = replies.rejecting("M3")
    folder.wait_until_sent("a.hl7")
    assert folder.read("request/a.rejected.hl7") == first
    assert folder.rejected("a(2).rejected.hl7")[0] == vxu("M3")


def test_it_does_not_appear_while_its_file_is_being_sent(smm, folder, registry):
    registry.answer = replies.rejecting("M1")
    registry.stall_at("M2")
    folder.drop("a.hl7", *vxus(2))
    smm.daemon(folder)
    wait_until(lambda: folder.history)
    assert not any(".rejected" in name for name in folder.names("request"))
    registry.release()


def test_rejected_and_reason_files_are_never_sent(smm, folder, registry):
    names = ["a.rejected", "a.rejected - Copy.hl7", "a.rejected.hl7", "b.reason"]
    for name in names:
        folder.drop(name, vxu("M1"))
    assert smm.once(folder).status == ALL_ACCEPTED
    assert registry.requests == []
    assert folder.names("request") == sorted(names)
