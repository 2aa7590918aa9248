"""Trace writes each exchange to a file of its own, and never a password."""

import re
import stat
from urllib.parse import quote
from xml.sax.saxutils import escape

import pytest

from harness.fleet import Fleet
from harness.folder import PASSWORD
from harness.messages import FAMILY_NAME, ack, vxu, vxus
from harness.mllp import MllpRegistry
from harness.replies import Reply, web_page

LIMIT = 16 * 1024 * 1024
TOKEN = "t0ken-in-query"
ECHOES = [PASSWORD, PASSWORD.upper(), PASSWORD.replace("&", "\\T\\"), escape(PASSWORD)]
ECHOES += [quote(PASSWORD), "second-secret", TOKEN]


def answer(code="AA", error=None):
    def reply(request):
        control_id = request.body.split(b"|")[9].decode()
        return Reply(body=ack(control_id, code, error), content_type="text/plain")

    return reply


def trace_of(folder):
    """Its lines, without their times."""
    return [line.split(" ", 1)[1] for line in folder.read("smm.trace.txt").decode().splitlines()]


@pytest.fixture(scope="module")
def fleet(tmp_path_factory, authority):
    fleet = Fleet(tmp_path_factory.mktemp("trace"), authority)

    def add(name, level, reply, *messages, **more):
        settings = {"Type": "RAW", "Trace": level} | more
        return fleet.add(name, settings, reply, *(messages or [vxu("M1")]))

    for level in [None, "off", "low", "medium", "High", "loud"]:
        add(level, level, answer("AE", f"No child named {FAMILY_NAME}"))
    add("outage", "medium", web_page(503))
    add("lanes", "high", answer(), *vxus(100), Concurrency=8)
    add("long", "high", answer(), vxu("M1", "NTE|" + "x" * 5000, "NTE|" + "y" * 70000))
    (add("unwritable", "low", answer()) / "smm.trace.txt").mkdir()
    with open(add("full", "low", answer()) / "smm.trace.txt", "wb") as trace:
        trace.truncate(LIMIT)

    folder = add("secrets", "high", answer("AE", " and ".join(ECHOES)))
    rules = "\n + MSH-8=[PASSWORD]\n + MSH-5=[OTHERID]"
    url = f"{folder.settings['URL']}?key={TOKEN}"
    fleet.service.answer = lambda request, plain=fleet.service.answer: (
        answer("AE", " and ".join(ECHOES)) if TOKEN in request.path else plain
    )(request)
    folder.configure({"URL": url, "Other Id": "second-secret", "Custom Transformations": rules})
    fleet.run()
    return fleet.folders


@pytest.mark.parametrize("level", [None, "off"])
def test_there_is_no_trace_by_default(fleet, level):
    assert fleet[level].history
    assert "smm.trace.txt" not in fleet[level].names()


def test_another_level_is_a_fault(fleet):
    assert "Trace must be one of: off, low, medium, high" in fleet["loud"].log


def test_low_is_one_line_for_each_exchange(fleet):
    [line] = trace_of(fleet["low"])
    assert re.fullmatch(r"M1 to Test registry in \d+\.\d ms: rejected", line)
    assert stat.S_IMODE((fleet["low"] / "smm.trace.txt").stat().st_mode) == 0o660


def test_medium_adds_facts_but_not_the_registrys_words(fleet):
    folder = fleet["medium"]
    _, facts = trace_of(folder)
    assert facts == (
        f"  message 1 of a.hl7, try 1; RAW {folder.settings['URL']}; {len(vxu('M1'))} bytes, "
        f"transmitted; {len(folder.read('response/a.hl7'))} bytes of reply"
    )
    assert "patient data" not in folder.log


def test_a_failure_is_traced_with_its_cause(fleet):
    summary, _, reason = trace_of(fleet["outage"])
    assert summary.endswith(": try later")
    assert "503" in reason and "Not today" not in reason


def test_high_adds_message_and_reply_and_the_log_warns(fleet):
    folder = fleet["High"]
    sent = [f"  > {segment}" for segment in vxu("M1").decode().splitlines()]
    reply = [f"  < {segment}" for segment in folder.read("response/a.hl7").decode().splitlines()]
    assert trace_of(folder)[3:] == sent + reply
    assert FAMILY_NAME in trace_of(folder)[2]
    assert re.search("warning: .*smm.trace.txt holds patient data", folder.log)


def test_passwords_are_masked_however_they_got_there(fleet):
    text = "\n".join(trace_of(fleet["secrets"]))
    assert "> MSH|^~\\&|EHR|CLINIC|***|STATE|20260102030405|***|" in text
    assert " and ".join(["***"] * len(ECHOES)) in text
    assert not re.search("s3cret|word>|second-secret|t0ken", text, re.IGNORECASE)


def test_lanes_lose_no_line_and_do_not_mix(fleet):
    exchanges = re.split(r"\n(?=M)", "\n".join(trace_of(fleet["lanes"])))
    ids = [exchange.split()[0] for exchange in exchanges]
    assert sorted(ids) == sorted(f"M{number}" for number in range(1, 101))
    for control_id, exchange in zip(ids, exchanges):
        assert f"|P{control_id}^" in exchange
        assert exchange.endswith(f"< MSA|AA|{control_id}")


def test_a_long_message_is_cut_with_a_word(fleet):
    text = "\n".join(line for line in trace_of(fleet["long"]) if line.startswith("  >"))
    assert text.count("x") == 5000
    assert re.search(r"\(and \d+ more bytes\)$", text)


def test_the_file_is_bounded(fleet):
    assert (fleet["full"] / "smm.trace.old.txt").stat().st_size == LIMIT
    assert len(trace_of(fleet["full"])) == 1


def test_a_trace_that_cannot_be_written_stops_nothing(fleet):
    assert "cannot write smm.trace.txt" in fleet["unwritable"].log
    assert fleet["unwritable"].history[0]["verdict"] == "accepted"


def test_soap_and_mllp_are_traced_too(smm, root, folder, authority):
    folder.configure({"Trace": "high"})
    server = MllpRegistry(authority)
    folders = [folder, server.folder(root / "mllp", {"Trace": "high"})]
    for each in folders:
        each.drop("a.hl7", vxu("M1"))
    try:
        smm.once(root)
    finally:
        server.close()
    for each in folders:
        assert trace_of(each)[0].endswith(": accepted")
        assert trace_of(each)[-1] == "  < MSA|AA|M1"
