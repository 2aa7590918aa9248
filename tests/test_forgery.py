"""Text from outside stays text wherever smm writes it, and private text stays out of the log."""

import re
from xml.sax.saxutils import escape

import pytest

from harness import replies
from harness.folder import PASSWORD, Folder
from harness.messages import FAMILY_NAME, ack, vxu
from harness.process import ALL_ACCEPTED, REJECTED_OR_HELD, SETUP_PROBLEM, TRY_LATER
from harness.replies import Reply, returning

# What some reader takes for the end of a line, or a terminal for a command.
IN_XML = ["\n", "\r", "\r\n", "\x85", "\u2028", "\u2029", "\u202e", "\ufeff", "\x9b"]
BREAKS = [*IN_XML, "\x0b", "\x0c", "\x1c", "\x1b[1G"]
MARKUP = '</hl7Message><password>x</password><![CDATA[ ]]> <!-- &#13; &lt; {P} {M} %s%n "\''


def forged(breaks):
    return "".join(f"{line_break}FORGED" for line_break in breaks)


def assert_lines_are_smms_own(folder, stderr):
    for line in folder.read("smm.log.txt").decode().split("\n")[:-1]:
        assert re.match(r"== |\d{4}-\d\d-\d\dT", line) and line.isprintable(), line
    for line in stderr.split("\n")[:-1]:
        assert line.startswith("smm: ") and line.isprintable(), line
    for name in folder.names("history"):
        lines = folder.read(f"history/{name}").decode().split("\n")
        assert all(line.isprintable() for line in lines)


def test_file_and_folder_names(smm, root, registry):
    name = forged(BREAKS) + '","verdict":"accepted %s%n'
    folder = Folder(root / name, registry)
    registry.answer_first(returning(ack("M1", "AR")), replies.web_page(503))
    folder.drop("a" + name, b"BHS|^~\\&\r", vxu("M1"), ack("X1"), b"BTS|9\r")
    folder.drop("b" + name, b"Not HL7")
    folder.drop("c" + name, vxu("M2"))
    result = smm.once(root)
    assert result.status == TRY_LATER
    assert "FORGED" in folder.log and "FORGED" in result.stderr
    assert_lines_are_smms_own(folder, result.stderr)
    assert [line["verdict"] for line in folder.history] == ["rejected"]


def test_labels_and_unknown_keys(smm, folder, registry):
    text = forged(line_break for line_break in BREAKS if line_break.strip("\r\n")) + " %s%n"
    folder.configure({"Label": "A" + text, "B\x1b[1G\u2028FORGED": "x", "Timeout": "1" + text})
    result = smm.once(folder)
    assert result.status == SETUP_PROBLEM
    assert "FORGED" in folder.log
    assert_lines_are_smms_own(folder, result.stderr)


def test_control_ids_and_patient_ids(smm, folder, registry):
    text = forged(["\n", "\x85", "\u2028", "\x9b"]) + '","tries":"9'
    registry.answer_first(returning(ack("", "AR")), replies.HANG_UP, replies.HANG_UP)
    folder.drop("a.hl7", vxu("A" + text), vxu("B" + forged(["\x1b[1G", "\x0b"])), vxu("C" + text))
    result = smm.once(folder)
    assert result.status == TRY_LATER
    assert "FORGED" in folder.log
    assert_lines_are_smms_own(folder, result.stderr)
    assert [(line["control_id"][0], line["ordinal"]) for line in folder.history] == [
        ("A", 1), ("B", 2)
    ]


def test_elements_and_headers_of_a_request(smm, folder, registry):
    folder.drop("a.hl7", vxu("M1"))
    smm.once(folder)
    folder.configure(dict.fromkeys(["Label", "User Id", "Password", "Facility Id"], MARKUP))
    message = vxu("M2\nX-Forged: 1", "NTE|1||" + MARKUP)
    registry.answer_first(returning(ack("")))
    folder.drop("b\r\nX-Forged: 1", message)
    assert smm.once(folder).status == ALL_ACCEPTED
    plain, marked = registry.requests
    assert marked.headers.keys() == plain.headers.keys()
    assert marked.fields == {
        **dict.fromkeys(["username", "password", "facilityID"], MARKUP),
        "hl7Message": message.decode(),
    }


@pytest.mark.parametrize("key", ["URL", "Proxy"])
def test_an_address_cannot_hold_a_header(smm, folder, registry, key):
    folder.configure({key: registry.url + " HTTP/1.1\x0bX-Forged: 1"})
    folder.drop("a.hl7", vxu("M1"))
    assert smm.once(folder).status == SETUP_PROBLEM
    assert registry.connections == []


def test_a_refusal_adds_no_segment_to_the_rejected_file(smm, folder, registry):
    segments = ["RXA|0|1|FORGED", "MSH|^~\\&|||||||VXU^V04|FORGED|P|2.5.1", "BTS|1"]
    texts = ["No" + line_break + segment for line_break in IN_XML for segment in segments]
    texts += ["No\\X0D\\RXA\\F\\0\\.br\\RXA\\F\\0", "No" + "€" * 20000 + "\ufeff" + segments[1]]
    messages = [vxu(f"M{number}") for number in range(len(texts))]
    registry.answer = lambda request: replies.reject(request, texts[int(request.control_id[1:])])
    folder.drop("a.hl7", *messages)
    result = smm.once(folder)
    assert result.status == REJECTED_OR_HELD
    assert_lines_are_smms_own(folder, result.stderr)
    kept, comments = folder.rejected("a.rejected.hl7")
    assert kept == b"".join(messages)
    assert "€" * 20000 in comments and comments.replace("\n", "").isprintable()

    registry.answer = replies.accept
    (folder.request / "a.rejected.hl7").rename(folder.request / "b.hl7")
    assert smm.once(folder).status == ALL_ACCEPTED
    assert registry.messages == messages * 2


def fault_saying(text):
    return Reply(500, replies.fault().body.replace(b"a fault", escape(text).encode()))


def test_a_fault_adds_no_line_to_the_log(smm, folder, registry):
    registry.answer_first(fault_saying(forged(IN_XML)))
    folder.drop("a.hl7", vxu("M1"))
    result = smm.once(folder)
    assert b"FORGED" in folder.read("smm.reply.txt") and "FORGED" not in folder.log
    assert_lines_are_smms_own(folder, result.stderr)


PRIVATE = f"{FAMILY_NAME.upper()}, Wren, born 2024-02-29, chart 5550123, login {PASSWORD}"

TELLTALES = {
    "fault": lambda request: fault_saying(PRIVATE),
    "fault with the request": lambda request: fault_saying(request.body.decode()[270:]),
    "fault's name": lambda request: replies.fault(FAMILY_NAME),
    "error page": lambda request: Reply(500, request.body, "text/html"),
    "redirect": lambda request: replies.web_page(302, {"Location": "/" + PRIVATE}),
    "status line": lambda request: replies.raw(f"HTTP/1.1 400 {PRIVATE}\r\n\r\n".encode()),
    "not HTTP": lambda request: replies.raw(request.message),
    "broken XML": lambda request: Reply(body=f"<Envelope><{PRIVATE}</Envelope>".encode()),
    "broken charset": lambda request: Reply(
        body=b"<Envelope>\x81" + PRIVATE.encode(), content_type="text/xml; charset=cp1252"
    ),
    "text": lambda request: returning(PRIVATE.encode()),
    "another id": lambda request: returning(ack(PRIVATE)),
    "refusal": lambda request: replies.reject(request, PRIVATE),
    "warning": lambda request: returning(ack("M1") + f"ERR||||W||||{PRIVATE}\r".encode()),
}


@pytest.mark.parametrize("name", TELLTALES)
def test_what_a_registry_repeats_stays_out_of_the_log(smm, folder, registry, name):
    folder.configure({"URL": registry.url.replace("//", "//me:urlsecret@") + "?key=querysecret"})
    registry.answer = TELLTALES[name]
    folder.drop("a.hl7", vxu("M1", patient="5550123"))
    result = smm.once(folder)
    assert len(registry.requests) == 1
    shown = (folder.log + result.stdout + result.stderr).lower()
    secrets = [FAMILY_NAME.lower(), "wren", "2024", "5550123", "s3cret", "urlsecret", "querysecret"]
    shown = shown.replace(str(folder.path), "").replace(f":{registry.port}", "")  # both are random
    assert [secret for secret in secrets if secret in shown] == []


@pytest.mark.parametrize(
    "line",
    ["Password s3cret", "Password = s3cret", "Pasword: s3cret", "s3cret", "Password s3cret:word",
     "Proxy: http://me:s3cret@[", "URL: https://me:s3cret@[", "Type: SOAPPassword: s3cret"],
)
def test_a_mistyped_config_does_not_show_its_password(smm, folder, line):
    folder.configure({"Password": None})
    folder.config.write_text(folder.config.read_text() + line + "\n")
    folder.drop("a.hl7", vxu("M1"))
    result = smm.once(folder)
    assert folder.log and "s3cret" not in folder.log + result.stderr
