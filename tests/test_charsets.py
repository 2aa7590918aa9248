"""The charset is what is declared, and nothing is guessed."""

import codecs

import pytest

from harness.messages import vxu
from harness.process import ALL_ACCEPTED, REJECTED_OR_HELD


@pytest.mark.parametrize(
    "bom, declared, key, encoding",
    [
        (b"", "", None, "utf-8"),
        (b"", "", "windows-1252", "cp1252"),
        (b"", "8859/1", "UTF-8", "latin-1"),
        (b"", "UNICODE UTF-8", "ISO-8859-1", "utf-8"),
        (codecs.BOM_UTF8, "8859/1", "ISO-8859-1", "utf-8"),
        (codecs.BOM_UTF16_LE, "", "ISO-8859-1", "utf-16-le"),
    ],
    ids=["default", "key", "msh-18 latin", "msh-18 utf-8", "bom", "utf-16"],
)
def test_bom_then_msh_18_then_the_key(smm, folder, registry, bom, declared, key, encoding):
    folder.configure({"Charset": key})
    text = vxu("M1", name="Müller", charset=declared)
    folder.drop("a.hl7", bom, text.decode().encode(encoding))
    assert smm.once(folder).status == ALL_ACCEPTED
    assert registry.messages == [text]


def test_a_message_that_does_not_decode_is_rejected_until_the_key_is_set(smm, folder, registry):
    text = vxu("M1", name="Müller")
    latin = text.decode().encode("latin-1")
    folder.drop("a.hl7", latin, vxu("M2"))
    assert smm.once(folder).status == REJECTED_OR_HELD
    messages, comments = folder.rejected("a.rejected.hl7")
    assert messages == latin
    assert "FC" in comments.upper() and "Charset" in comments
    assert folder.read("sent/a.hl7") == vxu("M2")

    folder.configure({"Charset": "ISO-8859-1"})
    (folder.request / "a.rejected.hl7").rename(folder.request / "b.hl7")
    assert smm.once(folder).status == ALL_ACCEPTED
    assert registry.messages == [vxu("M2"), text]


def test_a_message_that_xml_cannot_carry_is_rejected(smm, folder, registry):
    bad = vxu("M1", "NTE|1||bell \x07") + vxu("M2", "NTE|1||nul \x00 and more")
    folder.drop("a.hl7", bad, vxu("M3"))
    assert smm.once(folder).status == REJECTED_OR_HELD
    assert registry.control_ids == ["M3"]
    assert folder.rejected("a.rejected.hl7")[0] == bad
