"""Which bytes of a request file are sent."""

import codecs

import pytest

from harness.messages import ack, enveloped, vxu, vxus
from harness.process import ALL_ACCEPTED, REJECTED_OR_HELD

ONE, TWO = vxus(2)

WAYS_TO_SAVE = {
    "lf": (ONE + TWO).replace(b"\r", b"\n"),
    "crlf": (ONE + TWO).replace(b"\r", b"\r\n"),
    "no final line end": ONE + TWO[:-1],
    "blank lines": b"\r\n\r\n" + (ONE + TWO).replace(b"\r", b"\r\n\r\n"),
    "comments": b"--- first\r" + ONE.replace(b"ORC", b"--- inside\rORC") + b"--- next\r" + TWO,
    "an ack between": ONE + ack("X1") + TWO,
    "envelope": enveloped(ONE, TWO),
    "joined files with BOMs": codecs.BOM_UTF8 + ONE + codecs.BOM_UTF8 + TWO,
    "mllp frames": b"\x0b" + ONE + b"\x1c\r\x0b" + TWO + b"\x1c\r",
    "form feed": ONE + b"\x0c" + TWO,
    "ctrl-z": ONE + TWO + b"\x1a",
    "title": b"Export of 2 January\r" + ONE + TWO,
    "lf before a segment": ONE.replace(b"\rORC", b"\nORC") + TWO[:-1] + b"\n",
    "utf-16le": codecs.BOM_UTF16_LE + (ONE + TWO).decode().encode("utf-16-le"),
    "utf-16be envelope": codecs.BOM_UTF16_BE + enveloped(ONE, TWO).decode().encode("utf-16-be"),
}


def test_every_way_to_save_a_file_gives_the_same_messages(smm, folder):
    for name, content in WAYS_TO_SAVE.items():
        folder.drop(name, content)
    status = smm.once(folder).status
    sent = {name: folder.read(f"sent/{name}") for name in WAYS_TO_SAVE}
    assert sent == dict.fromkeys(WAYS_TO_SAVE, ONE + TWO)
    assert {name: folder.read(f"backup/{name}") for name in WAYS_TO_SAVE} == WAYS_TO_SAVE
    assert status == ALL_ACCEPTED


def test_no_byte_of_a_message_is_trimmed_or_taken_for_markup(smm, folder, registry):
    awkward = vxu("M1", "NTE|1||trailing \t ", "NTE|2||one\nfield", "NTE|3||<b>&amp; ]]> \"'|||")
    folder.drop("a.hl7", awkward)
    assert smm.once(folder).status == ALL_ACCEPTED
    assert registry.messages == [awkward]


def test_segments_above_the_first_message_are_rejected(smm, folder, registry):
    orphan = b"PID|1||P0^^^CLINIC^MR\rRXA|0|1|20260102\r"
    folder.drop("a.hl7", orphan, ONE)
    assert smm.once(folder).status == REJECTED_OR_HELD
    assert registry.messages == [ONE]
    assert folder.rejected("a.rejected.hl7")[0] == orphan


def test_a_file_of_acks_is_backed_up_and_removed(smm, folder, registry):
    folder.drop("a.hl7", ack("X1"), ack("X2"))
    assert smm.once(folder).status == ALL_ACCEPTED
    assert registry.requests == []
    assert folder.names("request") == []
    assert folder.read("backup/a.hl7") == ack("X1") + ack("X2")


@pytest.mark.parametrize("limit, size", [("1K", 2**10), (None, 16 * 2**20)])
def test_a_message_over_the_size_limit_is_rejected(smm, folder, registry, limit, size):
    folder.configure({"Max Message Size": limit})
    large = vxu("L1", "NTE|1||" + "x" * size)
    fitting = vxu("F1", "NTE|1||" + "x" * (size // 2))
    folder.drop("a.hl7", ONE, large, fitting)
    assert smm.once(folder).status == REJECTED_OR_HELD
    assert registry.control_ids == ["M1", "F1"]
    messages, comments = folder.rejected("a.rejected.hl7")
    assert "Max Message Size" in comments
    # Compared apart, since pytest would take minutes to show how 16 MB differ.
    exact = messages == large and folder.read("sent/a.hl7") == ONE + fitting
    assert exact
