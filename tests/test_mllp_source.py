"""Source: MLLP and Source: TCP, as senders see them."""

import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import hl7
import pytest
from hl7.client import MLLPClient

from harness import replies
from harness.messages import FAMILY_NAME, ack, enveloped, message, qbp, split, vxu, vxus
from harness.mllp import frame
from harness.senders import ListeningFolder, client_tls, server_keys, verdicts
from harness.waiting import stays_true, wait_until


@pytest.fixture
def listening(smm, root, registry):
    def start(settings=None, source="MLLP", **options):
        return ListeningFolder(root / "in", registry, source, settings, **options).start(smm)
    return start


def asking(control_id, commit, application, *segments):
    return vxu(control_id, *segments).replace(
        b"|2.5.1\r", f"|2.5.1|||{commit}|{application}\r".encode(), 1)


def answers_before_next(sender, *messages):
    """The verdicts of each frame that answers, up to the ACK of a later message."""
    sender.write(frame(*messages), frame(vxu("END")))
    return list(iter(lambda: ", ".join(verdicts(sender.read_frame())), "AA END"))


def test_python_hl7_gets_its_ack_and_the_registry_the_message(listening, registry):
    folder = listening()
    with MLLPClient("127.0.0.1", folder.port) as client:
        answer = hl7.parse(client.send_message(vxu("M1")).strip(b"\x0b\x1c\r").decode())
    assert [answer[f"MSH.F{number}"] for number in (3, 4, 5, 6, 9, 11, 12)] == [
        "IIS", "STATE", "EHR", "CLINIC", "ACK", "P", "2.5.1"]
    assert (answer["MSA.F1"], answer["MSA.F2"]) == ("AA", "M1")
    wait_until(lambda: registry.messages == [vxu("M1")])


def test_msh_15_and_16_choose_the_acks(listening):
    folder = listening({"Max Message Size": "1K"}, inbox=True)
    cases = [  # MSH-15, MSH-16, if stored, if refused
        ("", "", "AA", "AR"), ("NE", "AL", "AA", "AR"), ("ER", "AL", "AA", "CR"),
        ("AL", "AL", "CA AA", "CR"), ("AL", "NE", "CA", "CR"), ("AL", "", "CA", "CR"),
        ("SU", "NE", "CA", ""), ("SU", "ER", "CA", "AR"), ("ER", "ER", "", "CR"),
        ("NE", "SU", "AA", ""), ("NE", "NE", "", ""),
    ]
    with folder.connect() as sender:
        for commit, application, *expected in cases:
            for codes, padding in zip(expected, ["NTE|1", "NTE|" + "x" * 2000]):
                answers = answers_before_next(sender, asking("M", commit, application, padding))
                assert answers == [f"{code} M" for code in codes.split()], (commit, application)
    wait_until(lambda: len(split(folder.received)) == 3 * len(cases))


def test_frames_may_be_split_anywhere_among_stray_bytes(listening):
    folder = listening(inbox=True)
    with folder.connect() as sender:
        for byte in b"\0junk\r\n" + frame(vxu("M1")) + b"\x1c\r\n\x0bMSH|cut" + frame(vxu("M2")):
            sender.write(bytes([byte]))
        assert [verdicts(sender.read_frame()) for _ in "12"] == [["AA M1"], ["AA M2"]]
    wait_until(lambda: folder.received == vxu("M1") + vxu("M2"))


def test_a_sender_that_pipelines_and_half_closes_has_every_answer_in_order(listening):
    folder = listening(inbox=True)
    messages = vxus(1000)
    with folder.connect() as sender:
        def write():
            sender.write(*map(frame, messages))
            sender.socket.shutdown(socket.SHUT_WR)

        threading.Thread(target=write).start()
        answers = [verdicts(answer) for answer in iter(sender.read_frame, None)]
    assert answers == [[f"AA M{number}"] for number in range(1, 1001)]
    wait_until(lambda: folder.received == b"".join(messages))


def test_a_tls_sender_that_reads_late_loses_no_answer(listening, authority):
    folder = listening(server_keys(authority), inbox=True)
    # The answers are far larger than the frames, and than the socket's buffers.
    with folder.connect(tls=client_tls(authority)) as sender:
        sender.write(frame() * 30000, frame(vxu("M1")))
        assert stays_true(lambda: folder.daemon.running, 0.3)
        assert all(b"MSA|AR" in sender.read_frame() for _ in range(30000))
        assert verdicts(sender.read_frame()) == ["AA M1"]


def test_several_messages_a_batch_and_an_ack(listening):
    folder = listening(inbox=True)
    with folder.connect() as sender:
        assert answers_before_next(sender, ack("X")) == []
        assert verdicts(sender.ask(vxu("M1"), ack("X"), vxu("M2"))) == ["AA M1", "AA M2"]
        [batch] = hl7.parse_file(sender.ask(enveloped(vxu("M3"), vxu("M4"))).decode())
        assert [answer["MSA.F2"] for answer in batch] == ["M3", "M4"]
        assert str(batch.trailer) == "BTS|2"
        odd = vxu("M5").replace(b"|", b"#").replace(b"\r", b"\n").replace(b"#M5#", b"#A|B#")
        assert verdicts(sender.ask(b"\xef\xbb\xbf", odd)) == ["AA A\\F\\B"]


def test_a_bad_frame_is_refused_with_its_cause_and_the_next_is_taken(listening):
    folder = listening({"Max Message Size": "64K"}, inbox=True)
    with folder.connect() as sender:
        assert b"MSA|AR||it holds no HL7 message" in sender.ask(b"hello")
        assert b"MSA|AR|BIG|it is larger than Max" in sender.ask(vxu("BIG", "NTE|" + "x" * 10**7))
        assert b"more than 10,000 messages" in sender.ask(b"MSH|\r" * 10001)
        assert verdicts(sender.ask(vxu("M1"))) == ["AA M1"]
    wait_until(lambda: folder.received == vxu("M1"))
    folder.daemon.stop()
    assert "larger than Max" in folder.log and FAMILY_NAME not in folder.log


def test_large_frames_beyond_the_memory_allowance_all_arrive(listening):
    folder = listening(inbox=True)

    def send(number):
        with folder.connect() as sender:
            sender.write(b"\x0b", vxu(f"M{number}"), b"NTE|", b"x" * 10**7)
            sender.write(b"\r\x1c\r")
            return verdicts(sender.read_frame())

    with ThreadPoolExecutor(5) as pool:
        assert list(pool.map(send, range(5))) == [[f"AA M{number}"] for number in range(5)]


def test_max_waiting_holds_a_sender_back_without_refusing(listening, registry):
    registry.stall_at("M1")
    folder = listening({"Max Waiting": 2})
    answers = []

    def send():
        with folder.connect() as sender:
            for text in vxus(20):
                answers.extend(verdicts(sender.ask(text)))

    thread = threading.Thread(target=send)
    thread.start()
    wait_until(lambda: registry.control_ids == ["M1"] and len(answers) >= 2)
    assert stays_true(lambda: len(answers) < 20, 0.5)
    registry.release()
    thread.join()
    assert answers == [f"AA M{number}" for number in range(1, 21)]
    wait_until(lambda: registry.messages == vxus(20))


def test_a_repeat_gets_the_first_answer_after_a_restart(smm, root, listening):
    folder = listening({"Duplicate Window": "1h"}, inbox=True)
    with folder.connect() as sender:
        first = sender.ask(vxu("M1"))
    folder.daemon.kill()
    smm.daemon(root)
    other = vxu("M1", name="Other")
    with folder.connect() as sender:
        assert sender.ask(vxu("M1")) == first
        assert sender.ask(other) != first
    wait_until(lambda: folder.received == vxu("M1") + other)


def test_reply_destination_returns_the_registrys_own_words(listening, registry):
    found = message("RSP^K11^RSP_K11", "R1", "MSA|AA|Q1", "QAK|T1|OK")
    registry.answer_first(replies.returning(found), replies.returning(ack("M1", "AE", "No date")))
    folder = listening({"Reply": "destination"})
    with folder.connect() as sender:
        assert sender.ask(qbp("Q1")) == found
        assert sender.ask(vxu("M1")) == ack("M1", "AE", "No date")
        assert answers_before_next(sender, asking("M2", "AL", "AL")) == ["CA M2", "AA M2"]
        assert answers_before_next(sender, asking("M3", "AL", "ER")) == ["CA M3"]


def test_reply_destination_makes_an_ack_if_the_destination_gives_none(listening, registry):
    registry.answer_first(replies.web_page(413))
    with listening({"Reply": "destination"}).connect() as sender:
        answer = sender.ask(vxu("M1"))
    assert verdicts(answer) == ["AE M1"] and b"413" in answer.split(b"\rERR|")[1]


def test_reply_destination_closes_the_connection_if_none_comes(listening, registry):
    registry.stall_at("Q1")
    folder = listening({"Reply": "destination", "Timeout": "300ms"})
    with folder.connect() as sender:
        assert sender.ask(qbp("Q1")) is None
    registry.release()
    folder.daemon.stop()
    assert "without an answer" in folder.log


def test_idle_senders_cost_no_thread(listening):
    folder = listening(inbox=True)
    senders = [folder.connect() for _ in range(100)]
    assert verdicts(senders[-1].ask(vxu("M1"))) == ["AA M1"]
    assert len(os.listdir(f"/proc/{folder.daemon.pid}/task")) < 20
    for sender in senders:
        sender.socket.close()


def test_tcp_answers_each_document_with_a_line(listening):
    folder = listening({"Format": "XML", "Max Message Size": "1K"}, source="TCP", inbox=True)
    first = b'<?xml version="1.0"?>\n<a b="/>"><![CDATA[</a>]]></a>'
    with folder.connect() as sender:
        sender.write(first, b"\r\n<big>", b"x" * 5000, b'</big><cut><?xml version="1.0"?><b/>\n')
        assert [sender.read_until(b"\n") for _ in range(4)] == [
            b"<stored/>",
            b"<refused>it is larger than Max Message Size</refused>",
            b"<refused>another document began before its root element was closed</refused>",
            b"<stored/>"]
        sender.write(b"hello <c/>")
        assert sender.read_until(b"\n").startswith(b"<refused>it is not well-formed XML")
        assert sender.read_until(b"\n") is None
    wait_until(lambda: b"<b/>" in folder.received)
    assert first in folder.received and b"<c/>" not in folder.received
