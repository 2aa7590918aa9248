"""Stylesheet."""

import signal

import pytest

from harness.folder import PASSWORD, Folder
from harness.messages import vxu
from harness.process import ALL_ACCEPTED, REJECTED_OR_HELD, SETUP_PROBLEM
from harness.rules import with_rules
from harness.treating import SHIP, preview, sender, stylesheet
from harness.waiting import wait_until

NAME = '<xsl:value-of select="//n:Ship"/>'
COPY = '<xsl:copy-of select="*"/>'
TEXT = '<xsl:output method="text"/>'


def translator(root, text, *lines):
    folder = sender(root / "hüb 1%", "Format: XML", "Stylesheet: a.xsl", *lines)
    (folder / "a.xsl").write_text(text)
    (folder / "ports.xml").write_text("<ports>Basel</ports>")
    (root / "outside.xml").write_text("<ports>Outside</ports>")
    (folder / "link.xml").symlink_to(root / "outside.xml")
    return folder


def value(expression):
    return f'<a><xsl:value-of select="{expression}"/></a>'


@pytest.mark.parametrize("body, top, expected", [
    (f"<a>{NAME}</a>", "", '%\n<?xml version="1.0"?>\n<a>Anna</a>\n'),
    (NAME, TEXT, " as FILE\nAnna\n"),
    (f"<html>{NAME}<br/></html>", "", " as FILE\n<html>Anna<br>"),
    ("<a>é€</a>", '<xsl:output encoding="ISO-8859-1"/>', '"ISO-8859-1"?>\n<a>é&#8364;</a>'),
    ("<a>é€</a>", '<xsl:output encoding="UTF-16"/>', "<a>é€</a>"),
    (f"<HL7><MSH><MSH.3>{NAME}|</MSH.3></MSH></HL7>", "", " as HL7\nMSH|^~\\&|Anna\\F\\\n"),
    ("<HL7/>", '<xsl:output method="xml"/>', "?>\n<HL7/>"),
    (value("count(str:tokenize('a b c'))"), "", "<a>3</a>"),
    (value("document('ports.xml')"), "", "<a>Basel</a>"),
    (value("document(concat('ports', '.xml'))"), "", "<a>Basel</a>"),
    (value("count(document('')/*)"), "", "<a>1</a>"),
    ("<xsl:message>only a remark</xsl:message><a/>", "", "<a/>"),
])
def test_the_result_is_what_leaves(smm, root, body, top, expected):
    result = preview(smm, translator(root, stylesheet(body, top)), SHIP)
    assert (result.status, result.stderr) == (ALL_ACCEPTED, "")
    assert expected in result.stdout


def calling(body, argument="$s"):
    call = (f'<xsl:call-template name="t"><xsl:with-param name="s" select="{argument}"/>'
            "</xsl:call-template>")
    return ('<a><xsl:call-template name="t"/></a>',
            f'<xsl:template name="t"><xsl:param name="s" select="1"/>{body.format(call)}'
            "</xsl:template>")


@pytest.mark.parametrize("body, top, reason", [
    (f'<xsl:message>hm</xsl:message><xsl:message terminate="yes">No {NAME}</xsl:message>', "",
     "a.xsl refuses it -- No Anna\n"),
    ("<a><xsl:value-of select='$v'/></a>",
     '<xsl:variable name="v"><xsl:message terminate="yes">No</xsl:message></xsl:variable>',
     "refuses it -- No\n"),
    ("", "", "gives an empty result"),
    ("<xsl:text> </xsl:text>", TEXT, "gives an empty result"),
    (NAME, "", "is not XML"),
    ("<a/><b/>", "", "is not XML"),
    ('<a><xsl:text disable-output-escaping="yes">&lt;</xsl:text></a>', "", "is not XML"),
    ("€", '<xsl:output method="text" encoding="ISO-8859-1"/>', "ISO-8859-1, lacks"),
    (value("str:padding(2000)"), "", "over the Max Message Size of 1024"),
    (value("nothing()"), "", "fails on it -- a.xsl:5: "),
    (value("document(concat('../outside', '.xml'))"), "", "outside the connection's folder"),
    ('<a/><exsl:document href="{$here}/d/made"><b/></exsl:document>', "", "made refused"),
    (*calling("<b>{0}</b>"), "recurses past the limit"),
    ('<xsl:apply-templates select="."/>', "", "recurses past the limit"),
    (value("n:f()"), '<func:function name="n:f"><func:result select="1 + n:f()"/></func:function>',
     "recurses past the limit"),
    (value("dyn:evaluate($e)"), '<xsl:variable name="e">dyn:evaluate($e)</xsl:variable>',
     "recurses past the limit"),
    (*calling("{0}", "concat($s, $s)"), "MB of memory"),
], ids=lambda text: text[:20])
def test_a_message_without_a_result_is_rejected(smm, root, body, top, reason):
    text = stylesheet(body.replace("{$here}", str(root)), top)
    folder = translator(root, text, "Max Message Size: 1k")
    result = preview(smm, folder, SHIP)
    assert (result.status, result.stderr) == (REJECTED_OR_HELD, "")
    assert reason in result.stdout and not (root / "d").exists()
    if "recurses" in reason:  # a daemon's threads have less stack
        (folder / "request/a.xml").write_text(SHIP)
        assert smm.once(folder).status == REJECTED_OR_HELD


@pytest.mark.parametrize("text, fault", [
    (stylesheet("<a>"), "a.xsl:5: Opening and ending tag mismatch"),
    (stylesheet(value("1 +")), "a.xsl:5: "),
    (stylesheet("<xsl:nothing/>"), "a.xsl:5: "),
    (stylesheet("<a/>").replace("1.0", "2.0"), "later XSLT"),
    (stylesheet("<a/>", '<xsl:output encoding="nothing"/>'), "encoding"),
    (stylesheet("<a/>", '<xsl:include href="../outside.xml"/>'), "a.xsl:4: "),
    (stylesheet("<a/>", '<xsl:import href="../outside.xml"/>'), "outside.xml is outside"),
    (stylesheet("<a/>", '<xsl:output encoding="latin1&#10;"/>'), "encoding"),
    (stylesheet(value("document('link.xml')")), "link.xml is outside"),
    (stylesheet(value("document('gone.xml')")), "a.xsl:5: gone.xml cannot be opened"),
    ('<!DOCTYPE x [<!ENTITY e SYSTEM "smm.config.txt">]>' + stylesheet("<a>&e;</a>"),
     "smm.config.txt is not XML"),
    (SHIP, "not a stylesheet"),
], ids=lambda text: text[-30:])
def test_a_faulty_stylesheet_stops_the_folder(smm, root, text, fault):
    result = preview(smm, translator(root, text), SHIP)
    assert result.status == SETUP_PROBLEM
    assert fault in result.stderr and result.stderr.count("\n") == 1


def test_it_follows_the_rules_and_the_password_stays_masked(smm, root, registry):
    folder = Folder(root / "f", registry, {"Stylesheet": "a.xsl"} | with_rules("MSH-8=[PASSWORD]"))
    (folder / "a.xsl").write_text(stylesheet('<HL7><xsl:copy-of select="*/MSH"/></HL7>'))
    folder.drop("a.hl7", vxu("M1"))
    assert smm.once(folder).status == ALL_ACCEPTED
    sent, = registry.messages
    assert sent.count(b"\r") == 1 and PASSWORD[:6].encode() in sent
    assert b"|***|" in folder.read("sent/a.hl7") and b"PID" not in folder.read("sent/a.hl7")


def test_an_edit_to_an_import_applies(smm, root, registry):
    folder = Folder(root / "f", registry, {"Stylesheet": "a.xsl"})
    (folder / "a.xsl").write_text(
        stylesheet("<xsl:apply-imports/>", '<xsl:import href="parts/b.xsl"/>'), "utf-16")
    (folder / "parts").mkdir()
    (folder / "parts/b.xsl").write_text(stylesheet("<broken>"))
    folder.drop("a.hl7", vxu("M1"))
    daemon = smm.daemon(root)
    wait_until(lambda: "parts/b.xsl:5: " in folder.log)
    (folder / "parts/b.xsl").write_text(stylesheet(COPY), "utf-8-sig", newline="\r\n")
    daemon.signal(signal.SIGHUP)  # in place of the timed scan
    wait_until(lambda: registry.messages == [vxu("M1")])
