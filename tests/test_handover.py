"""Routes hand messages from folder to folder; inboxes keep them; repeats are not sent."""

import re

from harness import replies
from harness.folder import Folder
from harness.hub import new_inbox, new_router
from harness.messages import split, vxu, vxus
from harness.process import ALL_ACCEPTED, REJECTED_OR_HELD, SETUP_PROBLEM, TRY_LATER
from harness.senders import NO_DESTINATION
from harness.waiting import stays_true, wait_until


def test_one_run_carries_messages_along_a_chain(smm, root, folder, registry):
    archive = new_inbox(root / "archive", registry)
    new_router(root / "a-second", registry, "* -> ../clinic, ../archive")
    first = new_router(root / "z-first", registry, "* -> ../a-second")
    messages = vxus(2500)
    first.drop("a.hl7", *messages)

    assert smm.once(root).status == ALL_ACCEPTED
    assert registry.messages == messages
    assert split(archive.received) == messages
    assert folder.names("request") == first.names("request") == []

    assert smm.once(root).status == ALL_ACCEPTED
    assert len(registry.messages) == len(archive.history) == len(messages)
    assert split(archive.received) == messages


def test_the_history_leads_from_a_route_to_its_targets(smm, root, folder, registry):
    hub = new_router(root / "hub", registry, "* -> ../clinic")
    hub.drop("a.hl7", vxu("M1"), vxu("M2"))
    assert smm.once(root).status == ALL_ACCEPTED
    assert [line["onward"] for line in hub.history] == [
        {"../clinic": line["received"]} for line in folder.history
    ]


def test_a_single_run_ends_though_a_target_cannot_take_what_it_has(smm, root, registry):
    target = new_inbox(root / "archive", registry)
    (target / ".smm").mkdir()
    (target / ".smm/journal").write_bytes(bytes(100))
    new_router(root / "hub", registry, "* -> ../archive").drop("a.hl7", vxu("M1"))
    assert smm.once(root).status == SETUP_PROBLEM
    (target / ".smm/journal").unlink()
    assert smm.once(root).status == ALL_ACCEPTED
    assert target.received == vxu("M1")


def test_a_target_that_is_down_delays_no_other(smm, root, registry, new_registry):
    silent = new_registry(listening=False)
    Folder(root / "up", registry)
    down = Folder(root / "down", silent)
    new_router(root / "hub", registry, "* -> ../down, ../up").drop("a.hl7", *vxus(20))
    assert smm.once(root).status == TRY_LATER
    assert registry.messages == vxus(20)

    silent.listen()
    assert smm.once(down).status == ALL_ACCEPTED
    assert silent.messages == vxus(20)


def test_a_target_that_another_smm_serves_hears_at_once(smm, root, folder, registry):
    hub = new_router(root / "hub", registry, "* -> ../clinic")
    smm.daemon(folder)
    folder.wait_for_marker("smm-is-waiting")
    hub.drop("a.hl7", vxu("M1"))
    assert smm.once(hub).status == ALL_ACCEPTED
    wait_until(lambda: registry.control_ids == ["M1"], deadline=10)


def test_a_route_that_forgets_what_it_did_repeats_nothing(smm, root, folder, registry):
    hub = new_router(root / "hub", registry, "* -> ../clinic")
    assert smm.run("pause", hub).status == 0
    hub.drop("a.hl7", *vxus(5))
    smm.once(hub)
    journal = hub.read(".smm/journal")
    assert smm.run("resume", hub).status == 0
    assert smm.once(root).status == ALL_ACCEPTED

    (hub / ".smm/journal").write_bytes(journal)
    assert smm.once(root).status == ALL_ACCEPTED
    assert len(hub.history) == 10
    assert registry.messages == vxus(5)


def test_what_is_in_an_inbox_is_sent_once_it_has_a_type(smm, root, registry):
    inbox = Folder(root / "inbox", registry)
    sending = dict(inbox.settings)
    inbox.configure(NO_DESTINATION | {"Source": "none"})
    new_router(root / "hub", registry, "* -> ../inbox").drop("a.hl7", *vxus(3))
    inbox.drop("by-hand.hl7", vxu("H1"))
    daemon = smm.daemon(root)
    wait_until(lambda: len(inbox.history) == 3)
    assert stays_true(lambda: inbox.received == b"".join([*vxus(3), vxu("H1")]), 0.3)

    inbox.configure(sending)
    wait_until(lambda: inbox.names("request") == [])
    daemon.stop()
    assert registry.messages == [*vxus(3), vxu("H1")]


def test_a_file_keeps_its_name_and_its_bytes(smm, root, registry):
    inbox = new_inbox(root / "inbox", registry, Format="FILE")
    hub = new_router(root / "hub", registry, "* -> ../inbox", Format="FILE")
    content = bytes(range(256)) * 100
    hub.drop("scan.pdf", content)
    hub.drop("zero.txt", b"")
    assert smm.once(root).status == ALL_ACCEPTED
    assert inbox.names("request") == ["000000000001-scan.pdf", "000000000002-zero.txt"]
    assert inbox.received == content


def test_the_reasons_for_a_document_stand_beside_it(smm, root, registry):
    new_inbox(root / "inbox", registry, Format="XML")
    hub = new_router(root / "hub", registry, "xpath /notice -> ../inbox", Format="XML")
    for _ in range(2):
        hub.drop("a.xml", b"<letter/>")
        assert smm.once(root).status == REJECTED_OR_HELD
    assert hub.names("request") == [
        f"{stem}.rejected.xml{ending}" for stem in ("a(2)", "a") for ending in ("", ".reason")
    ]
    assert hub.read("request/a.rejected.xml").strip() == b"<letter/>"
    reasons = hub.read("request/a.rejected.xml.reason")
    assert re.match(rb"Message 1 of a.xml was rejected: .*Routes", reasons)


def test_a_dropped_repeat_gets_the_first_answer(smm, folder, registry):
    folder.configure({"Duplicate Window": "1h"})
    folder.drop("a.hl7", vxu("M1"), vxu("M1"), vxu("M2"))
    assert smm.once(folder).status == ALL_ACCEPTED
    other_content = vxu("M1", name="Other")
    folder.drop("b.hl7", vxu("M2"), other_content)
    assert smm.once(folder).status == ALL_ACCEPTED

    assert registry.messages == [vxu("M1"), vxu("M2"), other_content]
    assert folder.read("sent/b.hl7") == other_content
    assert split(folder.read("response/b.hl7"))[0] == split(folder.read("response/a.hl7"))[2]


def test_repeats_in_one_batch_are_routed_once(smm, root, folder, registry):
    hub = new_router(root / "hub", registry, "* -> ../clinic", **{"Duplicate Window": "1h"})
    hub.drop("a.hl7", vxu("M1"), vxu("M2"), vxu("M1"), vxu("M3"), vxu("M3"))
    assert smm.once(root).status == ALL_ACCEPTED
    assert registry.control_ids == ["M1", "M2", "M3"]


def test_duplicate_window_lets_a_deliberate_resend_through(smm, folder, registry):
    folder.configure({"Duplicate Window": "1h"})
    registry.answer = replies.rejecting("M2")
    folder.drop("a.hl7", vxu("M1"), vxu("M2"))
    assert smm.once(folder).status == REJECTED_OR_HELD
    registry.answer = replies.accept
    assert smm.run("resend", folder.request / "a.rejected.hl7").status == 0
    folder.drop("b-resend.hl7", vxu("M1"))
    assert smm.once(folder).status == ALL_ACCEPTED
    assert registry.control_ids == ["M1", "M2", "M2", "M1"]


def test_what_is_dropped_or_repeated_is_no_warning(smm, root, folder, registry):
    folder.configure({"Duplicate Window": "1h"})
    folder.drop("a.hl7", vxu("M1"), vxu("M1"))
    new_router(root / "hub", registry, "* -> drop").drop("a.hl7", vxu("M1"))
    assert smm.once(root).status == ALL_ACCEPTED
    found = smm.run("find", "M1", root).stdout
    assert found.count("kept back at") == 2 and "warning" not in found
    assert "dropped on purpose" in found and "Duplicate Window" in found
    rejects = smm.run("rejects", root).stdout
    assert "not sent" not in rejects and "repeats" not in rejects
