"""Source: SOAP, as zeep sees it through the served WSDL and through the CDC's own."""

import re
from types import SimpleNamespace

import pytest
import requests
import zeep
from lxml import etree
from zeep.wsse.username import UsernameToken

from harness import schemas
from harness.messages import qbp, vxu
from harness.senders import ListeningFolder
from harness.shared import shared_file
from harness.waiting import DEADLINE, wait_until

LOGIN = {"Source User Id": "ehr", "Source Password": "s3cret"}
SOAP_11 = "http://schemas.xmlsoap.org/soap/envelope/"
SOAP_12 = "http://www.w3.org/2003/05/soap-envelope"
WSA = "http://www.w3.org/2005/08/addressing"
YEARS = {
    "2011": SimpleNamespace(submit="submitSingleMessage", test="connectivityTest",
                            wsdl="cdc-iis-2011.wsdl", binding="client_Binding_Soap12"),
    "2014": SimpleNamespace(submit="SubmitSingleMessage", test="ConnectivityTest",
                            wsdl="cdc-iis.wsdl", binding="IISBindingSoap12"),
}


@pytest.fixture
def listen(smm, root, registry):
    def start(settings=None, inbox=True):
        folder = ListeningFolder(root / "in", registry, "SOAP", settings, inbox=inbox)
        folder.url = f"http://127.0.0.1:{folder.port}/iis"
        return folder.start(smm)

    return start


@pytest.fixture
def session():
    with requests.Session() as session:
        session.trust_env = False
        yield session


def client_of(wsdl, session, **options):
    return zeep.Client(wsdl, transport=zeep.Transport(session=session), **options)


def envelope(body, header="", version=SOAP_12, attributes=""):
    return (f"<e:Envelope xmlns:e='{version}' {attributes}><e:Header>{header}</e:Header>"
            f"<e:Body>{body}</e:Body></e:Envelope>")


def submission(message):
    text = message.decode().replace("&", "&amp;")
    return (f"<submitSingleMessage xmlns='urn:cdc:iisb:2011'><hl7Message>\n  {text}\n  "
            "</hl7Message></submitSingleMessage>")


def post(session, folder, text, charset="utf-8"):
    return session.post(folder.url, text.encode(charset), timeout=DEADLINE,
                        headers={"Content-Type": f"application/soap+xml; charset={charset}"})


def fault_of(call, *arguments):
    with pytest.raises(zeep.exceptions.Fault) as caught:
        call(*arguments)
    return caught.value.detail[0]


@pytest.mark.parametrize("year", YEARS)
def test_zeep_is_driven_by_the_served_wsdl(listen, registry, session, year):
    folder = listen(LOGIN | {"Max Message Size": "2K"}, inbox=False)
    client = client_of(folder.url + {"2011": "?wsdl", "2014": "?wsdl=2014"}[year], session)
    [service] = client.wsdl.services.values()
    assert len(service.ports) == 2
    sent = []
    for number, port in enumerate(service.ports):
        bound = client.bind(service.name, port)
        submit = bound[YEARS[year].submit]
        assert bound[YEARS[year].test]("<é&>") == "<é&>"
        sent.append(vxu(f"M{number}", name="Müller", charset="8859/1"))
        assert f"\rMSA|AA|M{number}" in submit("ehr", "s3cret", "F", sent[-1].decode())
        large = vxu("L", "NTE|" + "x" * 3000).decode()
        assert fault_of(submit, "ehr", "s3cret", "F", large).tag.endswith("}MessageTooLargeFault")
    assert fault_of(submit, "ehr", "wrong", "F", vxu("X").decode()).tag.endswith("}SecurityFault")
    wait_until(lambda: len(registry.messages) == 2)
    assert registry.messages == sent


@pytest.mark.parametrize("year", YEARS)
def test_zeep_is_driven_by_the_public_wsdl(listen, session, year):
    wsdl = shared_file("formats/wsdl/" + YEARS[year].wsdl)
    folder = listen(LOGIN)

    class Local(zeep.Transport):
        def load(self, url):
            return (wsdl.parent / re.split("[/=]", url)[-1]).read_bytes()

        def post(self, *arguments):
            response = super().post(*arguments)
            answers.append(response.content)
            return response

    answers = []
    client = zeep.Client(str(wsdl), transport=Local(session=session))
    service = client.create_service(f"{{urn:cdc:iisb:{year}}}{YEARS[year].binding}", folder.url)
    submit = service[YEARS[year].submit]
    assert service[YEARS[year].test]("hello") == "hello"
    assert "\rMSA|AA|M1" in submit("ehr", "s3cret", "F", vxu("M1").decode())
    assert all(schemas.validate(SimpleNamespace(body=answer)) for answer in answers)
    assert fault_of(submit, None, None, "F", "MSH").tag == f"{{urn:cdc:iisb:{year}}}SecurityFault"


def test_the_login_may_be_a_token_or_basic(listen, session):
    folder = listen(LOGIN)
    client = client_of(folder.url + "?wsdl", session, wsse=UsernameToken("ehr", "s3cret"))
    assert "|AA|" in client.service.submitSingleMessage(hl7Message=vxu("M1").decode())
    session.auth = "ehr", "s3cret"
    assert "|AA|" in post(session, folder, envelope(submission(vxu("M2")))).text
    wait_until(lambda: b"|M2|" in folder.received)
    assert folder.received == vxu("M1") + vxu("M2")


def test_the_wsdl_names_the_host_that_was_asked(listen, session):
    folder = listen()
    answer = session.get(folder.url + "'&x?WSDL", headers={"Host": "hub.example:8443"})
    assert set(etree.fromstring(answer.content).xpath("//@location")) == {
        "http://hub.example:8443/iis%27%26x"}
    assert session.get(folder.url + "?wsdl", headers={"Host": "a'/><b"}).status_code == 400
    assert session.get(folder.url).status_code == 405


def test_a_repeat_of_a_message_id_gets_the_first_answer(listen, session):
    folder = listen({"Duplicate Window": "1h"})
    trees = [etree.fromstring(post(session, folder, envelope(
        submission(vxu("M1")), f"<MessageID xmlns='{WSA}'>urn:{name}&amp;</MessageID>")).content)
        for name in "aab"]
    assert [tree.findtext("*/{*}RelatesTo") for tree in trees] == ["urn:a&", "urn:a&", "urn:b&"]
    assert trees[0].findtext("*/{*}Action") == "urn:cdc:iisb:2011:submitSingleMessageResponse"
    first, again, other = (tree.findtext(".//{*}return") for tree in trees)
    assert first == again != other
    wait_until(lambda: folder.received == vxu("M1") * 2)


def test_a_query_gets_the_reply_of_the_destination(listen, session):
    folder = listen({"Reply": "destination"}, inbox=False)
    reply = client_of(folder.url + "?wsdl", session).service.submitSingleMessage(
        hl7Message=qbp("Q1").decode())
    assert "|R1|" in reply and "\rMSA|AA|Q1" in reply


def test_each_bad_request_gets_a_fault_with_its_cause(listen, session):
    folder = listen()
    good = submission(vxu("M1"))
    for text, status, cause in [
        ("MSH|", 400, "not well-formed"),
        ("<a/>", 400, "not a SOAP"),
        ("<!DOCTYPE a []>" + envelope(good), 400, "DOCTYPE"),
        (envelope(good)[:-20], 400, "not well-formed"),
        (envelope(good * 2), 400, "exactly one"),
        (envelope("<a>" + "<b/>" * 10_000 + "</a>"), 400, "more than 10000"),
        (envelope("<other/>"), 400, "UnsupportedOperationFault"),
        (envelope("<other/>", version=SOAP_11), 500, "s:Client"),
        (envelope(good, "<x:Y xmlns:x='urn:x' e:mustUnderstand='true'/>"), 500, "s:MustUnderstand"),
        (envelope(submission(b"hello")), 400, "message"),
    ]:
        answer = post(session, folder, text)
        assert answer.status_code == status and cause in answer.text, answer.text
        assert etree.fromstring(answer.content).find("*/{*}Fault") is not None
    assert folder.received == b""


def test_a_full_folder_is_a_fault_with_503(listen, session):
    folder = listen({"Max Waiting": "1"})
    text = envelope(submission(vxu("M1")))
    [answer] = wait_until(lambda: [a for a in [post(session, folder, text)] if not a.ok])
    assert answer.status_code == 503 and answer.headers["Retry-After"]
    assert "s:Receiver" in answer.text


def test_a_document_keeps_the_namespace_of_the_envelope_only_if_it_uses_it(listen, session):
    folder = listen({"Format": "XML"})
    documents = ['<a>note: 1</a>', '<a><b e:role="x"/></a>', '<a><b of="e:Sender"/></a>',
                 '<a><b>e:Sender</b></a>', '<a><e:b/></a>']
    for document in documents:
        assert post(session, folder, envelope(document)).status_code == 200
    wait_until(lambda: folder.received.count(b"</a>") == len(documents))
    declared = [each.replace("<a>", f'<a xmlns:e="{SOAP_12}">') for each in documents]
    assert folder.received.decode().splitlines()[1::2] == documents[:1] + declared[1:]


@pytest.mark.parametrize("charset", ["utf-8", "utf-16", "iso-8859-1"])
def test_a_document_is_stored_with_the_namespaces_that_it_inherited(listen, session, charset):
    folder = listen({"Format": "XML"})
    text = envelope("<n:Notice xmlns:t='urn:near' of='t:Tür q:x'><Ship>Zoë&#13;</Ship></n:Notice>",
                    attributes="xmlns='urn:d' xmlns:n='urn:n' xmlns:t='urn:far' xmlns:q='urn:q'")
    answer = post(session, folder, f"<?xml version='1.0' encoding='{charset}'?>" + text, charset)
    assert answer.status_code == 200
    notice = etree.fromstring(wait_until(lambda: folder.received))
    assert (notice.tag, notice.findtext("{urn:d}Ship")) == ("{urn:n}Notice", "Zoë\r")
    assert (notice.nsmap["t"], notice.nsmap["q"]) == ("urn:near", "urn:q")
    assert notice.get("of") == "t:Tür q:x"
    assert post(session, folder, envelope(submission(vxu("M1")))).status_code == 400
