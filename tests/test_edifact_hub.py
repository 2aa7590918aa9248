"""EDIFACT from each source, through checks and routes, to each transport."""

from email.message import EmailMessage

import requests
from lxml import etree

from harness.folder import Folder
from harness.hub import new_inbox, new_router
from harness.process import ALL_ACCEPTED, REJECTED_OR_HELD
from harness.senders import ListeningFolder
from harness.treating import stylesheet
from harness.waiting import DEADLINE, wait_until

SCHEMA = """<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema">
  <xs:element name="EDIFACT"><xs:complexType><xs:sequence>
    <xs:element name="UNB"/><xs:element name="UNH"/><xs:element name="TDT"/>
    <xs:element name="UNT"/><xs:element name="UNZ"/>
  </xs:sequence></xs:complexType></xs:element></xs:schema>"""


def notice(ship, segment="TDT"):
    return (f"UNB+UNOC:3+SHIP+PORT+270104:1200+R7'UNH+1+IFTDGN:D:98B:UN'"
            f"{segment}+20+++++++4711:::{ship}'UNT+3+1'UNZ+1+R7'").encode("latin-1")


def test_from_a_mailbox_to_partners_in_three_forms(smm, root, service, mailbox):
    hub = new_router(root / "hub", service, "UNH-2.1 = IFTDGN -> ../archive, ../soap",
                     "TDT-8.4 = Zoë's -> ../text", Format="EDIFACT", Schema="a.xsd",
                     **mailbox.settings, **{"CA File": "ca.pem"})
    (hub / "a.xsd").write_text(SCHEMA)
    archive = new_inbox(root / "archive", service, Format="EDIFACT")
    Folder(root / "soap", service, {"Type": "SOAP Document", "Format": "EDIFACT"})
    text = Folder(root / "text", service,
                  {"Type": "RAW", "Format": "EDIFACT", "Stylesheet": "a.xsl"})
    (text / "a.xsl").write_text(stylesheet('<xsl:value-of select="//TDT.8.4"/>',
                                           '<xsl:output method="text" encoding="ISO-8859-15"/>'))
    attached, typed, invalid = notice("Zoë?'s"), notice("Æra <&>"), notice("Quillfeather", "FTX")
    first, second = EmailMessage(), EmailMessage()
    first.add_attachment(attached + invalid, "application", "edifact", filename="a.edi")
    second.set_content(f"Dear port,\n\n{typed.decode('latin-1')}\n\nRegards\n")
    mailbox.add(first)
    mailbox.add(second)
    assert smm.once(root).status == REJECTED_OR_HELD

    assert archive.received.rstrip() == attached + typed
    bodies = {}
    for request in service.requests:
        bodies.setdefault(request.headers["Content-Type"], []).append(request.body)
    assert bodies.pop("text/plain; charset=ISO-8859-15") == [b"Zo\xeb's"]
    (envelopes,) = bodies.values()
    assert [etree.fromstring(each).findtext("{*}Body/EDIFACT/TDT//TDT.8.4")
            for each in envelopes] == ["Zoë's", "Æra <&>"]
    rejected, reason = (hub.read(f"request/{name}") for name in hub.names("request"))
    assert rejected == invalid and b"a.xsd at segment 3" in reason
    assert "Quillfeather" not in hub.log


def test_a_stylesheet_makes_edifact_of_xml(smm, root, service):
    hub = new_router(root / "hub", service, "TDT-8.4 = Zoë's -> ../out", Format="XML",
                     Stylesheet="a.xsl")
    (hub / "a.xsl").write_text(stylesheet("""<EDIFACT>
      <UNB><UNB.1><UNB.1.1>UNOC</UNB.1.1><UNB.1.2>3</UNB.1.2></UNB.1><UNB.5>R7</UNB.5></UNB>
      <UNH><UNH.1>1</UNH.1><UNH.2>IFTDGN</UNH.2></UNH>
      <TDT><TDT.8><TDT.8.4><xsl:value-of select="."/></TDT.8.4></TDT.8></TDT></EDIFACT>"""))
    Folder(root / "out", service, {"Type": "RAW", "Format": "EDIFACT"})
    hub.drop("a.xml", "<a>Zoë's</a>".encode())
    assert smm.once(root).status == ALL_ACCEPTED
    (request,) = service.requests
    assert request.body == (b"UNB+UNOC:3++++R7'UNH+1+IFTDGN'"
                            b"TDT++++++++:::Zo\xeb?'s'UNT+3+1'UNZ+1+R7'")
    assert request.headers["Content-Type"].lower() == "application/edifact; charset=iso-8859-1"


def test_an_oversize_message_is_set_aside_whole(smm, root, service):
    folder = Folder(root / "out", service,
                    {"Type": "RAW", "Format": "EDIFACT", "Max Message Size": "1K"})
    large = notice("é" * 100_000)
    folder.drop("a.edi", notice("A"), large, notice("B"))
    assert smm.once(folder).status == REJECTED_OR_HELD
    assert [request.body for request in service.requests] == [notice("A"), notice("B")]
    assert folder.read("request/a.rejected.edi") == large
    assert b"Max Message Size" in folder.read("request/a.rejected.edi.reason")


def test_by_http_it_keeps_its_charset_and_faults_are_refused(smm, root, service):
    folder = ListeningFolder(root / "in", service, "HTTP",
                             {"Type": "RAW", "Format": "EDIFACT", "Max Message Size": "1K"})
    smm.daemon(root)
    folder.wait_until_listening()
    good = notice("Zoë")
    with requests.Session() as session:
        session.trust_env = False
        for body, charset, status in [
            (good[:-9], "", 400), (notice("A" * 2000), "", 413), (good, "", 200),
            (good, "; charset=iso-8859-1", 200),
            (good.decode("latin-1").encode(), "; charset=utf-8", 200),
        ]:
            answer = session.post(f"http://127.0.0.1:{folder.port}/", body, timeout=DEADLINE,
                                  headers={"Content-Type": "application/edifact" + charset})
            assert answer.status_code == status, answer.text
    wait_until(lambda: len(service.requests) == 3)
    assert [request.body for request in service.requests] == [good] * 3
