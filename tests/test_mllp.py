"""Type: MLLP. Most cases are scenes: folders, each with a peer of its own, in one run of smm."""

import contextlib
import itertools
import json
from pathlib import Path

import pytest

from harness.certificates import Authority
from harness.messages import FAMILY_NAME, ack, vxu, vxus
from harness.mllp import END, HANG_UP, START, STOP_READING, MllpRegistry, frame
from harness.process import Smm
from harness.proxy import Proxy
from harness.waiting import BRIEF, wait_until

SCENES = {"crowded": [], "quiet": []}
ACCEPTED, REJECTED = "accepted", "rejected"
TRY_LATER, SETUP_PROBLEM = "smm-has-problem", "smm-has-setup-problem"
HUGE = vxu("M1", "NTE|1||" + "x" * 12_000_000)


def scene(*cases, run="crowded"):
    """Marks a generator that sets a Stage, yields while smm runs, and then asserts. One whose peer
    must act in time has the "quiet" run, apart from large messages and most handshakes."""

    def add(function):
        for case in cases or [()]:
            name = f"{function.__name__}-{len(SCENES[run])}"
            SCENES[run].append((name, function, case if isinstance(case, tuple) else (case,)))

    return add


class Stage:
    def __init__(self, path, authority, cleanup):
        self.path, self.authority, self.cleanup = path, authority, cleanup
        self.peer = self.folder = None

    def set(self, messages, *answers, settings=None, **options):
        self.peer = MllpRegistry(self.authority, **options)
        self.cleanup.callback(self.peer.close)
        self.peer.answer_first(*answers)
        self.folder = self.peer.folder(self.path, settings)
        self.folder.drop("a.hl7", *messages)

    @property
    def verdicts(self):
        return [line["verdict"] for line in self.folder.history]

    @property
    def sockets(self):
        return [request.connection for request in self.peer.requests]

    def assert_waits(self, marker, words):
        assert self.folder.markers == [marker] and words in self.folder.log, self.folder.log
        assert self.verdicts == [] and "a.hl7" in self.folder.names("request")
        assert FAMILY_NAME not in self.folder.log


@pytest.fixture(params=SCENES)
def played(request, root, authority):
    with contextlib.ExitStack() as cleanup:
        plays = {
            name: function(Stage(root / name, authority, cleanup), *case)
            for name, function, case in SCENES[request.param]
        }
        for play in plays.values():
            next(play)
        Smm().once(root)
        yield plays


def acked(control_id, code="AA"):
    return frame(ack(control_id, code))


def wanting_both_acks(control_id):
    return vxu(control_id).replace(b"|2.5.1\r", b"|2.5.1|||AL|AL\r")


@scene()
def the_captured_exchange(stage):
    cases = json.loads((Path(__file__).parent / "cases/wire-cases.json").read_bytes())["cases"]
    (case,) = [case for case in cases if case["type"] == "MLLP"]
    stage.set([case["message"].encode()], [case["reply"]["body"].encode()])
    stage.folder.config.write_text(case["config"].replace("{PORT}", str(stage.peer.port)))
    yield
    assert [request.wire for request in stage.peer.requests] == [case["request"]["body"].encode()]
    assert stage.folder.read("response/a.hl7") == case["hl7"].encode()


@scene(("mllp://{}", False), ("HTTP://{}/path", False), ("mllps://{}/", True), ("https://{}", True))
def one_socket_carries_a_run(stage, url, tls):
    stage.set(vxus(20), tls=tls)
    stage.folder.configure({"URL": url.format(f"127.0.0.1:{stage.peer.port}")})
    yield
    assert stage.peer.messages == vxus(20) and stage.sockets == [0] * 20
    assert stage.verdicts == [ACCEPTED] * 20


@scene(
    ("", "no URL"),
    ("mllp://127.0.0.1", "no port"),
    ("http://127.0.0.1/", "no port"),
    ("mllps://127.0.0.1:0", "no port"),
    ("127.0.0.1:{}", "not an address"),
    ("ftp://127.0.0.1:{}", "not an address"),
)
def a_faulty_url_says_what_to_write(stage, url, words):
    stage.set(vxus(1))
    stage.folder.configure({"URL": url.format(stage.peer.port)})
    yield
    stage.assert_waits(SETUP_PROBLEM, words)
    assert "mllp://host:port" in stage.folder.log and stage.peer.connections == []


@scene()
def https_never_goes_in_plain_text(stage):
    stage.set(vxus(1), settings=BRIEF)
    stage.folder.configure({"URL": f"https://127.0.0.1:{stage.peer.port}"})
    yield
    stage.assert_waits(TRY_LATER, "write mllp://")
    assert stage.peer.control_ids in ([], [""])


@scene()
def plain_text_to_a_tls_port_is_explained(stage):
    stage.set(vxus(1), tls=True)
    stage.folder.configure({"URL": f"mllp://127.0.0.1:{stage.peer.port}"})
    yield
    assert stage.verdicts == [] and "mllps" in stage.folder.log


@scene("foreign", "other host")
def a_distrusted_server_gets_nothing(stage, flaw):
    issuer = Authority(stage.path.parent, "Stranger") if flaw == "foreign" else stage.authority
    stage.set(vxus(1), tls=True, certificate=issuer.issue(None if flaw == "foreign" else "a.test"))
    yield
    stage.assert_waits(SETUP_PROBLEM, "not trusted")
    assert stage.peer.requests == []


@scene()
def a_client_certificate_is_shown(stage):
    stage.set(vxus(1), tls=True, ask_for_certificate=True)
    for name, path in zip(["me.pem", "me.key"], stage.authority.issue("clinic.test")):
        (stage.folder / name).write_bytes(path.read_bytes())
    stage.folder.configure({"Client Certificate": "me.pem", "Client Key": "me.key"})
    yield
    assert stage.verdicts == [ACCEPTED] and "clinic.test" in str(stage.peer.connections)


@scene(*range(8))
def a_missing_client_certificate_is_named(stage, _):
    """Played several times, as the refusal races with the end of the handshake."""
    stage.set(vxus(1), tls=True, ask_for_certificate=True)
    yield
    stage.assert_waits(SETUP_PROBLEM, "Client Certificate")


@scene(False, True)
def a_proxy_tunnels(stage, tls):
    stage.set(vxus(2), tls=tls)
    proxy = stage.cleanup.enter_context(Proxy(stage.peer.port))
    stage.folder.configure({"Proxy": proxy.url})
    yield
    assert stage.verdicts == [ACCEPTED] * 2
    assert proxy.asked == [["CONNECT", f"127.0.0.1:{stage.peer.port}"]]


@scene(False, True)
def a_reply_may_come_a_byte_at_a_time(stage, tls):
    steps = [step for byte in acked("M1", "AR") for step in (bytes([byte]), 0.002)]
    stage.set(vxus(2), steps, tls=tls)
    yield
    assert stage.verdicts == [REJECTED, ACCEPTED] and stage.sockets == [0, 0]


@scene(
    ([b"\r\n\0noise", acked("M1"), b"\n"],),
    ([acked("OTHER", "AR"), 0.1, acked("M1")],),
    ([frame(), frame(b"keep-alive"), 0.1, acked("M1") + frame(b"ERR||||E")],),
    ([START + b"MSH|abandoned", acked("M1")],),
)
def only_the_answer_is_kept(stage, steps):
    stage.set(vxus(2), steps)
    yield
    assert stage.verdicts == [ACCEPTED] * 2 and stage.sockets == [0, 0]
    assert stage.folder.read("response/a.hl7") == ack("M1") + ack("M2")


@scene()
def updates_in_frames_of_their_own_are_kept(stage):
    first = [frame(vxu("U1")), 0.05, acked("M1"), 0.05, frame(vxu("U2"))]
    stage.set(vxus(2), first, [frame(ack("M2"), vxu("U3"))])
    yield
    assert stage.folder.read("update/a.hl7") == b"".join(vxus(3, "U"))


@scene(False, True)
def large_messages_and_replies_pass(stage, tls):
    update = vxu("U1", "NTE|1||" + "y" * 300_000)
    stage.set([HUGE], [frame(ack("M1"), update)], tls=tls)
    yield
    assert stage.peer.messages == [HUGE] and stage.folder.read("update/a.hl7") == update


@scene()
def bytes_go_unconverted(stage):
    message = vxu("Mé", name="Muñoz", charset="8859/1").decode().encode("latin-1")
    reply = ack("Mé").decode().encode("latin-1")
    stage.set([message], [frame(reply)])
    yield
    assert stage.peer.messages == [message] and stage.folder.read("response/a.hl7") == reply


@scene(("\x0b", "0x0B"), ("\x1c", "0x1C"))
def a_frame_byte_in_a_message_is_rejected(stage, byte, name):
    stage.set([vxu("M1", name=f"Van{byte}Dam"), vxu("M2")])
    yield
    assert stage.verdicts == [REJECTED, ACCEPTED] and stage.peer.control_ids == ["M2"]
    assert f"byte {name} in PID-5" in stage.folder.rejected("a.rejected.hl7")[1]


@scene(
    ([], TRY_LATER, "raise Timeout"),
    ([HANG_UP], TRY_LATER, "possible duplicate: message M1"),
    ([acked("M1")[:-1], HANG_UP], TRY_LATER, "cut short"),
    (itertools.cycle([START, 0.1]), TRY_LATER, "raise Timeout"),
    ([acked("OTHER")], SETUP_PROBLEM, "Match Control Id"),
    ([frame(b"Welcome"), HANG_UP], SETUP_PROBLEM, "not HL7"),
    ([frame(vxu("M1")), HANG_UP], SETUP_PROBLEM, "no MSA"),
    ([acked("M1", "OK")], SETUP_PROBLEM, "MSA-1"),
    ([ack("M1"), HANG_UP], SETUP_PROBLEM, "not in an MLLP frame"),
    run="quiet",
)
def a_message_without_an_answer_waits(stage, steps, marker, words):
    stage.set(vxus(2), steps, settings=BRIEF)
    yield
    stage.assert_waits(marker, words)
    assert stage.peer.control_ids == ["M1"]


@scene(START, b"")
def an_endless_reply_is_refused(stage, start):
    stage.set(vxus(1), itertools.chain([start], itertools.repeat(b"x" * 65536)))
    yield
    stage.assert_waits(SETUP_PROBLEM, "too large")


@scene(False, True)
def a_peer_that_stops_reading_times_out(stage, tls):
    stage.set([HUGE], settings=BRIEF, tls=tls)
    stage.peer.greeting = [STOP_READING]
    yield
    stage.assert_waits(TRY_LATER, "timed out")
    assert "possible duplicate" not in stage.folder.log


@scene(False, True)
def a_kept_socket_that_dies_is_replaced_at_once(stage, tls):
    stage.set(vxus(3), [acked("M1")], [HANG_UP], tls=tls)
    yield
    assert stage.verdicts == [ACCEPTED] * 3 and stage.sockets == [0, 0, 1, 1]
    assert stage.folder.log.count("possible duplicate: message M2") == 1


@scene()
def it_is_replaced_only_once(stage):
    stage.set(vxus(2), [acked("M1")], [HANG_UP], [HANG_UP])
    yield
    assert stage.verdicts == [ACCEPTED] and stage.sockets == [0, 0, 1]
    assert stage.folder.markers == [TRY_LATER]


@scene(False, True)
def a_peer_may_hang_up_after_each_answer(stage, tls):
    stage.set(vxus(5), tls=tls)
    stage.peer.answer = lambda request: [acked(request.control_id), HANG_UP]
    yield
    assert stage.verdicts == [ACCEPTED] * 5 and stage.peer.messages == vxus(5)


@scene("M1", "", run="quiet")
def the_application_ack_is_awaited(stage, named):
    stage.set([wanting_both_acks("M1")], [acked(named, "CA"), 0.5, acked(named, "AR")])
    yield
    assert stage.verdicts == [REJECTED]


@scene(run="quiet")
def a_commit_ack_stands_and_is_not_waited_on_again(stage):
    late = [acked("M2", "CA"), 2.5, acked("M2", "AR")]
    stage.set(map(wanting_both_acks, ["M1", "M2", "M3"]), [acked("M1", "CA")], late)
    yield
    assert stage.verdicts == [ACCEPTED] * 3 and stage.sockets == [0] * 3
    assert "late rejection: the registry refused message M2" in stage.folder.log
    assert b"|AR|" not in stage.folder.read("response/a.hl7")


@scene(run="quiet")
def an_application_ack_that_is_cut_short_is_not_ignored(stage):
    stage.set([wanting_both_acks("M1")], [acked("M1", "CA"), acked("M1", "AR")[:-9], HANG_UP])
    yield
    stage.assert_waits(TRY_LATER, "cut short")


LONG = "12345678901234567890"


@scene(
    *[
        (code, *case)
        for code in ["AA", "CA"]
        for case in [
            (["M1", "M2"], ["M1", "M2"], "yes"),
            (["M1", "M1"], ["M1", "M1"], "yes"),
            (["M1", "M2"], ["", ""], "yes"),
            (["", ""], ["", ""], "yes"),
            ([LONG + "a", LONG + "b"], [LONG, LONG], "yes"),
            (["M1", "M2"], ["X1", "X2"], "no"),
            (["M1", "M2"], ["M1", "M2"], "no"),
        ]
    ]
)
def a_late_ack_is_not_credited_to_the_next_message(stage, code, sent, named, match):
    def answer(request):
        on_same_socket = request.connection == 0
        return [acked(named[0]), 0.1] * on_same_socket + [acked(named[1], "AR")]

    stage.set(map(vxu, sent), settings={"Match Control Id": match})
    stage.peer.answer = answer
    stage.peer.answer_first([acked(named[0], code)])
    yield
    assert stage.verdicts == [ACCEPTED, REJECTED] and stage.peer.control_ids == sent


@scene(("CA", 1.5), ("AA", 0.05), run="quiet")
def nor_is_one_that_names_no_message(stage, code, pause):
    stage.set(vxus(2), [acked("M1", code)], [acked(""), pause, acked("M2", "AR")])
    yield
    assert stage.verdicts == [ACCEPTED, REJECTED]


@scene()
def nor_is_one_for_the_same_id_further_back(stage):
    stage.set(map(vxu, ["M1", "M2", "M1"]))
    yield
    assert stage.sockets == [0, 0, 1]


@scene()
def an_answer_without_an_id_counts_in_mid_run(stage):
    stage.set(vxus(3), [acked("M1")], [acked("", "AR")])
    yield
    assert stage.verdicts == [ACCEPTED, REJECTED, ACCEPTED] and stage.sockets == [0, 0, 1]


@scene()
def the_ack_type_applies(stage):
    answers = [frame(b"Success")], [acked("M2", "AE")]
    stage.set(vxus(2), *answers, settings={"Ack Type": "NJSIIS"})
    yield
    assert stage.verdicts == [ACCEPTED, REJECTED]


def test_scenes(played):
    """A test for each run, since a worker that had a share of its scenes would play them all."""
    failures = {}
    for name, play in played.items():
        try:
            next(play, None)
        except AssertionError as error:
            failures[name] = error
    assert not failures, "\n\n".join(f"{name}: {error}" for name, error in failures.items())


@pytest.fixture
def peer(authority):
    with contextlib.closing(MllpRegistry(authority)) as registry:
        yield registry


def test_a_timeout_closes_the_socket(smm, root, peer):
    def answer(request):
        if request.connection == 0:
            wait_until(lambda: len(peer.requests) == 2)
            return [acked("M1")]
        wait_until(lambda: peer.ended)
        return [acked("M1", "AR")]

    peer.answer = answer
    folder = peer.folder(root / "clinic", BRIEF)
    folder.drop("a.hl7", vxu("M1"))
    smm.daemon(folder)
    folder.wait_until_sent("a.hl7")
    assert folder.rejected("a.rejected.hl7")[0] == vxu("M1")
    assert [request.connection for request in peer.requests] == [0, 1]


def test_a_socket_that_died_while_idle_is_no_duplicate(smm, root, peer):
    folder = peer.folder(root / "clinic")
    peer.answer_first([acked("M1"), 0.1, HANG_UP])
    folder.drop("a.hl7", vxu("M1"))
    smm.daemon(folder)
    wait_until(lambda: peer.ended == 1)
    folder.drop("b.hl7", vxu("M2"))
    folder.wait_until_sent("a.hl7", "b.hl7")
    assert peer.control_ids == ["M1", "M2"] and "duplicate" not in folder.log


def test_a_stop_ends_reading_and_writing(smm, root, peer, authority):
    with contextlib.closing(MllpRegistry(authority)) as deaf:
        deaf.greeting = [STOP_READING]
        peer.answer_first([START + END[:1]])
        folders = [peer.folder(root / "reading"), deaf.folder(root / "writing")]
        folders[0].drop("a.hl7", vxu("M1"))
        folders[1].drop("a.hl7", HUGE)
        daemon = smm.daemon(root)
        wait_until(lambda: peer.requests and deaf.connections)
        assert daemon.stop().status == 0
    for folder in folders:
        assert folder.markers == ["smm-is-stopped"] and "a.hl7" in folder.names("request")
