"""Type: SMM to Source: SMM, between two real processes, whichever of them dials."""

import random
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import replies
from harness.folder import Folder
from harness.memory import MB, is_sanitized
from harness.messages import ack, qbp, vxu, vxus
from harness.process import ALL_ACCEPTED, REJECTED_OR_HELD, SETUP_PROBLEM, TRY_LATER
from harness.proxy import Proxy
from harness.senders import NO_DESTINATION
from harness.sites import LOGIN, SECRET, SITE, Site, Sites
from harness.waiting import BRIEF, BRIEF_SECONDS, stays_true, wait_until

either_dials = pytest.mark.parametrize("sender_dials", [True, False], ids=["push", "fetch"])

SENDER_BEHIND = "the sending folder does not remember its last packets"
RECEIVER_BEHIND = "the receiving folder does not remember the last packets"
FILES = {"Format": "FILE"}


@pytest.fixture
def new_sites(smm, scratch, registry):
    made = []

    def make(**options):
        made.append(Sites(smm, scratch, registry, **options))
        return made[-1]

    yield make
    for sites in made:
        sites.line.close()


def noise(size):
    return random.Random(size).randbytes(size)


def acks(*control_ids):
    return b"".join(map(ack, control_ids))


@either_dials
def test_the_senders_files_read_as_if_it_had_sent_directly(
        new_sites, smm, folder, registry, sender_dials):
    def answer(request):
        if request.control_id == "Q1":
            return replies.returning(ack("Q1") + vxu("U1"))
        return replies.rejecting("M2")(request)

    registry.answer = answer
    messages = [*vxus(3), qbp("Q1"), vxu("M4", name="Zoë")]
    sites = new_sites(sender_dials=sender_dials, both={"Batch Size": 2})
    sites.receiver.configure({"Batch Size": None})
    sites.start().send("a.hl7", *messages)
    assert registry.messages == messages

    folder.drop("a.hl7", *messages)
    assert smm.once(folder).status == REJECTED_OR_HELD
    for name in ["sent/a.hl7", "response/a.hl7", "update/a.hl7"]:
        assert sites.sender.read(name) == folder.read(name) != b""
    assert sites.sender.rejected("a.rejected.hl7") == folder.rejected("a.rejected.hl7")
    sites.send("b.hl7", vxu("M5"))
    assert sites.line.calls == 1
    assert SECRET not in sites.sender.log + sites.receiver.log


@pytest.mark.parametrize("format_name, name, content", [
    ("JSONL", "a.jsonl", b'{"a": 1}\n{"a": "\xc3\xa9"}\n'),
    ("XML", "order.xml", b"<order><id>1</id></order>"),
    ("FILE", "scan.pdf", bytes(range(256))),
    ("FILE", "empty.txt", b""),
])
def test_any_format_is_accepted_once_it_is_in_an_inbox(new_sites, format_name, name, content):
    sites = new_sites(inbox=True, both={"Format": format_name})
    sites.receiver.start()
    sites.sender.drop(name, content)
    assert sites.sender.once() == ALL_ACCEPTED
    assert b"".join(sites.receiver.received) == content
    if format_name == "FILE":
        assert sites.receiver.names("request")[-1].endswith(f"-{name}")


def with_stylesheet(site, output, template):
    (site / "a.xsl").write_text(
        '<stylesheet version="1.0" xmlns="http://www.w3.org/1999/XSL/Transform">'
        f'<output {output}/><template match="/">{template}</template></stylesheet>')
    site.configure({"Format": "XML", "Stylesheet": "a.xsl"})


@pytest.mark.parametrize("encoding", ["UTF-8", "ISO-8859-1", "UTF-16"])
def test_a_stylesheet_changes_what_goes_over_the_link(new_sites, encoding):
    sites = new_sites(inbox=True, both={"Format": "XML"})
    with_stylesheet(sites.sender, f'encoding="{encoding}"',
                    '<element name="b" namespace=""><value-of select="a"/></element>')
    sites.start().send("a.xml", "<a>Zoë</a>".encode())
    [document] = map(ElementTree.fromstring, sites.receiver.received)
    assert (document.tag, document.text) == ("b", "Zoë")


def test_the_receiver_must_have_the_format_that_a_stylesheet_makes(new_sites):
    sites = new_sites(inbox=True, both={"Format": "XML"})
    with_stylesheet(sites.sender, 'method="text"', '<value-of select="a"/>')
    sites.start().sender.drop("a.xml", b"<a>Wren</a>")
    sites.sender.wait_for_marker("smm-has-setup-problem")
    assert sites.receiver.received == []
    sites.receiver.configure(FILES)
    sites.sender.wait_until_sent("a.xml")
    assert sites.receiver.received == [b"Wren"]
    assert sites.receiver.names("request")[-1].endswith("-a.txt")


@pytest.mark.parametrize("size", [1, 300_000], ids=["in a packet", "in pieces"])
@pytest.mark.parametrize("saved_as, declared", [
    ("utf-8-sig", "8859/1"), ("utf-16", "UNICODE UTF-16"), ("latin-1", "8859/1")])
def test_letters_survive_however_the_file_was_saved(new_sites, registry, saved_as, declared, size):
    messages = [vxu("M1", f"NTE|1||{size * 'x'}", name="Zoë", charset=declared),
                vxu("M2", charset=declared)]
    new_sites().start().send("a.hl7", b"".join(messages).decode().encode(saved_as))
    assert registry.messages == messages


@either_dials
def test_a_lost_reply_repeats_nothing(new_sites, registry, sender_dials):
    sites = new_sites(sender_dials=sender_dials).start()
    sites.send("a.hl7", vxu("A1"))
    replies_way = sites.line.back if sender_dials else sites.line.out
    replies_way.swallows = True
    sites.sender.drop("b.hl7", *vxus(3))
    wait_until(lambda: len(registry.requests) == 4)
    sites.line.is_down = True
    sites.line.cut()
    replies_way.swallows = sites.line.is_down = False
    sites.sender.wait_until_sent("b.hl7")
    assert registry.control_ids == ["A1", "M1", "M2", "M3"]
    assert sites.sender.read("response/b.hl7") == acks("M1", "M2", "M3")
    assert "does not remember" not in sites.sender.log + sites.receiver.log


@either_dials
def test_exactly_once_and_in_order_through_cuts_and_kills(new_sites, sender_dials):
    chance = random.Random(8)
    messages = vxus(400)
    sites = new_sites(sender_dials=sender_dials, inbox=True, round_trip=0.02)
    sites.sender.configure({"Batch Size": 10})
    sites.start().sender.drop("a.hl7", *messages)
    for victim in [None, sites.sender, sites.receiver] * 2:
        goal = sites.line.bytes + chance.randrange(3000, 6000)
        wait_until(lambda: sites.line.bytes > goal or not sites.sender.names("request"))
        if victim:
            victim.process.kill()
            victim.start()
        else:
            sites.line.cut()
    sites.sender.wait_until_sent("a.hl7")
    assert b"".join(sites.receiver.received) == b"".join(messages)
    assert sites.sender.read("sent/a.hl7") == b"".join(messages)
    assert "does not remember" not in sites.sender.log + sites.receiver.log


def test_a_restored_sender_is_noticed_and_its_new_messages_are_no_repeats(new_sites, registry):
    sites = new_sites()
    sites.receiver.start()
    for control_id in ["M1", "M2", "M3"]:
        sites.sender.drop("a.hl7", vxu(control_id))
        assert sites.sender.once() == ALL_ACCEPTED
        if control_id == "M1":
            sites.sender.back_up()
        if control_id == "M2":
            sites.sender.restore()
    assert registry.control_ids == ["M1", "M2", "M3"]
    assert sites.sender.log.count(SENDER_BEHIND) == 1
    assert sites.receiver.last_log().count(SENDER_BEHIND) == 1


def leave_pending(sites, smm, *messages):
    """Stops the sender with these stored at the receiver, which is paused."""
    assert smm.run("pause", sites.receiver).status == 0
    sites.receiver.start()
    sites.sender.drop("a.hl7", *messages)
    sites.sender.start()
    wait_until(lambda: sites.receiver.names("backup"))
    sites.sender.process.stop()


def test_a_route_catches_what_a_sender_takes_in_twice(new_sites, registry):
    sites = new_sites(inbox=True)
    inbox = Folder(sites.receiver.path.with_name("inbox"), registry,
                   NO_DESTINATION | {"Source": "none"})
    sites.receiver.configure({"Type": "ROUTE", "Routes": "\n+ * -> ../inbox",
                              "Duplicate Window": "1h"})
    sites.start().send("a.hl7", vxu("M1"))
    sites.send("a.hl7", *vxus(2))

    wait_until(lambda: vxu("M2") in inbox.received)
    assert inbox.received == b"".join(vxus(2))


def test_a_restored_sender_gets_again_the_outcomes_that_it_had(new_sites, smm, registry):
    sites = new_sites()
    leave_pending(sites, smm, *vxus(2))
    sites.sender.back_up()
    smm.run("resume", sites.receiver)
    assert sites.sender.once() == ALL_ACCEPTED
    sites.sender.restore()
    assert sites.sender.once() == ALL_ACCEPTED
    assert sites.sender.read("response/a.hl7") == acks("M1", "M2")
    assert registry.control_ids == ["M1", "M2"]


@pytest.mark.parametrize("newer", [[], [vxu("M3")]], ids=["alone", "before newer ones"])
def test_a_wiped_receiver_is_sent_again_what_had_no_outcome(new_sites, smm, registry, newer):
    sites = new_sites()
    sites.receiver.back_up()
    leave_pending(sites, smm, *vxus(2))
    sites.receiver.process.stop()
    sites.receiver.restore()
    sites.receiver.start()
    if newer:
        sites.sender.drop("b.hl7", *newer)
    assert sites.sender.once() == ALL_ACCEPTED
    assert registry.messages == vxus(2) + newer
    assert RECEIVER_BEHIND in sites.sender.log
    assert RECEIVER_BEHIND in sites.receiver.last_log()


@either_dials
def test_a_large_file_resumes_after_both_ends_are_killed(new_sites, sender_dials):
    content = noise(3_000_000)
    sites = new_sites(sender_dials=sender_dials, inbox=True, both=FILES, bits_a_second=30e6)
    way = sites.line.out if sender_dials else sites.line.back
    way.cut_at = 2_500_000
    sites.start().sender.drop("film.mp4", content)
    wait_until(lambda: sites.line.is_down)
    sites.sender.process.kill()
    sites.receiver.process.kill()
    sites.line.is_down = False
    sites.start().sender.wait_until_sent("film.mp4")
    assert sites.receiver.received == [content]
    assert sites.receiver.names("request")[-1].endswith("-film.mp4")
    assert "resumes at byte" in sites.sender.log
    assert way.count < 4_200_000


@pytest.mark.skipif(is_sanitized(), reason="a sanitizer holds memory of its own")
def test_a_large_file_is_in_memory_once_at_each_end(new_sites):
    content = bytes(range(256)) * (48 * MB // 256)
    sites = new_sites(inbox=True, both=FILES | {"Max Message Size": "64M"}).start()
    sites.send("small.bin", b"a")

    def peaks():
        return [int(Path(f"/proc/{site.process.pid}/status").read_text().split("VmHWM:")[1]
                    .split()[0]) * 1024 for site in (sites.sender, sites.receiver)]

    before = peaks()
    sites.send("film.mp4", content)
    assert sites.receiver.received[1] == content
    growth = [(after - start) / len(content) for start, after in zip(before, peaks())]
    assert max(growth) < 1.6, growth


def test_the_receivers_size_limit_rejects_only_that_message(new_sites):
    sites = new_sites(inbox=True, both=FILES)
    sites.receiver.configure({"Max Message Size": "1K"})
    sites.receiver.start()
    for name, size in [("a.bin", 2000), ("b.bin", 500_000), ("c.bin", 100)]:
        sites.sender.drop(name, noise(size))
    assert sites.sender.once() == REJECTED_OR_HELD
    assert [line["verdict"] for line in sites.sender.history] == ["rejected"] * 2 + ["accepted"]
    for name in "ab":
        assert b"Max Message Size" in sites.sender.read(f"request/{name}.rejected.bin.reason")
    assert sites.line.bytes < 50_000


@either_dials
def test_a_damaged_packet_is_refused_whole_and_sent_again(new_sites, registry, sender_dials):
    sites = new_sites(sender_dials=sender_dials, tls=False)
    (sites.line.out if sender_dials else sites.line.back).corrupt_at = 150
    sites.sender.drop("a.hl7", *vxus(5))
    sites.start().sender.wait_until_sent("a.hl7")
    assert registry.messages == vxus(5)
    for end in [sites.sender, sites.receiver]:
        assert "a packet is damaged: its checksum is wrong" in end.last_log()


@either_dials
@pytest.mark.parametrize("key, theirs, ours", [("Format", "JSONL", "HL7"),
                                               ("Charset", "ISO-8859-1", "UTF-8")])
def test_a_mismatch_is_a_setup_problem_that_names_both(new_sites, sender_dials, key, theirs, ours):
    sites = new_sites(sender_dials=sender_dials, inbox=True)
    sites.receiver.configure({key: theirs})
    sites.sender.drop("a.hl7", vxu("M1"))
    sites.start().sender.wait_for_marker("smm-has-setup-problem")
    cause = f"sending folder has {key}: {ours}, and the receiving folder has {key}: {theirs}"
    sites.caller.wait_for_marker("smm-has-setup-problem")
    assert cause in sites.caller.last_log() and cause in sites.listener.last_log()
    assert sites.receiver.received == []


def test_a_wrong_password_is_a_setup_problem(new_sites, smm):
    sites = new_sites(inbox=True)
    sites.receiver.start()
    assert smm.run("check", "--connect", sites.sender).status == 0
    sites.sender.configure({"Password": "wrong"})
    checked = smm.run("check", "--connect", sites.sender)
    assert checked.status == SETUP_PROBLEM and "check User Id, Password" in checked.stdout
    sites.sender.drop("a.hl7", vxu("M1"))
    assert sites.sender.once() == SETUP_PROBLEM
    assert "wrong user id or password" in sites.receiver.last_log()
    assert sites.receiver.received == []


@either_dials
def test_a_client_certificate_can_stand_for_the_password(new_sites, smm, authority, sender_dials):
    sites = new_sites(sender_dials=sender_dials, inbox=True)
    sites.listener.configure(dict.fromkeys(LOGIN) | {"Client CA File": "ca.pem"})
    sites.listener.start()
    assert smm.run("check", "--connect", sites.caller).status == SETUP_PROBLEM
    sites.caller.configure(dict(zip(["Client Certificate", "Client Key"], authority.issue(SITE))))
    sites.caller.start()
    sites.send("a.hl7", vxu("M1"))
    assert sites.receiver.received == [vxu("M1")]


@either_dials
def test_either_caller_goes_through_its_proxy(new_sites, sender_dials):
    sites = new_sites(sender_dials=sender_dials, inbox=True)
    with Proxy(sites.port) as proxy:
        sites.caller.configure({"Proxy": proxy.url})
        sites.start().send("a.hl7", vxu("M1"))
    assert sites.receiver.received == [vxu("M1")]
    assert proxy.asked == [["CONNECT", f"127.0.0.1:{sites.line.port}"]]
    assert sites.line.calls == 0


def test_a_fleet_shares_one_port_in_both_directions(new_sites, smm, registry):
    sites = new_sites(inbox=True)
    shore, ships = sites.receiver.path.parent, sites.sender.path.parent
    port = {key: sites.receiver.settings[key] for key in ["Listen", "Server Certificate",
                                                          "Server Key"]}
    url = sites.sender.settings["URL"]

    def folder(path, settings):
        return Site(smm, path, registry, NO_DESTINATION | {"CA File": "ca.pem"} | settings)

    to_ship = folder(shore / "to-ship1", {"Type": "SMM", **port, **LOGIN})
    on_ship = folder(ships / "from-shore", {"Source": "SMM", "Source URL": url, **LOGIN})
    other = folder(ships / "ship2", {"Type": "SMM", "URL": url, "User Id": "2", "Password": "two"})
    from_other = folder(shore / "ship2", {"Source": "SMM", **port, "Source User Id": "2",
                                          "Source Password": "two"})
    assert smm.run("check", shore).status == 0
    sites.receiver.start()
    wait_until(lambda: port["Listen"] in to_ship.log and port["Listen"] in from_other.log)
    assert smm.run("check", "--connect", ships).status == 0
    sites.sender.start()
    pairs = {"A": (sites.sender, sites.receiver), "B": (to_ship, on_ship), "C": (other, from_other)}
    for control_id, (sender, receiver) in pairs.items():
        sender.drop("a.hl7", vxu(control_id))
        sender.wait_until_sent("a.hl7")
        assert receiver.received == [vxu(control_id)]


def test_a_call_ends_the_wait_for_the_next_retry(new_sites, registry):
    sites = new_sites(sender_dials=False)
    sites.sender.configure(BRIEF | {"Retry Schedule": "1h"})
    sites.sender.drop("a.hl7", *vxus(2))
    sites.sender.start()
    sites.sender.wait_for_marker("smm-has-problem")
    assert "the other site has not called" in sites.sender.log
    assert sites.receiver.once() == ALL_ACCEPTED
    sites.sender.wait_until_sent("a.hl7")
    assert sites.sender.read("response/a.hl7") == acks("M1", "M2")
    assert sites.receiver.once() == ALL_ACCEPTED


def test_a_receiver_with_a_schedule_hangs_up_between_calls(new_sites, registry):
    sites = new_sites(sender_dials=False)
    sites.receiver.configure({"Schedule": "every 200ms"})
    sites.start()
    wait_until(lambda: sites.line.calls >= 2)
    sites.send("a.hl7", vxu("M1"))
    assert registry.control_ids == ["M1"]
    assert "problem" not in sites.receiver.log


def test_a_receiver_that_stays_finds_a_dead_line_and_gets_over_it(new_sites):
    sites = new_sites(sender_dials=False, inbox=True)
    sites.receiver.configure({"Timeout": "300ms"})
    sites.start().send("a.hl7", vxu("M1"))
    sites.line.back.swallows = True
    sites.receiver.wait_for_marker("smm-has-problem")
    sites.line.back.swallows = False
    sites.receiver.wait_for_marker("smm-is-waiting")
    sites.send("b.hl7", vxu("M2"))


def test_push_back_holds_the_sender_until_there_is_room(new_sites):
    sites = new_sites(inbox=True, both=FILES)
    sites.receiver.configure({"Max Waiting": 1})
    sites.sender.configure({"Timeout": "1s"})
    sites.start().send("a.txt", b"first")
    wait_until(lambda: "senders must wait" in sites.receiver.log)
    sites.sender.drop("b.txt", b"second")
    wait_until(lambda: "the receiving folder took no messages" in sites.sender.log)
    assert sites.receiver.received == [b"first"]
    shutil.move(sites.receiver.request / sites.receiver.names("request")[-1], sites.receiver / "a")
    sites.sender.wait_until_sent("b.txt")
    assert sites.receiver.received == [b"second"]


@either_dials
def test_timeout_spares_a_slow_line_that_moves(new_sites, registry, sender_dials):
    """Both the packet and its outcome take longer than Timeout, and wait in the proxy."""
    filler = "NTE|1||" + noise(60_000).hex()
    registry.answer = lambda request: replies.returning(ack("M1") + filler.encode() + b"\r")
    sites = new_sites(sender_dials=sender_dials, bits_a_second=400_000 / BRIEF_SECONDS, both=BRIEF)
    sites.start().send("a.hl7", vxu("M1", filler))
    assert filler.encode() in sites.sender.read("response/a.hl7")
    assert sites.line.calls == 1


def test_timeout_ends_a_line_that_does_not_move(new_sites):
    sites = new_sites(inbox=True, tls=False)
    sites.sender.configure({"Timeout": "300ms"})
    sites.line.out.swallows = True
    sites.receiver.start()
    sites.sender.drop("a.hl7", vxu("M1"))
    assert sites.sender.once() == TRY_LATER
    assert "within Timeout" in sites.sender.log


def test_a_slow_outcome_is_no_failure(new_sites, registry):
    sites = new_sites()
    sites.sender.configure(BRIEF)
    registry.stall_at("M1")
    sites.start().sender.drop("a.hl7", vxu("M1"))
    wait_until(lambda: registry.requests)
    calls = sites.line.calls
    assert stays_true(lambda: sites.line.calls == calls, 2 * BRIEF_SECONDS)
    registry.release()
    sites.sender.wait_until_sent("a.hl7")


@pytest.mark.parametrize("settings, words", [
    ({"Type": "SMM"}, 'a line such as "URL: smms://host:port"'),
    ({"Type": "SMM", "URL": "smms://shore.example"}, "write it as smms://host:port"),
    ({"Type": "SMM", "URL": "smm://shore.example:7300"}, "only for 127.0.0.1"),
    ({"Type": "SMM", "URL": "smm://127.0.0.1:7300", "Proxy": "127.0.0.1:1"}, "with no Proxy"),
    ({"Type": "SMM", "URL": "smms://a.example:1", "Listen": "127.0.0.1:1"}, "without a source"),
    ({"Type": "SMM", "Listen": "127.0.0.1:1", "Schedule": "every 1h"}, "Schedule has no effect"),
    ({"Type": "SMM", "Listen": "127.0.0.1:1", "Source": "MLLP"}, "in another folder"),
    ({"Type": "SMM", "Listen": "0.0.0.0:1", "Allow From": "10.0.0.1"}, "needs TLS"),
    ({"Source": "SMM"}, 'a line such as "Source URL: smms://host:port"'),
    ({"Source": "SMM", "Listen": "0.0.0.0:1", "Allow From": "10.0.0.1"}, "needs TLS"),
    ({"Source": "SMM", "Listen": "127.0.0.1:1", "Source URL": "smms://a.example:1"},
     "remove Source URL"),
    ({"Source": "SMM", "Listen": "127.0.0.1:1", "Source User Id": SITE}, "go together"),
    ({"Source": "SMM", "Listen": "127.0.0.1:1", "Duplicate Window": "1h"}, "route to an inbox"),
])
def test_check_says_what_makes_no_sense(smm, root, registry, settings, words):
    checked = smm.run("check", Folder(root / "link", registry, NO_DESTINATION | settings))
    assert checked.status == SETUP_PROBLEM
    assert words in checked.stdout
