"""POST, RAW and SOAP Document, for messages that are not HL7."""

import base64
import uuid
from urllib.parse import parse_qs

import pytest
from lxml import etree

from harness.folder import PASSWORD, Folder
from harness.process import ALL_ACCEPTED, REJECTED_OR_HELD, SETUP_PROBLEM, TRY_LATER
from harness.replies import ENVELOPE, Reply, envelope, web_page
from harness.waiting import wait_until

ENVELOPE_11 = "http://schemas.xmlsoap.org/soap/envelope/"
ADDRESSING = "{http://www.w3.org/2005/08/addressing}"
LATIN = b'<?xml version="1.0" encoding="ISO-8859-1"?><notice ship="\xc6ra">a&#13;\xe9</notice>'
EVERY_BYTE = bytes(range(256)) * 200


@pytest.fixture
def folder(root, service):
    return Folder(root / "hub", service, {"Type": "RAW", "Format": "XML"})


def fault(code, status=500):
    return Reply(status, envelope(
        f"<e:Fault><e:Code><e:Value>{code}</e:Value></e:Code>"
        "<e:Reason><e:Text>No berth for Quillfeather</e:Text></e:Reason></e:Fault>"))


@pytest.mark.parametrize("kind, content, media_type", [
    ("XML", "<a>é</a>".encode(), "application/xml; charset=utf-8"),
    ("XML", LATIN, "application/xml; charset=iso-8859-1"),
    ("FILE", EVERY_BYTE, "application/octet-stream"),
    ("FILE", b"", "application/octet-stream"),
], ids=["utf-8", "latin", "bytes", "empty"])
def test_a_document_goes_as_it_is(smm, folder, service, kind, content, media_type):
    folder.configure({"Format": kind})
    folder.drop("a", content)
    assert smm.once(folder).status == ALL_ACCEPTED
    (request,) = service.requests
    assert request.body == content == folder.read("sent/a")
    assert [value.lower() for value in request.headers.get_all("Content-Type")] == [media_type]


def test_any_bytes_go_in_a_form(smm, folder, service):
    folder.configure({"Type": "POST", "Format": "FILE"})
    folder.drop("a", EVERY_BYTE)
    assert smm.once(folder).status == ALL_ACCEPTED
    form = parse_qs(service.requests[0].body.decode(), encoding="latin-1")
    assert (form["MESSAGEDATA"][0].encode("latin-1"), form["PASSWORD"]) == (EVERY_BYTE, [PASSWORD])


def test_the_key_lasts_and_replies_stay_apart(smm, folder, service):
    folder.configure({"Type": "POST", "Authentication Method": "BASIC"})
    service.answer_first(Reply(503), Reply(201, b"one", "text/html"), Reply(204),
                         Reply(200, b"2\n"))
    folder.drop("a.xml", b"<a/>\n" * 3)
    assert [smm.once(folder).status for _ in range(2)] == [TRY_LATER, ALL_ACCEPTED]
    keys = [uuid.UUID(request.headers["Idempotency-Key"][1:-1]) for request in service.requests]
    assert keys[0] == keys[1] and len(set(keys)) == 3 and keys[0].version == 5
    assert folder.read("response/a.xml") == b"one\n2\n"


def test_what_replies_mean(smm, root, service):
    cases = [
        (web_page(200), "smm-has-setup-problem"),
        (Reply(200, b"\n<!DOCTYPE html><p>Log in", "text/plain"), "smm-has-setup-problem"),
        (web_page(302, {"Location": "/login"}), "smm-has-setup-problem"),
        (Reply(401), "smm-has-setup-problem"),
        (Reply(415), "smm-has-setup-problem"),
        (Reply(400, b"Who is Quillfeather?"), "smm-has-problem"),
        (Reply(409), "smm-has-problem"),
        (Reply(200, b"cut short", cut=True), "smm-has-problem"),
        (fault("e:Receiver", 200), "smm-has-problem"),
        (fault("e:Sender", 400), "smm-has-setup-problem"),
        (Reply(413), "rejected"),
        (Reply(422, b"no such lock"), "rejected"),
    ]
    service.answer = lambda request: cases[int(request.path.split("/")[-1])][0]
    folders = [Folder(root / str(number), service, {"Type": "RAW", "Format": "XML",
                                                    "URL": f"{service.url}/{number}"})
               for number in range(len(cases))]
    for folder in folders:
        folder.drop("a.xml", b"<a>Quillfeather</a>")
    smm.once(root)
    assert [folder.history[0]["verdict"] if folder.read("request/a.rejected.xml")
            else folder.markers[0]
            for folder in folders] == [expected for _, expected in cases]
    assert not any("Quillfeather" in folder.log for folder in folders)
    assert folders[-1].read("response/a.xml") == b"no such lock\n"


@pytest.mark.parametrize("version, namespace", [("1.2", ENVELOPE), ("1.1", ENVELOPE_11)])
def test_a_document_goes_in_a_soap_body(smm, folder, service, version, namespace):
    action = "urn:notices?a&b"
    folder.configure({"Type": "SOAP Document", "SOAP Action": action, "SOAP Version": version})
    service.answer = lambda request: Reply(body=envelope("<ok/>"))
    folder.drop("a.xml", LATIN)
    assert smm.once(folder).status == ALL_ACCEPTED
    (request,) = service.requests
    headers = request.headers
    head, (notice,) = sent = etree.fromstring(request.body)
    assert sent.tag == f"{{{namespace}}}Envelope"
    assert (notice.tag, notice.get("ship"), notice.text) == ("notice", "Æra", "a\ré")
    assert head.findtext(f"{ADDRESSING}Action") == action
    assert head.findtext(f"{ADDRESSING}MessageID") == "urn:uuid:" + headers["Idempotency-Key"][1:-1]
    assert (headers.get_content_type(), headers.get_param("action"), headers["SOAPAction"]) == (
        ("text/xml", None, f'"{action}"') if version == "1.1"
        else ("application/soap+xml", action, None))
    assert base64.b64decode(headers["Authorization"][6:]).decode() == f"clinic_user:{PASSWORD}"
    assert folder.read("response/a.xml") == envelope("<ok/>") + b"\n"


def test_a_fault_of_the_sender_rejects_once_another_document_has_passed(smm, folder, service):
    folder.configure({"Type": "SOAP Document", "Retry Schedule": "10ms"})
    service.answer = lambda request: fault("e:Sender") if b">bad<" in request.body else Reply(202)
    folder.drop("a.xml", b"<a>bad</a>\n<a>good</a>\n")
    daemon = smm.daemon(folder)
    wait_until(lambda: "a.xml" not in folder.names("request"))
    daemon.stop()
    assert folder.read("request/a.rejected.xml").strip() == b"<a>bad</a>"
    assert b"No berth" in folder.read("request/a.rejected.xml.reason")


@pytest.mark.parametrize("kind, format_", [("SOAP", "XML"), ("SOAP Document", "HL7"),
                                           ("SOAP Document", "FILE"), ("MLLP", "JSONL")])
def test_a_type_that_cannot_carry_the_format_is_a_fault(smm, folder, kind, format_):
    folder.configure({"Type": kind, "Format": format_})
    result = smm.run("check", folder)
    assert result.status == SETUP_PROBLEM
    assert f"Type {kind} cannot carry {format_}" in result.stdout


def test_a_stylesheet_that_makes_no_hl7_has_its_message_rejected(smm, folder, service):
    (folder / "same.xsl").write_text(
        '<x:stylesheet version="1.0" xmlns:x="http://www.w3.org/1999/XSL/Transform">'
        '<x:template match="/"><x:copy-of select="."/></x:template></x:stylesheet>')
    folder.configure({"Type": "SOAP", "Stylesheet": "same.xsl"})
    folder.drop("a.xml", b"<a/>")
    assert smm.once(folder).status == REJECTED_OR_HELD
    assert b"cannot carry XML" in folder.read("request/a.rejected.xml.reason")
    assert service.requests == []
