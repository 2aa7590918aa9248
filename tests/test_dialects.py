"""What sets the HTTP types apart, beyond one example each: encodings, replies and faults."""

import base64
import time
from datetime import datetime
from urllib.parse import parse_qsl
from xml.sax.saxutils import escape

import pytest
from lxml import etree

from harness.fleet import Fleet
from harness.folder import PASSWORD
from harness.memory import MB, once_under_cap
from harness.messages import FAMILY_NAME, ack, message, vxu, vxus
from harness.process import ALL_ACCEPTED
from harness.registry import AnyService
from harness.replies import HANG_UP, Reply, envelope, returning, web_page
from harness.schemas import validate

ACCEPTED, REJECTED = "accepted", "rejected"
LATER, SETUP = "smm-has-problem", "smm-has-setup-problem"

GATEWAY = {"Type": "IZ Gateway", "Destination Id": "dev_1-a"}
POST, RAW = {"Type": "POST"}, {"Type": "RAW"}
HEADER = POST | {"Authentication Method": "HEADER"}
BASIC = POST | {"Authentication Method": "BASIC"}
STRIP = POST | {"Strip XML": "true"}

ACK, REFUSAL = ack("M1"), ack("M1", "AE", "Bad date")
ACK_TEXT = escape(ACK.decode())


def soap(state):
    return {"Type": f"{state} SOAP"}


def plain(body, status=200):
    return Reply(status, body, "text/plain")


def in_body(content):
    return Reply(body=envelope(content))


def gateway_fault(name, retry="", status=500):
    body = (
        "<e:Fault><e:Reason><e:Text>It failed</e:Text></e:Reason><e:Detail>"
        f'<h:{name} xmlns:h="urn:cdc:iisb:hub:2014"><h:DestinationId>a</h:DestinationId></h:{name}>'
        f"<EventID>1</EventID><Detail>More</Detail><Retry>{retry}</Retry>"
        "<Original><Retry>NORMAL</Retry></Original></e:Detail></e:Fault>"
    )
    return Reply(status, envelope(body))


def fault_11(text, detail=""):
    body = (
        '<Envelope xmlns="http://schemas.xmlsoap.org/soap/envelope/"><Body><Fault xmlns="">'
        f"<faultstring>{text}</faultstring><detail>{detail}</detail></Fault></Body></Envelope>"
    )
    return Reply(500, body.encode(), "text/xml")


# The settings, the reply, what becomes of the message, and words of the log or the reason.
VERDICTS = {
    "unknown destination": (GATEWAY, gateway_fault("UnknownDestinationFault"), SETUP, "Id"),
    "unreachable": (GATEWAY, gateway_fault("DestinationConnectionFault"), LATER, "cannot reach"),
    "unreachable for good": (
        GATEWAY, gateway_fault("DestinationConnectionFault", "CONTACT_SUPPORT"), SETUP, "support",
    ),
    "transient": (GATEWAY, gateway_fault("HubClientFault", "NORMAL"), LATER, "expects"),
    "down": (GATEWAY, gateway_fault("HubClientFault", "CHECK_IIS_STATUS"), LATER, "is down"),
    "correct": (GATEWAY, gateway_fault("HubClientFault", "CORRECT_MESSAGE"), SETUP, "corrected"),
    "support": (GATEWAY, gateway_fault("UnexpectedFault", "CONTACT_SUPPORT"), SETUP, "support"),
    "no advice": (GATEWAY, gateway_fault("HubClientFault", status=200), LATER, "HubClientFault"),
    "blocked": (GATEWAY, gateway_fault("SecurityFault", "NORMAL"), SETUP, "javascript"),
    "large": (GATEWAY, gateway_fault("MessageTooLargeFault", "CORRECT_MESSAGE"), REJECTED, "large"),
    "1.1 fault": (soap("CA"), fault_11("Nope", "<SecurityFault/>"), SETUP, "Nope"),
    "other id": (
        soap("MO") | {"Other Id": "2nd-key"}, fault_11("x2nd-keyx is bad"), LATER, "x***x is bad",
    ),
    "invalid login": (
        soap("AZ"), in_body("<R><Message/><CredentialsValid>false</CredentialsValid></R>"),
        SETUP, "credentials",
    ),
    "hung up": (soap("ND"), HANG_UP, LATER, "broke"),
    "other element": (soap("NJ"), in_body(f"<a>OK</a><b>{ACK_TEXT}</b>"), ACCEPTED, ""),
    "base64 in lines": (soap("MA"), returning(base64.encodebytes(ACK)), ACCEPTED, ""),
    "not base64": (soap("MA"), returning(ACK), ACCEPTED, ""),
    "form only for SOAP": (soap("HI"), returning(b"MSH%7C%0DMSA%7CAA%7CM1"), SETUP, "not HL7"),
    "decoded once more": (
        soap("FL"), returning(ack("M1", "AE", "a &amp;amp; b")), REJECTED, "a &amp; b",
    ),
    "post refusal": (POST, plain(REFUSAL, 500), REJECTED, "Bad date"),
    "post failing": (POST, plain(ACK, 500), LATER, "HTTP 500"),
    "post login": (BASIC, web_page(401), SETUP, "Password"),
    "post page": (POST, web_page(200), SETUP, "not HL7"),
    "raw mark": (RAW, plain(b"\xef\xbb\xbf" + ACK), ACCEPTED, ""),
    "strip": (STRIP, plain(f"<r><a>OK</a><b>x {ACK_TEXT[:-1]}</b>z</r>".encode()), ACCEPTED, ""),
    "strip nothing": (STRIP, plain(ACK), ACCEPTED, ""),
    "strip cut": (STRIP, plain(f"<r>\n{ACK_TEXT}".encode()), LATER, "cut short"),
    "strip dtd": (STRIP, plain(f"<!DOCTYPE r><r>{ACK_TEXT}</r>".encode()), SETUP, "DOCTYPE"),
}

# The settings, and the key that is named.
FAULTY = {
    "no destination": (GATEWAY | {"Destination Id": None}, "Destination Id"),
    "odd destination": (GATEWAY | {"Destination Id": "a b"}, "Destination Id"),
    "second password": (soap("MO") | {"Other Id": "a\x01b"}, "Other Id"),
    "name with colon": (HEADER | {"Set FieldName USERID": "A: b"}, "USERID"),
    "name of HTTP's": (HEADER | {"Set FieldName PASSWORD": "Content-length"}, "PASSWORD"),
    "control in header": (HEADER | {"Facility Id": "a\x0bb"}, "Facility Id"),
    "colon in login": (BASIC | {"User Id": "a:b"}, "User Id"),
}


def text_of(request, name):
    return etree.fromstring(request.body, etree.XMLParser(huge_tree=True)).findtext(".//{*}" + name)


def form_of(request):
    return dict(parse_qsl(request.body.decode(), keep_blank_values=True))


def from_xml(request):
    return text_of(request, "hl7Message").replace("\n", "\r").encode()


# The settings, how the server reads the message, and the charset in which it finds it.
CARRIERS = {
    "text": (soap("WI"), from_xml, "utf-8"),
    "lf": (soap("CO"), from_xml, "utf-8"),
    "cdata": (soap("CA"), from_xml, "utf-8"),
    "form": (POST, lambda request: form_of(request)["MESSAGEDATA"].encode(), "utf-8"),
    "base64": (soap("MA"), lambda request: base64.b64decode(from_xml(request), None, True), "l1"),
    "raw": (RAW, lambda request: request.body, "l1"),
}

# Long enough that a slice ends at every place in the unit.
AWKWARD = vxu("Mé", "NTE|1||" + "]]>é&+ %<]x" * 40000, charset="8859/1").decode()


def accepting(settings, hl7):
    if settings in (POST, RAW):
        return plain(hl7)
    return returning(base64.b64encode(hl7) if settings == soap("MA") else hl7)


@pytest.fixture(scope="module")
def fleet(tmp_path_factory, authority):
    fleet = Fleet(tmp_path_factory.mktemp("dialects"), authority)
    for name, (settings, reply, _, _) in VERDICTS.items():
        fleet.add(name, settings, reply, vxu("M1"))
    for name, (settings, _) in FAULTY.items():
        fleet.add(name, settings, plain(ACK), vxu("M1"))
    for name, (settings, _, charset) in CARRIERS.items():
        reply = accepting(settings, ack("Mé").decode().encode(charset))
        fleet.add(name, settings, reply, AWKWARD.encode("l1"))

    anything = returning(ack(""))
    fleet.add("answer in UTF-8", RAW, plain(ack("Mé")), AWKWARD.encode("l1"))
    fleet.add("UTF-16", RAW, plain(ACK), vxu("M1", name="Zoë").decode().encode("utf-16"))
    fleet.add("2014", {"Type": "SOAP 2014"}, anything, *vxus(2))
    fleet.add("gateway", GATEWAY, anything, *vxus(2))
    fleet.add("oregon", soap("OR"), anything, *vxus(2))
    odd = message("ADT^<&>", "M2", "NTE|\x07"), message("A\x07^B", "M3")
    fleet.add("kentucky", {"Type": "KY KHIE"}, anything, vxu("M1"), *odd)
    fleet.add("jersey", soap("NJ"), anything, vxu("M1", "NTE|1|QBP^Q11"))
    fleet.add("marks", soap("WI") | {"User Id": "{M}{P}"}, anything, vxu("M1", "NTE|{P}"))
    fleet.add("empty header", HEADER | {"Facility Id": None}, plain(ACK), vxu("M1"))
    fleet.add("odd field", POST | {"Set FieldName USERID": "a&b=c"}, plain(ACK), vxu("M1"))
    fleet.run()
    return fleet


def fate(folder):
    return folder.history[0]["verdict"] if folder.history else folder.markers[0]


@pytest.mark.parametrize("name", VERDICTS)
def test_verdicts(fleet, name):
    folder, (_, _, expected, words) = fleet.folders[name], VERDICTS[name]
    assert fate(folder) == expected
    told = folder.log + folder.read("smm.reply.txt").decode()
    assert words in (folder.history[0]["reason"] if expected == REJECTED else told)
    assert ("a.hl7" in folder.names("request")) == (expected in (LATER, SETUP))
    assert PASSWORD not in told and FAMILY_NAME not in folder.log


@pytest.mark.parametrize("name", FAULTY)
def test_a_value_that_cannot_be_sent_is_named(fleet, name):
    assert fate(fleet.folders[name]) == SETUP
    assert FAULTY[name][1] in fleet.folders[name].log
    assert fleet.requests(name) == []


@pytest.mark.parametrize("name", CARRIERS)
def test_a_long_message_in_another_charset_arrives_whole(fleet, name):
    _, read, charset = CARRIERS[name]
    intact = read(*fleet.requests(name)) == AWKWARD.encode(charset)
    assert intact
    assert fate(fleet.folders[name]) == ACCEPTED


def test_line_ends_are_those_that_each_registry_takes(fleet):
    bodies = {name: fleet.requests(name)[0].body for name in ("text", "lf", "cdata", "gateway")}
    ends = {name: body.partition(b"PID|")[0][-1:] for name, body in bodies.items()}
    assert ends == {"text": b"\r", "lf": b"\n", "cdata": b"\r", "gateway": b";"}
    assert b"<![CDATA[MSH|^~\\&|" in bodies["cdata"]


def test_bare_bytes_may_be_answered_in_utf8(fleet):
    assert fate(fleet.folders["answer in UTF-8"]) == ACCEPTED


def test_utf16_goes_as_utf8(fleet):
    assert fleet.requests("UTF-16")[0].body == vxu("M1", name="Zoë")


def test_2014_has_no_gateway_header(fleet):
    request = fleet.requests("2014")[0]
    action = "urn:cdc:iisb:2014:IISPortType:SubmitSingleMessageRequest"
    assert request.headers.get_param("action") == text_of(request, "Action") == action
    assert text_of(request, "Hl7Message").encode() == vxu("M1")
    assert validate(request) == ["SubmitSingleMessageRequest"]


@pytest.mark.parametrize("name", ["2014", "gateway", "oregon", "kentucky"])
def test_each_request_has_its_own_id(fleet, name):
    assert len({text_of(request, "MessageID") for request in fleet.requests(name)}) == 2


def test_each_token_is_fresh(fleet):
    requests = fleet.requests("oregon")
    nonces = {base64.b64decode(text_of(request, "Nonce")) for request in requests}
    assert [len(nonce) for nonce in nonces] == [16, 16]
    created = datetime.strptime(text_of(requests[0], "Created"), "%Y-%m-%dT%H:%M:%S.%f%z")
    assert abs(created.timestamp() - time.time()) < 1800


def test_the_message_type_stays_text_and_base64_carries_any_byte(fleet):
    types = [text_of(request, "MessageType") for request in fleet.requests("kentucky")]
    assert types == ["VXU^V04", "ADT^<&>"]
    assert "MSH-9" in fleet.folders["kentucky"].rejected("a.rejected.hl7")[1]


def test_only_the_message_type_makes_a_query(fleet):
    assert b"NJIISIMSPutRequest" in fleet.requests("jersey")[0].body


def test_values_are_never_taken_for_marks(fleet):
    (request,) = fleet.requests("marks")
    assert text_of(request, "username") == "{M}{P}"
    assert from_xml(request) == vxu("M1", "NTE|{P}")


def test_empty_and_odd_fields_are_sent_as_they_are(fleet):
    assert fleet.requests("empty header")[0].headers["FACILITYID"] == ""
    assert form_of(*fleet.requests("odd field"))["a&b=c"] == "clinic_user"


@pytest.mark.parametrize("settings", [POST, soap("MA")], ids=["form", "base64"])
def test_the_largest_message_fits_in_memory(smm, folder, authority, settings):
    service = AnyService(authority)
    service.answer = lambda request: accepting(settings, ACK + b"NTE|" + b"x" * 11 * MB)
    service.listen()
    folder.configure(settings | {"URL": service.url, "Charset": "cp1252"})
    folder.drop("a.hl7", vxu("M1"), b"NTE|", b"&\x80" * (8 * MB - 200), b"\r")
    status = once_under_cap(smm, folder).status
    service.close()
    assert status == ALL_ACCEPTED
