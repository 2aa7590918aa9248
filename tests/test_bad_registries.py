"""Whatever a registry does, only its acknowledgement of a message counts as delivery."""

import itertools
import threading

import pytest

from harness import replies
from harness.folder import Folder
from harness.memory import once_under_cap
from harness.messages import ack, vxu, vxus
from harness.process import ALL_ACCEPTED, SETUP_PROBLEM, TRY_LATER
from harness.replies import HANG_UP, Reply, dripping, endless, fault, raw, returning
from harness.waiting import BRIEF, DEADLINE, wait_until

HEAD, BODY = replies.on_the_wire(returning(ack("M2")))
OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
LOGIN_PAGE = b"<!DOCTYPE html><html><form><input name=user><input type=password></form></html>"

# What the registry answers to M2, the exit status, and words that the log must then hold.
MISDEEDS = {
    "hangs up": (HANG_UP, TRY_LATER, "connection broke"),
    "never answers": (dripping(b"", b"H", pause=600), TRY_LATER, "timed out"),
    "drips its head": (dripping(b"", HEAD + BODY), TRY_LATER, "timed out"),
    "drips its body": (dripping(HEAD, BODY), TRY_LATER, "timed out"),
    "endless body": (endless(OK + b"\r\n" + BODY, b" " * 2**16), SETUP_PROBLEM, "too large"),
    "endless chunks": (
        endless(CHUNKED, b"10000\r\n" + b"x" * 2**16 + b"\r\n"), SETUP_PROBLEM, "too large"
    ),
    "endless headers": (endless(OK, b"X-Filler: " + b"x" * 999 + b"\r\n"), SETUP_PROBLEM, "large"),
    "endless header": (endless(OK + b"X-Filler: ", b"x" * 2**12), SETUP_PROBLEM, "too large"),
    "endless 100s": (endless(b"", b"HTTP/1.1 100 Continue\r\n\r\n" * 99), SETUP_PROBLEM, "large"),
    "cut in the head": (raw(HEAD[:30]), TRY_LATER, "cut short"),
    "cut after the head": (raw(HEAD), TRY_LATER, "cut short"),
    "cut before the last byte": (raw(HEAD, BODY[:-1]), TRY_LATER, "cut short"),
    "cut with no length": (raw(OK, b"\r\n", BODY[: BODY.index(b"</ret")]), TRY_LATER, "cut short"),
    "no last chunk": (raw(CHUNKED, b"%x\r\n" % len(BODY), BODY, b"\r\n"), TRY_LATER, "cut short"),
    "not HTTP": (raw(b"220 mail ready\r\n"), SETUP_PROBLEM, "not a web server"),
    "login page": (Reply(200, LOGIN_PAGE, "text/html"), SETUP_PROBLEM, "login page"),
    "empty body": (Reply(), SETUP_PROBLEM, "is empty"),
    "no content": (Reply(204), SETUP_PROBLEM, "is empty"),
    "empty answer": (returning(b""), SETUP_PROBLEM, "is empty"),
    "fault with 200": (fault(status=200), TRY_LATER, "SOAP fault"),
    "ACK with 500": (returning(ack("M2"), status=500), TRY_LATER, "HTTP 500"),
    "echo": (returning(vxu("M2")), SETUP_PROBLEM, "no MSA"),
    "earlier message's ACK": (returning(ack("M1")), SETUP_PROBLEM, "another control id"),
    "next message's refusal": (returning(ack("M3", "AR")), SETUP_PROBLEM, "another control id"),
}
SLOW = ["never answers", "drips its head", "drips its body"]


def acknowledged(folder):
    return [line[7:].decode() for line in folder.read("response/a.hl7").split(b"\r")
            if line.startswith(b"MSA|AA|")]


def assert_all_went_once(folder):
    assert folder.names("request") == []
    assert folder.read("sent/a.hl7") == b"".join(vxus(3))
    assert acknowledged(folder) == ["M1", "M2", "M3"]
    assert [line["control_id"] for line in folder.history] == ["M1", "M2", "M3"]


@pytest.mark.parametrize("name", MISDEEDS)
def test_a_misdeed_in_mid_file_loses_nothing(smm, folder, registry, name):
    reply, status, words = MISDEEDS[name]
    folder.configure(BRIEF if name in SLOW else {})
    registry.answer = replies.failing("M2", reply=reply)
    folder.drop("a.hl7", *vxus(3))
    assert once_under_cap(smm, folder).status == status
    assert words in folder.log
    assert set(registry.control_ids) == {"M1", "M2"}
    assert acknowledged(folder) == ["M1"]

    registry.answer = replies.accept
    assert smm.once(folder).status == ALL_ACCEPTED
    assert_all_went_once(folder)


def test_a_reply_may_end_with_a_bare_hang_up(smm, folder, registry):
    registry.answer = replies.failing("M2", reply=raw(OK, b"\r\n", BODY))
    folder.drop("a.hl7", *vxus(3))
    assert smm.once(folder).status == ALL_ACCEPTED
    assert_all_went_once(folder)


def test_a_late_answer_is_credited_to_no_other_try(smm, folder, registry):
    folder.configure({"Timeout": "1s", "Match Control Id": "no"})
    retried = threading.Event()

    def answer(request):
        if len(registry.requests) == 1:
            retried.wait(DEADLINE)
            return replies.reject(request)
        retried.set()
        return replies.accept(request)

    registry.answer = answer
    folder.drop("a.hl7", *vxus(3))
    smm.daemon(folder)
    folder.wait_until_sent("a.hl7")
    assert_all_went_once(folder)
    late, *others = registry.requests
    assert all(request.connection is not late.connection for request in others)
    assert "possible duplicate" in folder.log


def test_a_second_answer_is_not_credited_to_the_next_message(smm, folder, registry):
    folder.configure({"Match Control Id": "no"})
    first, second = (b"".join(replies.on_the_wire(returning(ack("M1", code))))
                     for code in ["AA", "AR"])
    registry.answer_first(dripping(first + second, b"H", pause=2))
    folder.drop("a.hl7", *vxus(3))
    smm.daemon(folder)
    folder.wait_until_sent("a.hl7")
    assert_all_went_once(folder)


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_a_redirect_is_not_followed(smm, folder, registry, new_registry, status):
    elsewhere = new_registry()
    registry.answer = lambda request: replies.accept(
        request, status=status, headers={"Location": elsewhere.url}
    )
    folder.drop("a.hl7", vxu("M1"))
    assert smm.once(folder).status == SETUP_PROBLEM
    assert elsewhere.connections == [] and folder.history == []
    assert "redirect" in folder.log


@pytest.mark.parametrize("flaw", [{"host": "other.invalid"}, {"expired": True}], ids=str)
def test_messages_wait_out_a_bad_certificate(smm, root, authority, new_registry, registry, flaw):
    untrusted = new_registry(certificate=authority.issue(**flaw))
    folder = Folder(root / "clinic", untrusted, {"Retry Schedule": "10ms"})
    folder.drop("a.hl7", *vxus(3))
    smm.daemon(folder)
    folder.wait_for_marker("smm-has-setup-problem")
    folder.configure({"URL": registry.url})
    folder.wait_until_sent("a.hl7")
    assert untrusted.requests == []
    assert_all_went_once(folder)


BLAMING = ["login page", "empty body", "fault with 200", "ACK with 500", "echo"]


@pytest.mark.parametrize("names", [BLAMING, [*BLAMING, "hangs up", "cut after the head"]], ids=len)
def test_a_registry_that_fails_on_all_gets_nothing_rejected(smm, folder, registry, names):
    folder.configure({"Retry Schedule": "5ms"})
    failures = itertools.cycle(MISDEEDS[name][0] for name in names)
    registry.answer = lambda request: next(failures)
    folder.drop("a.hl7", *vxus(3))
    smm.daemon(folder)
    wait_until(lambda: len(registry.requests) >= 40)
    assert folder.history == []
    registry.answer = replies.accept
    folder.wait_until_sent("a.hl7")
    assert_all_went_once(folder)


@pytest.mark.parametrize("name", ["login page", "fault with 200", "earlier message's ACK"])
def test_a_registry_that_fails_on_one_gets_only_that_rejected(smm, folder, registry, name):
    folder.configure({"Retry Schedule": "5ms"})
    registry.answer = replies.failing("M2", reply=MISDEEDS[name][0])
    folder.drop("a.hl7", *vxus(4))
    smm.daemon(folder)
    folder.wait_until_sent("a.hl7")
    assert folder.rejected("a.rejected.hl7")[0] == vxu("M2")
    assert acknowledged(folder) == ["M1", "M3", "M4"]


@pytest.mark.parametrize("reply", [
    Reply(500, fault().body.replace(b"raised a fault", b"is stuck on <!---->Quillfeather")),
    Reply(500, fault().body.replace(b"</e:Detail>", b"<a><b>Quillfeather</b></a></e:Detail>")),
    Reply(503, b"<html><p>Record of <b>Quillfeather</b> is locked", "text/html"),
    returning(ack("other", "AE", "Quillfeather has no birth date")),
], ids=["fault", "fault's detail", "page", "another's ACK"])
def test_words_about_another_patient_go_only_to_the_reply_file(smm, folder, registry, reply):
    folder.configure({"Trace": "medium"})
    registry.answer = lambda request: reply
    folder.drop("a.hl7", vxu("M1"))
    result = smm.once(folder)
    status = smm.run("status", "--json", folder).stdout
    trace = folder.read("smm.trace.txt").decode()
    assert "Quillfeather" not in folder.log + status + trace + result.stdout + result.stderr
    assert "words are in smm.reply.txt" in folder.log and "smm.reply.txt" in status
    assert b"Quillfeather" in folder.read("smm.reply.txt")
    assert (folder / "smm.reply.txt").stat().st_mode & 0o777 == 0o660
