"""What the listeners for XML have in common."""

import http.client

import pytest
from lxml import etree

from harness.certificates import Authority
from harness.replies import ENVELOPE, Reply
from harness.senders import ListeningFolder, client_tls, server_keys
from harness.waiting import DEADLINE, wait_until


def begin(folder, document, tls=None):
    """Sends a request, and returns the connection on which its answer will come."""
    if folder.settings["Source"] == "SOAP":
        document = f"<e:Envelope xmlns:e='{ENVELOPE}'><e:Body>{document}</e:Body></e:Envelope>"
    address = "127.0.0.1", folder.wait_until_listening().port
    line = (http.client.HTTPSConnection(*address, timeout=DEADLINE, context=tls) if tls
            else http.client.HTTPConnection(*address, timeout=DEADLINE))
    line.request("POST", "/", document.encode(), {"Content-Type": "application/soap+xml"})
    return line


def finish(line):
    answer = line.getresponse()
    result = answer.status, answer.read()
    line.close()
    return result


@pytest.mark.parametrize("source", ["HTTP", "SOAP"])
def test_a_client_certificate_is_required(smm, root, scratch, service, authority, source):
    issuer = Authority(scratch, "Ships")
    settings = server_keys(authority) | {"Format": "XML", "Client CA File": "senders.pem"}
    folder = ListeningFolder(root / "in", service, source, settings, inbox=True)
    (folder / "senders.pem").write_bytes(issuer.pem)
    smm.daemon(root)
    for certificate in (None, authority.issue(), issuer.issue(expired=True)):
        assert finish(begin(folder, "<no/>", client_tls(authority, certificate)))[0] == 403
    large = f"<yes>{'x' * 100_000}</yes>"
    assert finish(begin(folder, large, client_tls(authority, issuer.issue())))[0] == 200
    assert etree.fromstring(wait_until(lambda: folder.received)).tag == "yes"


@pytest.mark.parametrize("source, refusal", [("HTTP", 422), ("SOAP", 400)])
def test_a_document_gets_the_reply_of_the_destination(smm, root, service, source, refusal):
    service.answer_first(Reply(200, b"<berth>7</berth>"), Reply(422, b"full & <closed"))
    folder = ListeningFolder(root / "in", service, source,
                             {"Format": "XML", "Type": "RAW", "Reply": "destination"})
    smm.daemon(root)
    status, body = finish(begin(folder, "<a/>"))
    assert (status, etree.fromstring(body).xpath("string(//berth)")) == (200, "7")
    status, body = finish(begin(folder, "<b/>"))
    words = etree.fromstring(body).findtext(".//{*}Reply") if source == "SOAP" else body.decode()
    assert (status, words.strip()) == (refusal, "full & <closed")


def test_so_does_one_over_a_socket(smm, root, service):
    service.answer_first(Reply(200, b"<berth>7</berth>"), Reply(204), Reply(422, b"full & <x"))
    folder = ListeningFolder(root / "in", service, "TCP",
                             {"Format": "XML", "Type": "RAW", "Reply": "destination"})
    smm.daemon(root)
    with folder.connect() as sender:
        sender.write(b"<a/><b/><c/>")
        assert [sender.read_until(b"\n") for _ in range(3)] == [
            b"<berth>7</berth>", b"<accepted/>", b"<rejected>full &amp; &lt;x</rejected>"]


def test_large_envelopes_are_read_in_turn_whoever_leaves(smm, root, service):
    folder = ListeningFolder(root / "in", service, "SOAP", {"Format": "XML"}, inbox=True)
    daemon = smm.daemon(root)
    filling = "<b/>" * 30_000
    begin(folder, f"<gone>{filling}</gone>").close()
    lines = [begin(folder, text) for text in
             (f"<one>{filling}</one>", f"<cut>{filling}", f"<two>{filling}</two>", "<small/>")]
    assert [finish(line)[0] for line in lines] == [200, 400, 200, 200]
    wait_until(lambda: all(tag in folder.received for tag in (b"<one", b"<two", b"<small")))
    lines = [begin(folder, f"<late>{filling}</late>") for _ in range(3)]
    assert daemon.stop().status == 0
    for line in lines:
        line.close()
