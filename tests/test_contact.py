"""What `smm check --connect` sends for each type, and what it makes of the answer."""

import contextlib
import ssl

import pytest
from lxml import etree

from harness.fleet import Fleet
from harness.folder import PASSWORD, Folder
from harness.mllp import HANG_UP as END_CONNECTION, MllpRegistry
from harness.ports import free_port
from harness.replies import HANG_UP, echo, fault, web_page
from harness.schemas import validate

CDC_ACTION = "urn:cdc:iisb:2011:connectivityTest"
IIS_ACTION = "urn:cdc:iisb:2014:IISPortType:ConnectivityTestRequest"
SC_ACTION = "http://dhec.sc.gov/HL7/WebServices/ProcessMessage/IMessageService/ConnectivityTest"

# The operation, and the action in HTTP's headers.
TESTS = {
    **{f"{state}SOAP": ("connectivityTest", CDC_ACTION) for state in ("", "HI ", "CO ", "CA ")},
    "IL SOAP": ("connectivityTest", None),
    "FL SOAP": ("connectivityTestFL", CDC_ACTION + "FL"),
    "ND SOAP": ("connectivityTest", "https://ndiisioptest.noridian.com/connectivityTest"),
    "SC SOAP": ("ConnectivityTest", SC_ACTION),
    "Envision SOAP": ("connectivityTest", None),
    "SOAP 2014": ("ConnectivityTestRequest", IIS_ACTION),
    "IZ Gateway": ("ConnectivityTestRequest", None),
}
UNTESTED = ["POST", "RAW", "MA SOAP", "KY KHIE"]
FAILURES = {
    "login": (web_page(401), "credentials"),
    "security": (fault("SecurityFault", 200), "credentials"),
    "path": (web_page(404), "reply"),
    "page": (web_page(200), "reply"),
    "deaf": (echo("Something else"), "reply"),
    "rude": (HANG_UP, "reply"),
}


def operation_of(request):
    return etree.fromstring(request.body).find("{*}Body")[0]


def repeat(request):
    return echo(operation_of(request)[0].text)


def without_registry(request):
    return fault("UnknownDestinationFault") if b"DestinationId" in request.body else repeat(request)


@pytest.fixture(scope="module")
def fleet(tmp_path_factory, authority):
    fleet = Fleet(tmp_path_factory.mktemp("contact"), authority)
    for name in [*TESTS, *UNTESTED]:
        fleet.add(name, {"Type": name, "Destination Id": "dev"}, repeat)
    for name, (reply, _) in FAILURES.items():
        fleet.add(name, {}, reply)
    fleet.add("no registry", {"Type": "IZ Gateway", "Destination Id": "dev"}, without_registry)
    fleet.add("stranger", {"Type": "RAW", "CA File": None}, repeat)
    fleet.report = fleet.run("check", "--connect").stdout
    return fleet


def said_of(fleet, name):
    path = str(fleet.folders[name].path)
    lines = fleet.report.splitlines()
    return "\n".join(line for line in lines if line.startswith((path + ":", path + "/")))


@pytest.mark.parametrize("name", TESTS)
def test_a_connectivity_test(fleet, name):
    request, (operation, action) = fleet.requests(name)[0], TESTS[name]
    assert etree.QName(operation_of(request)).localname == operation
    sent_action = request.headers.get_param("action") or request.headers["SOAPAction"]
    assert (sent_action and sent_action.strip('"')) == action
    assert (PASSWORD in operation_of(request).itertext()) == (name == "FL SOAP")
    assert ": ok: " in said_of(fleet, name) and "only a message can show" in said_of(fleet, name)


@pytest.mark.parametrize("name", ["SOAP", "CA SOAP", "IL SOAP", "SOAP 2014"])
def test_it_fits_the_schema(fleet, name):
    assert validate(*fleet.requests(name)) == [TESTS[name][0]]


def test_the_gateway_is_tried_and_then_the_registry(fleet):
    assert "Destination Id" in said_of(fleet, "no registry")
    first, second = fleet.requests("IZ Gateway")
    assert validate(first) == ["ConnectivityTestRequest"]
    assert validate(second) == ["HubRequestHeader", "ConnectivityTestRequest"]


@pytest.mark.parametrize("name", UNTESTED)
def test_without_a_test_nothing_is_posted(fleet, name):
    assert fleet.requests(name) == []
    assert ": ok: " in said_of(fleet, name) and "no connectivity test" in said_of(fleet, name)


@pytest.mark.parametrize("name", FAILURES)
def test_the_step_that_failed_is_named(fleet, name):
    assert f"the {FAILURES[name][1]} step" in said_of(fleet, name)


def test_a_bare_connection_still_checks_the_server(fleet):
    assert "the certificate step" in said_of(fleet, "stranger")


def test_a_bare_connection_hears_that_a_certificate_is_wanted(smm, root, new_registry):
    folder = Folder(root / "clinic", new_registry(ask_for_certificate=True), {"Type": "POST"})
    assert "the certificate step" in smm.run("check", "--connect", folder).stdout


@pytest.mark.parametrize("options, settings, words", [
    ({}, {}, "connected in plain text"),
    ({"tls": True}, {}, "connected over TLS"),
    ({"tls": True}, {"CA File": None}, "the certificate step"),
    ({"tls": True, "ask_for_certificate": True}, {}, "check Client Certificate"),
])
def test_mllp_only_connects(smm, root, authority, options, settings, words):
    with contextlib.closing(MllpRegistry(authority, **options)) as peer:
        result = smm.run("check", "--connect", peer.folder(root / "clinic", settings))
    assert words in result.stdout and peer.requests == []
    assert (": ok: " in result.stdout) == words.startswith("connected")


def test_mllp_with_nobody_listening(smm, folder):
    folder.configure({"Type": "MLLP", "URL": f"mllp://127.0.0.1:{free_port()}"})
    assert "the connect step" in smm.run("check", "--connect", folder).stdout


@pytest.mark.parametrize("name", ["MLLP", "RAW"])
def test_a_hang_up_without_an_alert_refuses_the_certificate(smm, root, authority, name):
    with contextlib.closing(MllpRegistry(authority, tls=True, ask_for_certificate=True)) as peer:
        peer._tls.verify_mode = ssl.CERT_OPTIONAL
        peer.greeting = [END_CONNECTION]
        settings = {"Type": name, "URL": f"https://127.0.0.1:{peer.port}"}
        result = smm.run("check", "--connect", peer.folder(root / "clinic", settings))
    assert "the certificate step" in result.stdout and "()" not in result.stdout
