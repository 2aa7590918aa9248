"""Up to each stated limit smm works, and past it refuses clearly, in 256 MB of address space."""

import os

import pytest

from harness import replies
from harness.folder import Folder
from harness.memory import MB, once_under_cap
from harness.messages import ack, vxu
from harness.process import ALL_ACCEPTED, REJECTED_OR_HELD, SETUP_PROBLEM, TRY_LATER
from harness.replies import Reply, returning

MESSAGE_LIMIT = 16 * MB
REPLY_LIMIT = 16 * MB
CONFIG_LIMIT = MB
NESTING_LIMIT = 100
DEPTH_LIMIT = 32

FILL = b"@"


def filled(template, size, unit):
    """The template, made exactly `size` bytes long by repeating `unit` in place of FILL."""
    count, rest = divmod(size - len(template) + len(FILL), len(unit))
    return template.replace(FILL, unit * count + b"x" * rest)


def message_of(size, unit=b"x", control_id="M1"):
    return filled(vxu(control_id, "NTE|1||@"), size, unit)


def reply_of(size, hl7, unit=b"x", **options):
    return Reply(body=filled(returning(hl7).body, size, unit), **options)


def same(first, second):
    """Keeps pytest from spending minutes to show how megabytes differ."""
    return first == second


@pytest.mark.parametrize(
    "unit, charset", [(b"&", "UTF-8"), (b"&\x80", "cp1252")], ids=["escaped", "also converted"]
)
def test_the_largest_message_goes(smm, folder, registry, unit, charset):
    folder.configure({"Charset": charset})
    largest = message_of(MESSAGE_LIMIT, unit)
    folder.drop("a.hl7", largest)
    assert once_under_cap(smm, folder).status == ALL_ACCEPTED
    assert same(registry.messages, [largest.decode(charset).encode()])
    assert same(folder.read("sent/a.hl7"), largest)


@pytest.mark.parametrize("unit", [b"x", b"\x80"], ids=["plain", "converted"])
def test_a_run_of_the_largest_messages_and_replies(smm, folder, registry, unit):
    folder.configure({"Charset": "cp1252"})
    messages = [message_of(MESSAGE_LIMIT, unit, f"M{number}") for number in range(4)]
    registry.answer = lambda request: reply_of(REPLY_LIMIT, ack(request.control_id) + b"NTE|@")
    folder.drop("a.hl7", *messages)
    assert once_under_cap(smm, folder).status == ALL_ACCEPTED
    assert same(folder.read("sent/a.hl7"), b"".join(messages))
    assert folder.read("response/a.hl7").count(b"MSA|AA|") == 4


def test_a_large_message_is_sent_whole_again_on_a_new_connection(smm, folder, registry):
    large = message_of(MB, "é<€&😀".encode(), "M2")
    registry.answer_first(returning(ack("M1")), replies.HANG_UP)
    folder.drop("a.hl7", vxu("M1"), large, vxu("M3"))
    assert smm.once(folder).status == ALL_ACCEPTED
    assert same(registry.messages, [vxu("M1"), large, large, vxu("M3")])


def test_a_forbidden_byte_at_the_end_of_a_large_message_is_found_first(smm, folder, registry):
    folder.drop("a.hl7", message_of(MB, b"&") + b"ZZZ|1|\x07\r")
    assert smm.once(folder).status == REJECTED_OR_HELD
    assert registry.connections == []
    assert "0x07 in ZZZ-2" in folder.rejected("a.rejected.hl7")[1]


def test_one_byte_more_is_rejected(smm, folder, registry):
    folder.drop("a.hl7", message_of(MESSAGE_LIMIT + 1), vxu("M2"))
    assert once_under_cap(smm, folder).status == REJECTED_OR_HELD
    assert registry.control_ids == ["M2"]
    assert "Max Message Size" in folder.history[0]["reason"]


def test_a_message_larger_than_memory_is_rejected(smm, folder, registry):
    with open(folder.write("a.hl7", vxu("M1"), b"NTE|1||"), "ab") as file:
        file.writelines([b"x" * MB] * 260 + [b"\r", vxu("M2")])
    assert once_under_cap(smm, folder).status == REJECTED_OR_HELD
    assert registry.control_ids == ["M2"]
    assert (folder.request / "a.rejected.hl7").stat().st_size > 260 * MB


@pytest.mark.parametrize(
    "hl7, unit, status",
    [
        (ack("M1") + b"NTE|@", b"&amp;", ALL_ACCEPTED),
        (ack("M1") + vxu("U1", "NTE|@"), b"x", ALL_ACCEPTED),
        (ack("M1", "AE", "@"), b"\x7f", REJECTED_OR_HELD),
        (ack("M1", "AE") + b"@", b"Z\n", REJECTED_OR_HELD),
        (ack("M1", "AE") + b"ERR||@||E||||Wrong", b"x", REJECTED_OR_HELD),
    ],
    ids=["escaped", "update", "unprintable refusal", "refusal of many lines", "long location"],
)
def test_the_largest_reply_is_read(smm, folder, registry, hl7, unit, status):
    registry.answer_first(reply_of(REPLY_LIMIT, hl7, unit))
    folder.drop("a.hl7", message_of(MESSAGE_LIMIT))
    assert once_under_cap(smm, folder).status == status
    kept = folder.read("response/a.hl7") + folder.read("update/a.hl7")
    assert len(kept) > REPLY_LIMIT // len(unit) - 1000


def test_the_largest_fault_about_the_largest_message(smm, folder, registry):
    template = replies.fault().body.replace(b"a fault", b"a fault " + FILL)
    registry.answer_first(Reply(500, filled(template, REPLY_LIMIT, b"1 ")))
    folder.drop("a.hl7", message_of(MESSAGE_LIMIT, b"1234567"))
    assert once_under_cap(smm, folder).status == TRY_LATER
    words = folder.read("smm.reply.txt")
    assert b"raised a fault" in words and len(words) < 4000


@pytest.mark.parametrize(
    "size, unit, charset", [(REPLY_LIMIT + 1, b"x", "utf-8"), (REPLY_LIMIT, b"\x80", "cp1252")],
    ids=["one byte more", "more once decoded"],
)
def test_a_larger_reply_is_a_setup_problem(smm, folder, registry, size, unit, charset):
    content_type = f"text/xml; charset={charset}"
    registry.answer_first(reply_of(size, ack("M1") + b"NTE|@", unit, content_type=content_type))
    folder.drop("a.hl7", vxu("M1"))
    assert once_under_cap(smm, folder).status == SETUP_PROBLEM
    assert "16 MB" in folder.log


def with_header(xml):
    body = returning(ack("M1")).body
    return Reply(body=body.replace(b"<e:Body>", b"<e:Header>" + xml + b"</e:Header><e:Body>"))


def nested(depth):
    inside_header = depth - 2
    return b"<a>" * inside_header + b"</a>" * inside_header


def test_the_deepest_xml_is_read(smm, folder, registry):
    registry.answer_first(with_header(nested(NESTING_LIMIT)))
    folder.drop("a.hl7", vxu("M1"))
    assert once_under_cap(smm, folder).status == ALL_ACCEPTED


TOO_COMPLEX = {
    "one level deeper": lambda: nested(NESTING_LIMIT + 1),
    "a million levels": lambda: nested(10**6),
    "a million elements": lambda: b"<a/>" * 10**6,
    "many attributes": lambda: b"<a %s/>" % b" ".join(b'a%d=""' % n for n in range(10**5)),
}


@pytest.mark.parametrize("name", TOO_COMPLEX)
def test_more_complex_xml_is_a_setup_problem(smm, folder, registry, name):
    registry.answer_first(with_header(TOO_COMPLEX[name]()))
    folder.drop("a.hl7", vxu("M1"))
    assert once_under_cap(smm, folder).status == SETUP_PROBLEM
    assert f"nested {NESTING_LIMIT} deep" in folder.log


DOCTYPES = {
    "growing entity": '[<!ENTITY e0 "ha">'
    + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    + '<!ENTITY text "&e9;">]',
    "entity in a file": '[<!ENTITY text SYSTEM "{pipe}">]',
    "DTD in a file": 'SYSTEM "{pipe}"',
    "parameter entity": '[<!ENTITY % outside SYSTEM "{pipe}"> %outside;]',
}


@pytest.mark.parametrize("name", DOCTYPES)
def test_a_reply_with_a_dtd_is_refused_unread(smm, folder, registry, scratch, name):
    # Opening it would hang smm, and so fail the test.
    os.mkfifo(scratch / "pipe")
    doctype = f"<!DOCTYPE e:Envelope {DOCTYPES[name]}>".format(pipe=scratch / "pipe")
    body = returning(ack("M1") + b"NTE|@").body.replace(FILL, b"&text;")
    registry.answer_first(Reply(body=doctype.encode() + body))
    folder.drop("a.hl7", vxu("M1"))
    assert once_under_cap(smm, folder).status == SETUP_PROBLEM
    assert "DOCTYPE" in folder.log


@pytest.mark.parametrize("line", [b"#", b"\n", b"Colour: red\n", b"Label: Again\n"])
def test_the_largest_config_is_read(smm, folder, line):
    folder.config.write_bytes(filled(folder.config.read_bytes() + FILL, CONFIG_LIMIT, line))
    folder.drop("a.hl7", vxu("M1"))
    assert once_under_cap(smm, folder).status == ALL_ACCEPTED


@pytest.mark.parametrize("size", [CONFIG_LIMIT + 1, 4096 * MB])
@pytest.mark.parametrize("name", ["smm.config.txt", "ca.pem", "smm.ini"])
def test_a_larger_config_is_a_setup_problem(smm, folder, name, size):
    (folder / "smm.ini").write_text("[smm]\nroots = .\n")
    os.truncate(folder / name, size)
    result = once_under_cap(smm, "--config", folder / "smm.ini")
    assert result.status == SETUP_PROBLEM
    assert "limit of 1 MB" in result.stderr + folder.log


def test_the_search_stops_below_the_deepest_folder_and_says_so(smm, root, registry):
    deepest = Folder(root.joinpath(*"a" * DEPTH_LIMIT), registry)
    deeper = Folder(root.joinpath(*"b" * (DEPTH_LIMIT + 1)), registry)
    root.joinpath(*"c" * 500).mkdir(parents=True)
    deepest.drop("a.hl7", vxu("M1"))
    deeper.drop("a.hl7", vxu("M2"))
    result = once_under_cap(smm, root)
    assert registry.control_ids == ["M1"]
    assert f"{DEPTH_LIMIT} folders below its root" in result.stderr
