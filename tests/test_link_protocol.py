"""smm against a peer that knows the link only from doc/link.md."""

import hashlib
import shutil
import socket

import pytest

from harness import link_peer as link
from harness import replies
from harness.folder import Folder
from harness.link_peer import NO_MARK, Peer, frame, item, packet
from harness.messages import ack, vxu, vxus
from harness.process import REJECTED_OR_HELD, TRY_LATER
from harness.senders import NO_DESTINATION, ListeningFolder
from harness.waiting import DEADLINE, wait_until

pytestmark = pytest.mark.skipif(not shutil.which("zstd"), reason="needs the zstd program")

FILE = b"0123456789abcdef"
FIRST, SECOND = (1, b"token--1"), (2, b"token--2")
GOOD = packet(NO_MARK, FIRST, item(FILE, 1, vxu("M1")))


@pytest.fixture
def new_shore(smm, root, registry):
    def make(settings=None, inbox=False):
        return ListeningFolder(root / "shore", registry, "SMM", settings, inbox=inbox).start(smm)
    return make


def call(shore, **hello):
    peer = Peer(socket.create_connection(("127.0.0.1", shore.port)))
    peer.write(link.hello(link.SENDS, **hello))
    return peer


def store(peer, body):
    peer.send("P", body)
    answer = peer.expect("s")
    return answer.number(), answer.mark()


def is_owed(peer, ordinal):
    peer.send("A", link.long_id(FILE, ordinal))
    answer = peer.expect("a")
    owed = answer.number()
    assert answer.rest == link.long_id(FILE, ordinal)
    return owed


def test_outcomes_are_owed_until_they_are_kept(new_shore, registry):
    registry.answer = replies.rejecting("M1")
    shore = new_shore()
    for keeps in [False, True]:
        with call(shore) as peer:
            assert keeps or store(peer, GOOD) == (0, FIRST)
            ((*which, verdict, reason, response, update),) = peer.expect("o").outcomes()
            assert (which, verdict, update) == ([FILE, 1], 2, b"")
            assert b"Date of birth" in reason and b"MSA|AE|M1" in response
            if keeps:
                peer.send("K")
            assert is_owed(peer, 1) != keeps
    assert registry.control_ids == ["M1"]


def test_a_repeat_gets_its_outcome_though_the_first_is_kept_meanwhile(new_shore, registry):
    with call(new_shore()) as peer:
        store(peer, GOOD)
        first = list(peer.expect("o").outcomes())
        assert store(peer, GOOD) == (0, FIRST)
        peer.send("K")
        assert list(peer.expect("o").outcomes()) == first
        assert is_owed(peer, 1)
    assert registry.control_ids == ["M1"]


def test_marks_show_which_end_is_behind(new_shore):
    shore = new_shore(inbox=True)
    m1, m2, m3, m4 = (item(FILE, n, message) for n, message in enumerate(vxus(4), 1))
    with call(shore) as peer:
        assert store(peer, packet(FIRST, SECOND, m4)) == (2, NO_MARK)
        assert store(peer, packet(NO_MARK, FIRST, m1)) == (0, FIRST)
        assert store(peer, packet(FIRST, SECOND, m2)) == (0, SECOND)
        assert store(peer, packet(FIRST, (2, b"restored"), m2, m3)) == (1, (3, b"restored"))
    wait_until(lambda: shore.received == b"".join(vxus(3)))


def test_a_large_message_resumes_and_is_checked(new_shore):
    shore = new_shore({"Format": "FILE"}, inbox=True)
    content = bytes(range(256)) * 300
    last = packet(NO_MARK, FIRST, item(FILE, 1, b"", b"../a.bin", link.IN_PIECES),
                  format_name=b"FILE")

    def resume(peer, held, piece):
        peer.send("L", link.long_id(FILE, 1) + link.number(len(content))
                  + hashlib.sha256(content).digest())
        assert peer.expect("h").number() == held
        peer.send("C", piece)
        assert peer.expect("h").number() == held + len(piece)

    for rest in [content[65536:][::-1], content[65536:]]:
        with call(shore, format_name=b"FILE") as peer:
            resume(peer, 0, content[:65536])
        with call(shore, format_name=b"FILE") as peer:
            resume(peer, 65536, rest)
            peer.send("P", last)
            if content.endswith(rest):
                assert peer.expect("s").number() == 0
            else:
                assert b"do not match its checksum" in peer.expect("R").rest
    wait_until(lambda: shore.received == content)
    assert shore.names("request")[-1].endswith("-a.bin")


def test_a_faulty_packet_is_refused_whole_with_the_cause(new_shore):
    shore = new_shore(inbox=True)
    too_much = GOOD + item(FILE, 2, bytes(8 << 20))
    faults = {
        "its checksum is wrong": frame("P", link.pack(GOOD))[:-4] + bytes(4),
        f"{len(too_much)} bytes unpacked, and the limit is 8388608": frame("P",
                                                                           link.pack(too_much)),
        "8388609 bytes as sent": b"P" + (8388609).to_bytes(4, "big"),
        "does not state its unpacked size": frame("P", link.pack(GOOD, states_size=False)),
        "cannot be unpacked": frame("P", link.pack(GOOD) + link.pack(GOOD)),
        "its fields are not those": frame("P", link.pack(GOOD + b"\0\0\x09short")),
        "more than 10000 messages": frame("P", link.pack(GOOD + b"\0\0\0" * 10000)),
        "has Format: XML, and": frame("P", link.pack(GOOD.replace(b"HL7", b"XML", 1))),
        "out of place": frame("o"),
    }
    for cause, faulty in faults.items():
        with call(shore) as peer:
            peer.write(faulty)
            assert cause.encode() in peer.expect("R").rest
    with call(shore) as peer:
        assert not is_owed(peer, 1)
    shore.daemon.stop()
    assert shore.received == b""
    assert [cause for cause in faults if cause not in shore.log] == []


def test_another_version_or_protocol_is_a_setup_problem(new_shore):
    shore = new_shore(inbox=True)
    for first, cause in [(link.hello(link.SENDS, version=2), b"version 2 of the link"),
                         (b"GET / HTTP/1.1\r\n\r\n", b"does not speak smm's link"),
                         (frame("P", link.pack(GOOD)), b"does not speak smm's link")]:
        with Peer(socket.create_connection(("127.0.0.1", shore.port))) as peer:
            peer.write(first)
            refusal = peer.expect("R")
            assert refusal.number() == 4 and cause in refusal.string()


@pytest.fixture
def called(smm, root, registry):
    """A ship that sends two messages once, its process, and the peer that it has called."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(DEADLINE)
        url = f"smm://127.0.0.1:{server.getsockname()[1]}"
        ship = Folder(root / "ship", registry, NO_DESTINATION | {
            "Type": "SMM", "URL": url, "User Id": "ship1", "Password": "pw"})
        ship.drop("a.hl7", *vxus(2))
        process = smm.start("run", "--once", root)
        with Peer(server.accept()[0]) as peer:
            yield ship, process, peer


def test_a_sender_does_not_wait_for_the_hello(called):
    ship, process, peer = called
    assert frame("H", peer.expect("H").rest) == link.hello(link.SENDS, b"ship1", b"pw")
    body = peer.expect("P")
    previous, own, format_name = body.mark(), body.mark(), body.string()
    assert (previous, own[0], format_name) == (NO_MARK, 1, b"HL7")
    items = list(body.items())
    file = items[0][0]
    assert items == [(file, 1, b"", vxu("M1")), (file, 2, b"", vxu("M2"))]

    peer.write(link.hello(0))
    peer.send("s", link.number(0) + link.mark(*own))
    assert peer.expect("A").rest == link.long_id(file, 1)
    peer.send("o", link.outcome(file, 2, 2, b"Not\r\nMSH|wanted")
              + link.outcome(file, 1, 1, response=ack("M1")) + link.outcome(FILE, 9, 1))
    peer.expect("K")
    assert process.wait().status == REJECTED_OR_HELD
    assert ship.read("response/a.hl7") == ack("M1")
    message, comments = ship.rejected("a.rejected.hl7")
    assert message == vxu("M2") and "wanted" in comments


def test_a_sender_refuses_outcomes_that_are_too_large(called):
    ship, process, peer = called
    peer.write(link.hello(0), b"o" + (65 << 20).to_bytes(4, "big"))
    assert b"too large" in peer.expect("R").rest
    assert process.wait().status == TRY_LATER
    assert "too large" in ship.log
