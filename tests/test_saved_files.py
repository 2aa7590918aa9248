"""Files as people and their editors save them give the same result as clean ones."""

import codecs
import itertools

import pytest

from harness.folder import PASSWORD, Folder
from harness.messages import enveloped, vxu, vxus
from harness.process import ALL_ACCEPTED, REJECTED_OR_HELD, SETUP_PROBLEM

MESSAGES = [vxu("M1", name="Müller"), vxu("M2"), vxu("M3", name="O’Núñez")]
CLEAN = b"".join(MESSAGES).decode()


def mixed(text):
    ends = itertools.cycle(["\r", "\n", "\r\n", "\r\r\n", "\n\r"])
    return "".join(line + next(ends) for line in text.split("\r")[:-1])


# Each takes text whose lines end in CR.
LINE_ENDS = {
    "CR": lambda text: text,
    "LF": lambda text: text.replace("\r", "\n"),
    "CRLF": lambda text: text.replace("\r", "\r\n"),
    "CR CR LF": lambda text: text.replace("\r", "\r\r\n"),
    "mixed": mixed,
    "blank lines": lambda text: "\n" + text.replace("\r", "\n \t\n\n"),
    "no last one": lambda text: text.replace("\r", "\r\n")[:-2],
    "DOS end": lambda text: text.replace("\r", "\r\n") + "\x1a",
}
ENCODINGS = {
    "UTF-8": lambda text: text.encode(),
    "UTF-8 BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16LE": lambda text: codecs.BOM_UTF16_LE + text.encode("utf-16-le"),
    "UTF-16BE": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
}


def saved_every_way(text):
    return {
        f"{ends}, {encoding}": ENCODINGS[encoding](LINE_ENDS[ends](text))
        for ends, encoding in itertools.product(LINE_ENDS, ENCODINGS)
    }


def each(before, after):
    return "".join(before + message.decode() + after for message in MESSAGES)


LAYOUTS = {
    "bare": CLEAN,
    "title": "Vaccinations: January\rPrinted 2026-01-02\r\r" + CLEAN,
    "title above a batch": "Export\r" + enveloped(*MESSAGES).decode(),
    "MLLP frames": each("\x0b", "\x1c\r"),
    "form feeds": each("", "\x0c\r"),
    "BHS without FHS": "BHS|^~\\&|EHR\r" + CLEAN + "BTS|3\r",
    "joined batches": each("BHS|^~\\&\r", "BTS|1\r"),
    "joined envelopes": each("FHS|^~\\&\rBHS|^~\\&\r", "BTS|1\rFTS|1\r"),
}


def assert_each_sends(smm, folder, registry, files, messages):
    for name, content in files.items():
        folder.drop(name, content)
    status = smm.once(folder).status
    sent = {name: folder.read(f"sent/{name}") for name in files}
    assert sent == dict.fromkeys(files, b"".join(messages))
    assert registry.messages == messages * len(files)
    assert status == ALL_ACCEPTED


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_request_saved_any_way(smm, folder, registry, layout):
    assert_each_sends(smm, folder, registry, saved_every_way(LAYOUTS[layout]), MESSAGES)
    assert "BTS" not in folder.log


def test_requests_saved_any_way_and_then_joined(smm, folder, registry):
    parts = [saved_every_way(message.decode()) for message in MESSAGES]
    files = {
        name: b"".join(part[name] for part in parts)
        for name in parts[0]
        if name != "no last one, UTF-8"
    }
    assert_each_sends(smm, folder, registry, files, MESSAGES)


def test_files_joined_with_nothing_between_are_rejected_not_merged(smm, folder, registry):
    folder.drop("a.hl7", vxu("M1")[:-1], vxu("M2"), vxu("M3"))
    assert smm.once(folder).status == REJECTED_OR_HELD
    assert registry.control_ids == ["M3"]
    assert "joined without a line end" in folder.rejected("a.rejected.hl7")[1]


@pytest.mark.parametrize("delimiters", [b"#$*!%", b"!@~\\&", b"|^~\\&#", b"*:+?&#"])
def test_unusual_delimiters(smm, folder, registry, delimiters):
    table = bytes.maketrans(b"|^~\\&", delimiters[:5])
    messages = [
        message.translate(table).replace(delimiters[:5], delimiters) for message in MESSAGES
    ]
    assert_each_sends(smm, folder, registry, saved_every_way(b"".join(messages).decode()), messages)
    assert [line["control_id"] for line in folder.history[:3]] == ["M1", "M2", "M3"]


@pytest.mark.parametrize(
    "name, declared, key, encoding",
    [("Núñez", "8859/1", None, "latin-1"), ("O’Œuvre €", "", "Windows-1252", "cp1252")],
)
def test_an_older_charset_with_any_line_ends(smm, folder, registry, name, declared, key, encoding):
    folder.configure({"Charset": key})
    message = vxu("M1", name=name, charset=declared)
    for ends, save in LINE_ENDS.items():
        folder.drop(ends, save(message.decode()).encode(encoding))
    assert smm.once(folder).status == ALL_ACCEPTED
    assert registry.messages == [message] * len(LINE_ENDS)


def test_an_lf_stays_in_its_field(smm, folder, registry):
    message = vxu("M1", "NTE|1||Fever.\nSee the note\nof May|RE", "NTE|2||Well")
    files = {
        f"{number} {encoding}": encode(message.decode().replace("\r", end))
        for number, end in enumerate(["\r", "\r\n"])
        for encoding, encode in ENCODINGS.items()
    }
    assert_each_sends(smm, folder, registry, files, [message])


def test_a_wrong_batch_count_is_logged_once(smm, folder, registry):
    folder.drop("a.hl7", b"BHS|^~\\&\r", *vxus(2), b"BTS|7\r")
    assert smm.once(folder).status == ALL_ACCEPTED
    assert registry.messages == vxus(2)
    assert folder.log.count("count of 7, but the batch holds 2") == 1


@pytest.mark.parametrize("byte", [0x00, 0x07, 0x0B, 0x1B, 0x92, 0xE9], ids=hex)
def test_a_bad_byte_is_named_with_its_field_and_the_neighbours_go(smm, folder, registry, byte):
    bad = vxu("M2", name="Ren?e").replace(b"?", bytes([byte]))
    folder.drop("a.hl7", vxu("M1"), bad, vxu("M3"))
    assert smm.once(folder).status == REJECTED_OR_HELD
    assert registry.control_ids == ["M1", "M3"]
    messages, comments = folder.rejected("a.rejected.hl7")
    assert messages == bad
    assert f"0x{byte:02X} in PID-5" in comments


def test_a_config_saved_any_way(smm, root, registry):
    template = Folder(root / "clean", registry, {"Facility Id": "Clínica"})
    ways = saved_every_way(template.config.read_text("utf-8").replace("\n", "\r"))
    for name, content in ways.items():
        folder = Folder(root / name, registry)
        folder.config.write_bytes(content)
        folder.drop("a.hl7", vxu(name))
    assert smm.once(root).status == ALL_ACCEPTED
    assert {
        request.control_id: (request.fields["password"], request.fields["facilityID"])
        for request in registry.requests
    } == dict.fromkeys(ways, (PASSWORD, "Clínica"))


def test_a_config_in_an_older_charset_names_the_key_and_the_remedy(smm, folder, registry):
    folder.configure({"Facility Id": "Clínica"})
    folder.config.write_bytes(folder.config.read_text("utf-8").encode("cp1252"))
    folder.drop("a.hl7", vxu("M1"))
    assert smm.once(folder).status == SETUP_PROBLEM
    assert "Facility Id" in folder.log and "UTF-8" in folder.log


def test_smm_ini_saved_any_way(smm, scratch, root, registry):
    folder = Folder(root / "clínica", registry, {"Settle Time": "0"})
    ways = saved_every_way("; Where the clinics are\r[smm]\rroots = root/clínica\r")
    for name, content in ways.items():
        (scratch / "smm.ini").write_bytes(content)
        folder.drop("a.hl7", vxu(name))
        assert smm.once("--config", scratch / "smm.ini").status == ALL_ACCEPTED, name
    assert registry.control_ids == list(ways)
