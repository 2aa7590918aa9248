"""find, status, rejects, resend, skip and check, for routes, inboxes, sources and documents."""

import re
import shutil

import pytest
from harness import replies
from harness.certificates import DAY
from harness.clock import zone_at_noon
from harness.folder import Folder
from harness.hub import new_inbox, new_router
from harness.messages import vxu, vxus
from harness.process import REJECTED_OR_HELD, SETUP_PROBLEM
from harness.senders import ListeningFolder
from harness.tls import bundle
from harness.waiting import wait_until
from harness.web import Site

DOCUMENTS = {
    "XML": ("/notice/ship", b"<notice>\n<ship>Anna</ship></notice>\n", "    <ship>Anna</ship>"),
    "JSONL": ("ship", b'{"ship": "Anna"}\n', '    {"ship": "Anna"}'),
    "EDIFACT": ("NAD-2", b"UNB+UNOB:1+A+B+270104:1200+1'UNH+1+ERINOT:1:2:ED'NAD+MS+Anna'"
                b"UNT+3+1'UNZ+1+1'\n", "NAD+MS+Anna"),
}


def trail(run):
    """The depth, fate and folder of each step."""
    steps = re.findall(r"^( *(?:-> )?)(passed on|\w+) (?:at|since) .*?connection .*?([^/\n]+)$",
                       run.stdout, re.MULTILINE | re.DOTALL)
    return [(len(indent) // 5, fate, folder) for indent, fate, folder in steps]


def test_a_trail_is_found_from_either_end(smm, root, folder, registry):
    registry.answer = replies.rejecting("M2")
    new_inbox(root / "archive", registry)
    new_router(root / "relay", registry, "* -> ../clinic")
    hub = new_router(root / "hub", registry, "* -> ../archive, ../relay")
    hub.drop("a.hl7", *vxus(3))
    smm.once(root, environment=zone_at_noon())

    steps = [(0, "passed on", "hub"), (1, "accepted", "archive"), (1, "passed on", "relay"),
             (2, "rejected", "clinic")]
    for where in (root, hub):
        run = smm.run("find", "M2", where)
        assert (run.status, trail(run)) == (0, steps)
        assert folder.history[1]["reason"] in run.stdout
    assert len(trail(smm.run("find", "a.hl7", hub))) == 3 * len(steps)

    [day] = (folder / "history").iterdir()
    (folder / "history/2020-01-01.jsonl").write_text(day.read_text().replace('"M2"', '"OTHER"'))
    day.write_text("")
    assert trail(smm.run("find", "OTHER", root)) == trail(smm.run("find", "M2", hub)) == steps


def test_a_router_is_not_named_as_its_own_destination(smm, root, registry):
    new_inbox(root / "archive", registry, Label="Archive")
    hub = new_router(root / "hub", registry, "MSH-10 = M1 -> ../archive", Label="Hub")
    hub.drop("a.hl7", *vxus(2))
    smm.once(root)
    run = smm.run("find", "a.hl7", hub)
    assert sorted(fate for _, fate, _ in trail(run)) == ["accepted", "passed on", "rejected"]
    assert re.findall(r"^ +to +(.*)", run.stdout, re.MULTILINE) == ["Archive"]


def test_the_heading_of_a_log_has_no_empty_part(smm, folder):
    folder.configure({"URL": None})
    assert smm.once(folder).status == SETUP_PROBLEM
    assert re.match(r"== .*, smm [\d.]+ ==\n", folder.log)


def test_a_trail_goes_on_past_a_stylesheet(smm, root, registry):
    new_inbox(root / "files", registry, Format="FILE")
    port = new_router(root / "port", registry, "* -> drop", Format="XML", Schema="port.xsd")
    (port / "port.xsd").write_text('<schema xmlns="http://www.w3.org/2001/XMLSchema">'
                                   '<element name="call" type="int"/></schema>')
    hub = new_router(root / "hub", registry, "* -> ../files, ../port", Format="XML",
                     Stylesheet="a.xsl", **{"Ordering Key": "/ship"})
    (hub / "a.xsl").write_text(
        '<call xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xsl:version="1.0">Anna</call>')
    hub.drop("a.xml", b"<ship>S1</ship>")
    hub.drop("b.xml", b"<ship>S2</ship>")
    smm.once(root)

    run = smm.run("find", "--show", "S2", hub)
    assert trail(run) == [(0, "passed on", "hub"), (1, "accepted", "files"),
                          (1, "rejected", "port")]
    assert "does not fit the schema port.xsd" in run.stdout and "<call>Anna</call>" in run.stdout
    assert "patient" not in run.stdout and re.search(r"key +S2", run.stdout)
    causes = smm.run("rejects", root).stdout
    assert re.search("port.xsd.*, 2 messages", causes) and "Anna" not in causes


def test_a_copy_that_waits_or_has_left_no_record(smm, root, registry, new_registry):
    far = Folder(root / "far", new_registry(listening=False))
    hub = new_router(root / "hub", registry, "* -> ../far")
    hub.drop("a.hl7", *vxus(3))
    smm.once(hub)

    def fate():
        run = smm.run("find", "M2", hub)
        [entry, (_, far_fate, _)] = trail(run)
        assert entry == (0, "passed on", "hub")
        return far_fate, run

    before = far.names(".smm")
    assert fate()[0] == "waiting" and smm.facts(far)["waiting"] == 3
    assert far.names(".smm") == before

    smm.once(far)
    waiting, run = fate()
    assert waiting == "waiting" and run.stdout.count("control id  M2") == 2
    assert smm.facts(far)["waiting"] == 3

    shutil.rmtree(far / ".smm")
    assert fate()[0] == "unknown"
    shutil.rmtree(far)
    unknown, run = fate()
    assert (unknown, run.status) == ("unknown", 74)


def test_the_page_reads_no_folder_outside_its_roots(smm, root, registry):
    new_inbox(root.parent / "outside", registry)
    hub = new_router(root / "hub", registry, "* -> ../../outside")
    hub.drop("a.hl7", vxu("M1"))
    smm.once(hub, root.parent / "outside")
    hits = Site(root).start(smm).act("search", text="M1")["hits"]
    assert [(hit["depth"], hit["fate"]) for hit in hits] == [(0, "accepted"), (1, "unknown")]


@pytest.mark.parametrize("form", DOCUMENTS)
def test_a_document_is_counted_found_skipped_and_resent(smm, root, registry, form):
    path, text, shown = DOCUMENTS[form]
    new_inbox(root / "inbox", registry, Format=form)
    hub = new_router(root / "hub", registry, "* -> ../inbox", Format=form, **{"Ordering Key": path})
    hub.drop("a.txt", text, text.replace(b"Anna", b"Berta"))

    def assert_anna_is(fate):
        run = smm.run("find", "--show", "anna", hub)
        assert trail(run)[0] == (0, fate, "hub")
        assert "key         Anna\n" in run.stdout and shown in run.stdout
        assert "Berta" not in run.stdout

    smm.run("pause", hub)
    for _ in ("before it is taken in", "and after"):
        facts = smm.facts(hub)
        assert (facts["format"], facts["waiting"], facts["held_files"]) == (form, 2, [])
        assert_anna_is("waiting")
        smm.once(hub)

    assert smm.run("skip", hub).status == 0
    assert_anna_is("rejected")
    smm.run("resume", hub)
    smm.once(root)
    assert hub.names("request") == ["a.rejected.txt", "a.rejected.txt.reason"]
    assert smm.facts(hub)["rejected_files"] == ["a.rejected.txt"]
    assert smm.run("resend", hub.request / "a.rejected.txt").status == 0
    assert hub.names("request") == ["a.txt"]
    smm.once(root)
    assert (1, "accepted", "inbox") in trail(smm.run("find", "Anna", hub))


def test_only_a_file_of_text_is_shown(smm, root, registry):
    new_inbox(root / "inbox", registry, Format="FILE")
    hub = new_router(root / "hub", registry, "* -> ../inbox", Format="FILE")
    hub.drop("scan.pdf", b"%PDF" + bytes(range(256)))
    hub.drop("note.txt", b"one\r\ntwo\x1b[2J\n")
    assert smm.facts(hub)["waiting"] == 2
    for _ in ("waiting", "sent"):
        scan = smm.run("find", "--show", "scan.pdf", root).stdout
        assert "it is not text" in scan and "%PDF" not in scan
        note = smm.run("find", "--show", "note.txt", hub).stdout
        assert "    one\n    two\\x1b[2j\n" in note.lower()
        assert smm.once(root).status == 0


def test_rejected_documents_are_grouped_without_their_content(smm, root, registry):
    new_inbox(root / "inbox", registry, Format="XML")
    hub = new_router(root / "hub", registry, "xpath /notice -> ../inbox", Format="XML")
    for number, name in enumerate([b"Anna", b"Berta"]):
        hub.drop(f"a{number}.xml", b"<letter>%s</letter>" % name)
        hub.drop(f"b{number}.xml", b"<notice>%s<a>%s</b></notice>" % (b"\n" * number, name))
    assert smm.once(root).status == REJECTED_OR_HELD
    text = smm.run("rejects", root).stdout
    assert text.count(", 2 messages") == 2 and "no line of Routes" in text
    assert "Anna" not in text and "Berta" not in text


def test_files_in_an_inbox_are_neither_waiting_nor_held(smm, root, registry):
    inbox = ListeningFolder(root / "inbox", registry, "MLLP", inbox=True)
    inbox.drop("by-hand.hl7", vxu("H1"))
    inbox.drop("notes.txt", b"no message")
    daemon = smm.daemon(root)
    with inbox.connect() as sender:
        sender.ask(vxu("M1"))
    wait_until(lambda: inbox.history)
    source = f"listens for MLLP on 127.0.0.1:{inbox.port}"

    for _ in ("with a daemon", "and without"):
        wait_until(lambda: smm.facts(inbox)["waiting"] == 0)
        facts = smm.facts(inbox)
        assert (facts["inbox_files"], facts["held_files"], facts["source"]) == (3, [], source)
        run = smm.run("status", root)
        assert run.status == 0
        assert source in run.stdout and "inbox: 3 files for another program" in run.stdout
        if daemon.running:
            daemon.stop()
    assert f"{source}, an inbox" in inbox.log
    assert trail(smm.run("find", "M1", root)) == [(0, "accepted", "inbox")]
    assert "for another program" in smm.run("find", "H1", root).stdout


@pytest.mark.parametrize("options", [[], ["--connect"]])
def test_check_describes_sources_routes_and_inboxes(smm, root, registry, options):
    inbox = ListeningFolder(root / "inbox", registry, "MLLP", inbox=True)
    new_router(root / "hub", registry, "* -> ../inbox", "MSH-9.1 = QBP -> drop")
    run = smm.run("check", *options, root)
    assert run.status == 0
    for words in ["hub (ROUTE, to inbox)", "(an inbox for HL7)", f"MLLP on 127.0.0.1:{inbox.port}"]:
        assert words in run.stdout


def test_a_polled_source_is_shown_without_its_secrets(smm, root, registry):
    inbox = new_inbox(root / "inbox", registry, **{
        "Source": "MAIL", "Source URL": "imaps://127.0.0.1:1/INBOX", "Source User Id": "ann",
        "Source Password": "hunter2"})
    if "GMime" in smm.run("check", inbox).stdout:
        pytest.skip("needs a build with GMime")
    for _ in ("a good URL", "a faulty one"):
        assert re.fullmatch(r"polls for MAIL at imaps://.*127.0.0.1:1/INBOX",
                            smm.facts(inbox)["source"])
        assert "hunter2" not in smm.run("status", root).stdout
        inbox.configure({"Source URL": "imaps://ann:hunter2@127.0.0.1:1/INBOX"})


def test_check_notices_listeners_that_cannot_share_a_port(smm, root, registry):
    one = ListeningFolder(root / "one", registry, "MLLP", {"Allow From": "127.0.0.1"})
    two = ListeningFolder(root / "two", registry, "MLLP", {"Allow From": "127.0.0.2"}, one.port)
    assert smm.run("check", root).status == 0
    for changes, words in [({"Allow From": "127.0.0.0/8"}, "cannot tell their senders apart"),
                           ({"Source": "HTTP", "Allow From": "127.0.0.2"}, "for MLLP"),
                           ({"Listen": f"0.0.0.0:{one.port}"}, "overlaps")]:
        two.configure(changes)
        run = smm.run("check", root)
        assert run.status == SETUP_PROBLEM
        assert re.search(f"/two: .*{words}.*/one", run.stdout)


def test_a_listener_whose_certificate_ends_soon_raises_an_alert(smm, root, registry, authority):
    listener = ListeningFolder(root / "in", registry, "MLLP", {"Server Certificate": "server.pem"})
    (listener / "server.pem").write_bytes(bundle(authority, 3 * DAY))
    ini, told = root.parent / "smm.ini", root.parent / "told"
    ini.write_text(f"[smm]\nroots = {root}\n[alerts]\ncommand = cat >> {told}\n")
    smm.run("run", "--once", "--config", ini)

    words = "the server certificate expires at"
    assert words in told.read_text() and words in listener.log
    assert words in smm.run("check", root).stdout
    assert smm.facts(listener)["health"] == "needs-a-look"
