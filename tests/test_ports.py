"""Who may reach a listener, and how folders share a port."""

import resource
import shutil
import signal
import socket
import ssl

import pytest

from harness.certificates import Authority
from harness.messages import vxu
from harness.process import SETUP_PROBLEM, limited
from harness.senders import ListeningFolder, client_tls, server_keys, verdicts
from harness.tls import bundle
from harness.waiting import wait_until


@pytest.fixture
def inbox(root, registry):
    def make(name, settings=None, port=None, source="MLLP"):
        return ListeningFolder(root / name, registry, source, settings, port, inbox=True)

    return make


def delivers(folder, control_id, **options):
    try:
        with folder.connect(**options) as sender:
            answer = sender.ask(vxu(control_id))
    except (ConnectionError, ssl.SSLError):
        return False
    return answer is not None and verdicts(answer) == [f"AA {control_id}"]


@pytest.mark.parametrize("settings, words", [
    ({"Listen": "0.0.0.0:2575"}, "anybody who can reach"),
    ({"Listen": "[::]:2575"}, "anybody who can reach"),
    ({"Listen": "2575"}, "must be a numeric address and a port"),
    ({"Listen": "localhost:0"}, "port from 1 to 65535"),
    ({"Allow From": "10.0.0.0/33"}, '"10.0.0.0/33", which is not'),
    ({"Source User Id": "u", "Source Password": "p"}, "MLLP has no user ids or passwords"),
    ({"Client CA File": "ca.pem"}, "client certificates need TLS"),
    ({"Client CA File": "smm.config.txt"}, "holds no certificate"),
    ({"Server Certificate": "ca.pem"}, "holds no private key"),
    ({"Server Key": "ca.pem"}, "needs its certificate"),
    ({"Source": "TCP"}, "Format: XML"),
])
def test_an_unsafe_or_wrong_listener_is_a_fault(smm, inbox, settings, words):
    result = smm.run("check", inbox("in", settings))
    assert result.status == SETUP_PROBLEM and words in result.stdout + result.stderr


def test_addresses_choose_the_folder_and_one_that_leaves_disturbs_no_other(smm, root, inbox):
    north = inbox("north", {"Allow From": "127.0.1.0/25, fd00::/8"})
    south = inbox("south", {"Allow From": "::ffff:127.0.1.128"}, north.port)
    south.configure({"Listen": f"localhost:{north.port}"})
    smm.daemon(root)
    wait_until(lambda: delivers(north, "N1", origin="127.0.1.127"))
    wait_until(lambda: delivers(south, "S1", origin="127.0.1.128"))
    wait_until(lambda: (north.received, south.received) == (vxu("N1"), vxu("S1")))

    with north.connect(origin="127.0.1.1") as stays, south.connect(origin="127.0.1.128") as goes:
        assert stays.ask(vxu("N2")) and goes.ask(vxu("S2"))
        south.config.unlink()
        assert goes.read_frame() is None
        assert verdicts(stays.ask(vxu("N3"))) == ["AA N3"]


def test_strangers_are_refused_without_flooding_the_log(smm, root, inbox):
    folder = inbox("in", {"Allow From": "127.0.0.2"})
    daemon = smm.daemon(root)
    assert not any(delivers(folder, "M1") for _ in range(50))
    daemon.stop()
    assert folder.log.count("127.0.0.1: its address is not in Allow From") == 10
    assert "are left out" in folder.log and folder.received == b""


def test_ipv6(smm, root, inbox):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("needs IPv6 on loopback")
    folder = inbox("in", {"Allow From": "::1"})
    folder.configure({"Listen": f"[::1]:{folder.port}"})
    smm.daemon(root)
    assert delivers(folder, "M1", host="::1")


def test_folders_that_cannot_share_a_port_say_why(smm, root, inbox, authority):
    first = inbox("first", {"Allow From": "127.0.0.0/24"})
    smm.daemon(root)
    first.wait_until_listening()
    elsewhere = {"Allow From": "127.0.1.1"}
    others = {
        "cannot tell their senders apart": inbox("a", {"Allow From": "127.0.0.9"}, first.port),
        "for MLLP": inbox("b", elsewhere | {"Format": "XML"}, first.port, "TCP"),
        "Certificate is not the same": inbox("c", elsewhere | server_keys(authority), first.port),
    }
    wait_until(lambda: all(words in folder.log for words, folder in others.items()))
    assert delivers(first, "M1")


def test_client_certificates_choose_the_folder(smm, root, scratch, inbox, authority):
    keys = server_keys(authority)
    issuers = [Authority(scratch, name) for name in ("North", "South")]
    north = inbox("north", keys | {"Client CA File": "senders.pem"})
    south = inbox("south", keys | {"Client CA File": "senders.pem"}, north.port)
    (north / "senders.pem").write_bytes(issuers[0].pem)
    (south / "senders.pem").write_text(issuers[1].pem.decode(), "utf-16", newline="\r\n")
    daemon = smm.daemon(root)

    branch = Authority(scratch, "Branch", parent=issuers[1])
    wait_until(lambda: delivers(north, "N1", tls=client_tls(authority, issuers[0].issue())))
    wait_until(lambda: delivers(south, "S1", tls=client_tls(authority, branch.issue())))
    for certificate in (None, authority.issue(), issuers[0].issue(expired=True)):
        assert not delivers(north, "X", tls=client_tls(authority, certificate))
    assert not delivers(north, "X")
    wait_until(lambda: (north.received, south.received) == (vxu("N1"), vxu("S1")))
    daemon.stop()
    assert "certificate has expired" in north.log and "handshake failed" in north.log


def test_a_replaced_server_certificate_applies(smm, root, scratch, inbox, authority):
    def install(issuer):
        (scratch / "new.pem").write_bytes(bundle(issuer))
        shutil.move(scratch / "new.pem", scratch / "server.pem")

    install(authority)
    keys = {"Server Certificate": scratch / "server.pem"}
    folder = inbox("a", keys | {"Allow From": "127.0.0.1"})
    inbox("b", keys | {"Allow From": "127.0.0.2"}, folder.port)
    daemon = smm.daemon(root)
    wait_until(lambda: delivers(folder, "M1", tls=client_tls(authority)))
    successor = Authority(scratch, "Successor")
    install(successor)
    daemon.signal(signal.SIGHUP)
    for origin in ("127.0.0.1", "127.0.0.2"):
        wait_until(lambda: delivers(folder, "M2", tls=client_tls(successor), origin=origin))


def test_connections_stay_within_their_share_of_descriptors(smm, root, inbox):
    folder = inbox("in")
    daemon = smm.daemon(root, **limited(resource.RLIMIT_NOFILE, 256))
    senders = [folder.connect() for _ in range(32)]
    assert not delivers(folder, "M1")
    assert verdicts(senders[0].ask(vxu("M2"))) == ["AA M2"]
    for sender in senders:
        sender.socket.close()
    wait_until(lambda: delivers(folder, "M3"))
    daemon.stop()
    assert "too many connections" in folder.log
